"""The authors and submitter of each submission, and whether two submissions share a team."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from etl.calibration.surprisal import compute_poisson_surprisal
from etl.grouping import (
    build_composite_key,
    build_incidence_matrix,
    compute_row_dot_products,
    count_group_sizes,
    drop_duplicate_keys,
    get_matrix_entries,
    is_repeated,
)
from etl.identity.names import normalize_names
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot

MAX_TEAM_SIZE = 25  # Authors. Sharing a longer byline implies no relationship between two people.
MIN_SHARED_NAME_FRACTION = 0.5  # Of the shorter byline, for names alone to identify a team.


@cache_per_snapshot
def get_current_authors(snapshot: Snapshot) -> pd.DataFrame:
    """Return ``submission``, ``person``, ``institution`` and byline ``size`` of each current author.

    In a log without any authors, submitters take their place.
    """
    authors = snapshot.authors[snapshot.authors["removed"].isna()]
    submitters = snapshot.submissions[snapshot.submissions["submitter"] != MISSING_INDEX]
    # Staff and agents submit for others, so a submitter is no substitute in a log that lists authors.
    submitters = submitters.iloc[: 0 if len(authors) else None]
    submitters = submitters.assign(person=submitters["submitter"], size=1)
    submitters["institution"] = get_institutions(snapshot, submitters["person"])
    columns = ["submission", "person", "institution", "size"]
    return pd.concat([authors[columns], submitters[columns]], ignore_index=True).astype(int)


@cache_per_snapshot
def get_team_members(snapshot: Snapshot) -> pd.DataFrame:
    """Return the rows of ``get_current_authors`` for bylines of at most ``MAX_TEAM_SIZE`` authors."""
    return get_current_authors(snapshot).query("size <= @MAX_TEAM_SIZE")


@cache_per_snapshot
def get_submission_contributors(snapshot: Snapshot) -> pd.DataFrame:
    """Return ``submission`` and ``person`` for each team member and each submitter."""
    submitters = snapshot.submissions[["submission", "submitter"]].rename(columns={"submitter": "person"})
    members = get_team_members(snapshot)[["submission", "person"]]
    return drop_duplicate_keys(pd.concat([members, submitters[submitters["person"] != MISSING_INDEX]]))


@cache_per_snapshot
def get_first_authors(snapshot: Snapshot) -> pd.DataFrame:
    """Return the first author's ``person`` and ``institution``, indexed by submission."""
    first_authors = get_current_authors(snapshot).drop_duplicates("submission").set_index("submission")
    return first_authors[["person", "institution"]].reindex(
        snapshot.all_submissions.index, fill_value=MISSING_INDEX
    )


@cache_per_snapshot
def get_editors(snapshot: Snapshot) -> np.ndarray:
    """Return every person who is the handling editor of a submission."""
    return np.setdiff1d(snapshot.all_submissions["editor"], [MISSING_INDEX])


def get_institutions(snapshot: Snapshot, people: ArrayLike) -> np.ndarray:
    return np.append(snapshot.accounts["institution"], MISSING_INDEX)[np.asarray(people, np.int64)]


def is_author(snapshot: Snapshot, submissions: ArrayLike, people: ArrayLike) -> np.ndarray:
    """Return, elementwise, whether the person is or was an author of the submission."""
    person_matrix, _ = _build_byline_matrices(snapshot)
    return (get_matrix_entries(person_matrix, submissions, people) > 0) & (
        np.asarray(people) != MISSING_INDEX
    )


def compare_teams(
    snapshot: Snapshot, left_submissions: ArrayLike, right_submissions: ArrayLike
) -> np.ndarray:
    """Return, per pair of submissions, 1 if they share a team, 0 if they do not and NaN if that is unknown.

    Matching names count, because a match can only exonerate: a team may return under new accounts.
    """
    left, right = np.asarray(left_submissions, np.int64), np.asarray(right_submissions, np.int64)
    people, names = _build_byline_matrices(snapshot)
    person_count, name_count = (
        np.minimum(*np.diff(matrix.indptr)[[left, right]]) for matrix in (people, names)
    )
    groups = _build_identifier_group_matrix(snapshot)
    is_shared = compute_row_dot_products(groups, left, groups, right) > 0
    # One common name among many is coincidence, but suffices where names are the only information.
    required_names = np.where(person_count > 0, np.maximum(name_count * MIN_SHARED_NAME_FRACTION, 1), 1)
    is_shared |= compute_row_dot_products(names, left, names, right) >= required_names
    submitter = snapshot.all_submissions["submitter"].to_numpy()
    same_submitter = (submitter[left] == submitter[right]) & (submitter[left] != MISSING_INDEX)
    has_bylines = (person_count > 0) | (name_count > 0)
    return np.where(has_bylines, is_shared, np.where(same_submitter, 1, np.nan))


@cache_per_snapshot
def _build_identifier_group_matrix(snapshot: Snapshot) -> sparse.csr_array:
    """Return the incidence matrix of submissions by authors, joining those who share an email or ORCID."""
    authors, groups = snapshot.all_authors, snapshot.accounts["identifier_group"].to_numpy()
    shape = len(snapshot.all_submissions), len(groups)
    return build_incidence_matrix(authors["submission"], groups[authors["person"]], shape)


@cache_per_snapshot
def _build_byline_matrices(snapshot: Snapshot) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the incidence matrices of submissions by people, and of submissions by author names."""
    authors, submission_count = snapshot.all_authors, len(snapshot.all_submissions)
    shape = submission_count, len(snapshot.accounts)
    people = build_incidence_matrix(authors["submission"], authors["person"], shape)
    name = snapshot.accounts["name"].to_numpy()[authors["account"]]
    has_name = name != MISSING_INDEX
    account_names = build_incidence_matrix(authors["submission"][has_name], name[has_name], shape)
    names = _get_byline_names(snapshot)
    name_count = names["name"].to_numpy().max(initial=-1) + 1
    byline_names = build_incidence_matrix(names["submission"], names["name"], (submission_count, name_count))
    return people, sparse.hstack([account_names, byline_names], "csr")


@cache_per_snapshot
def _get_byline_names(snapshot: Snapshot) -> pd.DataFrame:
    """Return ``submission`` and a code for each distinct ``name`` in the column ``submissions.authors``."""
    bylines = snapshot.tables_without_text["submissions"]["authors"].dropna()
    names = normalize_names(bylines.str.split(";").explode().astype("str")).dropna()
    return drop_duplicate_keys(pd.DataFrame({"submission": names.index, "name": names.factorize()[0]}))


MIN_NAME_PAIR_SUBMISSIONS = 3
MIN_NAME_PAIR_SURPRISAL = 7  # Of so many joint bylines, if the names were those of unrelated people.


@cache_per_snapshot
def find_name_pairs(snapshot: Snapshot) -> pd.DataFrame:
    """Return ``submission`` and a ``pair`` code for two names that recur together on bylines.

    A byline with an account that is on other bylines too is left to the signals that use accounts.
    One name may be many people's. Two that share more bylines than their frequencies explain are a team,
    so a common name needs more joint bylines than a rare one.
    """
    names = _get_byline_names(snapshot)
    names = names[count_group_sizes(names["submission"]) <= MAX_TEAM_SIZE]
    authors = snapshot.all_authors
    names = names[~names["submission"].isin(authors["submission"][is_repeated(authors["person"])])]
    byline_count = names["submission"].nunique()
    names = names.assign(frequency=count_group_sizes(names["name"]))
    names = names[names["frequency"] >= MIN_NAME_PAIR_SUBMISSIONS]
    pairs = names.merge(names, on="submission").query("name_x < name_y")
    pairs = pairs.assign(pair=build_composite_key(pairs, "name_x", "name_y").factorize()[0])
    joint_count = count_group_sizes(pairs["pair"])
    # The first joint byline is what makes them a pair, so it is no evidence.
    surprisal = compute_poisson_surprisal(
        joint_count - 1, pairs["frequency_x"] * pairs["frequency_y"] / byline_count
    )
    is_team = (joint_count >= MIN_NAME_PAIR_SUBMISSIONS) & (surprisal >= MIN_NAME_PAIR_SURPRISAL)
    return pairs.loc[is_team, ["submission", "pair"]]


@cache_per_snapshot
def _build_team_matrix(snapshot: Snapshot) -> sparse.csr_array:
    """Return the incidence matrix of people by the submissions on whose teams they are."""
    members = get_team_members(snapshot)
    shape = len(snapshot.accounts), len(snapshot.all_submissions)
    return build_incidence_matrix(members["person"], members["submission"], shape)


def find_earlier_coauthorships(snapshot: Snapshot, pairs: pd.DataFrame) -> pd.DataFrame:
    """Return ``pairs`` once per ``joint_submission`` of ``person`` and ``author`` before ``submission``."""
    teams = _build_team_matrix(snapshot)
    submission_counts = np.diff(teams.indptr)
    candidates = np.flatnonzero(
        (submission_counts[pairs["person"]] > 0) & (submission_counts[pairs["author"]] > 1)
    )
    joint_counts = compute_row_dot_products(
        teams, pairs["person"].take(candidates), teams, pairs["author"].take(candidates)
    )
    pairs = pairs.take(candidates[joint_counts > 0])
    joint = teams[pairs["person"].to_numpy()].multiply(teams[pairs["author"].to_numpy()]).tocoo()
    rows = pairs.iloc[joint.row].assign(joint_submission=joint.col)
    return rows[rows["joint_submission"] < rows["submission"]]
