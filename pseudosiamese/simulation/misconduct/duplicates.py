"""Duplicate submission: by the same team while the original is open, or by other authors at any time."""

import numpy as np

from ..core.log import Cases, Log
from ..population.accounts import create_second_accounts
from .indicators import label_misconduct

MIN_OPEN_DAYS = 8  # Of an eligible original.
MARGIN_DAYS = 3  # After the original's submission and, for the same team, before its decision.
MAX_SAME_TEAM_DELAY_DAYS, MAX_OTHER_TEAM_DELAY_DAYS = 90, 900
DELAY_EXPONENT = 1.5  # Above 1 favours short delays.
SAME_TEAM_PROBABILITY, SECOND_ACCOUNT_PROBABILITY, AUTHOR_DROPOUT = 0.6, 0.2, 0.15

VERBATIM, TRIMMED, REWORDED, TRANSLATED = range(4)
BILINGUAL_EDIT_PROBABILITIES, MONOLINGUAL_EDIT_PROBABILITIES = (0.25, 0.2, 0.35, 0.2), (0.3, 0.25, 0.45, 0)
LENGTH_RATIO_RANGE, REWORD_RATE_RANGE = (0.55, 0.85), (0.2, 0.9)


def inject_duplicates(log: Log, share: float, allow_translation: bool) -> None:
    """Turn about `share` of the submissions into copies of earlier ones, which stay clean."""
    rng, submissions = log.rng, log.submissions
    closed_at = np.fmin(submissions.decided_at, log.end_day)
    originals = log.reserve_cases(share, eligible=closed_at - submissions.submitted_at > MIN_OPEN_DAYS).ids
    same_team = np.zeros(len(submissions), bool)
    same_team[originals] = log.draw_mask(SAME_TEAM_PROBABILITY, len(originals))
    earliest = submissions.submitted_at[originals] + MARGIN_DAYS
    latest = np.where(
        same_team[originals],
        np.minimum(closed_at[originals] - MARGIN_DAYS, earliest + MAX_SAME_TEAM_DELAY_DAYS),
        np.minimum(log.end_day, earliest + MAX_OTHER_TEAM_DELAY_DAYS),
    )
    submitted_at = earliest + (latest - earliest) * rng.random(len(earliest)) ** DELAY_EXPONENT
    originals, copies = log.reserve_follow_ups(originals, submitted_at)
    count, same_team = len(copies), same_team[originals]
    label_misconduct(log, Cases(copies, np.arange(count)), "duplicate", "duplicate")
    submissions.related[copies] = submissions.source[copies] = originals
    log.copy_authors(copies[same_team], originals[same_team], AUTHOR_DROPOUT)
    aliased = copies[same_team & log.draw_mask(SECOND_ACCOUNT_PROBABILITY, count)]
    parent, authors = log.get_authors(aliased)
    log.set_authors(aliased, parent, create_second_accounts(log, authors))

    probabilities = BILINGUAL_EDIT_PROBABILITIES if allow_translation else MONOLINGUAL_EDIT_PROBABILITIES
    edit = rng.choice(4, count, p=probabilities)
    submissions.length_ratio[copies] = np.where(edit == TRIMMED, rng.uniform(*LENGTH_RATIO_RANGE, count), 1)
    submissions.reword_rate[copies] = np.where(edit >= REWORDED, rng.uniform(*REWORD_RATE_RANGE, count), 0)
    submissions.translated[copies] = edit == TRANSLATED
