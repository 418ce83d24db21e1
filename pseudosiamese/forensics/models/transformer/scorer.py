"""The stored form of a trained `TransformerClassifier`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from etl.progress import track_progress

from ...datasets.corpus import Corpus
from ...features.encoders import PretrainedEncoder, resolve_encoder
from ...features.tokenization import find_token_spans
from ...options import EncoderOptions
from ...serialization import register_stored_class


@register_stored_class("Transformer")
@dataclass(frozen=True)
class TransformerScorer:
    encoder: PretrainedEncoder
    pooling: str  # "every-layer", "last-layer" or "average".
    frozen: bool
    activation: str
    weights: dict[str, np.ndarray]

    @cached_property
    def _network(self) -> Any:
        import torch

        from .network import TransformerClassifier

        class_count = len(self.weights["head.bias"])
        network = TransformerClassifier(self.encoder, self.pooling, class_count, self.frozen, self.activation)
        state = {name: torch.tensor(array) for name, array in self.weights.items()}
        network.load_state_dict(state, strict=False)
        return network.eval()

    def compute_scores(self, corpus: Corpus) -> np.ndarray:
        network = self._network
        return network(network.pool_samples(network.encode_samples(corpus))).detach().cpu().numpy()

    def compute_token_attributions(self, texts: Sequence[str], targets: np.ndarray) -> list[np.ndarray]:
        """Return each text's class activation map, summed over the characters of each token."""
        attributions = []
        for text, target in track_progress(zip(texts, targets, strict=True), "Explaining", len(texts)):
            by_character = self._network.compute_activation_map(text, int(target))
            attributions.append(
                np.array([by_character[start:end].sum() for start, end in find_token_spans(text)])
            )
        return attributions


def fit_transformer(pooling: str, corpus: Corpus, options: EncoderOptions) -> TransformerScorer:
    from .training import train_network

    encoder = resolve_encoder(options.encoder)
    network, hyperparameters = train_network(corpus, encoder, pooling, options)
    weights = network.export_trained_weights()
    return TransformerScorer(encoder, pooling, options.frozen, hyperparameters.activation, weights)
