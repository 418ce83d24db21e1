"""Misconduct by editors. `*_RATE` constants are probabilities."""

from ..editorial_log import EditorialLog
from ..records import ACCEPT, MAJOR_REVISION, REJECT, Person, Submission
from .offender import FAST_AND_SHORT, Offender, sample_offender

EDITOR_INDICATORS = (
    "fast_decision",
    "no_review",
    "overruled_reviews",
    "favored_labs",
    "own_submission",
    "reviewer_pool",
    "editor_enters_reports",
)
MIN_SPECIAL_ISSUE_SIZE = 8  # Submissions.
GUEST_EDITOR_RATE = 0.5  # Among the cases of that size.
SUBMISSIONS_PER_FAVORED_LAB = 4
REVIEWER_POOL_SIZE = 3
# These two apply only where the submission has other indicators too.
OWN_SUBMISSION_RATE = 0.4
NO_REVIEW_RATE = 0.5


def inject_editor_misconduct(log: EditorialLog, case_size: int) -> list[Submission]:
    """A guest editor or a regular editor accepts submissions without a proper review."""
    rng, population = log.rng, log.population
    offender = sample_offender(log, EDITOR_INDICATORS)
    is_guest = case_size >= MIN_SPECIAL_ISSUE_SIZE and log.sample_bool(GUEST_EDITOR_RATE)
    window_days = rng.uniform(60, 150) if is_guest else rng.uniform(200, 700)
    submissions = log.reserve_submissions(case_size, window_days, log.is_published)
    editor = log.create_special_issue(submissions).head if is_guest else submissions[0].editor
    favored_labs = [population.create_lab() for _ in range(max(2, case_size // SUBMISSIONS_PER_FAVORED_LAB))]
    reviewer_pool = [population.create_person() for _ in range(REVIEWER_POOL_SIZE)]
    for submission in submissions:
        indicators = offender.sample_indicators()
        submission.editor = editor
        if "favored_labs" in indicators:
            log.assign_to_lab(submission, rng.choice(favored_labs))
        if "own_submission" in indicators:
            if len(indicators) == 1 or log.sample_bool(OWN_SUBMISSION_RATE):
                submission.set_authors([*submission.authors, editor], submission.submitter)
            else:
                indicators.remove("own_submission")
        _accept_improperly(offender, submission, indicators, reviewer_pool)
    return submissions


def _accept_improperly(
    offender: Offender, submission: Submission, indicators: list[str], reviewer_pool: list[Person]
) -> None:
    log, rng = offender.log, offender.log.rng
    max_delay_days = 10 + 25 * offender.stealth
    controls_reviews = "reviewer_pool" in indicators or "editor_enters_reports" in indicators
    submission.invitations = []
    submission.decide_after_first_round(ACCEPT, delay_days=rng.uniform(1, max_delay_days))
    if "no_review" in indicators and (len(indicators) == 1 or log.sample_bool(NO_REVIEW_RATE)):
        submission.decide_without_review(ACCEPT, delay_days=rng.uniform(1, max_delay_days))
    elif "overruled_reviews" in indicators and not controls_reviews:
        for index, review in enumerate(submission.reviews):
            review.recommendation = rng.choice([REJECT, MAJOR_REVISION]) if index else REJECT
    else:
        reviewers = rng.sample(reviewer_pool, REVIEWER_POOL_SIZE)
        for review, reviewer in zip(submission.reviews, reviewers, strict=False):
            if "reviewer_pool" in indicators:
                review.reviewer, review.suggested_by_author = reviewer, False
            if "editor_enters_reports" in indicators:
                review.entered_by = submission.editor
            offender.rewrite_review(submission, review, FAST_AND_SHORT if controls_reviews else ())
    if "fast_decision" in indicators:
        submission.compress_timeline(max_days=rng.uniform(4, 12) + 14 * offender.stealth)
