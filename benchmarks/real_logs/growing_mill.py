"""A mill that grows over a year, in a log of dates, titles and author names.

Its volume rises, its turnaround falls from ordinary to very fast, and its titles join the journal's subject
to an unrelated one.
"""

import re

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from .planting import Planting, Tables, compute_turnaround_days, format_dates, parse_dates

SCHEME = "growing_mill"
STAGES = ("early", "middle", "late")  # Thirds of the mill's year, recorded as the truth's `variant`.
DURATION_DAYS = 365
START_QUANTILES = (0.4, 0.7)  # The range of the start date, among the host's submission dates.
VOLUME_GROWTH = 6  # The mill's share of submissions on its last day, divided by that on its first.
FINAL_TURNAROUND_FACTOR = 0.15  # The factor falls geometrically from 1 to this.
CONNECTIVES = ("and", "and", "based on", "for", "with", "in the context of", "and its application to")
MIN_FRAGMENT_WORDS = 4


def plant_growing_mill(tables: Tables, foreign_titles: pd.Series, seed: int, mill_size: int) -> Planting:
    """Return a copy of `tables` in which `mill_size` random submissions have become a mill's.

    They keep their ids and bylines, move into the mill's year, and swap half of each title for part of one of
    `foreign_titles`. Every planted date is one on which the host has a real submission or decision.
    """
    rng = np.random.default_rng(seed)
    submissions = tables["submissions"].reset_index(drop=True)
    submitted_at, decided_at = (parse_dates(submissions[name]) for name in ("submitted_at", "decided_at"))
    latest_start = submitted_at.max() - pd.Timedelta(days=DURATION_DAYS)
    start = min(submitted_at.quantile(rng.uniform(*START_QUANTILES)), latest_start)
    progress = (submitted_at - start).dt.days / DURATION_DAYS
    progress = progress[progress.between(0, 1, inclusive="left") & decided_at.notna()]
    weights = VOLUME_GROWTH**progress
    date_sources = rng.choice(progress.index, mill_size, p=weights / weights.sum())
    mill_progress = progress[date_sources].to_numpy()

    ordinary_days = rng.choice(compute_turnaround_days(submissions)[progress.index], mill_size)
    turnaround_days = np.ceil(ordinary_days * FINAL_TURNAROUND_FACTOR**mill_progress)
    earliest_decisions = submitted_at[date_sources] + pd.to_timedelta(turnaround_days, unit="D")
    decision_dates = decided_at.dropna().sort_values()
    decision_indices = decision_dates.searchsorted(earliest_decisions).clip(max=len(decision_dates) - 1)

    mill = rng.choice(submissions.index[submissions["title"].notna()], mill_size, replace=False)
    unrelated_titles = rng.choice(foreign_titles, mill_size, replace=mill_size > len(foreign_titles))
    submissions.loc[mill, "title"] = [
        _join_titles(rng, *pair)
        for pair in zip(submissions.loc[mill, "title"], unrelated_titles, strict=True)
    ]
    submitted_at[mill] = submitted_at[date_sources].to_numpy()
    decided_at[mill] = decision_dates.iloc[decision_indices].to_numpy()
    submissions = submissions.assign(
        submitted_at=format_dates(submitted_at), decided_at=format_dates(decided_at)
    )
    stages = np.take(STAGES, (mill_progress * len(STAGES)).astype(int))
    truth = pd.DataFrame(
        {"scheme": SCHEME, "variant": stages, "group": f"{SCHEME}/1", "misconduct": True},
        pd.Index(submissions.loc[mill, "submission_id"]),
    )
    return Planting(tables | {"submissions": submissions}, truth)


def _join_titles(rng: np.random.Generator, host_title: str, foreign_title: str) -> str:
    """Return fragments of both titles in random order, in sentence case and about as long as `host_title`."""
    word_count = max(MIN_FRAGMENT_WORDS, len(host_title.split()) // 2)
    foreign_title = re.sub(r"\b[A-Z][a-z]+\b", lambda match: match[0].lower(), foreign_title)
    host_title = re.sub(r"^[A-Z][a-z]*\b", lambda match: match[0].lower(), host_title)
    first, second = rng.permutation([_cut_fragment(each, word_count) for each in (host_title, foreign_title)])
    title = f"{first} {rng.choice(CONNECTIVES)} {second}"
    return title[0].upper() + title[1:]


def _cut_fragment(title: str, word_count: int) -> str:
    """Return up to `word_count` words from the start or, if its clause is longer, after a colon."""
    words = max(title.split(": "), key=len).split()[:word_count]
    while len(words) > 1 and words[-1].lower() in ENGLISH_STOP_WORDS:
        words.pop()
    return " ".join(words).rstrip(".,;:?")
