"""One model's results by kind of misconduct, by journal and country, and before the decision."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from etl.progress import track_progress
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.ablation.temporal_split import ModelPredictions, TemporalSplit
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.review.i18n import N_

MISSING_GROUP_LABEL = N_("Not stated")
_MAX_REPLAYED_NIGHTS = 5  # Each costs as much as scoring the log.
_SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True)
class Timeliness:
    """Of the misconduct that awaited its decision on one of the replayed nights, how much was flagged."""

    nights: int
    undecided: int
    flagged: int


def count_by_kind(predictions: list[ModelPredictions], labels: pd.DataFrame) -> pd.DataFrame:
    """Return, per kind: submissions, cases, and a column per model with the number flagged."""
    is_misconduct = labels[labels["misconduct"]]
    caught = is_misconduct.assign(
        **{prediction.name: prediction.flagged[is_misconduct["submission"]] for prediction in predictions}
    )
    sums = {prediction.name: (prediction.name, "sum") for prediction in predictions}
    kinds = caught.groupby(is_misconduct["kind"].fillna(MISSING_GROUP_LABEL).rename("kind"))
    return kinds.agg(submissions=("case", "size"), cases=("case", "nunique"), **sums)


def count_false_alarms(prediction: ModelPredictions, labels: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Return submissions, flagged, clean, false_alarms and is_outlier per group, largest first.

    ``is_outlier`` is a Bonferroni-corrected hypergeometric test against the other groups.
    """
    groups, flagged = groups.fillna(MISSING_GROUP_LABEL), pd.Series(prediction.flagged)
    table = flagged.groupby(groups).agg(submissions="size", flagged="sum")
    clean = flagged[labels.loc[~labels["misconduct"], "submission"]]
    tested = clean.groupby(groups).agg(clean="size", false_alarms="sum")
    table = table.join(tested.reindex(table.index, fill_value=0))
    p_values = stats.hypergeom.sf(table["false_alarms"] - 1, len(clean), clean.sum(), table["clean"])
    table["is_outlier"] = p_values < _SIGNIFICANCE_LEVEL / len(tested)
    return table.sort_values(["is_outlier", "submissions"], ascending=False, kind="stable")


def get_journals(snapshot: Snapshot) -> pd.Series:
    return snapshot.tables_without_text["submissions"]["journal"]


def get_countries(snapshot: Snapshot) -> pd.Series:
    """Return the country of each submission's first author, or else its submitter. No score uses it."""
    log = snapshot.tables_without_text
    country = log["people"].set_index("person_id")["country"]
    first = log["authorships"].drop_duplicates("submission_id").set_index("submission_id")["person_id"]
    submissions = log["submissions"]
    return (
        submissions["submission_id"].map(first).map(country).fillna(submissions["submitter_id"].map(country))
    )


def replay_nights(
    split: TemporalSplit, get_model: Callable[[pd.Timestamp], MisconductClassifier]
) -> Timeliness:
    """Replay the few nights on which most of the later misconduct was awaiting its decision."""
    is_misconduct = split.later.loc[split.later["misconduct"], "submission"]
    submissions = (
        split.latest.snapshot.tables_without_text["submissions"]
        .loc[is_misconduct]
        .dropna(subset="decided_at")
    )
    opened, closed = (
        submissions["submitted_at"].to_numpy(),
        submissions["decided_at"].dt.normalize().to_numpy(),
    )
    decision_days = np.unique(closed)
    is_pending = (opened < decision_days[:, None]) & (decision_days[:, None] <= closed)
    seen, flagged, nights = np.zeros(len(submissions), bool), np.zeros(len(submissions), bool), 0
    for _ in track_progress(range(_MAX_REPLAYED_NIGHTS), "Replaying nights"):
        unseen = (is_pending & ~seen).sum(axis=1)
        if not unseen.any():
            break
        night, pending = pd.Timestamp(decision_days[unseen.argmax()]), is_pending[unseen.argmax()]
        model = get_model(night)
        scores = model.predict_scores(model.build_features(split.latest.truncate_at(night).results))
        flagged[pending] |= scores[submissions.index[pending]] > model.get_threshold(
            DEFAULT_FALSE_POSITIVE_RATE
        )
        seen, nights = seen | pending, nights + 1
    return Timeliness(nights, int(seen.sum()), int(flagged.sum()))
