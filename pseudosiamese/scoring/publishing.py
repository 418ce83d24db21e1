"""Store a scoring result as the latest run, from which the editors' queue is built."""

import logging
from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import Engine

from db.clock import get_utc_now
from db.repositories.evidence import write_evidence
from db.repositories.runs import write_run
from etl.progress import log_duration
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.scoring.custom_signals import get_custom_signal_names
from pseudosiamese.scoring.pipeline import ScoringResult, compute_person_deviations

logger = logging.getLogger(__name__)


def publish_scores(
    engine: Engine,
    snapshot: Snapshot,
    model: MisconductClassifier,
    result: ScoringResult,
    unavailable_signals: dict[str, list[str]],
    started_at: datetime,
) -> None:
    """Record a run, and replace the stored scores, findings and per-person deviations in one transaction.

    ``result`` must be that of ``model`` on the whole current log and both roles. Deviations are stored only
    for submissions with a finding. Raises, and stores nothing, if a person was erased since the log was read.
    """
    with log_duration(logger, "Published the run") as counts:
        has_findings = np.bincount(result.findings.index, minlength=len(result.scores)) > 0
        deviations = pd.concat(
            compute_person_deviations(
                snapshot, model, role, table[has_findings[table["submission"]]], result.features.references
            ).assign(role=str(role))
            for role, table in result.features.tables.items()
        )
        run = {
            "started_at": started_at,
            "ended_at": get_utc_now(),
            "model_version": model.version,
            "false_alarms": result.false_positive_rate,
            "threshold": result.threshold,
            "submissions": len(result.scores),
            "flagged": int(result.scores["flagged"].sum()),
            "not_run": unavailable_signals,
            "added": get_custom_signal_names(),
        }
        write_run(engine, run, result.scores, deviations, result.findings, snapshot.log.erasure_count)
        write_evidence(engine, result.evidence, snapshot.log.erasure_count)
        counts.update(scores=len(result.scores), findings=len(result.findings), deviations=len(deviations))
