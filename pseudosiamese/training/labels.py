"""The stored labels, grouped into cases and split by the day they became known.

A table of labels has a row per submission: ``submission`` (its number in the snapshot), ``submission_id``,
``misconduct``, ``kind``, ``labelled_at``, ``case`` and ``weight``. It is sorted by ``labelled_at``.
"""

import numpy as np
import pandas as pd
from sqlalchemy import Engine

from db.engine import begin_read
from db.repositories.case_history import read_verdict_labels
from etl.calibration.surprisal import MIN_REPORTED_SURPRISAL
from etl.features import SignalResults
from etl.grouping import build_edges_by_key, label_connected_components
from etl.signals import Kind
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot


def read_labels(engine: Engine, snapshot: Snapshot) -> pd.DataFrame:
    """The stored labels and the editors' verdicts together, shaped like the labels table."""
    with begin_read(engine) as connection:
        both = pd.concat(
            [snapshot.tables_without_text["labels"], read_verdict_labels(connection)], ignore_index=True
        )
    # Where a submission has both, the later one stands.
    both = both.sort_values("labelled_at", na_position="first", kind="stable")
    both = both.drop_duplicates("submission_id", keep="last")
    return both[pd.Index(snapshot.submission_ids).get_indexer(both["submission_id"]) != MISSING_INDEX]


def build_label_table(
    snapshot: Snapshot, results: SignalResults, stored_labels: pd.DataFrame
) -> pd.DataFrame:
    """A table of labels from rows shaped like the labels table. An undated label takes its paper's date."""
    submission = pd.Index(snapshot.submission_ids).get_indexer(stored_labels["submission_id"])
    submitted = snapshot.tables_without_text["submissions"]["submitted_at"].to_numpy()[submission]
    labels = pd.DataFrame(
        {
            "submission": submission,
            "submission_id": stored_labels["submission_id"].array,
            "misconduct": (stored_labels["label"] == "misconduct").to_numpy(),
            "kind": stored_labels["kind"].astype("str").array,
            "labelled_at": np.fmax(stored_labels["labelled_at"].to_numpy(submitted.dtype), submitted),
        }
    ).sort_values(["labelled_at", "submission"], ignore_index=True)
    links = [_link_by_findings(snapshot, results, labels), _link_by_people(snapshot, labels)]
    case = label_connected_components(
        results.submission_count, *map(np.concatenate, zip(*links, strict=True))
    )
    labels["case"] = case[labels["submission"]]
    # A case of n submissions has total weight sqrt(n).
    return labels.assign(weight=labels.groupby("case")["case"].transform("size") ** -0.5)


def split_labels(labels: pd.DataFrame, start: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the labels before row ``start``, and the later labels of cases that are not among them."""
    earlier, later = labels.iloc[:start], labels.iloc[start:]
    return earlier, later[~later["case"].isin(earlier["case"])]


def _link_by_findings(
    snapshot: Snapshot, results: SignalResults, labels: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Links between submissions with the same label, where a finding about one names the other."""
    # A ring is one case however long it ran. A custom that is explained in every quarter is many.
    period = snapshot.get_quarters(snapshot.join_submission_columns(labels, "submitted")["submitted"])
    link_key = pd.Series(np.where(labels["misconduct"], MISSING_INDEX, period), labels["submission"])
    named = [pd.DataFrame(columns=["submission", "related"])]
    for findings in results.findings.values():
        notable = findings[
            (findings["surprise"] >= MIN_REPORTED_SURPRISAL) & findings["submission"].isin(link_key.index)
        ]
        named.append(notable[["submission", "related"]])
    links = pd.concat(named, ignore_index=True).explode("related").dropna().astype(int)
    links = links[links["submission"].map(link_key) == links["related"].map(link_key)]
    return links["submission"].to_numpy(), links["related"].to_numpy()


def _link_by_people(snapshot: Snapshot, labels: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Links between confirmed submissions of one kind that share somebody in a role that it involves."""
    confirmed = labels.loc[labels["misconduct"], ["submission", "kind"]].fillna({"kind": ""})
    reviews = snapshot.reviews[["submission", "person"]].drop_duplicates()
    share = reviews["submission"].isin(confirmed["submission"]).groupby(reviews["person"]).transform("mean")
    authors, reviewers = (
        confirmed.merge(snapshot.authors[["submission", "person"]]),
        confirmed.merge(reviews.assign(share=share)),
    )
    # Where no kind is given, a reviewer links papers unless they look like an honest one who met both.
    suspect = (reviewers["share"] >= 0.5) | reviewers["person"].isin(authors["person"])
    involved = reviewers["kind"].isin([Kind.FAKE_REVIEWER, Kind.COLLUSION]) | (
        suspect & (reviewers["kind"] == "")
    )
    handled = confirmed[confirmed["kind"] == Kind.EDITOR]
    people = pd.concat(
        [
            authors,
            reviewers[involved],
            snapshot.join_submission_columns(handled, "editor").rename(columns={"editor": "person"}),
        ]
    )
    return build_edges_by_key(people[people["person"] != MISSING_INDEX], "submission", ["kind", "person"])
