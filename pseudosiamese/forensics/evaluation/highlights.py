"""Diagnostics of highlighted tokens: the deletion test and co-occurrence."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..datasets.corpus import Corpus
from ..explanation import Explanation
from ..features.tokenization import Span, find_token_spans
from ..models.text_model import TextModel

CORRELATED_WORD_COUNT = 20


def run_deletion_test(model: TextModel, corpus: Corpus, explanations: list[Explanation]) -> pd.DataFrame:
    """Predict again after deleting no tokens, random tokens and the highlighted tokens.

    Returns `removed`, `mean_probability` (of the original predictions) and `answers_changed` (a share).
    """
    rng = np.random.default_rng(0)
    deletions: dict[str, list[list[Span]]] = {
        "nothing": [[] for _ in explanations],
        "as many at random": [
            rng.permutation(find_token_spans(item.text))[: len(item.spans)].tolist() for item in explanations
        ],
        "the highlighted tokens": [item.spans for item in explanations],
    }
    predicted = pd.Index(model.classes).get_indexer([item.prediction for item in explanations])
    rows = []
    for name, spans_by_text in deletions.items():
        texts = [
            (_delete_spans(item.text, spans),)
            for item, spans in zip(explanations, spans_by_text, strict=True)
        ]
        probabilities = model.predict_probabilities(replace(corpus, rows=corpus.rows.assign(texts=texts)))
        mean_probability = probabilities[np.arange(len(probabilities)), predicted].mean()
        rows.append((name, mean_probability, np.mean(probabilities.argmax(1) != predicted)))
    return pd.DataFrame(rows, columns=["removed", "mean_probability", "answers_changed"])


def compute_highlight_correlations(explanations: list[Explanation]) -> pd.DataFrame:
    """Return the correlation matrix, over texts, of the most often highlighted words."""
    words = pd.Series(
        [sorted({token.lower() for token in item.highlighted if token.isalpha()}) for item in explanations]
    ).explode()
    top_words = words[words.isin(words.value_counts().index[:CORRELATED_WORD_COUNT])].dropna()
    presence = pd.get_dummies(top_words).groupby(level=0).any()
    return presence.reindex(range(len(explanations)), fill_value=False).corr()


def _delete_spans(text: str, spans: list[Span]) -> str:
    offsets = [0, *(offset for span in sorted(spans) for offset in span), len(text)]
    segments = (text[start:end].strip(" ") for start, end in zip(offsets[::2], offsets[1::2], strict=True))
    return " ".join(filter(None, segments))
