"""Detect which editorial system a source belongs to, and call its reader.

The readers are imported on demand, so that an ordinary CSV source does not pay for their imports.
"""

from __future__ import annotations

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from db.errors import InputError
from etl.extract.systems.file_signatures import has_export_signature, is_hotcrp_json, is_sqlite

if TYPE_CHECKING:
    from etl.extract.systems.assembly import Tables

logger = logging.getLogger(__name__)

_OPENREVIEW_SOURCE = re.compile(
    r"(?:openreview:/*|https://openreview\.net/group\?id=)([^&#]+).*", re.IGNORECASE
)


def read_system(source: str, *, time_zone: str | None, encoding: str | None = None) -> Tables | None:
    """Return the input tables of an editorial system's database, export or API; None for any other source.

    Timestamps that the system stores in UTC are timezone-aware; those in the site's local time are naive.
    """
    if match := _OPENREVIEW_SOURCE.fullmatch(source):
        from etl.extract.systems.openreview.reader import read_openreview

        return read_openreview(unquote(match[1]).strip("/"))
    path = Path(source).expanduser()
    if is_database(source):
        return _read_database(source if "://" in source else path, time_zone)
    if path.name.lower().removesuffix(".gz").endswith(".sql"):
        raise InputError(
            f"{path.name} is a database dump. Restore it on a server, and pass that database's URL."
        )
    files = sorted(path.glob("[!.~]*")) if path.is_dir() else [path]
    if not any(has_export_signature(file) or is_hotcrp_json(file) for file in files):
        return None
    from etl.extract.systems.export_detection import read_export

    return read_export(path.name, files, encoding)


def is_database(source: str) -> bool:
    """Return whether ``source`` is a database URL or an SQLite file."""
    if "://" in source:
        return not _OPENREVIEW_SOURCE.fullmatch(source)
    return is_sqlite(Path(source).expanduser())


def _read_database(source: str | Path, time_zone: str | None) -> Tables:
    from etl.extract.systems.database import open_source_database
    from etl.extract.systems.janeway import is_janeway, read_janeway
    from etl.extract.systems.ojs.database.site import is_ojs, read_ojs

    with open_source_database(source) as database:
        if is_ojs(database):
            logger.info("Reading an OJS database")
            return read_ojs(database, time_zone)
        if is_janeway(database):
            logger.info("Reading a Janeway database")
            return read_janeway(database)
        raise InputError(
            f"{database.name} has neither the table 'versions' of OJS nor 'submission_article' of Janeway. "
            "Check the database name and the account's grants, or export its tables as CSV."
        )
