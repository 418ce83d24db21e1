"""Group flagged submissions into cases, and name the kind of misconduct, from the reported findings."""

import numpy as np
import pandas as pd

from etl.grouping import build_edges_by_key, label_connected_components
from etl.signals import SIGNALS, Kind, Statistic
from etl.snapshot.snapshot import MISSING_INDEX

MIN_LINK_SURPRISAL = 4.0  # A finding this strong links its submission to the flagged ones that it names.
MIN_STRONG_LINK_SURPRISAL = (
    7.0  # A finding this strong always shares a case with the first one that it names.
)
# Speed and lenient recommendations accompany every kind of misconduct, so their votes count less.
NONSPECIFIC_STATISTICS = (Statistic.HANDLING, Statistic.SPEED, Statistic.MANUSCRIPT_COSINE)
NONSPECIFIC_VOTE_WEIGHT = 0.3
# A paper mill also supplies reviewers and duplicates manuscripts, so its own signals take precedence.
MILL_VOTE_WEIGHT = 1.6


def group_into_cases(findings: pd.DataFrame, is_flagged: np.ndarray) -> np.ndarray:
    """Return, per submission, the first submission index of its case; ``MISSING_INDEX`` if unflagged.

    Strong links are transitive. By its other links a submission joins one community only, so that neither a
    chain of weak links nor a submission that belongs to two groups merges cases.
    """
    rows = findings[(findings["surprise"] >= MIN_LINK_SURPRISAL) & is_flagged[findings["submission"]]]
    links = rows[["submission", "related", "surprise"]].reset_index(drop=True).explode("related").dropna()
    links = links.astype({"submission": int, "related": int})
    is_strong = ~links.index.duplicated() & (links["surprise"] >= MIN_STRONG_LINK_SURPRISAL)
    links = links.assign(is_strong=is_strong)[is_flagged[links["related"]]]
    strong_links = links[links["is_strong"]]
    sources, targets = _connect_communities(links)
    components = label_connected_components(
        len(is_flagged), np.r_[strong_links["submission"], sources], np.r_[strong_links["related"], targets]
    )
    return np.where(is_flagged, components, MISSING_INDEX)


def _connect_communities(links: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return (sources, targets) that connect each submission to the community of its greatest link weight."""
    ends = links[["submission", "related"]]
    edges = links.assign(later=ends.max(axis=1), earlier=ends.min(axis=1))
    edges = edges.groupby(["later", "earlier"], as_index=False)["surprise"].sum()
    edges["community"] = _label_edge_communities(edges[["later", "earlier"]])
    arcs = pd.concat(
        [
            edges.rename(columns={"later": "node", "earlier": "neighbor"}),
            edges.rename(columns={"earlier": "node", "later": "neighbor"}),
        ]
    )
    weights = arcs.groupby(["node", "community"], as_index=False)["surprise"].sum()
    members = weights.sort_values("surprise", ascending=False, kind="stable").drop_duplicates("node")
    members = members[members["community"].duplicated(keep=False)]
    # A submission that is left alone in its community joins its most strongly linked member of another.
    leaves = arcs[~arcs["node"].isin(members["node"]) & arcs["neighbor"].isin(members["node"])]
    leaves = leaves.sort_values("surprise", ascending=False, kind="stable").drop_duplicates("node")
    sources, targets = build_edges_by_key(members, "node", ["community"])
    return np.r_[sources, leaves["node"]], np.r_[targets, leaves["neighbor"]]


def _label_edge_communities(edges: pd.DataFrame) -> np.ndarray:
    """Return a label per edge. Edges share it if a sequence of triangles joins them (clique percolation)."""
    edges = edges.reset_index(names="edge")
    wedges = edges.merge(edges, on="later", suffixes=("_left", "_right")).query(
        "earlier_left > earlier_right"
    )
    triangles = wedges.merge(edges, left_on=["earlier_left", "earlier_right"], right_on=["later", "earlier"])
    return label_connected_components(
        len(edges), np.tile(triangles["edge"], 2), np.r_[triangles["edge_left"], triangles["edge_right"]]
    )


def classify_misconduct_kinds(findings: pd.DataFrame) -> pd.Series:
    """Return, by submission index, the ``Kind`` with the highest weighted sum of squared surprisals."""
    rows = findings.drop_duplicates(["submission", "signal"])
    weights = {
        name: NONSPECIFIC_VOTE_WEIGHT if signal.statistic in NONSPECIFIC_STATISTICS else 1
        for name, signal in SIGNALS.items()
    }
    kinds = rows["signal"].map({name: str(signal.kind) for name, signal in SIGNALS.items()})
    votes = rows["surprise"] ** 2 * rows["signal"].map(weights).astype(float)
    totals = votes.groupby([rows["submission"], kinds]).sum().unstack(fill_value=0)
    totals = totals.reindex(columns=list(Kind), fill_value=0)
    totals[Kind.MILL] *= MILL_VOTE_WEIGHT
    return totals.idxmax(axis=1).astype("str") if len(totals) else pd.Series(dtype="str")
