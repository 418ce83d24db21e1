"""Compute scores, findings and cases from a snapshot and a model. Only the text cache is written."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import torch

from etl.features import run_signals
from etl.progress import log_duration
from etl.signals import SIGNALS, Role
from etl.signals.exemptions import list_exemptions
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.model.features import FeatureBatch, MatchedReferences
from pseudosiamese.roles import Roles
from pseudosiamese.scoring.case_grouping import classify_misconduct_kinds, group_into_cases
from pseudosiamese.scoring.evidence_rows import collect_evidence_rows
from pseudosiamese.scoring.findings import convert_indices_to_ids, get_account_ids, select_reported_findings
from pseudosiamese.scoring.threshold import calibrate_threshold

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScoringResult:
    """The output of ``compute_scores``. The tables hold stored ids and are indexed by submission index.

    ``scores`` has one row per submission: submission_id, score, flagged, kind, author_deviation,
    reviewer_deviation, case_id, model_version, exemptions. ``findings`` comes from
    ``convert_indices_to_ids``.
    """

    scores: pd.DataFrame
    findings: pd.DataFrame
    evidence: pd.DataFrame  # The rows of ``finding_evidence``, for the flagged submissions.
    features: FeatureBatch
    false_positive_rate: float
    threshold: float  # A higher score is flagged.


@torch.no_grad()
def compute_scores(
    snapshot: Snapshot,
    model: MisconductClassifier,
    roles: Roles = Roles.COMBINED,
    false_positive_rate: float = DEFAULT_FALSE_POSITIVE_RATE,
    hidden: Mapping[str, np.ndarray] | None = None,
) -> ScoringResult:
    """Run the signals, score every submission on the evidence of ``roles``, and group the flagged ones.

    ``hidden`` is as for ``run_signals``.
    """
    other_role_signals = [name for name, signal in SIGNALS.items() if not roles.contains_role(signal.role)]
    results = run_signals(snapshot, {*model.left_out, *other_role_signals}, hidden)
    with log_duration(logger, f"Applied model {model.version}") as counts:
        features = model.build_features(results)
        deviations = model.compute_deviations(features)
        scores = model.combine_deviations(deviations, roles).numpy()
        threshold = calibrate_threshold(
            scores, results.findings.values(), partial(model.get_threshold, roles=roles), false_positive_rate
        )
        is_flagged = scores > threshold
        counts.update(submissions=len(scores), flagged=int(is_flagged.sum()))

    with log_duration(logger, "Selected findings and grouped cases") as counts:
        findings = select_reported_findings(results, list(results.findings), is_flagged)
        kinds = classify_misconduct_kinds(findings[is_flagged[findings["submission"]]])
        submission_ids = snapshot.submission_ids
        table = pd.DataFrame(
            {
                "submission_id": submission_ids,
                "score": scores,
                "flagged": is_flagged,
                "kind": kinds.reindex(submission_ids.index),
                "author_deviation": deviations[:, 0].numpy(),
                "reviewer_deviation": deviations[:, 1].numpy(),
                "case_id": submission_ids.array.take(group_into_cases(findings, is_flagged), allow_fill=True),
                "model_version": model.version,
                "exemptions": list_exemptions(snapshot),
            }
        )
        evidence = collect_evidence_rows(snapshot, results, findings[is_flagged[findings["submission"]]])
        findings = convert_indices_to_ids(snapshot, findings)
        counts.update(findings=len(findings), cases=table["case_id"].nunique())
    return ScoringResult(table, findings, evidence, features, false_positive_rate, threshold)


@torch.no_grad()
def compute_person_deviations(
    snapshot: Snapshot,
    model: MisconductClassifier,
    role: Role,
    feature_table: pd.DataFrame,
    references: MatchedReferences,
) -> pd.DataFrame:
    """Return submission_id, person_id and deviation per row of ``feature_table``, indexed by submission."""
    submissions, people = feature_table["submission"], feature_table["person"]
    columns = {
        "submission_id": snapshot.submission_ids.array.take(submissions.to_numpy()),
        "person_id": get_account_ids(snapshot, submissions, people, role is Role.REVIEWER),
        "deviation": model.compute_row_deviations(role, feature_table, references).numpy(),
    }
    return pd.DataFrame(columns, submissions.to_numpy())
