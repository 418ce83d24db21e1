"""Editors who accept submissions without review, against the reviews, or through a small reviewer pool."""

import numpy as np

from ..core.arrays import Array
from ..core.log import Cases, CaseSpec, Log
from ..core.sampling import LogNormal, draw_log_uniform
from ..core.schema import MAJOR, REJECT
from ..population.accounts import create_random_accounts, sample_authors
from .fake_reviews import make_reports_favourable, recycle_reports, sample_from_pool
from .indicators import label_misconduct, sample_indicators

EDITOR_CASES = CaseSpec(size=(5, 40), days=(45, 600), single_journal=True)
EDITOR_INDICATORS = {
    "fast": 0.8,
    "recurring_teams": 0.5,
    "own_submissions": 0.3,
    "batched_decisions": 0.35,
    "editor_writes_reports": 0.35,
    "recycled": 0.25,
}
GUEST_EDITOR_PROBABILITY = 0.6
MIN_TEAM_COUNT, SUBMISSIONS_PER_EXTRA_TEAM, AUTHOR_DROPOUT = 2, 8, 0.3
OWN_SUBMISSION_PROBABILITY = 0.4  # Per submission, given the indicator.

NO_REVIEW, AGAINST_REVIEW, REVIEWER_POOL = range(3)
METHOD_PROBABILITIES = (0.2, 0.15, 0.65)
METHOD_CONSISTENCY = 0.75  # Probability that a submission uses its case's method.
NEGATIVE_PROBABILITIES = (0.3, 0.7)  # Major revision, reject.
POOL_SIZE_RANGE = (3, 6)  # Upper bound exclusive.
POOL_FAST_REPORT_PROBABILITY, POOL_SHORT_REPORT_PROBABILITY, POOL_ACCEPTANCE_PROBABILITY = 0.5, 0.7, 0.9

FAST_DURATION_FACTOR_RANGE, DURATION_NOISE = (0.12, 0.55), LogNormal(1, 0.25)  # Per case; per submission.
BATCH_INTERVAL_DAYS, BATCH_DURATION_DAYS, MIN_BATCHED_DECISION_DAYS = 14, 0.02, 2


def inject_rogue_editors(log: Log, share: float) -> None:
    """Give each case one editor, often of a special issue, who accepts nearly all of its submissions."""
    rng, submissions, people = log.rng, log.submissions, log.people
    cases = log.reserve_cases(share, EDITOR_CASES, eligible=log.has_report())
    label_misconduct(log, cases, "editor", "editor")
    ids, count = cases.ids, len(cases)
    shows = sample_indicators(log, cases, EDITOR_INDICATORS)
    is_guest = cases.broadcast_first(log.draw_mask(GUEST_EDITOR_PROBABILITY, count))
    editor = np.where(
        is_guest | (submissions.editor[ids] < 0), sample_authors(log, count), submissions.editor[ids]
    )
    submissions.editor[ids] = editor = cases.broadcast_first(editor)
    log.create_special_issues(cases.filter_rows(is_guest))
    team_sources = ids[cases.start + cases.rank % (MIN_TEAM_COUNT + cases.size // SUBMISSIONS_PER_EXTRA_TEAM)]
    log.copy_authors(ids[shows["recurring_teams"]], team_sources[shows["recurring_teams"]], AUTHOR_DROPOUT)
    coauthored = shows["own_submissions"] & log.draw_mask(OWN_SUBMISSION_PROBABILITY, count)
    log.add_authors(ids[coauthored], editor[coauthored])

    method = np.where(
        log.draw_mask(METHOD_CONSISTENCY, count),
        cases.broadcast_first(rng.choice(3, count, p=METHOD_PROBABILITIES)),
        rng.choice(3, count, p=METHOD_PROBABILITIES),
    )
    # The other methods are defined by the decision, which an open submission lacks.
    method[~(submissions.decided_at[ids] < log.end_day)] = REVIEWER_POOL
    log.delete_reviews(ids[method == NO_REVIEW])
    _, assignments = log.get_assignments(ids[method == AGAINST_REVIEW])
    recommendation = rng.choice([MAJOR, REJECT], len(assignments), p=NEGATIVE_PROBABILITIES)
    log.update_assignments(assignments, recommendation=recommendation, positive_tone=False)

    by_editor = shows["editor_writes_reports"]
    candidates = np.where(by_editor, create_random_accounts(log, count), sample_authors(log, count))
    pool_size = cases.broadcast_first(rng.integers(*POOL_SIZE_RANGE, count))
    parent, assignments = log.get_assignments(ids, pool_size * (method == REVIEWER_POOL))
    log.update_assignments(
        assignments,
        reviewer=sample_from_pool(log, cases, parent, candidates, pool_size),
        ip=(people.ip[editor] * by_editor)[parent],
        device=(people.device[editor] * by_editor)[parent],
    )
    fast = shows["fast"][parent] & log.draw_mask(POOL_FAST_REPORT_PROBABILITY, len(assignments))
    make_reports_favourable(
        log, assignments, fast, log.draw_mask(POOL_SHORT_REPORT_PROBABILITY, len(assignments))
    )
    recycle_reports(log, Cases(assignments, cases.case[parent]).filter_rows(shows["recycled"][parent]))
    log.accept_submissions(ids[(method != REVIEWER_POOL) | log.draw_mask(POOL_ACCEPTANCE_PROBABILITY, count)])

    factor = cases.broadcast_first(draw_log_uniform(rng, *FAST_DURATION_FACTOR_RANGE, count))
    factor *= DURATION_NOISE.draw_values(rng, count)
    log.reschedule_submissions(ids, factor=np.where(shows["fast"], factor.clip(max=1), 1))
    _round_decisions_to_batches(
        log, ids[shows["batched_decisions"] & (submissions.decided_at[ids] < log.end_day)]
    )


def _round_decisions_to_batches(log: Log, ids: Array) -> None:
    """Move each decision to noon on the first day of its batch interval."""
    interval_start = np.floor(log.submissions.decided_at[ids] / BATCH_INTERVAL_DAYS) * BATCH_INTERVAL_DAYS
    decided_at = interval_start + 0.5 + log.rng.uniform(0, BATCH_DURATION_DAYS, len(ids))
    days = decided_at - log.submissions.submitted_at[ids]
    feasible = days > MIN_BATCHED_DECISION_DAYS
    log.set_decision_days(ids[feasible], days[feasible])
