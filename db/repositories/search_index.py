"""The full-text index of submissions, people and reports: FTS5 on SQLite, and tsvector on PostgreSQL.

It is a cache, so migrations and backups leave it out and it is created on first use. An entry belongs to one
version of a row, by its row hash, so that the entries of a changed or deleted row match nothing.
"""

from collections.abc import Iterator, Sequence

import pandas as pd
from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Index,
    MetaData,
    Select,
    Table,
    Text,
    column,
    delete,
    exists,
    func,
    insert,
    inspect,
    select,
    table,
    text,
)

from db.bulk.frames import insert_frame, read_batches
from db.repositories.editorial_log import LOG_TABLES, build_live_conditions

TABLE_PREFIX = "search_index"
# For each indexed table: the id that a match gives, then the indexed columns.
INDEXED_COLUMNS = {
    "submissions": ("submission_id", "submission_id", "title", "authors", "section", "doi"),
    "people": ("person_id", "name", "email", "affiliation", "orcid"),
    "reviews": ("submission_id", "text"),
}
MAX_INDEXED_CHARACTERS = 200_000  # Per row. PostgreSQL limits a tsvector to 1 MB.

_metadata = MetaData()
_entries = Table(
    f"{TABLE_PREFIX}_entries",
    _metadata,
    Column("entry_key", BigInteger, primary_key=True, autoincrement=False),
    Column("table_name", Text, nullable=False),
    Column("owner_id", Text, nullable=False),
    Column("digest", BigInteger, nullable=False),
    Index(f"{TABLE_PREFIX}_by_digest", "digest"),
)
_state = Table(f"{TABLE_PREFIX}_state", _metadata, Column("log_revision", BigInteger, nullable=False))
_terms = table(f"{TABLE_PREFIX}_terms", column("rowid"), column("terms"))


def read_indexed_revision(connection: Connection) -> int | None:
    """Return the log revision up to which the index is complete, or None if it never was."""
    return connection.scalar(select(_state)) if inspect(connection).has_table(_state.name) else None


def write_indexed_revision(connection: Connection, revision: int) -> None:
    connection.execute(delete(_state))
    connection.execute(insert(_state).values(log_revision=revision))


def create_search_index(connection: Connection) -> None:
    """Create the index's tables, if they do not exist."""
    if inspect(connection).has_table(_state.name):
        return
    _metadata.create_all(connection)
    if connection.dialect.name == "sqlite":
        connection.execute(text(f"CREATE VIRTUAL TABLE {_terms.name} USING fts5(terms, content='')"))
    else:
        connection.execute(text(f"CREATE TABLE {_terms.name} (rowid bigint, terms tsvector)"))
        connection.execute(text(f"CREATE INDEX ON {_terms.name} USING gin (terms)"))


def drop_search_index(connection: Connection) -> None:
    connection.execute(text(f"DROP TABLE IF EXISTS {_terms.name}"))
    _metadata.drop_all(connection)


def read_unindexed_rows(connection: Connection, table_name: str) -> Iterator[pd.DataFrame]:
    """Yield batches of the rows that have no entry, with ``owner_id``, ``digest`` and ``text``."""
    log_table, (owner, *names) = LOG_TABLES[table_name], INDEXED_COLUMNS[table_name]
    content: ColumnElement[str] = func.coalesce(log_table.c[names[0]], "")
    for name in names[1:]:
        content = content.concat(" ").concat(func.coalesce(log_table.c[name], ""))
    query = select(
        log_table.c[owner].label("owner_id"),
        func.coalesce(log_table.c.digest, 0).label("digest"),
        func.substr(content, 1, MAX_INDEXED_CHARACTERS, type_=Text).label("text"),
    )
    return read_batches(connection, query.where(~exists().where(*_match_entry(table_name))))


def insert_entries(connection: Connection, table_name: str, rows: pd.DataFrame) -> None:
    """Index ``rows`` from ``read_unindexed_rows``, whose ``text`` is now words separated by spaces."""
    first_key = connection.execute(select(func.coalesce(func.max(_entries.c.entry_key), 0) + 1)).scalar_one()
    rows = rows.assign(entry_key=range(first_key, first_key + len(rows)), table_name=table_name)
    insert_frame(connection, _entries, rows[_entries.c.keys()])
    terms = ":text" if connection.dialect.name == "sqlite" else "to_tsvector('simple', :text)"
    connection.execute(
        text(f"INSERT INTO {_terms.name} (rowid, terms) VALUES (:entry_key, {terms})"),
        rows[["entry_key", "text"]].to_dict("records"),
    )


def select_matching_ids(connection: Connection, table_name: str, phrases: Sequence[str]) -> Select:
    """Return a query for the ids of the live rows that contain every phrase: words separated by spaces."""
    if connection.dialect.name == "sqlite":
        conditions = [_terms.c.terms.op("MATCH")(" ".join(f'"{phrase}"' for phrase in phrases))]
    else:
        conditions = [
            _terms.c.terms.op("@@")(func.phraseto_tsquery(text("'simple'"), phrase)) for phrase in phrases
        ]
    return select(_entries.c.owner_id).where(
        _entries.c.entry_key.in_(select(_terms.c.rowid).where(*conditions)),
        exists().where(*_match_entry(table_name), *build_live_conditions(table_name)).correlate(_entries),
    )


def _match_entry(table_name: str) -> list[ColumnElement[bool]]:
    log_table = LOG_TABLES[table_name]
    return [
        _entries.c.digest == func.coalesce(log_table.c.digest, 0),
        _entries.c.owner_id == log_table.c[INDEXED_COLUMNS[table_name][0]],
        _entries.c.table_name == table_name,
    ]
