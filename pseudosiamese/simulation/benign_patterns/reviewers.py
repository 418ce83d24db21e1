"""Honest reviewing that resembles a review ring or a fake reviewer."""

import numpy as np

from ..core.log import CaseSpec, Log
from ..core.sampling import LogNormal, draw_salt, hash_to_uniform, sample_group_members
from ..workflow.reciprocal_review import assign_reciprocal_reviewers

SMALL_FIELD_SHARE, SMALL_FIELD_CASES = 0.03, CaseSpec(size=(6, 30), days=(500, 2000), single_journal=True)
SMALL_FIELD_TEAM_COUNT_RANGE = (4, 11)  # Upper bound exclusive.
SMALL_FIELD_SUGGESTION_PROBABILITY, SINGLE_EDITOR_PROBABILITY = 0.3, 0.6

DECLARED_TIE_SHARE = 0.006
CONFERENCE_SHARE, CONFERENCE_CASES = 0.006, CaseSpec(size=(2, 6), days=(2, 5))

SHORT_SUBMISSION_SHARE, SHORT_LENGTH_RATIO, SHORT_DURATION_FACTOR_RANGE = 0.015, 0.4, (0.3, 0.8)
SHORT_REVIEW_DAYS, SHORT_REPORT_WORDS = LogNormal(1.5, 0.9), LogNormal(90, 0.5)

EMAILED_REVIEW_SHARE = 0.015
# Eligible are all submissions of some editors, and a few of the others.
EMAILING_EDITOR_PROBABILITY, OCCASIONAL_EMAIL_PROBABILITY = 0.15, 0.03
DATA_ENTRY_DAYS_RANGE = (0.002, 0.02)


def add_small_fields(log: Log) -> None:
    """Make a few teams review each other, often under one editor. Recommendations are unchanged."""
    submissions = log.submissions
    cases = log.reserve_cases(SMALL_FIELD_SHARE, SMALL_FIELD_CASES)
    ids, count = cases.ids, len(cases)
    team_count = cases.broadcast_first(log.rng.integers(*SMALL_FIELD_TEAM_COUNT_RANGE, count))
    _, assignments = assign_reciprocal_reviewers(log, cases, np.minimum(team_count, cases.size))
    log.update_assignments(
        assignments, suggested=log.draw_mask(SMALL_FIELD_SUGGESTION_PROBABILITY, len(assignments))
    )
    submissions.field[ids] = cases.broadcast_first(submissions.field[ids])
    log.tag_look_alike("small_field", ids)
    single_editor = cases.broadcast_first(log.draw_mask(SINGLE_EDITOR_PROBABILITY, count))
    submissions.editor[ids[single_editor]] = cases.broadcast_first(submissions.editor[ids])[single_editor]
    log.tag_look_alike("only_editor_for_topic", ids[single_editor])


def add_declared_ties(log: Log) -> None:
    """Make one reviewer a member of the first author's lab."""
    ids = log.reserve_cases(DECLARED_TIE_SHARE, eligible=log.has_report()).ids
    parent, assignments = log.get_assignments(ids, limit=1)
    colleagues = sample_group_members(log.rng, log.people.lab, log.people.lab[log.get_first_authors(ids)])
    log.update_assignments(assignments, reviewer=colleagues[parent])
    log.tag_look_alike("declared_tie", ids)


def add_conference_networks(log: Log) -> None:
    """Give a few submitters and their reviewers one IP address."""
    cases = log.reserve_cases(CONFERENCE_SHARE, CONFERENCE_CASES, eligible=log.has_report())
    log.submissions.ip[cases.ids] = cases.broadcast_first(log.draw_codes(len(cases)))
    parent, assignments = log.get_assignments(cases.ids, limit=1)
    log.reviews.ip[assignments] = log.submissions.ip[cases.ids[parent]]
    log.tag_look_alike("conference_wifi", cases.ids)


def add_short_submissions(log: Log) -> None:
    """Shorten some submissions, and with them their reports and review times."""
    rng = log.rng
    ids = log.reserve_cases(SHORT_SUBMISSION_SHARE, eligible=log.has_report()).ids
    log.submissions.length_ratio[ids] = SHORT_LENGTH_RATIO
    _, assignments = log.get_assignments(ids)
    log.limit_review_days(assignments, SHORT_REVIEW_DAYS.draw_values(rng, len(assignments)))
    log.update_assignments(assignments, word_count=SHORT_REPORT_WORDS.draw_values(rng, len(assignments)))
    log.reschedule_submissions(ids, factor=rng.uniform(*SHORT_DURATION_FACTOR_RANGE, len(ids)))
    log.tag_look_alike("short_paper", ids)


def add_emailed_reviews(log: Log) -> None:
    """Make editors enter reports that came by email, from their own device and within minutes."""
    rng, submissions, reviews, people = log.rng, log.submissions, log.reviews, log.people
    eligible = hash_to_uniform(submissions.editor, draw_salt(rng)) < EMAILING_EDITOR_PROBABILITY
    eligible |= log.draw_mask(OCCASIONAL_EMAIL_PROBABILITY, len(submissions))
    ids = log.reserve_cases(EMAILED_REVIEW_SHARE, eligible=log.has_report() & eligible).ids
    parent, assignments = log.get_assignments(ids, limit=1)
    editor = submissions.editor[ids[parent]]
    log.update_assignments(assignments, ip=people.ip[editor], device=people.device[editor])
    completed_at = reviews.completed_at[assignments]
    started_at = completed_at - rng.uniform(*DATA_ENTRY_DAYS_RANGE, len(assignments))
    reviews.invited_at[assignments] = np.maximum(reviews.invited_at[assignments], started_at)
    reviews.responded_at[assignments] = (reviews.invited_at[assignments] + completed_at) / 2
    log.tag_look_alike("emailed_review", ids)
