"""Read-only access to an editorial system's own database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from sqlalchemy import URL, Connection, Executable, NullPool, column, create_engine, make_url, select, table
from sqlalchemy.exc import ArgumentError, DBAPIError

from db.engine import get_sqlite_path, redact_url
from db.errors import ConfigurationError, DatabaseUnavailableError, InputError
from etl.extract.systems.double_encoding import repair_double_encoding
from etl.progress import console

_CONNECT_TIMEOUT_SECONDS = 10
_CONNECT_ARGUMENTS: dict[str, dict[str, object]] = {
    "sqlite": {},
    "mysql": {"connect_timeout": _CONNECT_TIMEOUT_SECONDS},
    # Without client_encoding, psycopg returns bytes from a database in SQL_ASCII.
    "postgresql": {"connect_timeout": _CONNECT_TIMEOUT_SECONDS, "client_encoding": "utf8"},
}
_DRIVERS = {
    **dict.fromkeys(["mysql", "mariadb"], "mysql+pymysql"),
    **dict.fromkeys(["postgres", "postgresql"], "postgresql+psycopg"),
    "sqlite": "sqlite",
}
# These begin a read-only transaction that sees one consistent state of a live site.
_BEGIN_READ_ONLY = {
    "sqlite": ["PRAGMA query_only = ON", "BEGIN"],
    "mysql": ["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION READ ONLY"],
    "postgresql": ["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"],
}
# Unlike SQLAlchemy's reflection, these work for an account with column-level grants.
_SELECT_COLUMNS = "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = "
_CATALOG_QUERIES = {
    "sqlite": "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type='table'",
    "mysql": _SELECT_COLUMNS + "DATABASE()",
    "postgresql": _SELECT_COLUMNS + "ANY(current_schemas(false))",
}
_PERMISSION_DENIED_CODES = {"42501", 1142}  # PostgreSQL's SQLSTATE and MySQL's error number.


class SourceDatabase:
    """The tables and columns that the account may select. ``name`` is the URL without its password."""

    def __init__(self, connection: Connection, name: str) -> None:
        self.name = name
        self.repaired_count = 0  # Doubly encoded values that read_table has repaired.
        self._connection = connection
        self._columns: dict[str, set[str]] = {}
        for table_name, column_name in connection.exec_driver_sql(_CATALOG_QUERIES[connection.dialect.name]):
            self._columns.setdefault(table_name, set()).add(column_name)

    def has_column(self, table_name: str, column_name: str) -> bool:
        return column_name in self._columns.get(table_name, ())

    def require_tables(self, *table_names: str) -> None:
        for table_name in table_names:
            if table_name not in self._columns:
                raise self._build_missing_error(f"table '{table_name}'")

    def check_grants(self, *, required: Sequence[str], optional: Sequence[str]) -> None:
        """Raise if SELECT is denied on a ``required`` table, and warn if it is on an ``optional`` one.

        Required tables determine person and journal ids: a load without one would rewrite stored bylines.
        """
        denied = [table_name for table_name in (*required, *optional) if self._is_select_denied(table_name)]
        message = f"{self.name} may not read {', '.join(denied)}."
        if set(denied) & set(required):
            raise InputError(f"{message} Grant this account SELECT on each.")
        if denied:
            console.print(f"Warning: {message} The checks see less until SELECT is granted on each.")

    def _is_select_denied(self, table_name: str) -> bool:
        """Probe the table, since the catalog omits both denied tables and nonexistent ones."""
        if table_name in self._columns:
            return False
        try:
            with self._connection.begin_nested():
                self._connection.execute(select(1).select_from(table(table_name)).limit(0))
        except DBAPIError as error:
            codes = [getattr(error.orig, "sqlstate", None), *getattr(error.orig, "args", ())]
            return not _PERMISSION_DENIED_CODES.isdisjoint(codes)
        return False

    def read_table(self, table_name: str, *columns: str, **filters: Sequence[object]) -> pd.DataFrame:
        """Return ``columns`` of the rows in which each column of ``filters`` has one of the listed values.

        An absent table has no rows. A column with the suffix "?" is optional, and null if absent.
        Columns named ``id`` or ``*_id`` are numeric, and those named ``date*`` are naive timestamps.
        """
        names = [name.removesuffix("?") for name in columns]
        present = [name for name in names if self.has_column(table_name, name)]
        rows: Sequence[Sequence[object]] = []
        if table_name in self._columns:
            for name in (*columns, *filters):
                if not name.endswith("?") and not self.has_column(table_name, name):
                    raise self._build_missing_error(f"column '{name}' in table '{table_name}'")
            conditions = [column(name).in_(values) for name, values in filters.items()]
            query: Executable = (
                select(*map(column, present)).select_from(table(table_name)).where(*conditions)
            )
            rows = self._connection.execute(query).all()
        cells = pd.DataFrame(rows, columns=present, dtype=object).reindex(columns=names)
        result = pd.DataFrame({name: _cast_by_column_name(cells[name]) for name in names})
        for name in result.select_dtypes("str"):
            repaired = repair_double_encoding(result[name])
            result.loc[repaired.index, name] = repaired
            self.repaired_count += len(repaired)
        return result

    def _build_missing_error(self, description: str) -> InputError:
        return InputError(
            f"{self.name} has no {description}. Grant this account SELECT on it, or pass a complete copy."
        )


def _cast_by_column_name(cells: pd.Series) -> pd.Series:
    name = str(cells.name)
    if name == "id" or name.endswith("_id"):
        return pd.to_numeric(cells, errors="coerce")
    if name.startswith("date"):
        # Coercion turns MySQL's zero date, 0000-00-00, into null.
        timestamps = pd.to_datetime(cells, errors="coerce", format="ISO8601", utc=True)
        return timestamps.dt.tz_localize(None).dt.as_unit("us")
    return cells.infer_objects() if cells.notna().any() else cells.astype("str")


@contextmanager
def open_source_database(source: str | Path) -> Iterator[SourceDatabase]:
    """Yield the database at a URL or in an SQLite file, inside one read-only transaction."""
    url = _parse_url(source)
    redacted_url, file = redact_url(url), get_sqlite_path(url)
    if file and not file.is_file():
        raise InputError(f"There is no database at {redacted_url}. Check the path.")
    try:
        with _open_connection(url) as connection:
            for statement in _BEGIN_READ_ONLY[connection.dialect.name]:
                connection.exec_driver_sql(statement)
            database = SourceDatabase(connection, redacted_url)
            yield database
    except (DBAPIError, OSError) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise DatabaseUnavailableError(
            f"Cannot read {redacted_url}: {cause}. Check the URL, the password and the account's grants."
        ) from None
    if database.repaired_count:
        console.print(
            f"Warning: {redacted_url} has doubly encoded UTF-8. Values repaired: {database.repaired_count}."
        )


def _open_connection(url: URL) -> Connection:
    engine = create_engine(url, poolclass=NullPool, connect_args=_CONNECT_ARGUMENTS[url.get_backend_name()])
    try:
        return engine.connect()
    except RuntimeError as error:
        if "cryptography" not in str(error):
            raise
        raise ConfigurationError(
            f"{redact_url(url)} has no TLS, so MySQL's authentication needs the package 'cryptography'. "
            "Run pip install 'pymysql[rsa]', or enable TLS on the server."
        ) from None


def _parse_url(source: str | Path) -> URL:
    if isinstance(source, Path):
        return URL.create("sqlite", database=str(source))
    try:
        url = make_url(source)
    except (ArgumentError, ValueError):
        url = None
    # An unescaped @ puts part of the password in the host or database name, which messages would show.
    if url and url.get_backend_name() in _DRIVERS and not (url.host and "@" in f"{url.host}{url.database}"):
        return url.set(drivername=_DRIVERS[url.get_backend_name()])
    raise InputError(
        "The source URL is invalid. Pass mysql://USER:PASSWORD@HOST/DATABASE, or the same with "
        "postgresql://, and write an @ in the password as %40."
    )
