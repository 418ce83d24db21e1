"""Evaluating several methods on the same splits, with diagnostics of the first method."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from etl.progress import console

from ..datasets.corpus import Corpus, Task
from ..explanation import Explanation, explain_predictions
from ..features.tokenization import extract_words
from ..models.baselines import fit_vectorizer
from ..models.linear import LinearScorer
from ..models.text_model import TextModel, fit_model
from ..options import EncoderOptions
from .highlights import compute_highlight_correlations, run_deletion_test
from .metrics import compute_metrics, summarize_by_kind, summarize_by_length
from .shortcuts import find_shortcut_terms, remove_shortcuts

Split = tuple[Corpus, Corpus]  # Training corpus and test corpus.

MAX_EXPLAINED_TEXTS = 200  # Sampled from the last split's test corpus.
_PROJECTED_METHODS = ("tfidf", "word-vectors", "embeddings")


@dataclass(frozen=True)
class Evaluation:
    """All but `scores` and `projections` describes the first method. A table that does not apply is empty."""

    task: Task
    protocol: str
    scores: pd.DataFrame  # A row per method, then `chance`, which predicts the training class frequencies.
    cases: pd.DataFrame  # A row per test sample; see `_build_case_table`.
    shortcuts: pd.DataFrame = field(default_factory=pd.DataFrame)  # Metrics with and without shortcuts.
    giveaways: pd.DataFrame = field(default_factory=pd.DataFrame)  # See `find_shortcut_terms`.
    terms: pd.DataFrame = field(default_factory=pd.DataFrame)  # See `LinearScorer.find_top_terms`.
    examples: list[Explanation] = field(default_factory=list)
    deletion: pd.DataFrame = field(default_factory=pd.DataFrame)  # See `run_deletion_test`.
    projections: pd.DataFrame = field(default_factory=pd.DataFrame)  # See `_compute_projections`.

    @property
    def confusion(self) -> pd.DataFrame:
        return pd.crosstab(self.cases["truth"], self.cases["prediction"])

    @property
    def errors(self) -> pd.DataFrame:
        """The misclassified rows of `cases`, the most confident first."""
        errors = self.cases[~self.cases["is_correct"]].drop(columns="is_correct")
        confidence = (errors["probability"] - 0.5).abs() if self.task.is_pairwise else errors["probability"]
        return errors.loc[confidence.sort_values(ascending=False).index]

    @property
    def by_length(self) -> pd.DataFrame:
        return summarize_by_length(self.cases)

    @property
    def by_kind(self) -> pd.DataFrame:
        return summarize_by_kind(self.cases) if "kind" in self.cases else pd.DataFrame()

    @property
    def correlations(self) -> pd.DataFrame:
        return compute_highlight_correlations(self.examples) if self.examples else pd.DataFrame()

    @property
    def accuracy_from_shortcuts(self) -> float | None:
        """The accuracy lost when shortcuts are removed from both the training and the test texts."""
        return None if self.shortcuts.empty else -float(self.shortcuts["accuracy"].diff(2).iloc[-1])


def evaluate_methods(
    corpus: Corpus, splits: list[Split], protocol: str, methods: Sequence[str], options: EncoderOptions
) -> Evaluation:
    """Train and test each method on each split. Metrics are computed on the pooled test predictions."""
    pooled_test = replace(corpus, rows=pd.concat([test.rows for _, test in splits], ignore_index=True))
    classes = sorted({*corpus.classes, *pooled_test.classes})

    def predict_probabilities(model: TextModel, test: Corpus) -> pd.DataFrame:
        table = pd.DataFrame(model.predict_probabilities(test), columns=model.classes)
        return table.reindex(columns=classes, fill_value=0)

    # Each list gets one table of probabilities per split.
    by_method: dict[str, list[pd.DataFrame]] = {name: [] for name in (*methods, "chance")}
    normalized_test_only, normalized_throughout = [], []
    for number, (train, test) in enumerate(splits, 1):
        console.print(f"Split {number} of {len(splits)}: {', '.join(methods)}")
        for method in methods[1:]:
            by_method[method].append(predict_probabilities(fit_model(train, method, options), test))
        model = fit_model(train, methods[0], options)
        by_method[methods[0]].append(predict_probabilities(model, test))
        prior = pd.Series(train.sample_labels).value_counts(normalize=True).reindex(classes, fill_value=0)
        by_method["chance"].append(
            pd.DataFrame(np.tile(prior, (len(test.sample_labels), 1)), columns=classes)
        )
        if not corpus.task.is_pairwise:
            normalized_test = test.map_texts(remove_shortcuts)
            normalized_test_only.append(predict_probabilities(model, normalized_test))
            normalized_model = fit_model(train.map_texts(remove_shortcuts), methods[0], options)
            normalized_throughout.append(predict_probabilities(normalized_model, normalized_test))
    scores = _build_metric_table("method", by_method, pooled_test)
    cases = _build_case_table(pooled_test, pd.concat(by_method[methods[0]]))
    if corpus.task.is_pairwise:
        return Evaluation(corpus.task, protocol, scores, cases)
    by_normalization = {
        "as written": by_method[methods[0]],
        "normalised for testing only": normalized_test_only,
        "normalised throughout": normalized_throughout,
    }
    subset = test.select_rows(np.sort(np.random.default_rng(0).permutation(len(test))[:MAX_EXPLAINED_TEXTS]))
    examples, scorer = explain_predictions(model, subset), model.scorer
    return Evaluation(
        corpus.task,
        protocol,
        scores,
        cases,
        shortcuts=_build_metric_table("texts", by_normalization, pooled_test),
        giveaways=find_shortcut_terms(corpus),
        terms=scorer.find_top_terms(model.classes) if isinstance(scorer, LinearScorer) else pd.DataFrame(),
        examples=examples,
        deletion=run_deletion_test(model, subset, examples) if examples else pd.DataFrame(),
        projections=_compute_projections(corpus, methods, options),
    )


def _build_metric_table(
    key_column: str, probabilities: dict[str, list[pd.DataFrame]], test: Corpus
) -> pd.DataFrame:
    return pd.DataFrame(
        {key_column: key, **compute_metrics(test.sample_labels, pd.concat(tables))}
        for key, tables in probabilities.items()
    )


def _build_case_table(test: Corpus, probabilities: pd.DataFrame) -> pd.DataFrame:
    """Return the sample ids with `truth`, `prediction`, `probability`, `is_correct`, `words` and the texts.

    `words` is the length of the text, or of the shorter text of a pair. `kind` is included if given.
    """
    if test.task.is_pairwise:
        texts, probability = pd.DataFrame(test.pairs, columns=["text_a", "text_b"]), probabilities["1"]
    else:
        texts, probability = pd.DataFrame({"text": test.texts}), probabilities.max(axis=1)
    cases = test.build_sample_ids().assign(
        truth=test.sample_labels,
        prediction=probabilities.idxmax(axis=1).to_numpy(),
        probability=probability.to_numpy(),
        is_correct=lambda table: table["truth"] == table["prediction"],
        words=texts.map(lambda text: len(extract_words(text))).min(axis=1),
    )
    if "kind" in test.rows:
        cases["kind"] = test.rows["kind"].to_numpy()[test.sample_rows]
    return cases.join(texts)


def _compute_projections(corpus: Corpus, methods: Sequence[str], options: EncoderOptions) -> pd.DataFrame:
    """Return the first two principal components of each text: `view` (the method), `label`, `x`, `y`."""
    tables = []
    for method in (name for name in _PROJECTED_METHODS if name in methods):
        _, matrix = fit_vectorizer(method, corpus, options)
        if min(matrix.shape) > 2:
            x, y = PCA(2, svd_solver="arpack", random_state=0).fit_transform(matrix).T
            tables.append(pd.DataFrame({"view": method, "label": corpus.sample_labels, "x": x, "y": y}))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
