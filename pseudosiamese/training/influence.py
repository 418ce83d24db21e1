"""The influence of each signal on the labelled submissions, for the reports of ``train`` and ``ablate``."""

import numpy as np
import pandas as pd

from db.ids import SYSTEM_SEPARATOR
from etl.calibration.surprisal import MIN_REPORTED_SURPRISAL
from etl.features import SignalResults
from etl.signals import Role
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.model.features import FeatureBatch
from pseudosiamese.review.i18n import N_

UNNAMED_JOURNAL = N_("the unnamed journal")
_MAX_REPORTED_FACTOR = 0.8  # A journal weight above this is too slight to mention.


def measure_influence(
    model: MisconductClassifier, results: SignalResults, labels: pd.DataFrame
) -> pd.DataFrame:
    """Return a row per signal that ran, the most helpful first. Counts are of labelled cases.

    Columns: ``confirmed`` and ``cleared`` (cases with a finding), ``needed`` (confirmed ones unflagged
    without it), ``false_alarms`` (cleared ones that it got flagged), ``influence`` (the rise in the scores'
    squared error without it) and ``flags`` (flagged submissions in which it is the strongest signal).
    """
    features, threshold = model.build_features(results), model.get_threshold(DEFAULT_FALSE_POSITIVE_RATE)
    scores, findings = model.predict_scores(features), _collect_top_findings(results)
    findings["flagged"] = scores[findings["submission"]] > threshold
    rows = findings.merge(labels)
    ablated_scores = model.predict_scores(_build_leave_one_out_batch(model, results, features, rows))
    is_misconduct, is_decisive = rows["misconduct"], rows["flagged"] & (ablated_scores <= threshold)
    outcomes = pd.DataFrame(
        {
            "confirmed": is_misconduct,
            "cleared": ~is_misconduct,
            "needed": is_misconduct & is_decisive,
            "false_alarms": ~is_misconduct & (is_decisive | (rows["flagged"] & rows["is_strongest"])),
        }
    )
    error_rise = (ablated_scores - is_misconduct) ** 2 - (scores[rows["submission"]] - is_misconduct) ** 2
    table = outcomes.groupby([rows["signal"], rows["case"]]).any().groupby("signal").sum()
    table["influence"] = (error_rise * rows["weight"]).groupby(rows["signal"]).sum() / labels["weight"].sum()
    table = table.reindex(list(results.findings), fill_value=0)
    flag_counts = findings.loc[findings["flagged"] & findings["is_strongest"], "signal"].value_counts()
    table["flags"] = flag_counts.reindex(table.index, fill_value=0)
    return table.sort_values("influence", ascending=False, kind="stable")


def describe_journal_weights(model: MisconductClassifier) -> dict[str, str]:
    """Return, for each signal that ``model`` lowers somewhere, text such as "cells (editorial) x0.25"."""
    scopes: dict[str, list[str]] = {}
    for signal, journal, article_type, factor in model.signal_weights.by_journal:
        if factor <= _MAX_REPORTED_FACTOR:
            journal_name = journal.replace(SYSTEM_SEPARATOR, ": ") or UNNAMED_JOURNAL
            scope = f"{journal_name} ({article_type})" if article_type else journal_name
            scopes.setdefault(signal, []).append(f"{scope} x{factor:.2f}")
    return {signal: "; ".join(texts) for signal, texts in scopes.items()}


def _collect_top_findings(results: SignalResults) -> pd.DataFrame:
    """Return submission, signal, surprise (the maximum, if reportable) and is_strongest."""
    parts = [pd.DataFrame({"submission": 0, "surprise": 0.0, "signal": ""}, index=[])]
    for name, rows in results.findings.items():
        is_reported = rows["surprise"] >= MIN_REPORTED_SURPRISAL
        parts.append(rows.loc[is_reported, ["submission", "surprise"]].assign(signal=name))
    rows = pd.concat(parts).sort_values("surprise", ascending=False, kind="stable")
    rows = rows.drop_duplicates(["submission", "signal"], ignore_index=True)
    return rows.assign(is_strongest=~rows.duplicated("submission"))


def _build_leave_one_out_batch(
    model: MisconductClassifier, results: SignalResults, features: FeatureBatch, rows: pd.DataFrame
) -> FeatureBatch:
    """Return a copy of each row's submission, without the findings of the row's signal."""
    submissions, signals = rows["submission"].to_numpy(), np.asarray(rows["signal"], object)
    copies = results.select_submissions(submissions)
    findings = {name: own[signals[own["submission"]] != name] for name, own in copies.findings.items()}
    weighted = model.weight_results(SignalResults(findings, copies.strata))
    tables = {role: weighted.build_feature_table(role) for role in Role}
    return FeatureBatch(len(rows), tables, features.references.select_submissions(submissions))
