"""Options that several commands share."""

from typing import Annotated

import typer

Db = Annotated[
    str | None,
    typer.Option(
        "--db",
        metavar="URL",
        help="An SQLAlchemy URL or an SQLite file. Default: $PSEUDOSIAMESE_DB, else ./pseudosiamese.db.",
    ),
]
Language = Annotated[str, typer.Option(metavar="en|zh", help="English or Chinese.")]
