"""Matched references: what normal submissions of the same journal and article type looked like before.

A reference depends only on small summaries of the calendar quarters before the submission's own, so a
submission's evidence never changes its own reference, and any part of a log can be scored from the summaries.
"""

import numpy as np
import pandas as pd

from etl.signals import Statistic
from etl.snapshot.snapshot import MISSING_INDEX
from pseudosiamese.model.features import FeatureBatch, MatchedReferences
from pseudosiamese.model.network import SURPRISAL_EXPONENT, SURPRISAL_SCALE

_MAX_NORMAL_PLAIN_SUM = 1.0  # A submission with more evidence than this is not a normal sample.
_QUARTER_COUNT = 8  # The latest quarters with submissions that form a reference.
_MAX_QUARTER_WEIGHT = 40  # In submissions, so that a surge cannot become the norm.
_MIN_REFERENCE_WEIGHT = 20  # In submissions. With fewer, the next wider reference is used.
_DECIMALS = 1  # Surprisals are rounded, so that a late record seldom moves the scores of other submissions.
_INPUT_COLUMNS = [statistic.name for statistic in Statistic]


def summarize_quarters(batch: FeatureBatch, strata: pd.DataFrame) -> pd.DataFrame:
    """Return the ``count`` of normal submissions and the sum of each scaled input, indexed by stratum.

    The index is (journal, article_type, quarter). Summaries of parts of a log can be added.
    """
    inputs = batch.compute_top_inputs()
    rows = strata.join(pd.DataFrame(inputs, columns=_INPUT_COLUMNS)).assign(count=1)
    return rows[inputs.sum(axis=1) <= _MAX_NORMAL_PLAIN_SUM].groupby(list(strata.columns)).sum()


def match_references(summaries: pd.DataFrame, strata: pd.DataFrame) -> MatchedReferences:
    """Return a reference for each row of ``strata``: that of its article type, or else of its journal."""
    groups = strata.groupby(list(strata.columns))
    targets = groups.size().index.to_frame(index=False)
    by_type, by_journal = (
        _average_earlier_quarters(summaries, targets, keys)
        for keys in (["journal", "article_type"], ["journal"])
    )
    means = np.where(np.isnan(by_type), by_journal, by_type)
    surprisals = (SURPRISAL_SCALE * np.nan_to_num(means).clip(0) ** (1 / SURPRISAL_EXPONENT)).round(_DECIMALS)
    target_indices = np.where(np.isnan(means[:, 0]), MISSING_INDEX, np.arange(len(targets)))
    return MatchedReferences(surprisals, target_indices[groups.ngroup().to_numpy()])


def _average_earlier_quarters(summaries: pd.DataFrame, targets: pd.DataFrame, keys: list[str]) -> np.ndarray:
    """Return the mean inputs before each target's quarter, among rows equal in ``keys``; NaN if too few."""
    sums = summaries.groupby([*keys, "quarter"]).sum()
    totals = sums.mul((_MAX_QUARTER_WEIGHT / sums["count"]).clip(upper=1), axis=0).groupby(keys).cumsum()
    windows = (totals - totals.groupby(keys).shift(_QUARTER_COUNT, fill_value=0)).reset_index()
    matched = pd.merge_asof(
        targets.reset_index().sort_values("quarter"),
        windows.astype(targets.dtypes[[*keys, "quarter"]]).sort_values("quarter"),
        on="quarter",
        by=keys,
        allow_exact_matches=False,
    ).sort_values("index")
    weights = matched["count"].where(matched["count"].round() >= _MIN_REFERENCE_WEIGHT)
    return matched[_INPUT_COLUMNS].div(weights, axis=0).to_numpy(float)
