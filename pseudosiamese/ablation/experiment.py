"""The ``ablate`` command: measures the contribution of each part of the model on the stored log."""

from pathlib import Path

import numpy as np
import pandas as pd

from db.engine import open_database
from db.errors import InputError
from db.repositories.editorial_log import cast_log
from etl.signals.coverage import find_unavailable_signals, rank_missing_columns
from etl.snapshot.snapshot import Snapshot
from etl.text.sketch_cache import SketchCache
from pseudosiamese.ablation import breakdowns
from pseudosiamese.ablation.baselines import predict_baselines, predict_signal_baselines
from pseudosiamese.ablation.metrics import compute_metrics
from pseudosiamese.ablation.report import Ablation, write_report
from pseudosiamese.ablation.results import Sample
from pseudosiamese.ablation.temporal_split import MeasuredSnapshot, TemporalSplit, split_by_time
from pseudosiamese.ablation.variants import Variants
from pseudosiamese.model.current import load_starter_model
from pseudosiamese.review.i18n import get_translations
from pseudosiamese.scoring.snapshot_loader import load_snapshot
from pseudosiamese.simulation.planting import plant
from pseudosiamese.training.labels import build_label_table, read_labels
from pseudosiamese.training.train import train_and_evaluate_candidate

_PLANTED_COUNT, _MIN_PLANTED_SHARE, _MAX_PLANTED_SHARE = 80, 0.05, 0.25


def ablate(out: str | Path, *, db: str | Path | None = None, language: str = "en") -> Ablation:
    """Write ``ablation.html`` and ``ablation.csv`` into the directory ``out``. The model in use is unchanged.

    Every model learns from the earlier labels and is tested on later cases. Where there are too few labels
    for that, misconduct is planted into a copy of the log, and the result is marked as ``simulated``.
    The page and the conclusions are in ``language``: "en" or "zh".
    """
    get_translations(language)  # Raises for an unsupported language, before the experiment runs.
    directory = Path(out)
    if directory.is_file():
        raise InputError(f"{directory} is a file. Name a directory for ablation.html and ablation.csv.")
    engine = open_database(db, create=False)
    snapshot = load_snapshot(engine)
    directory.mkdir(parents=True, exist_ok=True)
    stored_labels, latest = read_labels(engine, snapshot), MeasuredSnapshot(snapshot)
    split = (
        split_by_time(latest, build_label_table(snapshot, latest.results, stored_labels))
        if len(stored_labels)
        else None
    )
    ablation = _run_experiment(
        split or _build_planted_split(snapshot, stored_labels),
        stored_labels,
        simulated=split is None,
        language=language,
    )
    write_report(ablation, directory)
    return ablation


def _build_planted_split(snapshot: Snapshot, stored_labels: pd.DataFrame) -> TemporalSplit:
    """Return a split of planted misconduct. Real submissions count as clean unless labelled otherwise."""
    submission_count = len(snapshot.submission_ids)
    planted = plant(
        dict(snapshot.log),
        0,
        float(np.clip(_PLANTED_COUNT / submission_count, _MIN_PLANTED_SHARE, _MAX_PLANTED_SHARE)),
    )
    copy = MeasuredSnapshot(
        Snapshot(
            cast_log(planted.tables), SketchCache(snapshot.sketch_cache.engine), snapshot.tortured_phrases
        )
    )
    confirmed = stored_labels.loc[stored_labels["label"] == "misconduct", "submission_id"]
    truth = planted.truth[~planted.truth["submission_id"].isin(confirmed)].assign(labelled_at=pd.NaT)
    split = split_by_time(copy, build_label_table(copy.snapshot, copy.results, truth))
    if split is None:
        raise InputError(
            f"There are {'too few' if len(stored_labels) else 'no'} labels to test on, and the log's "
            f"{submission_count:,} submissions leave too little room to plant misconduct. "
            "Load a hundred or more."
        )
    return split


def _run_experiment(
    split: TemporalSplit, stored_labels: pd.DataFrame, simulated: bool, language: str
) -> Ablation:
    variants, snapshot = Variants(split), split.latest.snapshot
    roles, starter = variants.predict_roles(), variants.predict_starter()
    predictions = [
        *roles,
        *predict_baselines(split),
        *predict_signal_baselines(split, int(starter.flagged.sum())),
        starter,
        variants.predict_shared_weights(),
        *variants.predict_without_each_statistic(),
    ]
    # A model trained on planted labels is never used for scoring, so report on the starter model.
    featured = starter if simulated else roles[-1]
    indices = split.later["submission"].to_numpy()
    training, _ = train_and_evaluate_candidate(load_starter_model(), [], split.latest.results, split.labels)
    return Ablation(
        simulated=simulated,
        table=compute_metrics(predictions, split.later, against="combined").assign(simulated=simulated),
        featured=featured.name,
        sample=Sample(
            submissions=len(snapshot.submission_ids),
            stored_label_count=len(stored_labels),
            cutoff=(split.cutoff - pd.Timedelta(days=1)).date(),
            last_submission_date=snapshot.tables_without_text["submissions"]["submitted_at"].max().date(),
            training_label_count=len(split.training_labels),
            training_misconduct_count=int(split.training_labels["misconduct"].sum()),
            excluded_label_count=len(split.labels) - len(split.earlier) - len(split.later),
            cases=split.later.loc[split.later["misconduct"], "case"].nunique(),
            labelled=len(split.labels),
            labelled_flag_count=int(starter.flagged[split.labels["submission"]].sum()),
            flags=int(starter.flagged.sum()),
        ),
        misconduct=split.later["misconduct"].to_numpy(),
        scores=pd.DataFrame({prediction.name: prediction.scores[indices] for prediction in predictions}),
        by_kind=breakdowns.count_by_kind([*roles, starter], split.later),
        by_journal=breakdowns.count_false_alarms(featured, split.later, breakdowns.get_journals(snapshot)),
        by_country=breakdowns.count_false_alarms(featured, split.later, breakdowns.get_countries(snapshot)),
        in_time=breakdowns.replay_nights(
            split, (lambda _: load_starter_model()) if simulated else variants.get_model_in_use
        ),
        training=training,
        not_run=find_unavailable_signals(snapshot.populated_columns),
        worth_adding=rank_missing_columns(snapshot.populated_columns),
        language=language,
    )
