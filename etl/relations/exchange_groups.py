"""Small groups of editors, or of reviewers, who approve each other's submissions.

A service is one person's handling or review of one submission. A group is scored by how many of its members'
submissions another member served, against the share of comparable submissions that the members serve.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from etl.calibration.surprisal import compute_binomial_surprisal, compute_poisson_surprisal
from etl.grouping import build_composite_key, build_incidence_matrix, count_group_sizes, get_matrix_entries
from etl.relations.name_matching import get_identities, get_linked_team_members
from etl.relations.review_statistics import MAJOR_REVISION, get_identified_reviews, get_research_submissions
from etl.relations.subjects import find_subject_neighbors
from etl.relations.teams import compare_teams
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot

MAX_GROUP_SIZE = 8
MIN_EXCHANGES = 2  # Services that each member gives to the group, and receives from it.
MEMBER_PENALTY = 2.5  # Surprisal subtracted per member beyond a pair, for the choice among candidates.
PRUNING_ROUNDS = 3
RATE_PERIOD_QUARTERS = 8  # A person's share of a field's submissions is measured in periods this long.
MIN_FIELD_DAYS = 730  # A section that is open for less may be a guest editor's issue, and is not a field.
FIELD_PSEUDOCOUNT = 10  # Added to the number of submissions of a field and period.
SPECIALIZATION_FACTOR = 2  # How much more often than that share a person serves those in the same speciality.
MIN_SERVICE_RATE = 0.015  # Floor on one person's chance of serving a given submission.
MAX_GROUP_RATE = 0.99
NEIGHBOR_PSEUDOCOUNT = 1  # Added to a submission's number of similar submissions.


class ExchangeGroups(NamedTuple):
    """The groups, which are disjoint, and the rows that their counts describe."""

    groups: (
        pd.DataFrame
    )  # By group: member_count, submission_count, exchanged_count, expected_count, surprisal.
    members: pd.DataFrame  # group, person.
    submissions: pd.DataFrame  # group, submission, is_exchanged: the members' submissions that anyone served.
    exchanges: pd.DataFrame  # group, submission, person (who served it), author, by_name.


_NO_GROUPS = ExchangeGroups(
    *(
        pd.DataFrame(columns=columns, dtype=int)
        for columns in (
            ["member_count", "submission_count", "exchanged_count", "expected_count", "surprisal"],
            ["group", "person"],
            ["group", "submission", "is_exchanged"],
            ["group", "submission", "person", "author", "by_name"],
        )
    )
)


@cache_per_snapshot
def find_editor_exchanges(snapshot: Snapshot) -> ExchangeGroups:
    """Return the groups of editors who accept each other's research articles."""
    rows = get_research_submissions(snapshot)
    rows = rows[(rows["editor"] != MISSING_INDEX) & (rows["accepted"] | rows["turned_down"])]
    return _find_groups(snapshot, rows.assign(person=rows["editor"], is_favorable=rows["accepted"]))


@cache_per_snapshot
def find_reviewer_exchanges(snapshot: Snapshot) -> ExchangeGroups:
    """Return the groups who review each other, not advising rejection or major revision."""
    rows = get_identified_reviews(snapshot)
    # A handling editor's own review is part of the handling.
    rows = rows[rows["person"] != rows["editor"]]
    return _find_groups(snapshot, rows.assign(is_favorable=~(rows["kindness"] <= MAJOR_REVISION)))


def _find_groups(snapshot: Snapshot, services: pd.DataFrame) -> ExchangeGroups:
    """``services`` has ``submission``, ``resubmission_group``, ``person`` and ``is_favorable``."""
    is_latest = services["submission"] == services.groupby("resubmission_group")["submission"].transform(
        "max"
    )
    services = services.loc[is_latest, ["submission", "person", "is_favorable"]]
    services = services.assign(actor=get_identities(snapshot, services["person"]))
    services = services.drop_duplicates(["submission", "actor"])
    authors = get_linked_team_members(snapshot).rename(columns={"person": "author"})
    authors = authors[authors["author"].isin(services["actor"].unique())]
    shape = len(snapshot.accounts), len(snapshot.all_submissions)
    authored = build_incidence_matrix(authors["author"], authors["submission"], shape)
    services = services[get_matrix_entries(authored, services["actor"], services["submission"]) == 0]
    authors = authors[authors["submission"].isin(services["submission"].unique())]
    authored = build_incidence_matrix(authors["author"], authors["submission"], shape)
    favors = services[services["is_favorable"]]
    favored = build_incidence_matrix(favors["actor"], favors["submission"], shape)

    counts = _select_cyclic_edges(favored @ authored.T)
    if not counts.nnz:
        return _NO_GROUPS
    rates = _estimate_service_rates(snapshot, services)
    membership = _propose_groups(counts, rates, authored.sum(axis=1))
    if not membership.nnz:
        return _NO_GROUPS
    submissions = _list_entries(membership @ authored, "submission")
    members = _list_entries(membership, "person")
    submissions["is_exchanged"] = (
        get_matrix_entries(membership @ favored, submissions["group"], submissions["submission"]) > 0
    )
    subject_rates = _estimate_subject_rates(snapshot, services, members, submissions)
    chances = np.maximum(subject_rates, (membership @ rates)[submissions["group"]]).clip(max=MAX_GROUP_RATE)
    groups = (
        submissions.assign(chance=chances)
        .groupby("group")
        .agg(
            submission_count=("submission", "size"),
            exchanged_count=("is_exchanged", "sum"),
            expected_count=("chance", "sum"),
        )
        .assign(member_count=members.groupby("group").size())
    )
    # One exchange defines the pair that is tested, so it is not counted.
    groups["surprisal"] = compute_binomial_surprisal(
        groups["exchanged_count"] - 1,
        groups["submission_count"] - 1,
        groups["expected_count"] / groups["submission_count"],
    ) - MEMBER_PENALTY * (groups["member_count"] - 2)
    # Only each person's best group is kept, so that a strong core does not implicate its acquaintances.
    surprisal = members["group"].map(groups["surprisal"])
    is_best = (surprisal >= surprisal.groupby(members["person"]).transform("max")) & (surprisal > 0)
    members = members[is_best.groupby(members["group"]).transform("all").astype(bool)]
    exchanges = favors.merge(members.rename(columns={"person": "actor"})).merge(
        authors.merge(members.rename(columns={"person": "author"}))
    )
    exchanges["by_name"] |= exchanges["actor"] != exchanges["person"]
    return ExchangeGroups(
        groups[groups.index.isin(members["group"])],
        members,
        submissions[submissions["group"].isin(members["group"])],
        exchanges[["group", "submission", "person", "author", "by_name"]],
    )


def _list_entries(matrix: sparse.csr_array, column_name: str) -> pd.DataFrame:
    groups, columns = matrix.nonzero()
    return pd.DataFrame({"group": groups, column_name: columns}, dtype=np.int64)


def _estimate_service_rates(snapshot: Snapshot, services: pd.DataFrame) -> np.ndarray:
    """Return, per person, the chance of serving a submission of their field while they are active."""
    rows = snapshot.join_submission_columns(services, "journal", "section", "submitted")
    times = rows.groupby("section")["submitted"]
    is_field = times.transform("max") - times.transform("min") >= MIN_FIELD_DAYS
    rows["section"] = rows["section"].where(is_field, MISSING_INDEX)
    rows["period"] = snapshot.get_quarters(rows["submitted"]) // RATE_PERIOD_QUARTERS
    rows["field"] = build_composite_key(rows, "journal", "section", "period")
    field_sizes = rows.groupby("field")["submission"].transform("nunique")
    other_counts = count_group_sizes(build_composite_key(rows, "field", "actor")) - 1
    shares = other_counts / (field_sizes + FIELD_PSEUDOCOUNT)
    totals, counts = (np.bincount(rows["actor"], each, len(snapshot.accounts)) for each in (shares, None))
    return (SPECIALIZATION_FACTOR * totals / counts.clip(min=1)).clip(min=MIN_SERVICE_RATE)


def _estimate_subject_rates(
    snapshot: Snapshot, services: pd.DataFrame, members: pd.DataFrame, submissions: pd.DataFrame
) -> np.ndarray:
    """Return, per row of ``submissions``, the share of other teams' similar ones that its group served."""
    pairs = find_subject_neighbors(snapshot, submissions["submission"].unique())
    pairs = pairs[pairs["neighbor"].isin(services["submission"].unique())]
    pairs = pairs[compare_teams(snapshot, pairs["submission"], pairs["neighbor"]) != 1]
    rows = submissions[["group", "submission"]].reset_index(names="row").merge(pairs)
    services = services[services["submission"].isin(pairs["neighbor"])]
    served = services[["submission", "actor"]].set_axis(["neighbor", "person"], axis=1)
    hits = rows.merge(served).merge(members).drop_duplicates(["row", "neighbor"])
    hit_counts, counts = (np.bincount(each["row"], minlength=len(submissions)) for each in (hits, rows))
    return hit_counts / (counts + NEIGHBOR_PSEUDOCOUNT)


def _select_cyclic_edges(counts: sparse.csr_array) -> sparse.csr_array:
    """Return the entries of the adjacency matrix ``counts`` that lie on a directed cycle."""
    _, components = connected_components(counts, connection="strong")
    edges = counts.tocoo()
    is_cyclic = components[edges.row] == components[edges.col]
    return sparse.csr_array(
        (edges.data[is_cyclic], (edges.row[is_cyclic], edges.col[is_cyclic])), counts.shape
    )


def _propose_groups(
    counts: sparse.csr_array, rates: np.ndarray, submission_counts: np.ndarray
) -> sparse.csr_array:
    """Return candidate groups by people. ``counts`` holds the favorable services by actor and author.

    Each pair with repeated or mutual services is grown greedily, by the people most strongly tied to it.
    """
    edges = counts.tocoo()
    actors, authors, values = edges.row, edges.col, edges.data
    surprisals = compute_poisson_surprisal(values, rates[actors] * submission_counts[authors])
    ties = sparse.csr_array((surprisals, (actors, authors)), counts.shape)
    ties = ties + ties.T
    left, right = (sparse.triu(counts + counts.T).tocsr() >= MIN_EXCHANGES).nonzero()
    membership = build_incidence_matrix(
        np.tile(np.arange(len(left)), 2), np.r_[left, right], (len(left), counts.shape[0])
    )
    candidates = [_prune_groups(membership, counts)]
    for _ in range(MAX_GROUP_SIZE - 2):
        gains = membership @ ties
        gains = (gains - gains.multiply(membership)).tocoo()
        best_gains = np.zeros(gains.shape[0])
        np.maximum.at(best_gains, gains.row, gains.data)
        # All of equal gain are added, so that the result does not depend on the order of ids.
        is_best = np.isclose(gains.data, best_gains[gains.row]) & (gains.data > 0)
        membership = _select_distinct_groups(
            membership + build_incidence_matrix(gains.row[is_best], gains.col[is_best], gains.shape)
        )
        candidates.append(_prune_groups(membership, counts))
    return _select_distinct_groups(sparse.vstack(candidates, "csr"))


def _prune_groups(membership: sparse.csr_array, counts: sparse.csr_array) -> sparse.csr_array:
    """Return the groups that remain after removing members who give or receive too few services."""
    for _ in range(PRUNING_ROUNDS):
        sizes = membership.sum(axis=1)
        for direction in (counts, counts.T):
            membership = membership.multiply(membership @ direction >= MIN_EXCHANGES).tocsr()
        is_stable = membership.sum(axis=1) == sizes
    return membership[np.flatnonzero(is_stable)]


def _select_distinct_groups(membership: sparse.csr_array) -> sparse.csr_array:
    """Return one row for each distinct set of at least two and at most ``MAX_GROUP_SIZE`` members."""
    person_hashes = pd.util.hash_array(np.arange(membership.shape[1]))
    indices = np.unique(membership.astype(np.uint64) @ person_hashes, return_index=True)[1]
    sizes = membership.sum(axis=1)[indices]
    return membership[indices[(sizes > 1) & (sizes <= MAX_GROUP_SIZE)]]
