"""Merging of rows that describe the same entity. The result does not depend on the order of rows."""

import pandas as pd

from db.repositories.editorial_log import LOG_COLUMNS
from etl.clean.review_matching import match_reviews

TABLE_KEYS = {
    "submissions": ["submission_id"],
    "people": ["person_id"],
    "authorships": ["submission_id", "person_id"],
    "labels": ["submission_id"],
    "references": ["submission_id", "doi"],
}
_REVIEW_KEY = ["submission_id", "reviewer_id", "round"]
_EVENT_KEY = ["person_id", "at"]
_MAX_BOILERPLATE_CHARACTERS = 80  # Two reviewers can independently write the same report up to this length.


def find_duplicate_keys(table: str, rows: pd.DataFrame) -> pd.Series:
    """Return a mask of the rows that share their key with another row."""
    if table == "suggestions":
        return label_suggested_people(rows).duplicated(keep=False)
    if table != "reviews":
        return rows.duplicated(TABLE_KEYS.get(table, _EVENT_KEY), keep=False)
    # Anonymous reviews are duplicates only if every cell is equal, so the text length is part of their key.
    is_anonymous = rows["reviewer_id"].isna()
    keys = rows[_REVIEW_KEY].assign(text_length=rows["text"].str.len().where(is_anonymous))
    return keys.duplicated(keep=False)


def label_suggested_people(suggestions: pd.DataFrame) -> pd.Series:
    """Return one number per submission and suggested person.

    The email identifies the person. A row without one takes the email of a row with the same name, if any.
    """
    names = suggestions["name"].str.lower().fillna(suggestions["orcid"])
    namesake_emails = suggestions["email"].groupby([suggestions["submission_id"], names]).transform("min")
    identifiers = suggestions["email"].fillna(namesake_emails).fillna(names)
    return suggestions.groupby([suggestions["submission_id"], identifiers], dropna=False).ngroup()


def drop_exact_duplicates(table: str, rows: pd.DataFrame, part_count: int) -> pd.DataFrame:
    """Drop rows whose hash (column ``digest``) equals that of an earlier row.

    Two anonymous reviewers can produce identical rows: the same day and recommendation, and at most a
    boilerplate text. Those are kept if the table has one part and no duplicates of another kind.
    """
    is_duplicate = rows["digest"].duplicated()
    if table == "reviews" and is_duplicate.any():
        duplicates = rows[is_duplicate]
        completed_at = duplicates["completed_at"].dropna()
        if (
            duplicates["reviewer_id"].isna().all()
            and not (duplicates["text"].str.len() > _MAX_BOILERPLATE_CHARACTERS).any()
            and completed_at.eq(completed_at.dt.normalize()).all()
            and part_count == 1
        ):
            return rows
    return rows[~is_duplicate] if is_duplicate.any() else rows


def merge_duplicates(table: str, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return one row per entity, and the input rows that conflict with it. Both have the columns of ``rows``.

    The latest version of an entity has precedence, and its nulls are filled from the other versions.
    """
    entity_ids = _label_entities(table, rows)
    if entity_ids.empty:
        return rows, rows[:0]
    columns = LOG_COLUMNS[table]
    versions = rows.loc[entity_ids.index]
    precedence = pd.DataFrame(
        {
            "revision": versions.get("revision", 0),
            "latest_time": versions.select_dtypes("datetime").max(axis=1),
            "value_count": versions[columns].count(axis=1),
            "digest": versions["digest"],
        }
    )
    order = precedence.sort_values(list(precedence), na_position="first").index
    versions, entity_ids = versions.loc[order], entity_ids.loc[order]
    merged = versions.groupby(entity_ids).transform("last")
    if table == "authorships":
        merged["removed_at"] = merged["removed_at"].mask(merged["removed_at"] < merged["added_at"])
    if table == "references":
        # A work that several versions cite was added by the first of them.
        first_added = versions["added_at"].groupby(entity_ids).transform("min", skipna=False)
        merged["added_at"] = versions["added_at"] = first_added
    values = versions[columns]
    has_conflict = (values.notna() & values.ne(merged[columns]).fillna(True)).any(axis=1)
    if "revision" in rows:
        is_revised = merged["revision"] > 0
        merged["submitted_at"] = merged["submitted_at"].mask(
            is_revised, versions.groupby(entity_ids)["submitted_at"].transform("min")
        )
        # The outcome of an earlier revision is not that of the latest.
        is_latest = versions["revision"] == merged["revision"]
        for column in ("decision", "decided_at"):
            merged[column] = versions[column].where(is_latest).groupby(entity_ids).transform("last")
        merged["revision"] = versions.groupby(entity_ids)["revision"].transform("min")
        has_conflict &= ~is_revised
    unique_rows = pd.concat([rows.drop(entity_ids.index), merged[~entity_ids.duplicated(keep="last")]])
    return unique_rows, versions[has_conflict]


def _label_entities(table: str, rows: pd.DataFrame) -> pd.Series:
    """Return an entity number for each row that may describe the same entity as another row."""
    if table == "events":
        return pd.Series()
    if table == "suggestions":
        return label_suggested_people(rows)
    key = TABLE_KEYS.get(table, _REVIEW_KEY)
    candidates = rows[rows.duplicated(key, keep=False)]
    if table != "reviews":
        return candidates.groupby(key).ngroup()
    signed = candidates.dropna(subset="reviewer_id").sort_values("digest")
    if signed.empty:
        return pd.Series()
    pairs = match_reviews(signed, signed)
    rounds = signed["round"].fillna(-1)
    pairs = pairs[rounds[pairs["left"]].to_numpy() == rounds[pairs["right"]].to_numpy()]
    left_ids, right_ids = (signed["review_id"][pairs[side]].set_axis(pairs.index) for side in pairs)
    pairs = pairs[left_ids.isna() | right_ids.isna() | (left_ids == right_ids)]
    # A row with only an invitation may match two distinct reviews, so it joins its most complete match.
    completeness_rank = signed[LOG_COLUMNS[table]].count(axis=1).rank(method="first")
    return pairs["right"].map(completeness_rank).groupby(pairs["left"]).max().rename_axis(None)
