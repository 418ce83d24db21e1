"""Honest editorial practice that resembles a rogue editor."""

import numpy as np

from ..core.arrays import Array
from ..core.log import CaseSpec, Log
from ..core.sampling import LogNormal, draw_log_uniform
from ..core.schema import ACCEPTED, REJECTED, SECONDS_PER_DAY
from ..population.accounts import create_random_accounts, sample_authors

SPECIAL_ISSUE_SHARE_RANGE = (0.02, 0.15)
SPECIAL_ISSUE_CASES = CaseSpec(size=(5, 30), days=(40, 150), single_journal=True)
SPECIAL_ISSUE_DURATION_FACTOR_RANGE = (0.6, 1.05)
SPECIAL_ISSUE_ACCEPTANCE_PROBABILITY = 0.25  # The decision is changed to accept.
GUEST_EDITOR_SUBMITS_PROBABILITY = 0.6
NEAR_DEADLINE_PROBABILITY, MEAN_DAYS_BEFORE_DEADLINE = 0.6, 2.5

EDITORIAL_SHARE, EDITORIAL_DECISION_DAYS, EDITORIAL_LENGTH_RATIO = 0.006, LogNormal(2, 1), 0.3
ERRATUM_SHARE, ERRATUM_DECISION_DAYS, ERRATUM_LENGTH_RATIO = 0.005, LogNormal(4, 1), 0.2
ERRATUM_DELAY_DAYS, ERRATUM_COPY_RATE = LogNormal(60, 0.8), 0.3
MIN_DAYS_SINCE_PUBLICATION = 30  # At the end of the log, to be eligible for an erratum.
SEPARATE_SECTIONS_PROBABILITY = 0.25  # The publisher has sections for editorials and errata.
EXTERNAL_REVIEW_SHARE, EXTERNAL_REVIEW_DECISION_DAYS = 0.006, LogNormal(60, 1)
EXTERNAL_REVIEW_CASES = CaseSpec(size=(1, 8), days=(100, 900), single_journal=True)

IMPORT_PROBABILITY, ALWAYS_IMPORT_SUBMISSION_COUNT = 0.4, 10_000  # Per publisher.
IMPORT_SHARE_RANGE, IMPORT_CASES = (0.005, 0.03), CaseSpec(size=(10, 150), days=(5, 30), single_journal=True)
IMPORT_INTERVAL_SECONDS_RANGE = (2, 40)
IMPORTER_IS_EDITOR_PROBABILITY = 0.5  # Otherwise there is no editor.


def add_special_issues(log: Log) -> None:
    """Add issues with a burst at the deadline, an introduction, and often a guest editor's own submission."""
    rng, submissions = log.rng, log.submissions
    cases = log.reserve_cases(draw_log_uniform(rng, *SPECIAL_ISSUE_SHARE_RANGE), SPECIAL_ISSUE_CASES)
    ids, count = cases.ids, len(cases)
    log.create_special_issues(cases)
    guest_editor = cases.broadcast_first(sample_authors(log, count))
    coauthored = (cases.rank == 1) & log.draw_mask(GUEST_EDITOR_SUBMITS_PROBABILITY, count)
    is_introduction = cases.rank == cases.size - 1
    submissions.editor[ids[~coauthored]] = guest_editor[~coauthored]
    submissions.field[ids] = cases.broadcast_first(submissions.field[ids])
    deadline = submissions.submitted_at[ids[cases.start + cases.size - 1]]
    near_deadline = log.draw_mask(NEAR_DEADLINE_PROBABILITY, count) & ~is_introduction
    days_early = rng.exponential(MEAN_DAYS_BEFORE_DEADLINE, count)
    submitted_at = np.where(near_deadline, deadline - days_early, submissions.submitted_at[ids])
    factor = cases.broadcast_first(rng.uniform(*SPECIAL_ISSUE_DURATION_FACTOR_RANGE, count))
    log.reschedule_submissions(ids, submitted_at, factor)
    log.accept_submissions(
        ids[log.has_report()[ids] & log.draw_mask(SPECIAL_ISSUE_ACCEPTANCE_PROBABILITY, count)]
    )
    log.tag_look_alike("special_issue_deadline", ids)
    log.add_authors(ids[coauthored], guest_editor[coauthored])
    log.tag_look_alike("guest_editor_paper", ids[coauthored])
    _convert_to_editorials(log, ids[is_introduction], "introduction")


def _convert_to_editorials(log: Log, ids: Array, article_type: str) -> None:
    log.set_authors(ids, np.arange(len(ids)), log.submissions.editor[ids])
    log.accept_without_review(ids, EDITORIAL_DECISION_DAYS)
    log.submissions.article_type[ids], log.submissions.length_ratio[ids] = (
        article_type,
        EDITORIAL_LENGTH_RATIO,
    )
    log.tag_look_alike(article_type, ids)


def add_editorials_and_errata(log: Log) -> None:
    """Add short non-research articles that are accepted without review."""
    rng, submissions = log.rng, log.submissions
    _convert_to_editorials(log, log.reserve_cases(EDITORIAL_SHARE).ids, "editorial")
    eligible = submissions.published_at < log.end_day - MIN_DAYS_SINCE_PUBLICATION
    originals = log.reserve_cases(ERRATUM_SHARE, eligible=eligible).ids
    submitted_at = submissions.published_at[originals] + ERRATUM_DELAY_DAYS.draw_values(rng, len(originals))
    originals, errata = log.reserve_follow_ups(originals, submitted_at)
    log.copy_authors(errata, originals)
    log.accept_without_review(errata, ERRATUM_DECISION_DAYS)
    submissions.source[errata], submissions.journal[errata] = originals, submissions.journal[originals]
    submissions.article_type[errata] = "erratum"
    submissions.length_ratio[errata], submissions.copy_rate[errata] = ERRATUM_LENGTH_RATIO, ERRATUM_COPY_RATE
    log.tag_look_alike("erratum", errata)
    if rng.random() < SEPARATE_SECTIONS_PROBABILITY:
        for section, article_type in (("Editorial", "editorial"), ("Correction", "erratum")):
            submissions.section[submissions.article_type == article_type] = len(log.sections)
            log.sections.append(section)


def add_external_reviews(log: Log) -> None:
    """Accept submissions whose reviews were held outside the editorial system."""
    submissions = log.submissions
    cases = log.reserve_cases(
        EXTERNAL_REVIEW_SHARE, EXTERNAL_REVIEW_CASES, eligible=submissions.decision != REJECTED
    )
    submissions.editor[cases.ids] = cases.broadcast_first(submissions.editor[cases.ids])
    log.accept_without_review(cases.ids, EXTERNAL_REVIEW_DECISION_DAYS)
    log.tag_look_alike("reviews_held_elsewhere", cases.ids)


def add_back_catalogue_imports(log: Log) -> None:
    """Make one account enter many submissions seconds apart, each already accepted and published."""
    rng, submissions = log.rng, log.submissions
    if rng.random() > IMPORT_PROBABILITY and len(submissions) < ALWAYS_IMPORT_SUBMISSION_COUNT:
        return
    cases = log.reserve_cases(rng.uniform(*IMPORT_SHARE_RANGE), IMPORT_CASES)
    ids, count = cases.ids, len(cases)
    importer = cases.broadcast_first(create_random_accounts(log, count))
    log.delete_reviews(ids)
    interval_seconds = cases.broadcast_first(draw_log_uniform(rng, *IMPORT_INTERVAL_SECONDS_RANGE, count))
    imported_at = (
        cases.broadcast_first(submissions.submitted_at[ids]) + cases.rank * interval_seconds / SECONDS_PER_DAY
    )
    submissions.submitted_at[ids] = submissions.decided_at[ids] = submissions.published_at[ids] = imported_at
    submissions.decision[ids], submissions.submitter[ids] = ACCEPTED, importer
    is_editor = cases.broadcast_first(log.draw_mask(IMPORTER_IS_EDITOR_PROBABILITY, count))
    submissions.editor[ids] = np.where(is_editor, importer, -1)
    log.tag_look_alike("back_catalogue_import", ids)
