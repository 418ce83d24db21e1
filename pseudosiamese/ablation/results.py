"""The measurements of ``ablate``, which are the same in every language."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from pseudosiamese.ablation.breakdowns import Timeliness
from pseudosiamese.training.train import Training


@dataclass(frozen=True)
class Sample:
    """The sizes and dates of the training and test sets."""

    submissions: int  # In the log.
    stored_label_count: int  # Whether or not they sufficed for a test.
    cutoff: date  # The last day whose labels were learnt from.
    last_submission_date: date
    training_label_count: int
    training_misconduct_count: int
    excluded_label_count: int  # Later labels of cases that had begun by then.
    cases: int  # Of misconduct, in the test.
    labelled: int
    labelled_flag_count: int  # Labelled submissions that the starter model flags.
    flags: int  # All that it flags.

    @property
    def has_selection_bias(self) -> bool:
        """Whether flagged submissions are significantly over-represented among the labels."""
        expected = self.labelled * self.flags / self.submissions
        return self.labelled_flag_count > 1.5 * expected + 3 * expected**0.5


@dataclass(frozen=True)
class AblationResults:
    """``table`` has a row per model, as in ablation.csv. The breakdowns are of the ``featured`` one."""

    simulated: bool  # Whether the misconduct was planted, because labels were too few.
    table: pd.DataFrame
    featured: str
    sample: Sample
    misconduct: np.ndarray  # The labels tested on.
    scores: pd.DataFrame  # Of those submissions, a column per model.
    by_kind: pd.DataFrame
    by_journal: pd.DataFrame
    by_country: pd.DataFrame
    in_time: Timeliness
    training: Training  # What ``train`` does with all the labels when the starter model is in use.
    not_run: dict[str, list[str]]
    worth_adding: list[tuple[tuple[str, ...], list[str]]]

    @property
    def signals(self) -> pd.DataFrame:
        """Each signal's influence on all the labels."""
        return self.training.signals

    @property
    def models(self) -> pd.DataFrame:
        """The table, indexed by model."""
        return self.table.set_index("model")
