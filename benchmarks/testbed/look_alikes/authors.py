"""Honest authors and staff who resemble paper mills or duplicate submissions."""

from dataclasses import replace

from ..editorial_log import EditorialLog, is_accepted, is_reviewed
from ..records import ACCEPT, HOUR, MINUTE, REJECT, Authorship, Lab, Submission
from ..texts import split_sentences

MIN_RESUBMISSION_DAYS = 0.1  # After the decision.
CONSORTIUM_SIZE = 60  # People.
LABS_PER_SECRETARY = 4
IMPORT_INTERVAL_MINUTES = 0.3  # Between the submissions of a back catalogue.

# Probabilities per submission.
REWRITE_RATE = 0.5  # A resubmission's abstract is rewritten.
DEADLINE_RATE = 0.6  # It arrives in the last days of a special issue.
STAFF_SUBMISSION_RATE = 0.6
STAFF_REPORT_RATE = 0.4  # Staff who entered the submission also enter a report.
DECLARED_RESUBMISSION_RATE = 0.4  # `previous_id` is set.
TRANSFERRED_REVIEWS_RATE = 0.5
SAME_INSTITUTION_RATE = 0.7  # An added author is at the first author's institution.


def _create_resubmission(log: EditorialLog, original: Submission, max_delay_days: float) -> Submission:
    """Return a resubmission of `original` after its decision, with the same text or a rewrite."""
    resubmission = log.reserve_submission_after(
        original, original.decided_offset + MIN_RESUBMISSION_DAYS, original.decided_offset + max_delay_days
    )
    is_chinese = log.sample_is_chinese(original)
    if log.sample_bool(REWRITE_RATE):
        text = log.text_pool.take_rewrite_pair("zh" if is_chinese else "en")
    else:
        text = log.text_pool.take_text(chinese=is_chinese)
    original.set_text(text)
    resubmission.title, resubmission.abstract = original.title, text.rewrite or text.abstract
    resubmission.set_authors(original.authors, original.submitter)
    return resubmission


def inject_large_lab(log: EditorialLog) -> list[Submission]:
    submissions = log.reserve_submissions(count=log.rng.randint(10, 20), window_days=365)
    lab = log.population.create_lab()
    for submission in submissions:
        log.assign_to_lab(submission, lab)
    return submissions


def inject_consortium(log: EditorialLog) -> list[Submission]:
    submissions = log.reserve_submissions(count=3, window_days=400)
    members = [log.population.create_person() for _ in range(CONSORTIUM_SIZE)]
    for submission in submissions:
        author_count = log.rng.randint(20, 50)
        submission.set_authors(log.rng.sample(members, author_count))
    return submissions


def inject_special_issue(log: EditorialLog) -> list[Submission]:
    """Submissions share a topic and a deadline. The guest editor's own one has another editor."""
    submissions = log.reserve_submissions(count=log.rng.randint(8, 16), window_days=90)
    independent_editor = submissions[0].editor
    log.assign_to_lab(submissions[0], log.create_special_issue(submissions))
    submissions[0].editor = independent_editor
    texts = log.text_pool.take_same_topic_texts(len(submissions))
    for submission, text in zip(submissions, texts, strict=True):
        submission.set_text(text)
        if log.sample_bool(DEADLINE_RATE):
            days_before_deadline = log.rng.uniform(0, 3)
            submission.submitted_day = submissions[-1].submitted_day - days_before_deadline
    return submissions


def inject_secretary(log: EditorialLog) -> list[Submission]:
    """One non-author submits for several labs of an institution."""
    submissions = log.reserve_submissions(count=6, window_days=500)
    secretary = log.population.create_person()
    labs = [Lab(log.population.create_person(secretary.institution)) for _ in range(LABS_PER_SECRETARY)]
    for submission in submissions:
        submission.set_authors(log.population.sample_authors(log.rng.choice(labs)), secretary)
    return submissions


def inject_editing_agency(log: EditorialLog) -> list[Submission]:
    """One non-author submits for unrelated authors."""
    submissions = log.reserve_submissions(count=8, window_days=600)
    agent = log.population.create_person()
    for submission in submissions:
        submission.submitter = agent
    return submissions


def inject_journal_staff(log: EditorialLog) -> list[Submission]:
    """A staff member enters submissions and reports that arrived by email."""
    submissions = log.reserve_submissions(count=14, window_days=1200, predicate=is_reviewed)
    staff_member = log.population.create_person()
    for submission in submissions:
        if log.sample_bool(STAFF_SUBMISSION_RATE):
            submission.submitter = staff_member
        if submission.submitter is not staff_member or log.sample_bool(STAFF_REPORT_RATE):
            submission.first_reviews[0].entered_by = staff_member
    return submissions


def inject_back_catalogue(log: EditorialLog) -> list[Submission]:
    """A staff member imports published articles in bulk, without their reviews."""
    submissions = log.reserve_submissions(count=30, window_days=120, predicate=is_accepted)
    staff_member = log.population.create_person()
    for index, submission in enumerate(submissions):
        submission.submitted_day = submissions[0].submitted_day + index * IMPORT_INTERVAL_MINUTES * MINUTE
        submission.submitter = staff_member
        submission.decide_without_review(ACCEPT, delay_days=0.0)
        submission.production_days = 0.0
    return submissions


def inject_companion_submissions(log: EditorialLog) -> list[Submission]:
    """Two concurrent submissions have the same authors, similar titles and the same first sentence."""
    first, second = log.reserve_submissions(count=2, window_days=10)
    first_text, second_text = log.text_pool.take_same_topic_texts(2)
    first.abstract = first_text.abstract
    second.abstract = split_sentences(first_text.abstract)[0] + second_text.abstract
    second.title = " ".join([*first.title.split()[:6], *second.title.split()[-4:]])
    second.set_authors(first.authors, first.submitter)
    return [first, second]


def inject_resubmission(log: EditorialLog) -> list[Submission]:
    original = log.reserve_submission(lambda submission: submission.decision == REJECT)
    resubmission = _create_resubmission(log, original, max_delay_days=240)
    resubmission.previous = original if log.sample_bool(DECLARED_RESUBMISSION_RATE) else None
    return [resubmission]


def inject_revision_as_new(log: EditorialLog) -> list[Submission]:
    """A revision is uploaded as a new submission."""
    original = log.reserve_submission(is_accepted)
    original.decide_after_first_round("revise", delay_days=log.rng.uniform(1, 6))
    revision = _create_resubmission(log, original, max_delay_days=90)
    revision.journal, revision.section, revision.editor = original.journal, original.section, original.editor
    return [revision]


def inject_transfer(log: EditorialLog) -> list[Submission]:
    """A rejected submission moves to another journal with its reviews, and is accepted there quickly."""
    original = log.reserve_submission(
        lambda submission: is_reviewed(submission) and submission.decision == REJECT
    )
    transfer = _create_resubmission(log, original, max_delay_days=14)
    other_journals = {submission.journal for submission in log.submissions} - {original.journal}
    transfer.journal, transfer.previous = min(other_journals, default=original.journal), original
    transfer.decide_without_review(ACCEPT, delay_days=log.rng.uniform(4, 25))
    if log.sample_bool(TRANSFERRED_REVIEWS_RATE):
        transfer.reviews = [
            replace(review, invited_offset=HOUR, responded_offset=HOUR, completed_offset=HOUR)
            for review in original.reviews
        ]
    return [transfer]


def inject_author_added_at_revision(log: EditorialLog) -> list[Submission]:
    submission = log.reserve_submission(log.is_published)
    added_count = log.rng.choice([1, 1, 1, 2])
    for _ in range(added_count):
        institution = submission.authors[0].institution if log.sample_bool(SAME_INSTITUTION_RATE) else None
        author = log.population.create_person(institution)
        submission.authorships.insert(1, Authorship(author, submission.revised_offset))
    return [submission]


def inject_merged_accounts(log: EditorialLog) -> list[Submission]:
    """During production, an author is replaced by their own second account."""
    submission = log.reserve_submission(log.is_published)
    authorship = submission.authorships[-1]
    authorship.removed_offset = submission.decided_offset + submission.production_days / 2
    second_account = log.population.create_second_account(authorship.person, new_institution=False)
    submission.authorships.append(Authorship(second_account, authorship.removed_offset))
    return [submission]


# Tag in truth.csv: (injector, cases per 1,000 submissions).
INJECTORS = {
    "large_lab": (inject_large_lab, 0.6),
    "consortium": (inject_consortium, 1.5),
    "special_issue": (inject_special_issue, 1),
    "secretary": (inject_secretary, 1),
    "editing_agency": (inject_editing_agency, 0.6),
    "journal_staff": (inject_journal_staff, 0.4),
    "back_catalogue": (inject_back_catalogue, 0.2),
    "companion_papers": (inject_companion_submissions, 2.5),
    "resubmission": (inject_resubmission, 10),
    "revision_as_new": (inject_revision_as_new, 5),
    "transfer": (inject_transfer, 5),
    "author_added_at_revision": (inject_author_added_at_revision, 25),
    "merged_accounts": (inject_merged_accounts, 5),
}
