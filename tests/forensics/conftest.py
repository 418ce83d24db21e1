"""Synthetic authors with distinct marker words, so that the expected predictions are known."""

import numpy as np
import pandas as pd
import pytest

TOPIC_WORDS = [
    "method",
    "sample",
    "result",
    "figure",
    "model",
    "table",
    "cohort",
    "analysis",
    "control",
    "effect",
]
MARKER_WORDS = {
    "Ada": ["whilst", "upon", "rather", ";", "thus"],
    "Ben": ["while", "on", "really", "!", "so"],
    "Cai": ["although", "onto", "quite", "?", "hence"],
}
SHARED_WORDS = ["the", "of", "and", "is", "to", "that", ",", "."]


class TextFactory:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def make_text(self, author, token_count=60):
        return " ".join(
            self.rng.choice(TOPIC_WORDS + 2 * SHARED_WORDS + 2 * MARKER_WORDS[author], token_count)
        )

    def make_labelled(self, texts_per_author=12):
        return pd.DataFrame(
            {"text": self.make_text(author), "label": author}
            for _ in range(texts_per_author)
            for author in MARKER_WORDS
        )

    def make_pairs(self, count=60):
        authors = self.rng.choice(list(MARKER_WORDS), (count, 2))
        return pd.DataFrame(
            {"text_a": self.make_text(a), "text_b": self.make_text(b), "same": int(a == b)}
            for a, b in authors
        )

    def make_documents(self, count=30):
        return pd.DataFrame(
            {
                "id": f"{number:03}",
                "paragraphs": [self.make_text(author, 40) for author in authors],
                "changes": (authors[1:] != authors[:-1]).astype(int).tolist(),
            }
            for number, authors in enumerate(self.rng.choice(["Ada", "Ben"], (count, 4)))
        )


@pytest.fixture
def factory():
    return TextFactory(0)


@pytest.fixture(scope="session")
def attribution_model(tmp_path_factory):
    from pseudosiamese import text

    return text.train(
        "attribute", TextFactory(1).make_labelled(), tmp_path_factory.mktemp("authors")
    ).directory


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The directory of an untrained two-layer BERT, small enough to fine-tune many times."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    directory = tmp_path_factory.mktemp("encoder")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *TOPIC_WORDS, *SHARED_WORDS]
    vocabulary += [word for words in MARKER_WORDS.values() for word in words]
    BertTokenizer({word: index for index, word in enumerate(vocabulary)}).save_pretrained(directory)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = BertConfig(vocab_size=len(vocabulary), max_position_embeddings=128, **sizes)
    BertModel(config).save_pretrained(directory)
    return str(directory)
