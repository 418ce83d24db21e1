"""Waves of quick acceptances that have a kind of title in common, and the probability of membership.

A paper mill sells papers of one make, and gets them accepted faster as it takes hold of a journal. A model of
titles is therefore fitted to each year's quick acceptances. Only if it predicts the speed of titles that it
was not fitted to, and only in that part of the log, is there a wave. Its members are then estimated from
title, date and speed together, which includes the early ones that took the usual time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.ndimage import gaussian_filter1d

from etl.calibration.surprisal import T_DEGREES_OF_FREEDOM, apply_ramp
from etl.relations.review_statistics import QUICK_SPEED_Z, get_research_submissions
from etl.snapshot.snapshot import Snapshot
from etl.text.corpus import normalize_rows
from etl.text.sketch_cache import TextColumn
from etl.text.sketches import TITLE_SKETCH

MIN_JOURNAL_TITLES = 200  # Per language.
MIN_QUICK_TITLES = 8  # Quick acceptances among a wave's like titles.
WINDOW_QUARTERS = 4  # Of decisions, to which one title model is fitted.
WINDOW_STEP_QUARTERS = 2
LEAD_QUARTERS = 4  # Members are sought among the submissions from so long before the window,
TRAIL_QUARTERS = 2  # until so long after it.
SEED_SPEED_Z_RANGE = (1, 2.2)  # Over this ``speed_z``, a title's weight in the model rises to one.
MAX_REFERENCE_SPEED_Z = 0.5  # Titles that are no faster define the scale of the title scores.

FOLD_COUNT = 10  # A title is scored by a model of the other folds.
COVARIANCE_SHRINKAGE = 0.5  # Added to the eigenvalues of the title vectors, as a share of their mean.
MAX_COVARIANCE_SAMPLE_SIZE = 10_000  # Titles.
TERM_PSEUDOCOUNT = 0.5  # Added to a term's observed and expected weight among the quick titles.

MIN_WAVE_Z = 5.5  # Of the association between title score and speed. The maximum of a clean log is about 3.
LIKE_TITLE_Z = 2  # A higher title score counts as a like title.
MIN_QUICK_SHARE = 0.2  # Of the like titles, or of their closer half, which has fewer honest ones,
MIN_QUICK_RATIO = 3  # and its ratio to the share of quick acceptances among the window's other titles.
MIN_COMPARISON_TITLES = 100  # Outside the wave, to tell it from a kind of paper that is always quick.
MIN_SURGE_RATIO = 3  # Of the share of quick, like titles in the window to that outside.
MAX_WAVE_OVERLAP = 0.5  # The share of a wave's quick, like titles that may be in stronger waves.

MEMBERSHIP_ITERATIONS = 6  # Of expectation-maximization.
BIN_DAYS = 30
MEMBER_SMOOTHING_BINS = 1.5  # Standard deviation of the kernel for the wave's share and speed,
OTHERS_SMOOTHING_BINS = 3  # and for the speed of the other submissions.
MEMBER_SHARE_RANGE = (1e-3, 0.6)  # Bounds on the wave's share of a month's submissions.
PRIOR_MEMBER_SPEED_Z = 1  # Has the weight of one member in each month.
EXTRAPOLATION_SLOPE = 0.5  # Of a title score beyond all those from outside the wave.
MAX_TITLE_SLOPE = 4  # Of the log odds in the title score, since honest titles have heavy tails.
MIN_PROBABILITY = 1e-9  # Prevents division by zero.

WAVE_COLUMNS = [
    *("submission", "wave", "title_z", "log_odds", "honest_share"),
    *("is_counted", "is_example", "count", "quick", "usual"),
]


class _TitleScores(NamedTuple):
    """Scores of ``rows``, by their vectors and by their terms: a standardized array of shape (rows, 2)."""

    rows: pd.DataFrame
    values: np.ndarray

    def combine(self, weights: np.ndarray) -> np.ndarray:
        return _standardize(self.values @ weights, self.rows)


@dataclass(frozen=True)
class _Titles:
    """One journal's titles in one language. ``rows`` is indexed by position, and has each title's fold."""

    rows: pd.DataFrame
    vectors: np.ndarray
    terms: sparse.csr_array  # Incidence of titles by words and phrases.
    mean: np.ndarray
    precision: np.ndarray  # The inverse of the shrunken covariance.
    term_counts: np.ndarray  # Per term and fold, the titles of the other folds that have it.

    def compute_scores(self, seeds: pd.Series, rows: pd.DataFrame) -> _TitleScores:
        """Score ``rows`` by their likeness to the ``seeds``, which are weights by position."""
        weights = seeds.to_numpy()[:, None] * _exclude_own_fold(self.rows["fold"][seeds.index])
        centroids = self._get_vectors(seeds.index).T @ weights / weights.sum(axis=0).clip(min=1)
        vector_scores = self._get_vectors(rows.index) @ (self.precision @ centroids).astype(np.float32)
        observed = self.terms[seeds.index.to_numpy()].T @ weights
        expected = self.term_counts * observed.sum(axis=0) / self.term_counts.sum(axis=0).clip(min=1)
        terms = self.terms[rows.index.to_numpy()]
        term_scores = terms @ np.log((observed + TERM_PSEUDOCOUNT) / (expected + TERM_PSEUDOCOUNT))
        term_scores /= np.sqrt(np.diff(terms.indptr).clip(min=1))[:, None]
        own_fold = np.arange(len(rows)), rows["fold"].to_numpy()
        return _TitleScores(rows, _standardize(np.c_[vector_scores[own_fold], term_scores[own_fold]], rows))

    def _get_vectors(self, positions: pd.Index) -> np.ndarray:
        return normalize_rows(self.vectors[positions]) - self.mean


def _index_titles(rows: pd.DataFrame, sketches: np.ndarray) -> _Titles:
    rows = rows.reset_index(drop=True)
    reference = np.flatnonzero(_is_reference(rows))
    sample = normalize_rows(
        sketches["vector"][reference[:: len(reference) // MAX_COVARIANCE_SAMPLE_SIZE + 1]]
    )
    covariance = np.cov(sample.T)
    ridge = max(COVARIANCE_SHRINKAGE * covariance.diagonal().mean(), MIN_PROBABILITY)
    hashes = np.c_[sketches["terms"], sketches["phrases"]]
    positions, slots = np.nonzero(hashes)
    codes, distinct_terms = pd.factorize(hashes[positions, slots])
    terms = sparse.csr_array((np.ones(len(codes)), (positions, codes)), (len(rows), len(distinct_terms)))
    precision = np.linalg.inv(covariance + ridge * np.eye(len(covariance)))
    term_counts = terms.T @ _exclude_own_fold(rows["fold"]).astype(float)
    return _Titles(rows, sketches["vector"], terms, sample.mean(axis=0), precision, term_counts)


def _exclude_own_fold(folds: pd.Series) -> np.ndarray:
    return folds.to_numpy()[:, None] != np.arange(FOLD_COUNT)


def _is_reference(rows: pd.DataFrame) -> np.ndarray:
    """Return a mask of the rows that were not fast, or all true if fewer than two are."""
    mask = ~(rows["speed_z"].to_numpy() > MAX_REFERENCE_SPEED_Z)
    return mask if mask.sum() > 1 else np.ones_like(mask)


def _standardize(values: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    reference = values[_is_reference(rows)]
    return (values - reference.mean(axis=0)) / np.maximum(reference.std(axis=0), MIN_PROBABILITY)


def find_quick_waves(snapshot: Snapshot) -> pd.DataFrame:
    """Return the submissions, not turned down, from around the time of each wave.

    ``wave`` numbers the waves, ``title_z`` is the title's likeness to the wave's, and ``log_odds`` are those
    of membership. ``honest_share`` is the share of the journal's titles that are expected to have such odds
    without being members. The wave has ``count`` like titles (``is_counted``), of which ``quick`` were quick
    (``is_example``). ``usual`` is the quick share of the other titles.
    """
    rows = get_research_submissions(snapshot).query("not turned_down and resubmission_group == submission")
    rows = rows[snapshot.tables_without_text["submissions"]["title"].notna()[rows.index]]
    rows = rows[["submission", "journal", "submitted", "speed_z"]].assign(
        quick=rows["speed_z"] > QUICK_SPEED_Z,
        submitted_quarter=snapshot.get_quarters(rows["submitted"]),
        decided_quarter=snapshot.get_quarters(rows["decided"].where(rows["speed_z"].notna())),
    )
    rows = rows[rows.groupby("journal")["quick"].transform("sum") >= MIN_QUICK_TITLES]
    waves: list[pd.DataFrame] = []
    if len(rows) >= MIN_JOURNAL_TITLES:
        texts = TextColumn(snapshot.log, "submissions", "title", rows["submission"])
        sketches = snapshot.sketch_cache.get_sketches(texts, TITLE_SKETCH)
        rows["fold"] = (texts.keys % FOLD_COUNT).astype(int)
        # Languages are kept apart, so that a title's language cannot define a wave.
        for positions in rows.groupby([rows["journal"], sketches["chinese"]]).indices.values():
            if len(positions) >= MIN_JOURNAL_TITLES and rows["quick"].iloc[positions].any():
                waves.extend(_find_journal_waves(_index_titles(rows.iloc[positions], sketches[positions])))
    waves = [members.assign(wave=number)[WAVE_COLUMNS] for number, members in enumerate(waves)]
    return pd.concat(waves, ignore_index=True) if waves else pd.DataFrame(columns=WAVE_COLUMNS, dtype=int)


def _find_journal_waves(titles: _Titles) -> Iterator[pd.DataFrame]:
    """Yield the waves of the windows in which titles best predict speed. Their windows do not overlap."""
    rows = titles.rows
    quarters = rows["decided_quarter"]
    first_start = int(quarters.min()) // WINDOW_STEP_QUARTERS * WINDOW_STEP_QUARTERS
    candidates = []
    for start in range(first_start, int(quarters.max()) + 1, WINDOW_STEP_QUARTERS):
        window = rows[quarters.between(start, start + WINDOW_QUARTERS - 1)]
        if MIN_QUICK_TITLES <= window["quick"].sum() < len(window):
            weights = pd.Series(apply_ramp(window["speed_z"], *SEED_SPEED_Z_RANGE), window.index)
            title_z = titles.compute_scores(weights[weights > 0], window).combine(np.ones(2))
            if title_z.std() > 0:
                wave_z = np.corrcoef(weights, title_z)[0, 1] * np.sqrt(len(window))
                candidates.append((wave_z, start, weights))
    used_starts: list[int] = []
    is_explained = np.zeros(len(rows), bool)
    for wave_z, start, weights in sorted(candidates, key=lambda candidate: -candidate[0]):
        if wave_z >= MIN_WAVE_Z and all(abs(start - used) >= WINDOW_QUARTERS for used in used_starts):
            members = _assess_wave(titles, start, weights)
            if (
                members is not None
                and is_explained[members.index[members["is_example"]]].mean() < MAX_WAVE_OVERLAP
            ):
                used_starts.append(start)
                is_explained[members.index[members["log_odds"] > 0]] = True
                yield members


def _assess_wave(titles: _Titles, start: int, weights: pd.Series) -> pd.DataFrame | None:
    """Return the candidates for the wave in the window from quarter ``start``, or None if it is no wave."""
    scores = titles.compute_scores(weights[weights > 0], titles.rows)
    rows = titles.rows.assign(title_z=scores.combine(np.ones(2)))
    is_like, is_timed = rows["title_z"] > LIKE_TITLE_Z, rows["speed_z"].notna()
    in_window = rows.index.isin(weights.index)
    in_scope = rows["submitted_quarter"].between(
        start - LEAD_QUARTERS, start + WINDOW_QUARTERS + TRAIL_QUARTERS - 1
    )
    is_outside = is_timed & ~in_scope
    if is_outside.sum() < MIN_COMPARISON_TITLES:
        is_outside = is_timed & ~in_window
    rows["is_counted"] = is_like & in_window & in_scope
    rows["is_example"] = rows["is_counted"] & rows["quick"]
    count, quick_count = rows["is_counted"].sum(), rows["is_example"].sum()
    usual_share = rows["quick"][in_window & ~is_like].mean()
    closer_half = rows[rows["is_counted"]].nlargest(count // 2 + 1, "title_z")
    if (
        max(quick_count / max(count, 1), closer_half["quick"].mean()) < MIN_QUICK_SHARE
        or quick_count < max(MIN_QUICK_TITLES, MIN_QUICK_RATIO * usual_share * count)
        or (is_outside & ~rows["quick"]).sum() < MIN_COMPARISON_TITLES
        or quick_count / in_window.sum() < MIN_SURGE_RATIO * (is_like & rows["quick"])[is_outside].mean()
    ):
        return None
    probabilities = weights.reindex(rows.index, fill_value=0).to_numpy() * special.expit(rows["title_z"] - 1)
    # Linear discriminant analysis weighs the two scores.
    covariance = np.cov(scores.values[_is_reference(rows)].T)
    score_weights = np.linalg.pinv(covariance) @ (probabilities.to_numpy() @ scores.values)
    title_z = scores.combine(score_weights)
    # Some of the journal's own subjects resemble the wave's. Ranks among titles from outside allow for them.
    title_z = _normalize_by_rank(title_z, title_z[is_outside & ~rows["quick"]])
    rows = rows.assign(title_z=title_z)[in_scope]
    log_odds = _estimate_membership(rows, probabilities[in_scope].to_numpy())
    order, honest_counts = np.argsort(-log_odds), np.empty(len(rows))
    honest_counts[order] = special.expit(-log_odds[order]).cumsum()
    rows = rows.assign(log_odds=log_odds, honest_share=honest_counts.clip(min=MIN_PROBABILITY) / len(title_z))
    return rows.assign(log_odds=log_odds, count=count, quick=quick_count, usual=usual_share)


def _normalize_by_rank(scores: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Map ``scores`` to the normal quantiles of ``reference``, and continue linearly beyond its maximum."""
    reference = np.sort(reference)
    quantiles = special.ndtri(np.arange(1, len(reference) + 1) / (len(reference) + 1))
    return np.interp(scores, reference, quantiles) + EXTRAPOLATION_SLOPE * (scores - reference[-1]).clip(
        min=0
    )


def _estimate_membership(rows: pd.DataFrame, probabilities: np.ndarray) -> np.ndarray:
    """Return the log odds of membership under a mixture whose share and speed change from month to month."""
    bins = ((rows["submitted"].max() - rows["submitted"]) // BIN_DAYS).to_numpy(int)
    title_z, is_timed = rows["title_z"].to_numpy(), rows["speed_z"].notna().to_numpy()
    speed_z = rows["speed_z"].fillna(0).to_numpy()

    def sum_nearby(values: np.ndarray, width: float = MEMBER_SMOOTHING_BINS) -> np.ndarray:
        return gaussian_filter1d(np.bincount(bins, values), width, mode="constant")[bins]

    def compute_log_density(deviations: np.ndarray) -> np.ndarray:
        return -(T_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(deviations**2 / T_DEGREES_OF_FREEDOM)

    for _ in range(MEMBERSHIP_ITERATIONS):
        members, others = probabilities * is_timed, (1 - probabilities) * is_timed
        share = (sum_nearby(probabilities) / sum_nearby(np.ones(len(rows)))).clip(*MEMBER_SHARE_RANGE)
        member_speed = (sum_nearby(members * speed_z) + PRIOR_MEMBER_SPEED_Z) / (sum_nearby(members) + 1)
        other_speed = sum_nearby(others * speed_z, OTHERS_SMOOTHING_BINS) / (
            sum_nearby(others, OTHERS_SMOOTHING_BINS) + 1
        )
        speed_term = compute_log_density(speed_z - member_speed) - compute_log_density(speed_z - other_speed)
        separation = probabilities @ title_z / max(probabilities.sum(), MIN_PROBABILITY)
        title_term = min(separation, MAX_TITLE_SLOPE) * (title_z - separation / 2)
        log_odds = special.logit(share) + speed_term * is_timed + title_term
        probabilities = special.expit(log_odds)
    return log_odds
