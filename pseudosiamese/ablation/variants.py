"""The model and its ablated variants, each fine-tuned separately on the training labels."""

from collections.abc import Collection
from copy import deepcopy

import numpy as np
import pandas as pd
import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from etl.progress import track_progress
from etl.signals import SIGNALS, Statistic
from pseudosiamese.ablation.temporal_split import ModelPredictions, TemporalSplit
from pseudosiamese.ablation.wording import REMOVAL_TITLE
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE
from pseudosiamese.model.classifier import MisconductClassifier
from pseudosiamese.model.current import load_starter_model
from pseudosiamese.model.network import BranchPair
from pseudosiamese.review.i18n import N_
from pseudosiamese.roles import Roles
from pseudosiamese.training.fine_tuning import fine_tune

_ROLE_TITLES = {
    Roles.AUTHOR: N_("Authors only"),
    Roles.REVIEWER: N_("Reviewers only"),
    Roles.COMBINED: N_("Both together"),
}
_COSINES = [Statistic.MANUSCRIPT_COSINE, Statistic.REPORT_COSINE]
_STATISTIC_TITLES = {
    Statistic.ACCESS: N_("devices and addresses shared by authors"),
    Statistic.IDENTITY: N_("authors' accounts and emails"),
    Statistic.EDITS: N_("late changes to a paper"),
    Statistic.VOLUME: N_("bursts and batches of submissions"),
    Statistic.HANDLING: N_("time to acceptance"),
    Statistic.TEAM: N_("the make-up of the team"),
    Statistic.OVERLAP: N_("overlap between manuscripts"),
    Statistic.LOAD: N_("reviewers' workload"),
    Statistic.SPEED: N_("speed of reviewing"),
    Statistic.LENIENCY: N_("leniency of reviews"),
    Statistic.NOMINATION: N_("new, borrowed or suggested reviewers"),
    Statistic.SHARED_ACCESS: N_("access shared by reviewer and author"),
    Statistic.TIES: N_("ties between reviewer and author"),
    Statistic.EDITOR: N_("the editor's pattern"),
}


class Variants:
    """Each variant is the starter model, fine-tuned on the training labels and the log as of the cutoff."""

    def __init__(self, split: TemporalSplit) -> None:
        self.split, self.starter = split, load_starter_model()
        self.combined = self._train_variant(self.starter)

    def predict_roles(self) -> list[ModelPredictions]:
        predictions = []
        for roles, title in _ROLE_TITLES.items():
            model = (
                self.combined if roles is Roles.COMBINED else self._train_variant(self.starter, roles=roles)
            )
            predictions.append(ModelPredictions(str(roles), title, "role", *self._predict(model, roles)))
        return predictions

    def predict_starter(self) -> ModelPredictions:
        title = N_("Both together, before your labels")
        return ModelPredictions("starter", title, "design", *self._predict(self.starter))

    def predict_shared_weights(self) -> ModelPredictions:
        """Use one set of weights for all four branches, which starts midway between the two roles'."""
        start = deepcopy(self.starter)
        pairs = [module for module in start.modules() if isinstance(module, BranchPair)]
        branch = pairs[0].left
        both = torch.stack([parameters_to_vector(pair.left.parameters()) for pair in pairs])
        vector_to_parameters(both.mean(dim=0).detach(), branch.parameters())
        for pair in pairs:
            pair.left = pair.right = branch
        outputs = self._predict(self._train_variant(start))
        return ModelPredictions(
            "shared_weights", N_("One set of weights for all branches"), "design", *outputs
        )

    def predict_without_each_statistic(self) -> list[ModelPredictions]:
        """Return the predictions of a model without the cosines, and of one without each statistic."""
        removals = [("cosine", N_("likeness of texts (the cosine)"), _COSINES)]
        removals += [
            (f"{statistic.role}_{statistic.column}", description, [statistic])
            for statistic, description in _STATISTIC_TITLES.items()
        ]
        available, predictions = self.split.latest.results.findings, []
        for name, description, statistics in track_progress(removals, "Training without each part"):
            if excluded := [signal for signal in available if SIGNALS[signal].statistic in statistics]:
                model, group = self._train_variant(self.starter, excluded), "part"
            else:
                model, group = self.combined, "not run"
            outputs = self._predict(model)
            title = REMOVAL_TITLE % {"evidence": description}
            predictions.append(ModelPredictions(f"without_{name}", title, group, *outputs))
        return predictions

    def get_model_in_use(self, night: pd.Timestamp) -> MisconductClassifier:
        """Return the model that could have been in use on ``night``."""
        return self.combined if night >= self.split.cutoff else self.starter

    def _train_variant(
        self,
        start: MisconductClassifier,
        excluded_signals: Collection[str] = (),
        roles: Roles = Roles.COMBINED,
    ) -> MisconductClassifier:
        start = deepcopy(start)
        start.left_out = sorted(excluded_signals)
        return fine_tune(start, self.split.at_cutoff.get_results(roles), self.split.training_labels, roles)

    def _predict(
        self, model: MisconductClassifier, roles: Roles = Roles.COMBINED
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the score and the flag of every submission in the latest log."""
        scores = model.predict_scores(model.build_features(self.split.latest.get_results(roles)), roles)
        return scores, scores > model.get_threshold(DEFAULT_FALSE_POSITIVE_RATE, roles)
