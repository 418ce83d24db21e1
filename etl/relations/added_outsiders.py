"""Authors who join a byline after submission, with no tie to its original authors."""

import numpy as np
import pandas as pd

from etl.grouping import (
    build_edges_by_key,
    build_incidence_matrix,
    compute_row_dot_products,
    label_connected_components,
)
from etl.relations.byline_changes import find_byline_changes
from etl.relations.name_matching import get_identities
from etl.relations.teams import MAX_TEAM_SIZE
from etl.relations.unrelated_teams import describe_teams
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot


@cache_per_snapshot
def get_original_authors(snapshot: Snapshot) -> pd.DataFrame:
    """Return ``submission`` and ``identity`` (see ``get_identities``) of the original team members."""
    changes = find_byline_changes(snapshot)
    rows = snapshot.authors.drop(changes.index[changes["joined"]])
    rows = rows[rows["size"] <= MAX_TEAM_SIZE]
    return rows[["submission"]].assign(identity=get_identities(snapshot, rows["person"]))


@cache_per_snapshot
def find_added_outsiders(snapshot: Snapshot) -> pd.DataFrame:
    """Return the late authors who are neither a colleague nor, elsewhere, a co-author of an original one.

    Columns, besides those of ``snapshot.authors``:

    - ``identity``: see ``get_identities``.
    - ``has_other_institution``: whether the institutions of the outsider and the team are known.
    - ``is_lead``: whether the outsider is the first author.
    - ``party``: a label shared by the submission's outsiders who are colleagues or co-authors of each other.
    """
    changes = find_byline_changes(snapshot)
    changes = changes[changes["size"] <= MAX_TEAM_SIZE]
    current_positions = changes["position"].where(changes["removed"].isna()).groupby(changes["submission"])
    has_team_institution = (~changes["joined"] & (changes["institution"] != MISSING_INDEX)).groupby(
        changes["submission"]
    )
    rows = changes.assign(
        identity=get_identities(snapshot, changes["person"]),
        has_other_institution=has_team_institution.transform("any")
        & (changes["institution"] != MISSING_INDEX),
        is_lead=changes["position"] == current_positions.transform("min"),
    )[changes["outsider"] & changes["removed"].isna()]
    originals = get_original_authors(snapshot)
    shape = len(snapshot.accounts), len(snapshot.all_submissions)
    authored = build_incidence_matrix(originals["identity"], originals["submission"], shape)
    team_submissions = authored.T.tocsr()[rows["submission"].to_numpy()] @ authored
    joint_counts = compute_row_dot_products(
        team_submissions, np.arange(len(rows)), authored, rows["identity"]
    )
    rows = rows[joint_counts == 0].reset_index(drop=True)
    nodes = rows[["submission", "identity", "institution"]].reset_index()
    bylines = nodes.merge(originals.rename(columns={"submission": "byline"}))
    edges = (
        build_edges_by_key(nodes.query("institution >= 0"), "index", ["submission", "institution"]),
        build_edges_by_key(bylines, "index", ["submission", "byline"]),
    )
    return rows.assign(party=label_connected_components(len(rows), *np.concatenate(edges, axis=1)))


@cache_per_snapshot
def find_recurring_outsiders(snapshot: Snapshot) -> pd.DataFrame:
    """Return the added outsiders who join several teams, with the columns of ``describe_teams``.

    Teams are compared by their original authors, since the outsider is on every byline.
    """
    rows = find_added_outsiders(snapshot)
    rows = rows[rows["identity"].duplicated(keep=False)]
    originals = get_original_authors(snapshot)
    shape = len(snapshot.all_submissions), len(snapshot.accounts)
    teams = build_incidence_matrix(originals["submission"], originals["identity"], shape)
    return describe_teams(snapshot, rows, "identity", teams).query("team_count > 1")
