"""Conversion of a sheet's lists of authors to authorships."""

import pandas as pd

from db.repositories.editorial_log import is_in
from etl.extract.mapping.columns import (
    AUTHOR_LIST_TARGETS,
    BYLINE,
    FIRST_AUTHOR,
    SUBMITTER,
)
from etl.extract.mapping.inline_people import PEOPLE_COLUMNS, build_local_ids, get_column, split_people
from etl.identity.names import are_names_compatible, normalize_names
from etl.parsing.cells import clean_emails

_VERSION_KEY = ["submission_id", "revision"]
_MAX_RESPELLING_CANDIDATES = 100  # Per submission. Each is compared with all the others.


def expand_bylines(
    cells: pd.DataFrame, submission_ids: pd.Series, revisions: pd.Series, roles: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    """Return a row per author and revision: ``PEOPLE_COLUMNS``, submission_id, revision and position.

    ``roles`` holds each row's submitter, corresponding author and first author, where the sheet has them.
    A listed name takes the email and the other attributes of the one with that name.
    """
    versions = pd.DataFrame({"submission_id": submission_ids, "revision": revisions}).dropna()
    lists = pd.DataFrame(
        {attribute: get_column(cells, target) for attribute, target in AUTHOR_LIST_TARGETS.items()}
    ).assign(name=get_column(cells, BYLINE))
    lists = lists.loc[versions.index].dropna(how="all")
    lists = lists[~versions.loc[lists.index].duplicated()]
    authors = split_people(lists["name"], lists.drop(columns="name"))
    authors = authors.rename_axis([None, "position"]).reset_index("position").join(versions)
    authors = authors.assign(person_id=clean_emails(authors["email"])).rename_axis("row").reset_index()
    for role, people in roles.items():
        people = people.join(versions, how="inner").rename_axis("row").reset_index()
        authors = _merge_role(authors, people.drop_duplicates([*versions, "person_id"]), role)
    authors = _fill_from_other_revisions(authors.assign(name=_unify_spellings(authors)))
    person_ids = authors["person_id"].fillna(build_local_ids(authors["name"], authors["submission_id"]))
    authors = authors.assign(person_id=person_ids, position=authors["position"].astype("Int64").astype("str"))
    authors = authors.dropna(subset="person_id").drop_duplicates([*versions, "person_id"])
    return authors.set_index("row").rename_axis(None)[[*PEOPLE_COLUMNS, *versions, "position"]]


def _merge_role(authors: pd.DataFrame, people: pd.DataFrame, role: str) -> pd.DataFrame:
    """Complete the ``authors`` from ``people``, and append those who must be authors but are not listed."""
    people = people.dropna(how="all", subset=PEOPLE_COLUMNS).reset_index(drop=True)
    people = people.assign(person_id=people["person_id"].where(_has_global_id(people)))
    if people.empty:
        return authors
    pairs = authors.reset_index(names="author").merge(
        people.reset_index(names="person"), on=_VERSION_KEY, suffixes=("", "_role")
    )
    is_same_id = pairs["person_id"] == pairs["person_id_role"]
    is_same_name = normalize_names(pairs["name"]) == normalize_names(pairs["name_role"])
    is_first = (pairs["position"] == 1) & (role == FIRST_AUTHOR)
    is_candidate = ~(is_same_id | is_same_name).groupby(pairs["person"]).transform("any")
    is_compatible = is_first & pairs["name_role"].isna()
    is_compatible[is_candidate] |= are_names_compatible(
        pairs["name"][is_candidate], pairs["name_role"][is_candidate]
    )
    ranks = pd.DataFrame({"id": is_same_id, "first": is_same_name & is_first, "name": is_same_name})
    pairs = pairs.assign(rank=ranks.dot([4, 2, 1]))[is_same_id | is_same_name | is_compatible]
    pairs = pairs[pairs["rank"] == pairs.groupby("person")["rank"].transform("max")]
    # With two authors of one name, neither is known to be this person.
    matches = pairs.drop_duplicates("person", keep=False).drop_duplicates("author")
    matched = people.loc[matches["person"], PEOPLE_COLUMNS].set_axis(matches["author"]).reindex(authors.index)
    authors = authors.fillna(matched).assign(name=matched["name"].fillna(authors["name"]))
    if role == SUBMITTER:  # Staff also submit.
        return authors
    # One author is not a version of the byline, so the latest holder of the role joins every version.
    latest = people.sort_values("revision").drop_duplicates("submission_id", keep="last")
    unlisted = latest[~latest.index.isin(pairs["person"])]
    if role == FIRST_AUTHOR:
        unlisted = unlisted[~is_in(unlisted["submission_id"], authors["submission_id"])].assign(position=1)
    listed_revisions = authors[_VERSION_KEY].drop_duplicates().set_index("submission_id")["revision"]
    unlisted = unlisted.join(listed_revisions.rename("listed_revision"), on="submission_id")
    revisions = unlisted.pop("listed_revision").fillna(unlisted["revision"]).astype(int)
    return pd.concat([authors, unlisted.assign(revision=revisions)], ignore_index=True)


def _has_global_id(people: pd.DataFrame) -> pd.Series:
    return people["person_id"] != build_local_ids(people["name"], people["submission_id"])


def _unify_spellings(authors: pd.DataFrame) -> pd.Series:
    """Return the names, with one that a later revision only respells, as "A. Lee" to "Ann Lee", replaced."""
    by_submission = authors.groupby("submission_id")["revision"]
    by_name = authors.groupby(["submission_id", "name"])["revision"]
    spans = authors[["submission_id", "name"]].assign(
        first=by_name.transform("min"), last=by_name.transform("max")
    )
    is_partial = spans["first"].gt(by_submission.transform("min")) | spans["last"].lt(
        by_submission.transform("max")
    )
    spans = spans[is_partial].drop_duplicates()
    spans = spans[spans.groupby("submission_id")["name"].transform("size") <= _MAX_RESPELLING_CANDIDATES]
    if spans.empty:
        return authors["name"]
    pairs = spans.merge(spans, on="submission_id", suffixes=("", "_later")).query("last < first_later")
    pairs = pairs[are_names_compatible(pairs["name"], pairs["name_later"])]
    pairs = pairs.drop_duplicates(["submission_id", "name"], keep=False)
    pairs = pairs.drop_duplicates(["submission_id", "name_later"], keep=False)
    spellings = pairs.set_index(["submission_id", "name"])["name_later"]
    return authors.join(spellings, on=["submission_id", "name"])["name_later"].fillna(authors["name"])


def _fill_from_other_revisions(authors: pd.DataFrame) -> pd.DataFrame:
    """Give a name the id and the spelling that it has in the submission's other revisions."""
    names = authors.groupby([authors["submission_id"], normalize_names(authors["name"])])
    has_namesake = authors.assign(key=names.ngroup()).duplicated(["key", "revision"], keep=False)
    is_unique = ~has_namesake.groupby(names.ngroup()).transform("any").fillna(True).astype(bool)
    person_ids = authors["person_id"].fillna(names["person_id"].transform("first").where(is_unique))
    return authors.assign(person_id=person_ids, name=names["name"].transform("first").fillna(authors["name"]))
