"""Hugging Face encoders, by name or directory. Torch is imported only when one is run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from db.errors import ConfigurationError, InputError
from db.settings import get_settings
from etl.progress import track_progress
from etl.text.encoder import DEFAULT_ENCODER, get_pinned_revision

from ..serialization import register_stored_class

MAX_EMBEDDED_TOKENS = 256  # `embed_layers` truncates each text to this length.
MAX_BATCH_TOKENS = 2048  # Padding included.
FINGERPRINT_VALUE_COUNT = 64  # Leading values of each parameter that are hashed. Saved models depend on it.

# Indices into the second and third axes of `PretrainedEncoder.embed_layers`.
LAYERS = LOW_LAYER, MIDDLE_LAYER, LAST_LAYER = 0, 1, 2
POOLINGS = FIRST_TOKEN, TOKEN_MEAN = 0, 1


@register_stored_class("Encoder", layer_count="layers")
@dataclass(frozen=True)
class PretrainedEncoder:
    """A reference to an encoder. A saved model holds this and only the weights that training changed."""

    name: str
    layer_count: int | None = None  # Run only this many of the lowest layers.
    fingerprint: str | None = None

    @classmethod
    def resolve_name(cls, name: str, layer_count: int | None = None) -> "PretrainedEncoder":
        """Return a reference to the hub model or directory `name`, with its current fingerprint."""
        encoder = cls(str(Path(name).resolve()) if Path(name).is_dir() else name, layer_count)
        return replace(encoder, fingerprint=_compute_fingerprint(encoder.load_pretrained()[1]))

    def load_pretrained(self) -> tuple[Any, Any]:
        """Return the tokenizer and the network. Both are cached: copy the network before training it."""
        tokenizer, network = _load_pretrained(self.name, self.layer_count)
        if self.fingerprint not in (None, _compute_fingerprint(network)):
            raise ConfigurationError(
                f"The encoder '{self.name}' has changed since the model was trained. Train it again."
            )
        return tokenizer, network

    def embed_layers(self, texts: Sequence[str]) -> np.ndarray:
        """Return float16 embeddings with shape (texts, `LAYERS`, `POOLINGS`, hidden size)."""
        import torch

        (tokenizer, network), cached = self.load_pretrained(), _get_embedding_cache(self)
        uncached = sorted(set(texts) - cached.keys())
        max_length = min(MAX_EMBEDDED_TOKENS, get_max_sequence_length(network))
        ids = tokenizer(uncached, truncation=True, max_length=max_length)["input_ids"] if uncached else []
        for batch in track_progress(list(iter_length_batches(list(map(len, ids)))), "Reading"):
            inputs = tokenizer.pad({"input_ids": [ids[i] for i in batch]}, return_tensors="pt").to(
                get_device()
            )
            with torch.no_grad(), enable_autocast():
                states = network(**inputs, output_hidden_states=True).hidden_states
            layers = torch.stack([states[(len(states) - 1) * third // 3] for third in (1, 2, 3)], 1).float()
            mask = inputs["attention_mask"][:, None, :, None]
            vectors = torch.stack([layers[:, :, 0], (layers * mask).sum(2) / mask.sum(2)], 2)
            cached.update(zip((uncached[i] for i in batch), vectors.half().cpu().numpy(), strict=True))
        return np.stack([cached[text] for text in texts])

    def embed_texts(self, texts: Sequence[str], contextual: bool) -> np.ndarray:
        """Return the mean over tokens of the last layer if `contextual`, else of the input embeddings."""
        if contextual:
            return self.embed_layers(texts)[:, LAST_LAYER, TOKEN_MEAN].astype(np.float32)
        tokenizer, network = self.load_pretrained()
        embeddings = network.get_input_embeddings().weight.detach().cpu().numpy()
        token_ids = tokenizer(list(texts), verbose=False)["input_ids"]
        return np.array([embeddings[ids].mean(axis=0) for ids in token_ids])


def resolve_encoder(name: str | None) -> PretrainedEncoder:
    """Return the encoder `name`; by default, the multilingual encoder that scoring uses."""
    return PretrainedEncoder.resolve_name(name or get_settings().encoder or DEFAULT_ENCODER)


def get_max_sequence_length(network: Any) -> int:
    """Return how many tokens `network` accepts. RoBERTa's position ids start after its padding index."""
    padding_index = getattr(getattr(network, "embeddings", None), "padding_idx", None)
    return network.config.max_position_embeddings - (0 if padding_index is None else padding_index + 1)


def iter_length_batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Yield indices into `lengths` in batches of similar length, which minimizes padding."""
    batch: list[int] = []
    for index in np.argsort(lengths, kind="stable").tolist():
        if batch and (len(batch) + 1) * lengths[index] > MAX_BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


@cache
def get_device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def enable_autocast() -> Any:
    """Return a context that uses bfloat16 if the hardware supports it. Emulation is slower than float32."""
    import torch

    if get_device() == "cuda":
        is_supported = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_supported = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(get_device(), torch.bfloat16, enabled=is_supported)


@lru_cache(maxsize=2)
def _get_embedding_cache(encoder: PretrainedEncoder) -> dict[str, np.ndarray]:
    """Return the encoder's embeddings by text. Cross-validation requests each text many times."""
    return {}


@lru_cache(maxsize=2)
def _load_pretrained(name: str, layer_count: int | None) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModel, AutoTokenizer, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    overrides = {"num_hidden_layers": layer_count} if layer_count else {}
    revision = get_pinned_revision(name)
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)
        network = AutoModel.from_pretrained(
            name,
            revision=revision,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            **overrides,
        )
    except (OSError, ValueError) as error:
        raise ConfigurationError(
            f"The encoder '{name}' is neither on this machine nor on the model hub with safetensors weights. "
            "Connect once, or train with --encoder DIRECTORY, or with --method style, which needs none."
        ) from error
    if tokenizer.pad_token is None or network.config.is_encoder_decoder:
        raise InputError(f"'{name}' is not an encoder like BERT. Name one, such as FacebookAI/roberta-base.")
    return tokenizer, network.to(get_device()).eval()


def _compute_fingerprint(network: Any) -> str:
    # A checkpoint without a pooler gets a random one on each load.
    weights = (weight.detach() for name, weight in network.named_parameters() if "pooler" not in name)
    return xxhash.xxh3_64_hexdigest(
        b"".join(weight.flatten()[:FINGERPRINT_VALUE_COUNT].cpu().numpy().tobytes() for weight in weights)
    )
