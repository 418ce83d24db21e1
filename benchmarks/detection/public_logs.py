"""Detection on the unmodified PLOS and PeerJ logs. Their submissions are real, so only totals are printed."""

from collections.abc import Iterator

import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.datasets import DatasetFactory
from benchmarks.reporting import ResultTable, format_rate

MIN_RETRACTIONS = 10  # For a group to get a row.


def measure_plos(factory: DatasetFactory) -> Iterator[ResultTable]:
    """Compare the score with turnaround time alone at ranking retracted articles."""
    logs_directory = factory.data_directory / "logs"
    submissions = pd.read_csv(logs_directory / "plos" / "submissions.csv.gz", index_col="submission_id")
    submitted_at, decided_at = (
        pd.to_datetime(submissions[column], format="%Y-%m-%d") for column in ("submitted_at", "decided_at")
    )
    turnaround_days = (decided_at - submitted_at).dt.days
    retracted_ids = pd.read_csv(logs_directory / "plos-retracted.csv")["submission_id"]
    scores = factory.create_dataset(logs_directory / "plos").compute_scores()
    submissions = submissions.assign(
        retracted=submissions.index.isin(retracted_ids),
        baseline_score=-turnaround_days.fillna(turnaround_days.median()),
        year=submitted_at.dt.year,
    ).join(scores[["score", "flagged"]], how="inner")
    plos_one = submissions[submissions["journal"] == "pone"]
    year_groups = [(f"PLOS ONE, {year}", group) for year, group in plos_one.groupby("year")]
    yield ResultTable(
        "Real retractions at PLOS",
        "Real data: dates alone, with retractions labelled by Retraction Watch. A paper that is not "
        "retracted need not be honest, nor is every retraction for misconduct. Years are those of "
        f"submission, and shown where they have {MIN_RETRACTIONS} retractions or more.",
        [
            {
                "papers": name,
                "AUC, ours": f"{roc_auc_score(group['retracted'], group['score']):.3f}",
                "AUC, turnaround alone": f"{roc_auc_score(group['retracted'], group['baseline_score']):.3f}",
                "retracted flagged": format_rate(group.loc[group["retracted"], "flagged"]),
                "others flagged": format_rate(group.loc[~group["retracted"], "flagged"]),
            }
            for name, group in [("all journals", submissions), ("PLOS ONE", plos_one), *year_groups]
            if group["retracted"].sum() >= MIN_RETRACTIONS
        ],
    )


def measure_peerj(factory: DatasetFactory) -> Iterator[ResultTable]:
    """Report the flag rate, in total and by predicted kind."""
    scores = factory.create_dataset(factory.data_directory / "logs" / "peerj").compute_scores()
    flagged = scores["flagged"]
    masks = {"any": flagged}
    masks |= {kind: flagged & (scores["kind"] == kind) for kind in sorted(scores["kind"][flagged].unique())}
    yield ResultTable(
        "The untouched PeerJ log",
        "Real data, with no labels: a flag here is not a finding.",
        [{"kind": kind, "flagged": format_rate(mask)} for kind, mask in masks.items()],
    )
