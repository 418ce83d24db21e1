"""Misconduct by authors: paper mills and duplicate submissions. `*_RATE` constants are probabilities."""

from ..editorial_log import EditorialLog, is_accepted, is_reviewed
from ..population import CHINA
from ..records import HOUR, REJECT, Authorship, Submission
from .offender import FAST_AND_SHORT, sample_first_reviews, sample_offender

MILL_INDICATORS = (
    "shared_access",
    "broker_submits",
    "shared_email_domain",
    "sold_authorship",
    "unrelated_authors",
    "same_topic",
    "batch_submission",
    "fake_reviewers",
)
BATCH_SIZE = 4  # Submissions.
BATCH_HOURS = 4
MAX_NEW_ACCOUNT_AGE_DAYS = 20  # Of a mill's clients, at full stealth.
MAX_CARELESS_STEALTH = 0.7  # Below it, a mill's fake reviews are fast and short.
SALE_IN_PRODUCTION_RATE = 0.5  # Other authorships are sold at revision.
AUTHOR_REMOVAL_RATE = 0.5

SAME_AUTHORS_RATE = 0.6  # Other duplicates are plagiarism.
TRIMMED_SENTENCE_FRACTION = 0.35
REUSED_TITLE_RATE = 0.4  # A modified English duplicate keeps the start of the title.


def inject_paper_mill(log: EditorialLog, case_size: int) -> list[Submission]:
    """A broker produces submissions for unrelated clients."""
    rng, population = log.rng, log.population
    offender = sample_offender(log, MILL_INDICATORS)
    submissions = log.reserve_submissions(
        case_size,
        window_days=rng.uniform(45, 330),
        predicate=lambda submission: log.is_published(submission) or submission.decision == REJECT,
    )
    broker, email_domain = population.create_person(), f"{population.generate_word()}mail.com"
    fake_reviewers = [population.create_person() for _ in range(rng.randint(2, 4))]
    if "shared_access" in offender.indicators:
        for reviewer in fake_reviewers:
            offender.copy_access(reviewer, broker)
    texts = log.text_pool.take_same_topic_texts(case_size) if "same_topic" in offender.indicators else []
    client_rate = 0.6 - 0.5 * offender.stealth
    for index, submission in enumerate(submissions):
        indicators = offender.sample_indicators()
        # These two may not appear on a rejected submission, which would then have no evidence.
        if not is_accepted(submission) and set(indicators) <= {"sold_authorship", "fake_reviewers"}:
            indicators.append("shared_access")
        authors = population.sample_authors(population.create_lab())
        if "unrelated_authors" in indicators:
            authors = [authors[0], *(population.create_person() for _ in range(rng.randint(3, 6)))]
        submission.set_authors(authors, broker if "broker_submits" in indicators else None)
        for client in [authors[0], *(author for author in authors[1:] if log.sample_bool(client_rate))]:
            client.account_age_days = rng.uniform(0, MAX_NEW_ACCOUNT_AGE_DAYS * offender.stealth**3)
            if "shared_access" in indicators:
                offender.copy_access(client, broker)
            if "shared_email_domain" in indicators:
                client.email = population.generate_email(client.name, email_domain)
        if "same_topic" in indicators:
            submission.set_text(texts[index])
            submission.title = _apply_title_template(submissions[0].title, submission.title)
        if "batch_submission" in indicators:
            batch_index = min(index // BATCH_SIZE, case_size // BATCH_SIZE - 1)
            batch_day = submissions[BATCH_SIZE * batch_index].submitted_day
            submission.submitted_day = batch_day + rng.uniform(0, BATCH_HOURS) * HOUR
        if "fake_reviewers" in indicators:
            review_indicators = FAST_AND_SHORT if offender.stealth < MAX_CARELESS_STEALTH else ()
            reviews = sample_first_reviews(log, submission)
            for review, reviewer in zip(reviews, rng.sample(fake_reviewers, 2), strict=False):
                submission.replace_reviewer(review, reviewer, suggested_by_author=True)
                offender.rewrite_review(submission, review, review_indicators)
        if "sold_authorship" in indicators and is_accepted(submission):
            _add_sold_authorships(log, submission)
    return submissions


def _apply_title_template(template: str, title: str) -> str:
    """Return the first four words of `title`, followed by the last two thirds of `template`."""
    words = template.split()
    return title if title == template else " ".join([*title.split()[:4], *words[len(words) // 3 :]])


def _add_sold_authorships(log: EditorialLog, submission: Submission) -> None:
    rng, authorships = log.rng, submission.authorships
    production_offset = submission.decided_offset + submission.production_days * rng.uniform(0.05, 0.6)
    offset = production_offset if log.sample_bool(SALE_IN_PRODUCTION_RATE) else submission.revised_offset
    if len(authorships) > 2 and log.sample_bool(AUTHOR_REMOVAL_RATE):
        authorships[-1].removed_offset = offset
    for _ in range(rng.randint(1, 4)):
        authorships.insert(
            rng.randint(1, len(authorships)), Authorship(log.population.create_person(), offset)
        )


def inject_duplicate(log: EditorialLog, case_size: int) -> list[Submission]:
    """The authors submit a text again before its decision, or unrelated authors plagiarize it."""
    rng = log.rng
    original = log.reserve_submission(is_reviewed)
    has_same_authors = log.sample_bool(SAME_AUTHORS_RATE)
    min_days, max_days = (0.1, 0.8 * original.decided_offset) if has_same_authors else (3, 700)
    duplicate = log.reserve_submission_after(original, min_days, max_days)
    is_chinese = log.sample_is_chinese(original)
    variant = rng.choice(["verbatim", "trimmed", "reworded", "reworded"] + ["translated"] * 3 * is_chinese)
    is_translated = variant == "translated"
    if variant in ("verbatim", "trimmed"):
        text = log.text_pool.take_text(chinese=is_chinese)
        duplicate.abstract = text.abstract
    else:
        text = log.text_pool.take_rewrite_pair("zh-to-en" if is_translated else "zh" if is_chinese else "en")
        duplicate.abstract = text.rewrite or text.abstract
    original.set_text(text)
    if variant == "trimmed":
        duplicate.abstract = log.drop_sentences(text.abstract, TRIMMED_SENTENCE_FRACTION)
    if variant == "verbatim":
        duplicate.title = original.title
    elif not is_translated and (is_chinese or log.sample_bool(REUSED_TITLE_RATE)):
        duplicate.title = original.title[: len(original.title) * 3 // 4].rsplit(" ", 1)[0]
    if has_same_authors:
        authors = rng.sample(original.authors, len(original.authors))
        duplicate.set_authors(authors[: max(1, len(authors) - rng.randint(0, 1))])
    else:
        country = CHINA if is_chinese and not is_translated else None
        log.assign_to_lab(duplicate, log.population.create_lab(country))
    duplicate.duplicate_of = original
    return [duplicate]
