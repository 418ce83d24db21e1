"""Schema migrations. Each file in ``versions`` is named after its revision: ``0001_log.py`` is ``0001``."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from db.errors import InputError

MIGRATIONS_DIRECTORY = Path(__file__).parent
VERSION_TABLE = "alembic_version"


def list_revisions() -> list[str]:
    """Return this release's revisions, oldest first, from the file names: importing Alembic is slow."""
    return sorted(
        path.name.partition("_")[0] for path in (MIGRATIONS_DIRECTORY / "versions").glob("[0-9]*.py")
    )


def get_head_revision() -> str:
    return list_revisions()[-1]


def read_stored_revision(connection: Connection) -> str | None:
    """Return the schema revision, or None if uninitialized. Raise for another program's or a newer schema."""
    tables = inspect(connection).get_table_names()
    if VERSION_TABLE not in tables:
        if {"submissions", "people", "reviews", "events"}.intersection(tables):
            raise InputError(
                "--db names another program's database. Nothing was changed. Give --db an empty database;"
                " an editorial system's database is the SOURCE of `pseudosiamese ingest`."
            )
        return None
    revision = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if revision is not None and revision not in list_revisions():
        raise InputError(
            f"The database was written by a newer release (schema {revision}; this release knows up to"
            f" {get_head_revision()}). Nothing was changed. Upgrade pseudosiamese."
        )
    return revision


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Migrate within the connection's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
    command.upgrade(config, revision)
