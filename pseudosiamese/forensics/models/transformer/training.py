"""Training a `TransformerClassifier` by cross-entropy, and hyperparameter search with Optuna."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import nn

from etl.progress import console, track_progress

from ...datasets.corpus import Corpus
from ...features.encoders import PretrainedEncoder
from ...options import EncoderOptions
from .network import ACTIVATIONS, EncodedSample, TransformerClassifier, build_batches

EPOCH_COUNT = 3
MIN_FROZEN_STEPS = 500  # With a frozen encoder, epochs are added to reach about this many optimizer steps.
MIN_STEPS_PER_EPOCH, MIN_BATCH_SIZE = 16, 4  # A small corpus gets smaller batches, to have enough steps.
SINGLE_TEXT_BATCH_SIZE = 128
ENCODER_RATE_DIVISOR = 20  # The head's learning rate would overwrite pretrained weights within a few steps.
MAX_GRADIENT_NORM = 1
STD_EPSILON = 1e-3

SEARCH_FOLD_COUNT = 5  # The search validates on the first fold.
MAX_TRIALS, MAX_TRIALS_WITHOUT_GAIN, RANDOM_TRIAL_COUNT = 30, 4, 4
LEARNING_RATE_RANGE, DROPOUT_RANGE, BATCH_SIZES = (1e-4, 3e-3), (0, 0.5), [16, 32, 64, 128]


@dataclass(frozen=True)
class Hyperparameters:
    activation: str = "gelu"
    learning_rate: float = 1e-3
    batch_size: int = 32
    dropout: float = 0.1


class Trainer:
    """Trains networks on one corpus. With a frozen encoder, the pooled vectors are computed only once."""

    def __init__(self, corpus: Corpus, encoder: PretrainedEncoder, pooling: str, frozen: bool) -> None:
        build_network = partial(TransformerClassifier, encoder, pooling, len(corpus.classes))
        self.build_network = partial(build_network, frozen)
        frozen_network = build_network(frozen=True, activation=Hyperparameters.activation)
        self.samples = frozen_network.encode_samples(corpus)
        self.pooled = frozen_network.pool_samples(self.samples) if frozen else None
        self.targets = torch.tensor(corpus.targets, device=frozen_network.centre.device)

    def fit(self, hyperparameters: Hyperparameters, train: np.ndarray) -> TransformerClassifier:
        """Return a new network trained on the sample indices `train`."""
        with torch.random.fork_rng():
            torch.manual_seed(0)
            network = self.build_network(hyperparameters.activation, hyperparameters.dropout).train()
            if self.pooled is not None:
                network.centre = self.pooled[train].mean(0)
                network.spread = self.pooled[train].std(0, correction=0) + STD_EPSILON
            batches = self._schedule_batches(train, hyperparameters.batch_size)
            body = [weight for weight in network.body.parameters() if weight.requires_grad]
            head = [*network.hidden.parameters(), *network.head.parameters()]
            learning_rate = hyperparameters.learning_rate
            optimizer = torch.optim.AdamW(head, learning_rate)
            optimizer.add_param_group({"params": body, "lr": learning_rate / ENCODER_RATE_DIVISOR})
            scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, len(batches))
            for batch in track_progress(batches, "Learning"):
                self._accumulate_gradients(network, batch)
                nn.utils.clip_grad_norm_(head + body, MAX_GRADIENT_NORM)
                optimizer.step()
                optimizer.zero_grad()
                scheduler.step()
        return network.eval()

    @torch.no_grad()
    def compute_macro_f1(
        self, hyperparameters: Hyperparameters, train: np.ndarray, test: np.ndarray
    ) -> float:
        with torch.enable_grad():
            network = self.fit(hyperparameters, train)
        pooled = (
            network.pool_samples(self._select_samples(test)) if self.pooled is None else self.pooled[test]
        )
        return f1_score(self.targets[test].cpu(), network(pooled).argmax(1).cpu(), average="macro")

    def _select_samples(self, indices: np.ndarray) -> list[EncodedSample]:
        return [self.samples[index] for index in indices]

    def _schedule_batches(self, train: np.ndarray, batch_size: int) -> list[np.ndarray]:
        """Return the sample indices of each optimizer step, over all epochs."""
        min_steps = min(MIN_STEPS_PER_EPOCH, ceil(len(train) / MIN_BATCH_SIZE))
        epoch_steps = max(ceil(len(train) / batch_size), min_steps)
        epochs = EPOCH_COUNT if self.pooled is None else max(EPOCH_COUNT, MIN_FROZEN_STEPS // epoch_steps)
        rng = np.random.default_rng(0)
        return [batch for _ in range(epochs) for batch in np.array_split(rng.permutation(train), epoch_steps)]

    def _accumulate_gradients(self, network: TransformerClassifier, batch: np.ndarray) -> None:
        """Run the encoder on micro-batches, so that memory does not grow with the batch size."""
        micro_batches = [batch]
        if self.pooled is None:
            micro_batches = [batch[indices] for indices in build_batches(self._select_samples(batch))]
        for rows in micro_batches:
            pooled = (
                network.pool_batch(self._select_samples(rows)) if self.pooled is None else self.pooled[rows]
            )
            loss = nn.functional.cross_entropy(network(pooled), self.targets[rows], reduction="sum")
            (loss / len(batch)).backward()


def train_network(
    corpus: Corpus, encoder: PretrainedEncoder, pooling: str, options: EncoderOptions
) -> tuple[TransformerClassifier, Hyperparameters]:
    trainer = Trainer(corpus, encoder, pooling, options.frozen)
    hyperparameters = (
        Hyperparameters(batch_size=SINGLE_TEXT_BATCH_SIZE) if pooling == "average" else Hyperparameters()
    )
    if options.search:
        train, test = corpus.split_samples(SEARCH_FOLD_COUNT)[0]
        objective = partial(trainer.compute_macro_f1, train=train, test=test)
        hyperparameters = search_hyperparameters(hyperparameters, objective)
    return trainer.fit(hyperparameters, np.arange(len(corpus.targets))), hyperparameters


def search_hyperparameters(
    initial: Hyperparameters, objective: Callable[[Hyperparameters], float]
) -> Hyperparameters:
    """Maximize `objective` (macro-F1), starting from `initial`, with early stopping."""
    import optuna

    def run_trial(trial: Any) -> float:
        candidate = Hyperparameters(
            trial.suggest_categorical("activation", list(ACTIVATIONS)),
            trial.suggest_float("learning_rate", *LEARNING_RATE_RANGE, log=True),
            trial.suggest_categorical("batch_size", BATCH_SIZES),
            trial.suggest_float("dropout", *DROPOUT_RANGE),
        )
        macro_f1 = objective(candidate)
        console.print(
            f"Trial {trial.number + 1}: macro-F1 {macro_f1:.3f} with {candidate.activation}, "
            f"rate {candidate.learning_rate:.1e}, batch {candidate.batch_size}, "
            f"dropout {candidate.dropout:.2f}"
        )
        return macro_f1

    def stop_on_plateau(study: Any, trial: Any) -> None:
        best_number = int(np.argmax([completed.value for completed in study.trials]))
        if trial.number - best_number >= MAX_TRIALS_WITHOUT_GAIN:
            study.stop()

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIAL_COUNT, seed=0)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial(asdict(initial))
    study.optimize(run_trial, MAX_TRIALS, callbacks=[stop_on_plateau])
    return Hyperparameters(**study.best_params)
