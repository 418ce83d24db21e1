"""The functions behind `pseudosiamese text`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from db.errors import InputError
from etl.progress import track_progress
from pseudosiamese.exports import write_table

from .comparison import compare
from .datasets.corpus import Corpus, Task, parse_task
from .datasets.documents import DOCUMENT_SUFFIXES, is_document, read_document
from .datasets.reader import read_corpus
from .datasets.sources import Source
from .evaluation.experiment import Evaluation, evaluate_methods
from .explanation import Explanation, explain_predictions, get_explainable_scorer
from .models.text_model import METHODS, TRANSFORMER_METHODS, TextModel, fit_model, validate_methods
from .models.training_profile import fit_class_profiles
from .options import EncoderOptions
from .serialization import load_model, save_model

MAX_COMPARED_DOCUMENTS = 50  # The number of pairs is quadratic in it.
_INTEGER_LABEL = re.compile(r"0|-?[1-9][0-9]{0,14}")


@dataclass(frozen=True)
class Training:
    task: Task
    method: str
    examples: dict[str, int]  # The number of training samples per label.
    directory: Path


def train(
    task: str,
    data: Source,
    model: str | Path,
    *,
    method: str | None = None,
    encoder: str | None = None,
    frozen: bool = False,
    search: bool = False,
) -> Training:
    """Train `verify`, `changes`, `attribute` or `classify` on `data`, and save to the directory `model`."""
    task, options = parse_task(task), EncoderOptions(encoder, frozen, search)
    method = method or next(iter(METHODS[task]))
    validate_methods(task, [method], options)
    corpus, directory = read_corpus(data, task, labelled=True), _validate_output_directory(model)
    text_model = fit_model(corpus, method, options)
    if task is Task.CLASSIFY:
        text_model = replace(text_model, profiles=fit_class_profiles(corpus))
    save_model(text_model, directory)
    return Training(task, method, pd.Series(corpus.sample_labels).value_counts().to_dict(), directory)


def predict(
    data: Source, model: str | Path, out: str | Path | None = None, *, abstain: bool = False
) -> pd.DataFrame:
    """Return a row per text, pair or paragraph boundary, in input order, and write it to `out` if given.

    The columns are `id`, `prediction` and `probability` (both null for a blank text), with `after_paragraph`
    for `changes` and `probability_LABEL` and `unlike_training` for `classify`.
    """
    _check_output_is_not_input(data, out)
    text_model = _load_text_model(model)
    if abstain and (text_model.task, text_model.method) != (Task.ATTRIBUTE, "style"):
        raise InputError(
            f"--abstain needs an 'attribute' model of the method 'style'; {model} holds another."
        )
    corpus = read_corpus(data, Task(text_model.task), labelled=False)
    rows = _find_predictable_rows(corpus)
    predictions = text_model.predict(corpus.select_rows(rows), abstain=abstain)
    if not abstain and all(map(_INTEGER_LABEL.fullmatch, text_model.classes)):
        predictions["prediction"] = predictions["prediction"].astype("Int64")
    sample_indices = np.flatnonzero(np.isin(corpus.sample_rows, rows))
    table = corpus.build_sample_ids().join(predictions.set_axis(sample_indices))
    if out is not None:
        write_table(table, out)
    return table


def explain(data: Source, model: str | Path, out: str | Path | None = None) -> list[Explanation]:
    """Return each text's prediction with its top tenth of tokens, and write them to the HTML file `out`."""
    _check_output_is_not_input(data, out)
    text_model = _load_text_model(model)
    if get_explainable_scorer(text_model) is None:
        raise InputError(
            f"The model in {model} cannot attribute predictions to words. Train 'attribute' or 'classify' "
            "with the method 'style' or 'transformer'."
        )
    corpus = read_corpus(data, Task(text_model.task), labelled=False)
    explanations = explain_predictions(text_model, corpus.select_rows(_find_predictable_rows(corpus)))
    if out is not None:
        from .evaluation.report import write_highlights

        write_highlights(explanations, Path(out))
    return explanations


def evaluate(
    task: str,
    data: Source,
    out: str | Path | None = None,
    *,
    test: Source | None = None,
    methods: Sequence[str] | None = None,
    folds: int = 5,
    encoder: str | None = None,
    frozen: bool = False,
    search: bool = False,
) -> Evaluation:
    """Compare methods by grouped cross-validation, or on `test`. By default, all but the transformers."""
    task, options = parse_task(task), EncoderOptions(encoder, frozen, search)
    default_methods = (method for method in METHODS[task] if method not in TRANSFORMER_METHODS)
    methods = list(dict.fromkeys(methods or default_methods))
    validate_methods(task, methods, options)
    if folds < 2:
        raise InputError(f"Cross-validation cannot have {folds} folds. Give 2 or more.")
    corpus = read_corpus(data, task, labelled=True)
    if test is None:
        splits = [
            (corpus.select_rows(fold[0]), corpus.select_rows(fold[1])) for fold in corpus.split_rows(folds)
        ]
        protocol = f"{corpus.name}, {len(splits)}-fold cross-validation by group."
        if len(corpus.classes) > 1 and any(len(train_corpus.classes) < 2 for train_corpus, _ in splits):
            raise InputError(
                f"{corpus.name}: a label occurs in too few groups to hold one out. Add examples of it."
            )
    else:
        splits = [(corpus, read_corpus(test, task, labelled=True))]
        protocol = f"Trained on {corpus.name}, tested on {splits[0][1].name}."
    directory = None if out is None else _validate_output_directory(out)
    evaluation = evaluate_methods(corpus, splits, protocol, methods, options)
    if directory is not None:
        from .evaluation.report import write_evaluation

        write_evaluation(evaluation, directory)
    return evaluation


def compare_files(*paths: str | Path, out: str | Path | None = None) -> pd.DataFrame:
    """Compare every pair of the documents in `paths`, which are files or directories. Needs no training.

    Return `file_a`, `file_b`, `likelihood_ratio` and `note`, highest ratio first, and write them to `out`.
    """
    files = list({file.resolve(): file for path in paths for file in _list_documents(Path(path))}.values())
    if not 2 <= len(files) <= MAX_COMPARED_DOCUMENTS:
        raise InputError(
            f"Give 2 to {MAX_COMPARED_DOCUMENTS} different documents to compare, not {len(files)}."
        )
    for file in files:
        _check_output_is_not_input(file, out)
    texts, rows = {str(file): read_document(file) for file in files}, []
    for first, second in track_progress(list(combinations(texts, 2)), "Comparing"):
        comparison = compare(texts[first], texts[second])
        rows.append((first, second, comparison.likelihood_ratio, comparison.note))
    table = pd.DataFrame(rows, columns=["file_a", "file_b", "likelihood_ratio", "note"])
    table = table.astype({"likelihood_ratio": float})
    table = table.sort_values("likelihood_ratio", ascending=False, kind="stable", ignore_index=True)
    if out is not None:
        write_table(table, out)
    return table


def _list_documents(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(filter(is_document, path.rglob("*")))
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not is_document(path):
        raise InputError(f"{path} is not a document. Give files of the types {', '.join(DOCUMENT_SUFFIXES)}.")
    return [path]


def _load_text_model(directory: str | Path) -> TextModel:
    model = load_model(Path(directory))
    if not isinstance(model, TextModel):
        raise InputError(
            f"{directory} holds no model to predict with. Create one with: pseudosiamese text train"
        )
    return model


def _find_predictable_rows(corpus: Corpus) -> np.ndarray:
    """Return the indices of rows without a blank text; for `changes`, of all rows."""
    return np.flatnonzero(corpus.rows["texts"].map(all) | (corpus.task is Task.CHANGES))


def _validate_output_directory(name: str | Path) -> Path:
    """Return `name` as a path. Called before training, so that a mistyped path does not waste a run."""
    directory = Path(name)
    existing = next(path for path in (directory, *directory.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file. Give a directory.")
    return directory


def _check_output_is_not_input(data: Source, out: str | Path | None) -> None:
    if out is not None and not isinstance(data, pd.DataFrame) and Path(out).resolve() == Path(data).resolve():
        raise InputError(f"--out would overwrite the texts in {data}. Give another file.")
