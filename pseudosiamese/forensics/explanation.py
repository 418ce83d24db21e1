"""The tokens that contribute most to a prediction."""

from dataclasses import dataclass

import numpy as np

from .datasets.corpus import Corpus, Task
from .features.tokenization import Span, find_token_spans, merge_spans
from .features.vectorizers import TermVectorizer
from .models.linear import LinearScorer
from .models.text_model import TextModel
from .models.transformer.scorer import TransformerScorer

HIGHLIGHTED_SHARE = 0.1  # Of each text's tokens.


@dataclass(frozen=True)
class Explanation:
    id: str
    text: str
    prediction: str
    probability: float
    spans: list[Span]  # The tokens that contribute most to the prediction, in text order.

    @property
    def highlighted(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    @property
    def segments(self) -> list[tuple[str, bool]]:
        """The whole text as consecutive (substring, is highlighted) pairs."""
        offsets = [0, *(offset for span in merge_spans(self.spans) for offset in span), len(self.text)]
        return [(self.text[offsets[i] : offsets[i + 1]], i % 2 == 1) for i in range(len(offsets) - 1)]


def get_explainable_scorer(model: TextModel) -> LinearScorer | TransformerScorer | None:
    """Return the model's scorer if it can attribute predictions to tokens."""
    scorer = model.scorer
    if isinstance(scorer, LinearScorer):
        return scorer if isinstance(scorer.vectorizers[0], TermVectorizer) else None
    return scorer if isinstance(scorer, TransformerScorer) and not Task(model.task).is_pairwise else None


def explain_predictions(model: TextModel, corpus: Corpus) -> list[Explanation]:
    """Return an explanation per text, or an empty list if the model cannot attribute to tokens."""
    scorer = get_explainable_scorer(model)
    if scorer is None or not len(corpus):
        return []
    probabilities = model.predict_probabilities(corpus)
    targets = probabilities.argmax(axis=1)
    attributions = scorer.compute_token_attributions(corpus.texts, targets)
    explanations = []
    for row, (text_id, text) in enumerate(zip(corpus.rows["id"], corpus.texts, strict=True)):
        highlight_count = max(round(HIGHLIGHTED_SHARE * len(attributions[row])), 1)
        top_tokens = np.argsort(-attributions[row], kind="stable")[:highlight_count]
        token_spans = find_token_spans(text)
        spans = [token_spans[index] for index in sorted(top_tokens)]
        prediction = model.classes[targets[row]]
        explanations.append(Explanation(text_id, text, prediction, probabilities[row].max(), spans))
    return explanations
