"""Recognition of a source whose submission or person ids were renumbered, as in a migration.

The rows keep their stored ids, so that nothing is stored twice and verdicts stay attached. The source's new
ids are stored as aliases, which later loads apply.
"""

from typing import NamedTuple

import pandas as pd
from sqlalchemy import Connection, select

from db.bulk.frames import build_in_clause, read_frame
from db.ids import extract_systems, strip_system_prefix
from db.repositories.editorial_log import LOG_TABLES, is_in
from db.repositories.published_record import select_published_ids, select_published_person_ids
from db.tables.corrections import id_aliases
from etl.messages import Message

# Fewer matches, or a smaller share of the new ids, are records that were entered again.
MIN_RENUMBERED_ROWS = 5
MIN_RENUMBERED_SHARE = 0.5


class _IdSpec(NamedTuple):
    id_columns: tuple[str, ...]  # The table's key, then the columns of any table that refer to it.
    lookup_column: str
    compared_columns: tuple[str, ...]  # These must be equal too, or missing on both sides.


_ID_SPECS = {
    "submissions": _IdSpec(("submission_id", "previous_id"), "submitted_at", ("journal", "title")),
    "people": _IdSpec(("person_id", "reviewer_id", "submitter_id", "editor_id"), "name", ("email",)),
}


class Renumbering(NamedTuple):
    tables: dict[str, pd.DataFrame]  # The incoming tables, with stored ids.
    new_aliases: pd.DataFrame  # Rows of ``id_aliases``.
    warnings: list[str]


def resolve_renumbered_ids(
    connection: Connection, tables: dict[str, pd.DataFrame], system: str | None, *, find_new: bool
) -> Renumbering:
    """Replace the aliases in ``tables``, stored or, if ``find_new``, newly recognized, with stored ids."""
    stored_aliases = read_frame(connection, select(id_aliases))
    new_aliases, warnings = [stored_aliases[:0]], list[str]()
    for name in _ID_SPECS:
        tables = replace_ids(tables, name, stored_aliases[stored_aliases["table_name"] == name])
        if not find_new:
            continue
        aliases = _find_new_aliases(connection, name, tables[name], system)
        if len(aliases):
            tables = replace_ids(tables, name, aliases)
            new_aliases.append(aliases.assign(table_name=name))
            source_id, stored_id = map(strip_system_prefix, aliases.iloc[0])
            warnings.append(
                Message(
                    f"{name}: {len(aliases):,} rows were renumbered at the source, such as '{stored_id}' to"
                    f" '{source_id}'. They keep their stored ids, and later loads will match the new"
                    " ids to them.",
                    f"{name}：来源中有 {len(aliases):,} 行被重新编号（如“{stored_id}”改为“{source_id}”）。"
                    "这些行沿用原编号，今后导入时会自动对应。",
                )
            )
    return Renumbering(tables, pd.concat(new_aliases, ignore_index=True), warnings)


def _find_new_aliases(
    connection: Connection, name: str, rows: pd.DataFrame, system: str | None
) -> pd.DataFrame:
    """Return ``source_id`` and ``stored_id`` of the new rows that each restate one row that ``rows`` lack."""
    table, spec = LOG_TABLES[name], _ID_SPECS[name]
    key, columns = spec.id_columns[0], [spec.lookup_column, *spec.compared_columns]
    no_aliases = pd.DataFrame(columns=["source_id", "stored_id"])
    if len(rows) < MIN_RENUMBERED_ROWS or connection.scalar(select(table.c[key]).limit(1)) is None:
        return no_aliases
    query = select(table.c[key]).where(build_in_clause(connection, table.c[key], rows[key]))
    new = rows.loc[~is_in(rows[key], read_frame(connection, query)[key]), [key, *columns]]
    candidates = new[_is_distinctive(name, new)].drop_duplicates(columns, keep=False)
    if len(candidates) < MIN_RENUMBERED_ROWS:
        return no_aliases
    values, column = candidates[spec.lookup_column], table.c[spec.lookup_column]
    condition = (
        column.between(values.min().to_pydatetime(), values.max().to_pydatetime())
        if name == "submissions"
        else build_in_clause(connection, column, values)
    )
    # The ids of the published record are not earlier ids of this source.
    published_ids = select_published_ids() if name == "submissions" else select_published_person_ids()
    condition &= table.c[key].not_in(published_ids)
    stored = read_frame(connection, select(*table.c[key, *columns]).where(condition))
    stored = stored[~is_in(stored[key], rows[key]) & (extract_systems(stored[key]) == (system or ""))]
    aliases = candidates.rename(columns={key: "source_id"}).merge(
        stored.drop_duplicates(columns, keep=False).rename(columns={key: "stored_id"}), on=columns
    )
    is_renumbered = len(aliases) >= max(MIN_RENUMBERED_ROWS, MIN_RENUMBERED_SHARE * len(new))
    return aliases[["source_id", "stored_id"]] if is_renumbered else no_aliases


def _is_distinctive(name: str, rows: pd.DataFrame) -> pd.Series:
    """Return a mask of the rows that have more than a date, or more than a name, to be recognized by."""
    if name == "people":
        return rows["name"].notna() & rows["email"].notna()
    return rows["title"].notna() | (rows["submitted_at"] != rows["submitted_at"].dt.normalize())


def replace_ids(tables: dict[str, pd.DataFrame], name: str, aliases: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return ``tables`` with each ``source_id`` of the table ``name`` replaced by its ``stored_id``."""
    id_columns = _ID_SPECS[name].id_columns
    # A source that has both ids has two different rows.
    aliases = aliases[~is_in(aliases["stored_id"], tables[name][id_columns[0]])]
    if aliases.empty:
        return tables
    stored_ids = aliases.set_index("source_id")["stored_id"]
    return {
        table_name: rows.assign(
            **{
                column: rows[column].map(stored_ids).astype("str").fillna(rows[column])
                for column in rows.columns.intersection(id_columns)
            }
        )
        for table_name, rows in tables.items()
    }
