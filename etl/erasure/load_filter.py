"""The filter that keeps erased people and expired IP addresses out of later loads."""

import re

import pandas as pd
from sqlalchemy import Connection

from db.repositories.privacy import ErasureFingerprints, read_retention_cutoff
from etl.erasure.subject import list_conflict_keys, select_own_byline_names
from etl.identity.directory import is_known_by_name_only
from etl.identity.names import are_names_compatible, normalize_names, split_bylines

EMAIL_PATTERN = r"[\w.%+'-]+@[\w-]+(?:\.[\w-]+)+"


def apply_privacy_filter(
    connection: Connection, fingerprints: ErasureFingerprints, tables: dict[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """Return a load's tables, ``set_aside`` included, without erased people and expired access data."""
    tables = dict(tables)
    if fingerprints:
        _add_new_accounts(fingerprints, tables["people"])
        _add_new_submissions(fingerprints, tables)
        _add_byline_accounts(fingerprints, tables)
        tables = {name: _remove_erased(fingerprints, name, frame) for name, frame in tables.items()}
    if cutoff := read_retention_cutoff(connection):
        if (frame := tables.get("events")) is not None:
            tables["events"] = _blank_cells(frame, frame["at"] < cutoff, "ip", "device")
        if (frame := tables.get("set_aside")) is not None:
            tables["set_aside"] = _blank_cells(frame, frame["table_name"] == "events", "cells")
    return tables


def add_name_fingerprints(fingerprints: ErasureFingerprints, rows: pd.DataFrame) -> None:
    """Record that each ``name`` of ``rows`` is an erased person's on its ``submission_id``."""
    fingerprints.add_values(
        "author key", (rows["submission_id"] + "\n" + normalize_names(rows["name"])).dropna()
    )


def remove_erased_names(fingerprints: ErasureFingerprints, submissions: pd.DataFrame) -> pd.Series:
    """Return the ``authors`` column without the names of erased people."""
    bylines = submissions["authors"].reset_index(drop=True)
    names = split_bylines(bylines)
    submission_ids = pd.Series(submissions["submission_id"].array.take(names.index), names.index)
    is_erased = _match_names(fingerprints, names, submission_ids)
    affected = names.index[is_erased].unique()
    remaining = names[~is_erased & names.index.isin(affected)].groupby(level=0).agg("; ".join)
    return bylines.mask(bylines.index.isin(affected), remaining).set_axis(submissions.index)


def _match_names(fingerprints: ErasureFingerprints, names: pd.Series, submission_ids: pd.Series) -> pd.Series:
    """Return a mask of the ``names`` that are erased everywhere, or on the submission beside them."""
    keys = normalize_names(names)
    # Fingerprints of the kinds "name" and "author" hash this form. A hash cannot be migrated to the key.
    lowered = names.str.strip().str.replace(r"\s+", " ", regex=True).str.lower()
    return (
        fingerprints.match_values("name key", keys)
        | fingerprints.match_values("author key", submission_ids + "\n" + keys)
        | fingerprints.match_values("name", lowered)
        | fingerprints.match_values("author", submission_ids + "\n" + lowered)
    )


def _match_identifiers(fingerprints: ErasureFingerprints, rows: pd.DataFrame) -> pd.Series:
    emails, orcids = (rows[column].astype("str").str.lower() for column in ("email", "orcid"))
    return fingerprints.match_values("email", emails) | fingerprints.match_values("orcid", orcids)


def _add_new_accounts(fingerprints: ErasureFingerprints, people: pd.DataFrame) -> None:
    """Add the id of each account that has an erased email or ORCID, or nothing but an erased name."""
    name_only = people[is_known_by_name_only(people)]
    is_erased_name = fingerprints.match_values("name key", normalize_names(name_only["name"]))
    fingerprints.add_values("id", name_only["person_id"][is_erased_name])
    fingerprints.add_values("id", people["person_id"][_match_identifiers(fingerprints, people)])


def _add_new_submissions(fingerprints: ErasureFingerprints, tables: dict[str, pd.DataFrame]) -> None:
    """Add the byline names, and the conflicts of interest, of the erased people's incoming submissions."""
    submissions = tables["submissions"]
    roles = pd.concat(
        [
            tables["authorships"][["submission_id", "person_id"]].assign(is_author=True),
            submissions[["submission_id"]].assign(person_id=submissions["submitter_id"], is_author=True),
            tables["reviews"][["submission_id"]].assign(
                person_id=tables["reviews"]["reviewer_id"], is_author=False
            ),
        ]
    )
    roles = roles[fingerprints.match_values("id", roles["person_id"])].drop_duplicates()
    roles = roles.merge(tables["people"][["person_id", "name", "email"]], how="left")
    for (person_id, name, email), rows in roles.fillna({"name": "", "email": ""}).groupby(
        ["person_id", "name", "email"]
    ):
        keys = list_conflict_keys([value for value in (person_id, email) if value], [name])
        fingerprints.add_conflicts(
            (key, submission_id) for key in keys for submission_id in rows["submission_id"]
        )
    authors = roles[roles["is_author"]]
    bylines = submissions[submissions["submission_id"].isin(authors["submission_id"])].set_index(
        "submission_id"
    )
    names = split_bylines(bylines["authors"]).rename("name").reset_index()
    # The source may give the id without the name.
    add_name_fingerprints(
        fingerprints, names[fingerprints.match_values("own name key", normalize_names(names["name"]))]
    )
    pairs = names.merge(
        authors[["submission_id", "name"]].dropna(), on="submission_id", suffixes=("", "_own")
    )
    if len(pairs):
        pairs = pairs[are_names_compatible(pairs["name"], pairs["name_own"])]
        pairs = pairs.assign(is_equal=normalize_names(pairs["name"]) == normalize_names(pairs["name_own"]))
        add_name_fingerprints(fingerprints, pairs[select_own_byline_names(pairs)])


def _add_byline_accounts(fingerprints: ErasureFingerprints, tables: dict[str, pd.DataFrame]) -> None:
    """Add the ids that were made from a name which is erased from that submission's byline."""
    name_only = tables["people"].loc[is_known_by_name_only(tables["people"]), ["person_id", "name"]]
    authors = tables["authorships"].merge(name_only)
    is_erased = _match_names(fingerprints, authors["name"], authors["submission_id"])
    fingerprints.add_values("id", authors["person_id"][is_erased])


def _remove_erased(fingerprints: ErasureFingerprints, name: str, frame: pd.DataFrame) -> pd.DataFrame:
    if frame.empty:
        return frame
    if name == "set_aside":
        cells = frame["cells"].astype("str").reset_index(drop=True)
        emails = cells.fillna("").str.lower().map(re.compile(EMAIL_PATTERN).findall).explode()
        is_mentioned = fingerprints.match_values("email", emails).groupby(level=0).any().to_numpy()
        # Names in a raw row cannot be parsed, so none is kept once anyone is erased.
        has_names = frame["table_name"].isin(["submissions", "reviews", "suggestions"]) & frame[
            "whole_row"
        ].astype(bool)
        frame = _blank_cells(frame, has_names | is_mentioned, "cells")
    if name == "suggestions":
        # A name that is erased everywhere may be a namesake's where it has another email.
        is_erased_name = _match_names(fingerprints, frame["name"], frame["submission_id"])
        is_confirmed = fingerprints.match_values(
            "author key", frame["submission_id"] + "\n" + normalize_names(frame["name"])
        )
        return frame[
            ~(
                _match_identifiers(fingerprints, frame)
                | is_confirmed
                | (is_erased_name & frame["email"].isna())
            )
        ]
    if "person_id" in frame:
        return frame[~fingerprints.match_values("id", frame["person_id"])]
    if "reviewer_id" in frame:
        return _blank_cells(
            frame, fingerprints.match_values("id", frame["reviewer_id"]), "reviewer_id", "text"
        )
    for column in {"submitter_id", "editor_id"}.intersection(frame.columns):
        frame = _blank_cells(frame, fingerprints.match_values("id", frame[column]), column)
    if "authors" in frame:
        frame = frame.assign(authors=remove_erased_names(fingerprints, frame))
    return frame


def _blank_cells(frame: pd.DataFrame, rows: pd.Series, *columns: str) -> pd.DataFrame:
    return frame.assign(**{column: frame[column].mask(rows) for column in columns if column in frame})
