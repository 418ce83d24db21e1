"""Plant misconduct into a copy of a real log, to measure how much of it that log's columns reveal.

The misconduct modifies some of the log's own submissions, and so inherits its timing and its texts.
"""

import logging

import numpy as np
import pandas as pd

from .core.arrays import Array, format_integers
from .core.schema import MIN_SYNTHETIC_CODE
from .export.formatting import decode_categories, format_fingerprints, format_ip_addresses, to_timestamps
from .export.tables import ExternalIds, Publisher, compute_first_use_days, export_tables, export_truth
from .misconduct.injection import inject_misconduct, validate_misconduct_share
from .real_log import PERSON_ID_COLUMNS, RealLog
from .text.rewriting import apply_fixed_phrases, override_texts, rewrite_copies
from .workflow.events import ACTIONS, draw_events

logger = logging.getLogger(__name__)

NEW_ID_DIGITS = 9
CHARACTERS_PER_WORD = 6
MAX_PEOPLE_PER_FINGERPRINT = 3  # Above this mean, the log's `device` holds user-agent strings.
ADDED_AT_FILL_THRESHOLD = 0.5  # Above this non-null share, the log dates original authors too.


def plant(tables: dict[str, pd.DataFrame], seed: int, share: float = 0.05) -> Publisher:
    """Return a copy of a clean log with about `share` of its submissions turned into misconduct.

    The copy has the same tables, columns and submissions, and only the planted submissions' rows change.
    Empty columns stay empty and anonymous reviews stay anonymous, so some misconduct is undetectable.
    """
    validate_misconduct_share(share)
    real_log = RealLog(tables, np.random.default_rng(seed))
    log = real_log.log
    anonymous = log.reviews.reviewer < 0
    inject_misconduct(log, share, allow_translation=False)
    log.reviews.reviewer[anonymous] = -1
    planted, external_ids = log.submissions.kind != "", _build_external_ids(real_log)
    logger.info("Planted misconduct into %d of %d submissions", planted.sum(), len(planted))
    events = _convert_events(real_log, draw_events(log, planted))
    exported = export_tables(log, external_ids, events, exports_revise_decision=False)
    _add_texts(real_log, exported)

    result = dict(real_log.tables)
    for name in ("submissions", "authorships", "reviews", "events"):
        if len(result.get(name, ())):
            result[name] = _replace_planted_rows(real_log, name, exported, external_ids.submissions[planted])
    if len(result.get("people", ())):
        result["people"] = _merge_people(
            real_log, result, exported["people"], compute_first_use_days(log, events)
        )
    return Publisher(result, export_truth(log, external_ids.submissions))


def _build_external_ids(real_log: RealLog) -> ExternalIds:
    """Return the log's own ids, extended with random ids for the new accounts."""
    new_account_count = len(real_log.log.people) - len(real_log.person_ids)
    numbers = real_log.log.rng.choice(10**NEW_ID_DIGITS, new_account_count, replace=False)
    person_ids = pd.Series([*real_log.person_ids, *format_integers(numbers, NEW_ID_DIGITS)], dtype="str")
    return ExternalIds(pd.Series(real_log.submission_ids), person_ids, pd.Series(real_log.journals))


def _add_texts(real_log: RealLog, exported: dict[str, pd.DataFrame]) -> None:
    """Fill the text columns of `exported` with the log's texts, copied, truncated or rewritten."""
    rng, submissions, reviews = real_log.log.rng, real_log.log.submissions, real_log.log.reviews
    titles, abstracts = (
        real_log.get_column("submissions", name).astype("str") for name in ("title", "abstract")
    )
    titles = override_texts(titles, rewrite_copies(rng, submissions, titles, keep_all_sentences=True))
    abstracts = override_texts(abstracts, rewrite_copies(rng, submissions, abstracts))
    exported["submissions"]["title"] = titles
    exported["submissions"]["abstract"] = apply_fixed_phrases(submissions, abstracts)
    reports = real_log.get_column("reviews", "text").astype("str").reindex(range(len(reviews)))
    short_rows = np.flatnonzero(reviews.positive_tone & reports.notna())
    lengths = CHARACTERS_PER_WORD * reviews.word_count[short_rows]
    truncated = [text[:length] for text, length in zip(reports[short_rows], lengths, strict=True)]
    reports = override_texts(reports, pd.Series(truncated, short_rows, "str"))
    reports = override_texts(reports, rewrite_copies(rng, reviews, reports))
    exported["reviews"]["text"] = apply_fixed_phrases(reviews, reports)


def _convert_events(real_log: RealLog, events: pd.DataFrame) -> pd.DataFrame:
    """Keep the actions that the log records, and decode `ip` and `device` to its own values or new ones."""
    events = events[events["action"].isin(real_log.encode_column("events", "action", ACTIONS))].reset_index(
        drop=True
    )
    for name, format_codes in (("ip", format_ip_addresses), ("device", format_fingerprints)):
        codes, values = events[name].to_numpy(), real_log.connections[name]
        pairs = pd.DataFrame(
            {column: real_log.get_column("events", column) for column in ("person_id", name)}
        )
        pair_codes = values.get_indexer(pairs.dropna().drop_duplicates()[name]) + 1
        if name == "device" and len(pair_codes) > MAX_PEOPLE_PER_FINGERPRINT * len(values):
            # Offenders have the same user agents as everyone else.
            codes = np.where(codes < MIN_SYNTHETIC_CODE, codes, pair_codes[codes % len(pair_codes)])
        decoded = decode_categories(pd.Series(values), np.where(codes < MIN_SYNTHETIC_CODE, codes - 1, -1))
        events[name] = decoded.fillna(format_codes(codes))
    return events


def _replace_planted_rows(
    real_log: RealLog, name: str, exported: dict[str, pd.DataFrame], planted_ids: pd.Series
) -> pd.DataFrame:
    """Return the log's table `name`, with the rows of `planted_ids` taken from `exported`."""
    table, replaced = real_log.tables[name], real_log.get_column(name, "submission_id").isin(planted_ids)
    new_rows = exported[name]
    if name != "events":
        new_rows = new_rows[new_rows["submission_id"].isin(planted_ids)]
    if name == "submissions":
        new_rows = table[replaced].assign(**new_rows.drop(columns="previous_id"))
        return pd.concat([table[~replaced], _match_table_format(table, new_rows)]).sort_index()
    if (
        name == "authorships"
        and real_log.get_column(name, "added_at").notna().mean() > ADDED_AT_FILL_THRESHOLD
    ):
        submitted_at = exported["submissions"].set_index("submission_id")["submitted_at"]
        new_rows = new_rows.assign(
            added_at=new_rows["added_at"].fillna(new_rows["submission_id"].map(submitted_at))
        )
    return pd.concat([table[~replaced], _match_table_format(table, new_rows)], ignore_index=True)


def _merge_people(
    real_log: RealLog, tables: dict[str, pd.DataFrame], exported_people: pd.DataFrame, first_use: Array
) -> pd.DataFrame:
    """Return the log's people and the new accounts that `tables` refer to.

    Where planting moved an account's first use before its registration, `registered_at` moves too.
    """
    table, person = (
        tables["people"].copy(),
        real_log.encode_column("people", "person_id", real_log.person_ids),
    )
    registered_at = real_log.log.people.registered_at[person]
    used_earlier = first_use[person] < np.minimum(registered_at, real_log.first_use_days[person])
    if used_earlier.any():
        updated = table[used_earlier].assign(
            registered_at=to_timestamps(first_use[person[used_earlier]]).array
        )
        table.loc[used_earlier, "registered_at"] = _match_table_format(table, updated)["registered_at"]
    id_columns = [
        tables[name][column]
        for name in PERSON_ID_COLUMNS.keys() & tables
        for column in PERSON_ID_COLUMNS[name]
        if column in tables[name]
    ]
    person_ids = exported_people["person_id"]
    is_new = person_ids.isin(pd.concat(id_columns).dropna().unique()) & ~person_ids.isin(real_log.person_ids)
    return pd.concat([table, _match_table_format(table, exported_people[is_new])], ignore_index=True)


def _match_table_format(table: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Return `rows` with the columns, dtypes, all-null columns and time resolution of `table`."""
    rows = rows.reindex(columns=table.columns)
    for name, column in table.items():
        values = column.dropna()
        if values.empty:
            rows[name] = column.iloc[np.zeros(len(rows), int)].set_axis(rows.index)
        elif column.dtype.kind == "M":
            unit = next(unit for unit in ("D", "min", "s", "ns") if (values == values.dt.floor(unit)).all())
            rows[name] = rows[name].dt.floor(unit).astype(column.dtype)
        elif rows[name].notna().all() or column.hasnans:
            rows[name] = rows[name].astype(column.dtype)
    return rows
