"""Rebuild the model behind ``pseudosiamese.text.compare`` from PeerJ's signed reports and eLife's texts.

python -m benchmarks.calibrate_comparison ../shared/data
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from pseudosiamese.forensics.comparison import (
    MIN_WORDS,
    SHIPPED_MODEL_DIRECTORY,
    CalibratedVerifier,
    build_calibration_features,
    count_words_in_shorter,
    mask_shared_passages,
)
from pseudosiamese.forensics.datasets.corpus import Task
from pseudosiamese.forensics.datasets.reader import read_corpus
from pseudosiamese.forensics.models.verification import Verifier, fit_verifier
from pseudosiamese.forensics.serialization import save_model

FOLD_COUNT = 5
# Characters kept of the second text, because the case page also compares short texts.
TRUNCATION_LENGTHS = (None, 800, 1200, 2000)
GENRE_SUBMISSION_COUNT = 500  # Each contributes its abstract and its reports.
GENRE_DIRECTION_COUNT = 16


def read_genre_submissions(data_directory: Path) -> pd.DataFrame:
    """Return the eLife submissions that the genre directions are fitted on. Benchmarks must exclude them."""
    submissions = pd.read_csv(data_directory / "logs/elife/submissions.csv.gz", dtype=str)
    reviews = pd.read_csv(data_directory / "logs/elife/reviews.csv.gz", dtype=str).dropna(subset="text")
    reports = reviews.groupby("submission_id")["text"].agg(list).rename("reports")
    submissions = submissions.dropna(subset="abstract").join(reports, "submission_id", "inner")
    return submissions.sample(GENRE_SUBMISSION_COUNT, random_state=0)


def fit_genre_directions(verifier: Verifier, data_directory: Path) -> np.ndarray:
    """Return the top singular vectors of texts by many writers, uncentred so that they span the mean."""
    submissions = read_genre_submissions(data_directory)
    texts = [*(submissions["title"] + "\n" + submissions["abstract"]), *submissions["reports"].explode()]
    vectors = verifier.embed_texts([text for text in texts if count_words_in_shorter([text]) >= MIN_WORDS])
    return randomized_svd(vectors, GENRE_DIRECTION_COUNT, random_state=0)[2].astype(np.float16)


def main(data_directory: Path) -> None:
    corpus = read_corpus(data_directory / "text/verify/peerj-train.csv.gz", Task.VERIFY, labelled=True)
    masked = [mask_shared_passages(*pair) for pair in corpus.pairs]
    corpus = replace(corpus, rows=corpus.rows.assign(texts=masked))
    log_odds, word_counts, targets = [], list[int](), []
    for train, test in corpus.split_rows(FOLD_COUNT):
        verifier, test_corpus = fit_verifier(corpus.select_rows(train)), corpus.select_rows(test)
        for length in TRUNCATION_LENGTHS:
            truncated = [(text_a, text_b[:length]) for text_a, text_b in test_corpus.pairs]
            log_odds += verifier.compute_log_odds(truncated).tolist()
            word_counts += map(count_words_in_shorter, truncated)
            targets += test_corpus.targets.tolist()
    long_enough = np.array(word_counts) >= MIN_WORDS
    features = build_calibration_features(np.array(log_odds)[long_enough], np.array(word_counts)[long_enough])
    # With balanced class weights, the predicted odds are a likelihood ratio.
    regression = LogisticRegression(class_weight="balanced", fit_intercept=False)
    weights = regression.fit(features, np.array(targets)[long_enough]).coef_[0]
    verifier = fit_verifier(corpus)
    model = CalibratedVerifier(verifier, weights, fit_genre_directions(verifier, data_directory))
    save_model(model, SHIPPED_MODEL_DIRECTORY)
    print(f"Wrote {SHIPPED_MODEL_DIRECTORY}; calibration weights {weights.round(2)}")


if __name__ == "__main__":
    typer.run(main)
