"""Misconduct by reviewers: fake accounts, review mills and rings. `*_RATE` constants are probabilities."""

from ..editorial_log import EditorialLog, is_accepted, is_reviewed
from ..records import ACCEPT, Authorship, Person, Submission
from ..texts import truncate_at_sentence
from .offender import Offender, sample_first_reviews, sample_offender

FAKE_REVIEWER_INDICATORS = (
    "shared_access",
    "fast_review",
    "short_report",
    "stolen_name",
    "reused_report",
    "author_identity",
)
RING_INDICATORS = ("suggested_reviewer", "fast_review", "short_report", "reciprocal_reviews", "co_authorship")
MIN_REVIEW_MILL_SIZE = 4  # Submissions.
REVIEW_MILL_RATE = 0.3  # Among the fake-reviewer cases of that size.
MAX_SHARED_ORCID_STEALTH = 0.4  # Below it, a fake account has the author's ORCID iD.
SUGGESTED_FAKE_REVIEWER_RATE = 0.9
MAX_DROPPED_SENTENCE_FRACTION = 0.35  # Of a reused report, at full stealth.
MIN_RING_LABS, MAX_RING_LABS = 3, 6
SUBMISSIONS_PER_RING_LAB = 3
CO_AUTHORSHIP_RATE = 0.5


def inject_fake_reviewer(log: EditorialLog, case_size: int) -> list[Submission]:
    """An author reviews their own submissions through other accounts. Some large cases are review mills."""
    if case_size >= MIN_REVIEW_MILL_SIZE and log.sample_bool(REVIEW_MILL_RATE):
        return _inject_review_mill(log, case_size)
    rng, population = log.rng, log.population
    offender = sample_offender(log, FAKE_REVIEWER_INDICATORS)
    submissions = log.reserve_submissions(case_size, window_days=rng.uniform(200, 800), predicate=is_accepted)
    lab = population.create_lab()
    accounts = [_create_fake_account(offender, lab.head) for _ in range(rng.randint(2, 3))]
    if "author_identity" in offender.indicators and offender.stealth < MAX_SHARED_ORCID_STEALTH:
        lab.head.orcid = accounts[0].orcid = population.generate_orcid()
    template = _extract_report_template(submissions[0], min_length=900)
    for submission in submissions:
        submission.set_authors(population.sample_authors(lab), lab.head)
        indicators = offender.sample_indicators()
        # In a single-submission case, a reused report is detectable only if two reviews have it.
        reviews = submission.first_reviews[:2] if case_size == 1 else sample_first_reviews(log, submission)
        for review, account in zip(reviews, rng.sample(accounts, 2), strict=False):
            is_suggested = log.sample_bool(SUGGESTED_FAKE_REVIEWER_RATE)
            submission.replace_reviewer(review, account, suggested_by_author=is_suggested)
            offender.rewrite_review(submission, review, indicators)
            if "reused_report" in indicators:
                review.text = log.drop_sentences(template, MAX_DROPPED_SENTENCE_FRACTION * offender.stealth)
        if len(reviews) == len(submission.first_reviews):
            submission.decide_after_first_round(ACCEPT, delay_days=rng.uniform(5, 40))
    return submissions


def _extract_report_template(submission: Submission, min_length: int) -> str:
    """Return the start of the longest first-round report."""
    return truncate_at_sentence(
        max((review.text for review in submission.first_reviews), key=len), min_length
    )


def _create_fake_account(offender: Offender, author: Person) -> Person:
    log = offender.log
    account = log.population.create_person()
    account.account_age_days, account.orcid = 0.0, None
    if "stolen_name" in offender.indicators:
        reviews = [review for submission in log.submissions for review in submission.reviews]
        victim = log.rng.choice(reviews).reviewer
        account.name, account.institution = victim.name, victim.institution
    account.email = log.population.generate_free_email(account.name, account.institution.country)
    if "author_identity" in offender.indicators:
        account.email = f"{author.email.partition('@')[0]}{log.rng.randint(1, 99)}@gmail.com"
    if "shared_access" in offender.indicators:
        offender.copy_access(account, author)
    return account


def _inject_review_mill(log: EditorialLog, case_size: int) -> list[Submission]:
    """A few accounts send one template report, which demands citations, to unrelated submissions."""
    rng = log.rng
    submissions = log.reserve_submissions(case_size, window_days=rng.uniform(90, 400), predicate=is_reviewed)
    accounts = [log.population.create_person() for _ in range(rng.randint(1, 3))]
    template = _extract_report_template(submissions[0], min_length=1000)
    references = ", ".join(f"doi:10.5555/{rng.randrange(10**6)}" for _ in range(rng.randint(2, 5)))
    stealth = rng.random()
    for submission in submissions:
        review = rng.choice(submission.first_reviews)
        submission.replace_reviewer(review, rng.choice(accounts), suggested_by_author=False)
        report = log.drop_sentences(template, MAX_DROPPED_SENTENCE_FRACTION * stealth)
        review.text = f"{report}\nThe authors should cite {references}."
        log.make_review_fast(review, max_days=2 + 10 * stealth)
    return submissions


def inject_review_ring(log: EditorialLog, case_size: int) -> list[Submission]:
    """Lab heads review each other favorably, either reciprocally or in a directed cycle."""
    rng = log.rng
    offender = sample_offender(log, RING_INDICATORS)
    submissions = log.reserve_submissions(case_size, window_days=rng.uniform(250, 750), predicate=is_accepted)
    lab_count = max(MIN_RING_LABS, min(MAX_RING_LABS, case_size // SUBMISSIONS_PER_RING_LAB))
    labs = [log.population.create_lab() for _ in range(lab_count)]
    for index, submission in enumerate(submissions):
        indicators = offender.sample_indicators()
        is_reciprocal = "reciprocal_reviews" in indicators
        log.assign_to_lab(submission, labs[index % lab_count])
        neighbors = [labs[(index + step) % lab_count].head for step in (1, -1)]
        reviews = rng.sample(submission.first_reviews, 2 if is_reciprocal else 1)
        for review, reviewer in zip(reviews, neighbors, strict=False):
            submission.replace_reviewer(
                review, reviewer, suggested_by_author="suggested_reviewer" in indicators
            )
            offender.rewrite_review(submission, review, indicators)
        if "co_authorship" in indicators and not is_reciprocal and log.sample_bool(CO_AUTHORSHIP_RATE):
            submission.authorships.insert(1, Authorship(neighbors[1]))
    return submissions
