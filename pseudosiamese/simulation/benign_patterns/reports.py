"""Honest reports that share wording, and so resemble recycled ones."""

import numpy as np

from ..core.arrays import Array
from ..core.log import Cases, Log
from ..core.sampling import draw_salt, hash_to_integer, hash_to_uniform
from ..core.schema import ACCEPT, MINOR
from ..population.accounts import create_accounts
from ..text.phrases import APPROVALS, CHECKLIST_REQUESTS, REVIEW_FORMS, draw_citation_requests, select_phrases

TEMPLATE_PROBABILITY, CHECKLIST_PROBABILITY = 0.08, 0.02  # Per reviewer.
MIN_TEMPLATE_COPY_RATE, TEMPLATE_COPY_RATE_WIDTH = 0.25, 0.6  # Uniform per reviewer.
CO_REVIEW_SHARE, MAX_CO_REVIEW_DELAY_DAYS = 0.008, 0.02
APPROVAL_WORD_LIMIT = 20  # Shorter positive reports in later rounds become a stock phrase.
CITATION_PROBABILITY, REPEATED_ROW_PROBABILITY = 0.05, 0.003  # Per first-round report.
REVIEW_FORM_PROBABILITY = 0.3  # Per journal.


def add_shared_report_wording(log: Log) -> None:
    """Add personal templates, co-reviews, stock phrases, review forms and repeated export rows."""
    reviews, salt = log.reviews, draw_salt(log.rng)
    rows = np.flatnonzero(log.is_review_completed() & ~reviews.manipulated)
    first_round, later_rounds = rows[reviews.round[rows] == 1], rows[reviews.round[rows] > 1]
    _add_personal_templates(log, first_round, salt)
    _add_co_reviews(log)
    _add_stock_phrases(log, first_round, later_rounds, salt)
    _add_review_forms(log, salt)
    repeated = first_round[
        log.draw_mask(REPEATED_ROW_PROBABILITY, len(first_round)) & (reviews.source[first_round] < 0)
    ]
    reviews.copy_rows(repeated, source=repeated)
    log.tag_look_alike("repeated_export_row", reviews.submission[repeated])


def _is_chinese(log: Log, rows: Array) -> Array:
    return log.submissions.chinese[log.reviews.submission[rows]]


def _add_personal_templates(log: Log, rows: Array, salt: int) -> None:
    """Make some reviewers base every report on their first."""
    reviews = log.reviews
    rows = rows[hash_to_uniform(reviews.reviewer[rows], salt) < TEMPLATE_PROBABILITY]
    rows = rows[np.lexsort([reviews.completed_at[rows], reviews.reviewer[rows]])]
    by_reviewer = Cases(rows, reviews.reviewer[rows])
    copies = rows[by_reviewer.rank > 0]
    reviews.source[copies], reviews.swap_rate[copies] = (
        by_reviewer.broadcast_first(rows)[by_reviewer.rank > 0],
        1,
    )
    reviewer_draw = hash_to_uniform(reviews.reviewer[copies], salt + 1)
    reviews.copy_rate[copies] = MIN_TEMPLATE_COPY_RATE + TEMPLATE_COPY_RATE_WIDTH * reviewer_draw
    log.tag_look_alike("own_template", reviews.submission[rows[by_reviewer.size > 1]])


def _add_co_reviews(log: Log) -> None:
    """Make a reviewer's student submit the same report from the same IP address."""
    reviews = log.reviews
    _, rows = log.get_assignments(log.reserve_cases(CO_REVIEW_SHARE, eligible=log.has_report()).ids, limit=1)
    rows = rows[reviews.source[rows] < 0]
    students = create_accounts(log, reviews.reviewer[rows])
    log.people.ip[students] = log.people.ip[reviews.reviewer[rows]]
    copies = reviews.copy_rows(
        rows, reviewer=students, source=rows, assignment=len(reviews) + np.arange(len(rows))
    )
    reviews.completed_at[copies] += log.rng.uniform(0, MAX_CO_REVIEW_DELAY_DAYS, len(rows))
    log.tag_look_alike("co_review", reviews.submission[rows])


def _add_stock_phrases(log: Log, first_round: Array, later_rounds: Array, salt: int) -> None:
    """Add citation and checklist requests to first-round reports, and one-line approvals to later ones."""
    rng, reviews = log.rng, log.reviews
    is_positive = np.isin(reviews.recommendation[later_rounds], [ACCEPT, MINOR])
    approving = later_rounds[is_positive & (reviews.word_count[later_rounds] < APPROVAL_WORD_LIMIT)]
    choices = rng.integers(99, size=len(approving))
    reviews.fixed_text[approving] = select_phrases(APPROVALS, choices, _is_chinese(log, approving))
    citing = first_round[log.draw_mask(CITATION_PROBABILITY, len(first_round))]
    reviews.suffix[citing] = draw_citation_requests(rng, _is_chinese(log, citing))
    with_checklist = first_round[
        hash_to_uniform(reviews.reviewer[first_round], salt + 2) < CHECKLIST_PROBABILITY
    ]
    choices = hash_to_integer(reviews.reviewer[with_checklist])
    reviews.suffix[with_checklist] = select_phrases(
        CHECKLIST_REQUESTS, choices, _is_chinese(log, with_checklist)
    )
    log.tag_look_alike("relevant_references", reviews.submission[np.setdiff1d(citing, with_checklist)])
    log.tag_look_alike("reporting_checklist", reviews.submission[with_checklist])


def _add_review_forms(log: Log, salt: int) -> None:
    """Append some journals' review form to all their first-round reports, manipulated ones included."""
    reviews = log.reviews
    journal = log.submissions.journal[reviews.submission]
    has_form = hash_to_uniform(journal, salt + 3) < REVIEW_FORM_PROBABILITY
    rows = np.flatnonzero(has_form & (reviews.round == 1) & (reviews.completed_at < log.end_day))
    forms = select_phrases(REVIEW_FORMS, hash_to_integer(journal[rows], salt), _is_chinese(log, rows))
    has_suffix = reviews.suffix[rows] != ""
    forms[has_suffix] = reviews.suffix[rows[has_suffix]] + " " + forms[has_suffix]
    reviews.suffix[rows] = forms
    log.tag_look_alike("form_boilerplate", reviews.submission[rows[~reviews.deleted[rows]]])
