"""The join of a log and the published record of the same papers, in either load order.

The log prevails. The published record supplies only the fields that the log leaves empty: single columns of
a submission, and its authorships, reviews or references as a whole. ``published_articles`` lists them.
"""

from dataclasses import dataclass, field

import pandas as pd
from sqlalchemy import ColumnElement, Connection, delete, select

from db.bulk.frames import build_in_clause, read_frame, upsert_frame
from db.bulk.row_hashes import is_in_multiset
from db.repositories.editorial_log import (
    CHILD_TABLES,
    LOG_COLUMNS,
    LOG_TABLES,
    build_live_conditions,
    hash_log_rows,
    is_in,
)
from db.repositories.published_record import (
    PUBLISHED_ONLY_FIELD,
    get_doi_keys,
    has_field,
    read_published_fields,
    read_submissions_by_doi,
    select_published_ids,
)
from db.repositories.undo_records import UndoRecorder, select_acted_on_ids
from db.tables.corrections import id_aliases
from db.tables.editorial_log import submissions
from db.tables.published_record import published_articles
from etl.load.article_matching import MATCHED_COLUMNS, MAX_RECEIVED_DATE_GAP, match_articles
from etl.load.diff import RowCounts, TableChanges, delete_submission_rows
from etl.load.renumbering import replace_ids
from etl.messages import Message

Tables = dict[str, pd.DataFrame]

# The journal is never filled: that would split one log into two journals.
_FILLED_COLUMNS = [
    *("section", "title", "abstract", "editor_id", "decision", "decided_at", "published_at"),
    *("authors", "article_type", "doi"),
]
_FILLED_TABLES = ["authorships", "reviews", "references"]
_FIELDS = [PUBLISHED_ONLY_FIELD, "journal", *_FILLED_COLUMNS, *_FILLED_TABLES]


@dataclass
class PublishedJoin:
    """The incoming tables after the join, and the writes that precede those of the load."""

    tables: Tables
    removed: Tables = field(default_factory=dict)  # Stored rows that are deleted: all those of a submission.
    moved: Tables = field(default_factory=dict)  # Removed rows that are stored again under the log's id.
    old_provenance: pd.DataFrame = field(default_factory=pd.DataFrame)  # Rows of ``published_articles``.
    new_provenance: pd.DataFrame = field(default_factory=pd.DataFrame)
    aliases: pd.DataFrame = field(default_factory=pd.DataFrame)  # Rows of ``id_aliases``.
    notes: list[str] = field(default_factory=list)

    @property
    def removed_ids(self) -> dict[str, pd.Series]:
        return {name: rows["submission_id"] for name, rows in self.removed.items() if len(rows)}

    def write_rows(self, connection: Connection, undo: UndoRecorder) -> None:
        """Call before the load writes its own rows."""
        for name, rows in self.removed.items():
            delete_submission_rows(connection, undo, name, rows)
        for name, rows in self.moved.items():
            rows = rows[LOG_COLUMNS[name]].assign(digest=hash_log_rows(name, rows))
            TableChanges(name, rows, rows[:0], rows[:0], RowCounts(len(rows), 0, 0)).write_rows(
                connection, undo
            )
        if len(self.old_provenance):
            key = published_articles.c.submission_id
            undo.record_replacement(published_articles, self.old_provenance)
            connection.execute(
                delete(published_articles).where(
                    build_in_clause(connection, key, self.old_provenance[key.name])
                )
            )
        for table, rows, column in (
            (published_articles, self.new_provenance, "submission_id"),
            (id_aliases, self.aliases, "source_id"),
        ):
            if len(rows):
                undo.record_insert(table, rows, column)
                upsert_frame(connection, table, rows)


def join_published_articles(connection: Connection, tables: Tables) -> PublishedJoin:
    """Reduce incoming articles to what they add to the stored submissions, under those submissions' ids."""
    stored_ids = match_articles(tables["submissions"], _read_candidates(connection, tables["submissions"]))
    tables = replace_ids(
        tables, "submissions", stored_ids.rename_axis("source_id").reset_index(name="stored_id")
    )
    incoming = tables["submissions"].set_index("submission_id")
    ids = incoming.index.to_series()
    stored = _read_rows(connection, "submissions", ids).set_index("submission_id").reindex(ids.index)
    stored_fields = read_published_fields(connection)
    was_published = _parse_fields(stored_fields, ids.index)
    is_logged = stored["submitted_at"].notna() & ~was_published[PUBLISHED_ONLY_FIELD]
    log_values = stored[incoming.columns].mask(
        was_published.reindex(columns=incoming.columns, fill_value=False)
    )
    stored_tables = {
        name: _read_rows(connection, name, ids[stored["submitted_at"].notna()]) for name in _FILLED_TABLES
    }
    has_log_authors = (
        is_in(ids, stored_tables["authorships"]["submission_id"]) & ~was_published["authorships"]
    )
    has_rejections = is_logged & stored["journal"].fillna("").isin(_read_rejecting_journals(connection))
    values, is_published = _fill_blanks(
        log_values, incoming.fillna(stored[incoming.columns]), has_log_authors, has_rejections
    )
    values["journal"] = values["journal"].where(is_logged, incoming["journal"].fillna(stored["journal"]))
    values["submitted_at"] = values["submitted_at"].fillna(incoming["submitted_at"])
    is_published[PUBLISHED_ONLY_FIELD] = is_published["journal"] = ~is_logged
    join = PublishedJoin(tables | {"submissions": values.reset_index()})
    for name, stored_rows in stored_tables.items():
        rows = tables[name]
        kept_ids = pd.concat(
            [
                ids[is_in(ids, stored_rows["submission_id"]) & ~was_published[name]],
                _find_poorer_lists(name, rows, stored_rows),
            ]
        )
        rows = rows[is_in(rows["submission_id"], ids[~is_in(ids, kept_ids)])]
        join.tables[name], join.removed[name] = rows, _find_replaced_rows(name, rows, stored_rows)
        is_published[name] = was_published[name] | is_in(ids, rows["submission_id"])
    join.tables["people"] = _merge_people(connection, join.tables)
    _set_provenance(join, stored_fields[stored_fields.index.isin(ids)], is_published)
    if is_logged.any():
        join.notes.append(
            Message(
                f"{is_logged.sum():,} articles are submissions of the log, whose ids and values were kept.",
                f"{is_logged.sum():,} 篇文章对应日志中已有的稿件，已保留日志的编号和内容。",
            )
        )
    return join


def join_log(connection: Connection, tables: Tables) -> PublishedJoin:
    """Let an incoming log take over the stored articles that it describes, and keep what it lacks of them."""
    stored_fields = read_published_fields(connection)
    if stored_fields.empty:
        return PublishedJoin(tables)
    query = select(*submissions.c[*MATCHED_COLUMNS]).where(
        submissions.c.submission_id.in_(select_published_ids())
    )
    log_ids = match_articles(read_frame(connection, query), tables["submissions"][MATCHED_COLUMNS])
    tables, log_ids, aliases = _keep_acted_on_ids(connection, tables, log_ids)
    join = PublishedJoin(dict(tables), aliases=aliases)
    mentioned_ids = pd.concat([tables[name]["submission_id"] for name in ("submissions", *_FILLED_TABLES)])
    # Stored id -> id in the log, for the articles taken over now and those joined by earlier loads.
    joined_ids = stored_fields.index.to_series()[~has_field(stored_fields, PUBLISHED_ONLY_FIELD)]
    id_map = pd.concat([log_ids, joined_ids[is_in(joined_ids, mentioned_ids) & ~is_in(joined_ids, log_ids)]])
    if id_map.empty:
        return join
    is_published = _parse_fields(stored_fields, id_map.index).set_axis(id_map.array)
    is_published[[PUBLISHED_ONLY_FIELD, "journal"]] = False
    stored = _read_rows(connection, "submissions", id_map.index.to_series())
    join.removed["submissions"] = stored[is_in(stored["submission_id"], log_ids.index.to_series())]
    _fill_log_submissions(connection, join, stored, id_map, is_published)
    for name in CHILD_TABLES:
        owned_ids = id_map[is_published[name].to_numpy()] if name in _FILLED_TABLES else log_ids
        is_moved = owned_ids != owned_ids.index
        logged_rows = pd.concat([tables[name], _read_rows(connection, name, owned_ids[is_moved])])
        is_superseded = is_in(owned_ids, logged_rows["submission_id"]) & (is_moved | (name in _FILLED_TABLES))
        rows = join.removed[name] = _read_rows(
            connection, name, owned_ids.index[is_moved | is_superseded].to_series()
        )
        rows = rows.assign(submission_id=rows["submission_id"].map(id_map).astype("str"))
        join.moved[name] = rows[~is_in(rows["submission_id"], owned_ids[is_superseded])]
        if name in _FILLED_TABLES:
            is_published.loc[owned_ids[is_superseded], name] = False
    _set_provenance(join, stored_fields[stored_fields.index.isin([*id_map.index, *id_map])], is_published)
    if len(log_ids):
        join.notes.append(
            Message(
                f"{len(log_ids):,} submissions were stored as published articles. The log now prevails.",
                f"{len(log_ids):,} 篇稿件此前以已发表文章的形式存入，现以日志内容为准。",
            )
        )
    return join


def _keep_acted_on_ids(
    connection: Connection, tables: Tables, log_ids: pd.Series
) -> tuple[Tables, pd.Series, pd.DataFrame]:
    """Keep the stored id of each article that editors have acted on, with the log's id as its alias."""
    acted_on_ids = pd.Series(connection.scalars(select_acted_on_ids()).all(), dtype="str")
    kept = log_ids[is_in(log_ids.index.to_series(), acted_on_ids) & (log_ids != log_ids.index)]
    aliases = pd.DataFrame({"table_name": "submissions", "source_id": kept.array, "stored_id": kept.index})
    # A submission that is already stored under the log's id has its own history.
    already_stored_ids = _read_rows(connection, "submissions", kept)["submission_id"]
    aliases = aliases[~is_in(aliases["source_id"], already_stored_ids)]
    log_ids = log_ids.mask(is_in(log_ids, aliases["source_id"]), log_ids.index.to_series())
    return replace_ids(tables, "submissions", aliases), log_ids, aliases


def _fill_log_submissions(
    connection: Connection,
    join: PublishedJoin,
    stored: pd.DataFrame,
    id_map: pd.Series,
    is_published: pd.DataFrame,
) -> None:
    """Fill the blanks of the incoming submissions with published values, and update ``is_published``."""
    incoming = join.tables["submissions"].set_index("submission_id")
    ids = incoming.index[incoming.index.isin(is_published.index)]
    stored = stored.set_index(stored["submission_id"].map(id_map)).reindex(ids)
    published_values = stored[_FILLED_COLUMNS].where(is_published.loc[ids, _FILLED_COLUMNS])
    # A column that the export lacks keeps the value from an earlier export.
    moved_ids = id_map[id_map != id_map.index]
    earlier = _read_rows(connection, "submissions", moved_ids).set_index("submission_id").reindex(ids)
    published_values = published_values.mask(earlier[_FILLED_COLUMNS].notna())
    journals = incoming["journal"].fillna("")
    rejecting_journals = {*_read_rejecting_journals(connection), *journals[incoming["decision"] == "reject"]}
    has_log_authors = is_in(ids.to_series(), join.tables["authorships"]["submission_id"])
    values, is_filled = _fill_blanks(
        incoming.loc[ids], published_values, has_log_authors, journals[ids].isin(rejecting_journals)
    )
    incoming.loc[ids, _FILLED_COLUMNS] = values[_FILLED_COLUMNS]
    is_published.loc[ids, _FILLED_COLUMNS] = is_filled
    join.tables["submissions"] = incoming.reset_index()


def _fill_blanks(
    log_values: pd.DataFrame,
    published_values: pd.DataFrame,
    has_log_authors: pd.Series,
    has_rejections: pd.Series,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return ``log_values`` with blanks filled, and a mask of the filled cells."""
    is_filled = log_values[_FILLED_COLUMNS].isna() & published_values[_FILLED_COLUMNS].notna()
    is_filled["authors"] &= ~has_log_authors
    # Baselines are estimated by these columns. Known for accepted papers only, they would split by outcome.
    for column in ("section", "article_type"):
        is_filled[column] &= ~has_rejections
    # The date of acceptance is not the date of another decision.
    is_filled["decided_at"] &= log_values["decision"].fillna("accept") == "accept"
    filled = {
        column: log_values[column].mask(is_filled[column], published_values[column]) for column in is_filled
    }
    return log_values.assign(**filled), is_filled


def _read_rejecting_journals(connection: Connection) -> list[str]:
    """Return the journals whose log has rejections, with "" for a log that names no journal."""
    query = select(submissions.c.journal).where(submissions.c.decision == "reject").distinct()
    return [journal or "" for journal in connection.scalars(query)]


def _read_candidates(connection: Connection, articles: pd.DataFrame) -> pd.DataFrame:
    """Return the stored submissions that ``match_articles`` could match."""
    if articles.empty:
        return articles[MATCHED_COLUMNS]
    ids = read_submissions_by_doi(connection, get_doi_keys(articles))["submission_id"]
    dates = articles["submitted_at"]
    is_near: ColumnElement[bool] = submissions.c.submitted_at.between(
        (dates.min() - MAX_RECEIVED_DATE_GAP).to_pydatetime(),
        (dates.max() + MAX_RECEIVED_DATE_GAP).to_pydatetime(),
    )
    query = select(*submissions.c[*MATCHED_COLUMNS]).where(
        build_in_clause(connection, submissions.c.submission_id, ids)
        | (is_near & submissions.c.doi.is_(None)),
        *build_live_conditions("submissions"),
    )
    return read_frame(connection, query)


def _find_poorer_lists(name: str, rows: pd.DataFrame, stored_rows: pd.DataFrame) -> pd.Series:
    """Return the ids whose incoming byline identifies fewer authors than the stored one, as PubMed's may."""
    if name != "authorships" or stored_rows.empty:
        return rows["submission_id"][:0]
    incoming_counts, stored_counts = (
        (~each["person_id"].str.endswith(")"))
        .groupby(each["submission_id"])
        .sum()  # See ``build_local_ids``.
        for each in (rows, stored_rows)
    )
    return incoming_counts.index.to_series()[incoming_counts < stored_counts.reindex(incoming_counts.index)]


def _find_replaced_rows(name: str, rows: pd.DataFrame, stored_rows: pd.DataFrame) -> pd.DataFrame:
    """Return all stored rows of the submissions that have a stored row that ``rows`` no longer have."""
    stored_rows = stored_rows[is_in(stored_rows["submission_id"], rows["submission_id"])]
    if stored_rows.empty:
        return stored_rows
    is_repeated = is_in_multiset(hash_log_rows(name, stored_rows), hash_log_rows(name, rows))
    return stored_rows[is_in(stored_rows["submission_id"], stored_rows["submission_id"][~is_repeated])]


def _merge_people(connection: Connection, tables: Tables) -> pd.DataFrame:
    """Return the incoming people who have a role. A stored person's details prevail."""
    roles = [
        tables["authorships"]["person_id"],
        tables["reviews"]["reviewer_id"],
        tables["submissions"]["editor_id"],
    ]
    people = tables["people"][is_in(tables["people"]["person_id"], pd.concat(roles))].set_index("person_id")
    stored = _read_rows(connection, "people", people.index.to_series(), "person_id").set_index("person_id")
    return stored[people.columns].reindex(people.index).fillna(people).reset_index()


def _read_rows(connection: Connection, name: str, ids: pd.Series, key: str = "submission_id") -> pd.DataFrame:
    table = LOG_TABLES[name]
    return read_frame(connection, select(table).where(build_in_clause(connection, table.c[key], ids)))


def _parse_fields(stored_fields: pd.Series, ids: pd.Index) -> pd.DataFrame:
    """Return, for each of ``ids``, a boolean column per field that the published record supplied."""
    fields = stored_fields.reindex(ids).fillna("")
    return pd.DataFrame({name: has_field(fields, name) for name in _FIELDS})


def _set_provenance(join: PublishedJoin, old_fields: pd.Series, is_published: pd.DataFrame) -> None:
    """Set the rows of ``published_articles`` that change from ``old_fields`` to ``is_published``."""
    new_fields = pd.Series(" ", is_published.index, "str")
    for name in _FIELDS:
        new_fields = new_fields.mask(is_published[name], new_fields + f"{name} ")
    join.old_provenance, join.new_provenance = (
        fields[fields.ne(other.reindex(fields.index))].rename_axis("submission_id").reset_index(name="fields")
        for fields, other in ((old_fields, new_fields), (new_fields, old_fields))
    )
