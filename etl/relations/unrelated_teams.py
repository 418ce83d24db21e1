"""Count the unrelated teams among submissions that have something in common."""

import pandas as pd
from scipy import sparse

from etl.grouping import compute_row_dot_products
from etl.relations.similar_manuscripts import group_resubmissions
from etl.relations.subjects import compute_subject_cosines
from etl.relations.teams import compare_teams
from etl.snapshot.snapshot import Snapshot

MAX_COMPARED_PREDECESSORS = 20  # A submission is compared with this many of the first ones of its key.


def _pair_submissions(snapshot: Snapshot, rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """Return ``key``, ``submission``, an ``earlier`` one of that key, and their subjects' ``cosine``."""
    rows = rows[[key, "submission"]].drop_duplicates().sort_values("submission")
    earlier = rows.groupby(key).head(MAX_COMPARED_PREDECESSORS).rename(columns={"submission": "earlier"})
    pairs = rows.merge(earlier).query("earlier < submission")
    return pairs.assign(cosine=compute_subject_cosines(snapshot, pairs["submission"], pairs["earlier"]))


def describe_teams(
    snapshot: Snapshot, rows: pd.DataFrame, key: str, teams: sparse.csr_array | None = None
) -> pd.DataFrame:
    """Return ``rows`` with three more columns. ``teams`` (submissions by people) replaces their bylines.

    - ``is_new_team``: whether the submission is known to share no team with an earlier one of its ``key``.
    - ``team_count``: the number of such submissions of its ``key``.
    - ``subject_cosine``: the mean cosine between different teams' submissions of its ``key``, or NaN.
    """
    pairs, groups = _pair_submissions(snapshot, rows, key), group_resubmissions(snapshot)
    later, earlier = pairs["submission"].to_numpy(), pairs["earlier"].to_numpy()
    if teams is None:
        shared = compare_teams(snapshot, later, earlier)
    else:
        shared = compute_row_dot_products(teams, later, teams, earlier)
    is_unrelated = (shared == 0) & (groups[later] != groups[earlier])
    related = pd.MultiIndex.from_frame(pairs.loc[~is_unrelated, [key, "submission"]])
    is_new_team = ~pd.MultiIndex.from_frame(rows[[key, "submission"]]).isin(related)
    return rows.assign(
        is_new_team=is_new_team,
        team_count=rows["submission"].where(is_new_team).groupby(rows[key]).transform("nunique"),
        subject_cosine=rows[key].map(pairs[is_unrelated].groupby(key)["cosine"].mean()).astype(float),
    )
