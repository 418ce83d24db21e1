"""The sentence-transformers encoder: static token vectors for every text, the transformer for a few."""

from functools import cache, cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import xxhash
from safetensors import safe_open
from scipy import sparse
from tokenizers import Tokenizer

from db.errors import ConfigurationError
from db.settings import get_settings, get_variable_name

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The hub commit that the similarity thresholds and the starter model were fitted with.
DEFAULT_ENCODER_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
ENCODER_VARIABLE = get_variable_name("encoder")
# The token id that gets half weight. A vocabulary lists common tokens first, so ids give corpus-free weights.
HALF_WEIGHT_TOKEN_ID = 2000
MAX_SEQUENCE_LENGTH = 256  # Tokens that the transformer reads of each text.
_IDENTITY_TOKEN_COUNT = 16  # Token vectors hashed into the identity, and so into the keys of stored sketches.
_WEIGHTS_FILE, _TOKENIZER_FILE = "model.safetensors", "tokenizer.json"

# An interrupted download can leave any of these out of the cache.
_ALL_FILES = (
    *(_WEIGHTS_FILE, _TOKENIZER_FILE, "config.json", "tokenizer_config.json"),
    *("modules.json", "sentence_bert_config.json", "1_Pooling/config.json"),
)


class Encoder:
    """An encoder in a local directory, whose parts load on first use. ``identity`` is a hash of weights."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._transformer_lock = Lock()  # One call already uses every core.
        weights = safe_open(directory / _WEIGHTS_FILE, "numpy")
        self._tensor_name = next(name for name in weights.keys() if "word_embeddings" in name)  # noqa: SIM118
        embeddings = weights.get_slice(self._tensor_name)
        self.vocabulary_size, self.dimensions = embeddings.get_shape()
        self.identity = xxhash.xxh3_64_intdigest(embeddings[:_IDENTITY_TOKEN_COUNT].tobytes())

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self.directory / _TOKENIZER_FILE))
        tokenizer.no_padding()
        return tokenizer

    @cached_property
    def token_vectors(self) -> np.ndarray:
        # The torch backend memory-maps the file, so an incremental run reads only the rows of its own tokens.
        return safe_open(self.directory / _WEIGHTS_FILE, "pt").get_tensor(self._tensor_name).float().numpy()

    @cached_property
    def _transformer(self) -> Any:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        try:
            transformer = SentenceTransformer(str(self.directory))
        except (OSError, TypeError, ValueError) as error:
            raise ConfigurationError(
                f"The encoder in {self.directory} is incomplete ({error}). Download it again, or set "
                f"{ENCODER_VARIABLE} to a directory that contains all of {DEFAULT_ENCODER}."
            ) from error
        transformer.max_seq_length = MAX_SEQUENCE_LENGTH
        return transformer

    def tokenize_words(self, words: list[str]) -> list[list[int]]:
        """Return the token ids of each word."""
        encodings = self._tokenizer.encode_batch_fast(words, add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def encode_texts(self, texts: list[str]) -> np.ndarray:
        """Return the transformer's unit embeddings. Batches hold one text, so padding cannot change them."""
        with self._transformer_lock:
            return self._transformer.encode(
                texts, batch_size=1, normalize_embeddings=True, show_progress_bar=False
            )


def compute_token_weights(counts: sparse.csr_array) -> sparse.csr_array:
    """Return pooling weights from texts-by-tokens counts: sublinear in the count, low for common tokens."""
    counts.sort_indices()
    token_ids = counts.indices.astype(np.float32)
    weights = (1 + np.log(counts.data, dtype=np.float32)) * token_ids / (token_ids + HALF_WEIGHT_TOKEN_ID)
    return sparse.csr_array((weights, counts.indices, counts.indptr), counts.shape)


def get_pinned_revision(model_name: str) -> str | None:
    """Return the hub revision to load for ``model_name``, or None for the latest."""
    return DEFAULT_ENCODER_REVISION if model_name == DEFAULT_ENCODER else None


def load_encoder() -> Encoder:
    """Return the encoder whose directory or hub name is in the settings, or else ``DEFAULT_ENCODER``."""
    return _open_encoder(get_settings().encoder or DEFAULT_ENCODER)


@cache
def _open_encoder(name: str) -> Encoder:
    directory = Path(name) if Path(name).is_dir() else _fetch_from_hub(name)
    for file_name in (_WEIGHTS_FILE, _TOKENIZER_FILE):
        if not (directory / file_name).is_file():
            raise ConfigurationError(
                f"The encoder directory {directory} has no {file_name}. "
                f"Set {ENCODER_VARIABLE} to a directory that contains {DEFAULT_ENCODER}."
            )
    return Encoder(directory)


def _fetch_from_hub(model_name: str) -> Path:
    """Return the model's directory in the hub cache. The network is used only if a file is missing."""
    import huggingface_hub as hub

    revision = get_pinned_revision(model_name)
    try:
        cached_paths = [
            hub.try_to_load_from_cache(model_name, file_name, revision=revision) for file_name in _ALL_FILES
        ]
        if all(isinstance(path, str) for path in cached_paths):
            return Path(str(cached_paths[0])).parent
        patterns = ["*.json", _WEIGHTS_FILE]
        return Path(hub.snapshot_download(model_name, revision=revision, allow_patterns=patterns))
    except (OSError, ValueError) as error:
        raise ConfigurationError(
            f"The text encoder '{model_name}' is not cached and could not be downloaded from the model hub. "
            "Texts cannot be compared without it, so nothing was scored. Run once with network access, or "
            f"set {ENCODER_VARIABLE} to a directory that contains {DEFAULT_ENCODER}."
        ) from error
