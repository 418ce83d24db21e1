"""An encoder with a classification head: first-token states for pairs, average pooling for single texts."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import nn

from etl.progress import track_progress

from ...datasets.corpus import Corpus
from ...features.encoders import (
    PretrainedEncoder,
    enable_autocast,
    get_device,
    get_max_sequence_length,
    iter_length_batches,
)
from ...features.tokenization import Span

Chunk = dict[str, list[int]]  # The tokenizer's output for one sequence.
EncodedSample = list[Chunk]

ACTIVATIONS = {"relu": nn.ReLU, "gelu": nn.GELU, "tanh": nn.Tanh, "leaky_relu": nn.LeakyReLU}
MAX_CHUNK_TOKENS = 512
MAX_CHUNKS = 8  # Per text; the rest is ignored.
SPECIAL_TOKEN_COUNT = 4  # Positions reserved in each chunk.
HEAD_HIDDEN_SIZE = 256


class TransformerClassifier(nn.Module):
    """`body`, `hidden`, `head`, `centre` and `spread` are state-dict keys in saved models: do not rename."""

    centre: torch.Tensor  # Mean of the pooled vectors.
    spread: torch.Tensor  # Their standard deviation.

    def __init__(
        self,
        encoder: PretrainedEncoder,
        pooling: str,
        class_count: int,
        frozen: bool,
        activation: str,
        dropout: float = 0,
    ) -> None:
        super().__init__()
        self.tokenizer, body = encoder.load_pretrained()
        self.body = body.requires_grad_(False) if frozen else deepcopy(body).requires_grad_(True)
        # The input embeddings are most of a multilingual encoder, and training would update few of them.
        self.body.get_input_embeddings().requires_grad_(False)
        self.pooling = pooling
        self.max_length = min(MAX_CHUNK_TOKENS, get_max_sequence_length(body))
        width = body.config.hidden_size * (body.config.num_hidden_layers if pooling == "every-layer" else 1)
        layers = [nn.Linear(width, HEAD_HIDDEN_SIZE), ACTIVATIONS[activation](), nn.Dropout(dropout)]
        self.head = nn.Linear(width, class_count)
        self.hidden: nn.Module = nn.Identity()
        if pooling != "average":
            self.hidden = nn.Sequential(nn.Dropout(dropout), *layers)
            self.head = nn.Linear(HEAD_HIDDEN_SIZE, class_count)
        # On a small corpus a random initialization would survive training and add noise to activation maps.
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.to(get_device())

    def forward(self, pooled: torch.Tensor) -> torch.Tensor:
        return self.head(self.hidden((pooled - self.centre) / self.spread))

    def encode_samples(self, corpus: Corpus) -> list[EncodedSample]:
        if corpus.task.is_pairwise:
            return [self._encode_pair(*pair) for pair in corpus.pairs]
        return [
            [self._encode_chunk(text[start:end]) for start, end in self._find_chunk_spans(text)]
            for text in corpus.texts
        ]

    def pool_batch(self, samples: Sequence[EncodedSample]) -> torch.Tensor:
        """Return one vector per sample, averaged over all of its chunks."""
        states, mask = self._compute_hidden_states([chunk for sample in samples for chunk in sample])
        if self.pooling == "average":
            sums, counts = (states[-1].float() * mask[..., None]).sum(1), mask.sum(1)
        else:
            layers = states[1:] if self.pooling == "every-layer" else states[-1:]
            sums, counts = torch.cat([layer[:, 0] for layer in layers], 1).float(), mask[:, 0]
        chunk_counts = [len(sample) for sample in samples]
        by_sample = zip(sums.split(chunk_counts), counts.split(chunk_counts), strict=True)
        return torch.stack([vectors.sum(0) / count.sum() for vectors, count in by_sample])

    @torch.no_grad()
    def pool_samples(self, samples: Sequence[EncodedSample]) -> torch.Tensor:
        """Return `pool_batch` of any number of samples, in evaluation mode."""
        self.eval()
        pooled = self.centre.new_zeros(len(samples), len(self.centre))
        for batch in track_progress(build_batches(samples), "Reading"):
            pooled[batch] = self.pool_batch([samples[i] for i in batch])
        return pooled

    @torch.no_grad()
    def compute_activation_map(self, text: str, target: int) -> np.ndarray:
        """Return each character's contribution to the class `target`, by applying the head before pooling."""
        self.eval()
        direction = (self.head.weight[target] - self.head.weight.mean(0)) / self.spread
        contributions, token_count = np.zeros(len(text)), 0
        for chunk_start, chunk_end in self._find_chunk_spans(text):
            chunk = self._encode_chunk(text[chunk_start:chunk_end], return_offsets_mapping=True)
            offsets: Any = chunk.pop("offset_mapping")
            states, _ = self._compute_hidden_states([chunk])
            token_scores = (states[-1][0].float() - self.centre) @ direction
            for (start, end), score in zip(offsets, token_scores.tolist(), strict=True):
                contributions[chunk_start + start : chunk_start + end] += score / max(end - start, 1)
            token_count += len(token_scores)
        return contributions / token_count

    def export_trained_weights(self) -> dict[str, np.ndarray]:
        """Return the state-dict entries that training changes."""
        trained = {
            "centre",
            "spread",
            *(name for name, value in self.named_parameters() if value.requires_grad),
        }
        return {name: value.cpu().numpy() for name, value in self.state_dict().items() if name in trained}

    def _compute_hidden_states(self, chunks: list[Chunk]) -> tuple[tuple[torch.Tensor, ...], torch.Tensor]:
        """Return the states of every layer, and the attention mask."""
        inputs = self.tokenizer.pad(chunks, return_tensors="pt").to(get_device())
        with enable_autocast():
            return self.body(**inputs, output_hidden_states=True).hidden_states, inputs["attention_mask"]

    def _encode_chunk(self, *texts: str, **options: bool) -> Chunk:
        return dict(self.tokenizer(*texts, truncation=True, max_length=self.max_length, **options))

    def _encode_pair(self, text_a: str, text_b: str) -> EncodedSample:
        """Return chunks that each hold a segment of both texts. The shorter text's segments are repeated."""
        if len((chunk := self._encode_chunk(text_a, text_b))["input_ids"]) < self.max_length:
            return [chunk]
        a, b = (
            [text[start:end] for start, end in self._find_chunk_spans(text, texts_per_chunk=2)]
            for text in (text_a, text_b)
        )
        return [self._encode_chunk(a[i % len(a)], b[i % len(b)]) for i in range(max(len(a), len(b)))]

    def _find_chunk_spans(self, text: str, texts_per_chunk: int = 1) -> list[Span]:
        encoding = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        stride = (self.max_length - SPECIAL_TOKEN_COUNT) // texts_per_chunk
        starts = [0, *(start for start, _ in encoding["offset_mapping"][::stride][1:])]
        return list(zip(starts, [*starts[1:], len(text)], strict=True))[:MAX_CHUNKS]


def build_batches(samples: Sequence[EncodedSample]) -> list[list[int]]:
    """Return indices into `samples`, batched by token count."""
    return list(iter_length_batches([sum(len(chunk["input_ids"]) for chunk in sample) for sample in samples]))
