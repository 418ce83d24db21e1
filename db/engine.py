"""Opening the database, read and write transactions, and translation of driver errors."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, func, make_url, select
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError

from db import migrations
from db.errors import DatabaseUnavailableError, InputError
from db.settings import get_settings

logger = logging.getLogger(__name__)

LOCK_TIMEOUT_SECONDS = 60
CONNECT_TIMEOUT_SECONDS = 10
WRITE_ADVISORY_LOCK_KEY = 0x70736575


def open_database(db: str | Path | None = None, *, create: bool = True) -> Engine:
    """Open a URL or an SQLite path and migrate it to the current schema.

    With ``create=False``, an uninitialized database raises ``InputError`` instead of being created.
    """
    url = parse_database_url(db)
    revision = _read_revision(url)
    if revision == migrations.get_head_revision():
        engine = open_engine(url)
        # A backup has a rollback journal, under which a command's own reads would block its writes.
        if (path := get_sqlite_path(url)) and os.access(path, os.W_OK):
            _enable_write_ahead_log(engine)
        return engine
    if revision is None and not create:
        raise InputError(
            f"There is no log in {redact_url(url)}. Load one with `pseudosiamese ingest`, or check --db."
        )
    engine = initialize_database(url)
    logger.info("Migrating %s from schema %s.", redact_url(url), revision)
    with begin_write(engine) as connection:
        migrations.upgrade(connection)
    return engine


def is_initialized(db: str | Path | None) -> bool:
    """Return whether ``db`` has a schema revision. Nothing is created or changed."""
    return _read_revision(parse_database_url(db)) is not None


def initialize_database(url: URL) -> Engine:
    """Return an engine on a database that is ready for migrations. A new SQLite file gets mode 0600."""
    engine = open_engine(url)
    if path := get_sqlite_path(url):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            if not path.stat().st_size:
                path.chmod(0o600)
        except OSError as error:
            raise InputError(
                f"Cannot create {path}: {error.strerror}. Name another path with --db."
            ) from None
        _enable_write_ahead_log(engine)
    return engine


def _enable_write_ahead_log(engine: Engine) -> None:
    with engine.connect() as connection, translate_driver_errors(connection):
        # A review report fits in one page of this size. The pragma has no effect on a non-empty file.
        connection.connection.cursor().executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL")


def _read_revision(url: URL) -> str | None:
    if (path := get_sqlite_path(url)) and not path.exists():
        return None
    with open_engine(url).connect() as connection:
        return migrations.read_stored_revision(connection)


@contextmanager
def begin_write(engine: Engine) -> Iterator[Connection]:
    """Begin a transaction that holds the write lock, so that what it reads stays valid until it commits."""
    with engine.connect().execution_options(writing=True) as connection, connection.begin():
        if engine.dialect.name == "postgresql":
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT_SECONDS}s'")
            connection.execute(select(func.pg_advisory_xact_lock(WRITE_ADVISORY_LOCK_KEY)))
        yield connection


@contextmanager
def begin_read(engine: Engine) -> Iterator[Connection]:
    """Begin a transaction that sees one consistent snapshot and blocks no writer."""
    with engine.connect() as connection:
        if engine.dialect.name == "postgresql":
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


@contextmanager
def translate_driver_errors(connection: Connection) -> Iterator[None]:
    """Raise ``DatabaseUnavailableError`` for errors on a raw driver cursor, as for SQLAlchemy statements."""
    try:
        yield
    except connection.dialect.loaded_dbapi.Error as error:
        raise _translate_error(error, connection.engine.url) or error from None


def parse_database_url(db: str | Path | None) -> URL:
    """Return the URL for a ``--db`` value, which defaults to the ``db`` setting."""
    value = str(db or get_settings().db)
    advice = "Give --db an SQLite file or a URL such as postgresql://USER:PASSWORD@HOST/DATABASE"
    if not re.search(r"://|^(sqlite|postgres\w*)(\+\w+)?:|password=", value):
        return URL.create("sqlite", database=str(Path(value).expanduser().absolute()))
    try:
        url = make_url(value)
    except (ArgumentError, ValueError):
        url = None
    # An unescaped @ leaves part of the password in the host, which errors would then show.
    if url is None or "@" in (url.host or "") or (url.host and "@" in (url.database or "")):
        raise InputError(f"The database URL cannot be read. {advice}, writing an @ in the password as %40.")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError(f"The log is kept in an SQLite file or in PostgreSQL, not in that. {advice}.")
    return URL.create("sqlite", database=str(Path(url.database or "").expanduser().absolute()))


def get_sqlite_path(url: URL) -> Path | None:
    """Return the path of an SQLite database, or None for a server."""
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


def redact_url(url: URL) -> str:
    """Return ``url`` for messages: without its password, or the query options that may hold one."""
    return str(get_sqlite_path(url) or url.set(drivername=url.get_backend_name(), query={}))


def open_engine(url: URL) -> Engine:
    """Return an engine without migrating. It pools no connections, so it needs no closing."""
    if get_sqlite_path(url):
        connect_arguments: dict[str, Any] = {"timeout": LOCK_TIMEOUT_SECONDS, "isolation_level": None}
    else:
        connect_arguments = {"connect_timeout": CONNECT_TIMEOUT_SECONDS, "client_encoding": "utf8"}
    engine = create_engine(url, connect_args=connect_arguments, poolclass=NullPool, hide_parameters=True)
    event.listen(engine, "handle_error", _handle_driver_error)
    if get_sqlite_path(url):
        event.listen(engine, "connect", _prepare_sqlite)
        event.listen(engine, "begin", _begin_sqlite)
    return engine


def _prepare_sqlite(driver_connection: Any, _record: Any) -> None:
    # secure_delete: erased data must not remain in free pages.
    for pragma in ("foreign_keys = ON", "secure_delete = ON", "cache_size = -262144"):
        driver_connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: Connection) -> None:
    options = connection.get_execution_options()
    if options.get("isolation_level") != "AUTOCOMMIT":
        connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writing") else "BEGIN")


def _handle_driver_error(context: ExceptionContext) -> None:
    if context.engine and (translated := _translate_error(context.original_exception, context.engine.url)):
        raise translated


def _translate_error(error: BaseException, url: URL) -> DatabaseUnavailableError | None:
    """Return the user-facing error for an operational failure, or None for a bug in a statement."""
    class_names = {error_class.__name__ for error_class in type(error).__mro__}
    environment_errors = {
        "OperationalError",
        "InterfaceError",
        "InsufficientPrivilege",
        "ReadOnlySqlTransaction",
    }
    if class_names.isdisjoint(environment_errors) and type(error).__name__ != "DatabaseError":
        return None
    cause = str(error).partition("\n")[0].strip().rstrip(".")
    if re.search("locked|lock timeout", cause):
        fix = "Another command is writing to it; run this one again when that has finished"
    elif re.search("full|space|I/O", cause):
        fix = "Free some disk space and run the command again"
    elif re.search("not a database|malformed", cause):
        fix = "Check --db, or restore a backup"
    else:
        fix = "Check --db, its permissions and that any server is running, then run the command again"
    return DatabaseUnavailableError(f"The database {redact_url(url)} cannot be used: {cause}. {fix}.")
