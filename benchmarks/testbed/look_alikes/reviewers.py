"""Honest reviewers and editors who resemble fake reviewers, review rings or editor misconduct."""

from dataclasses import replace

from ..editorial_log import EditorialLog, is_accepted, is_reviewed
from ..records import ACCEPT, HOUR, MINUTE, Submission
from ..texts import truncate_at_sentence

SMALL_FIELD_LAB_COUNT = 6
REVIEW_FORM = (
    "Is the question clearly stated and within the scope of the journal? Yes.\n"
    "Are the methods described in enough detail for another group to repeat the work? Yes.\n"
    "Are the data available, and do they support the conclusions that the authors draw? See below.\n"
    "I confirm that I have no competing interests and that I kept the manuscript confidential.\n"
)


def inject_small_field(log: EditorialLog) -> list[Submission]:
    """A few labs suggest and review each other, with normal durations and recommendations."""
    submissions = log.reserve_submissions(count=10, window_days=1100, predicate=is_reviewed)
    labs = [log.population.create_lab() for _ in range(SMALL_FIELD_LAB_COUNT)]
    for submission in submissions:
        author_lab, reviewer_lab = log.rng.sample(labs, 2)
        log.assign_to_lab(submission, author_lab)
        review = log.rng.choice(submission.first_reviews)
        submission.replace_reviewer(review, reviewer_lab.head, suggested_by_author=log.sample_bool(0.6))
    return submissions


def inject_only_editor_for_topic(log: EditorialLog) -> list[Submission]:
    """One editor handles all the submissions of one lab."""
    submissions = log.reserve_submissions(count=5, window_days=900)
    lab = log.population.create_lab()
    for submission in submissions:
        log.assign_to_lab(submission, lab)
        submission.editor, submission.section = submissions[0].editor, submissions[0].section
    return submissions


def inject_editorial(log: EditorialLog) -> list[Submission]:
    """An editorial or a correction is accepted without review."""
    submission = log.reserve_submission(is_accepted)
    submission.decide_without_review(ACCEPT, delay_days=log.rng.uniform(0.1, 6))
    if log.sample_bool(0.5):
        submission.set_authors([submission.editor])
        submission.title = f"Editorial: {submission.title}"
    else:
        submission.title = f"Correction: {submission.title}"
    submission.set_text(log.text_pool.take_text(chinese=False))
    return [submission]


def inject_namesake_reviewer(log: EditorialLog) -> list[Submission]:
    """A reviewer has the same name as an author, but is another person."""
    submission = log.reserve_submission(is_reviewed)
    author = log.rng.choice(submission.authors)
    institution = log.population.sample_institution(author.institution.country)
    namesake = log.population.create_person(institution, author.name)
    submission.replace_reviewer(submission.first_reviews[0], namesake, suggested_by_author=False)
    return [submission]


def inject_reviewer_changed_employer(log: EditorialLog) -> list[Submission]:
    earlier, later = log.reserve_submissions(count=2, window_days=900, predicate=is_reviewed)
    account = log.population.create_second_account(earlier.first_reviews[0].reviewer, new_institution=True)
    later.replace_reviewer(later.first_reviews[0], account, suggested_by_author=log.sample_bool(0.3))
    return [later]


def inject_same_university(log: EditorialLog) -> list[Submission]:
    """A reviewer from another department is behind the same campus gateway as the submitter."""
    submission = log.reserve_submission(
        lambda candidate: is_reviewed(candidate) and candidate.submitter.institution.has_gateway
    )
    reviewer = log.population.create_person(submission.submitter.institution)
    submission.replace_reviewer(submission.first_reviews[0], reviewer, suggested_by_author=False)
    return [submission]


def inject_conference_wifi(log: EditorialLog) -> list[Submission]:
    """Submitters and their reviewers log in from one IP address within three days."""
    submissions = log.reserve_submissions(count=5, window_days=10, predicate=is_reviewed)
    ip_address = log.population.generate_ip_address()
    conference_day = submissions[-1].submitted_day + 2
    for submission in submissions:
        start_offset = conference_day - submission.submitted_day
        for person in (submission.submitter, submission.first_reviews[-1].reviewer):
            submission.remote_logins.append((person, start_offset + log.rng.uniform(0, 3), ip_address))
    return submissions


def inject_pasted_report(log: EditorialLog) -> list[Submission]:
    """The editor enters an emailed report, so invitation, response and completion are minutes apart."""
    submission = log.reserve_submission(is_reviewed)
    review = submission.first_reviews[-1]
    review.invited_offset = review.completed_offset - 6 * MINUTE
    review.responded_offset = review.completed_offset - 4 * MINUTE
    review.entered_by = submission.editor
    return [submission]


def inject_prompt_reviewer(log: EditorialLog) -> list[Submission]:
    """One person reviews often and fast, for unrelated authors, with normal recommendations."""
    submissions = log.reserve_submissions(count=10, window_days=700, predicate=is_reviewed)
    reviewer = log.population.create_person()
    for submission in submissions:
        review = submission.first_reviews[0]
        submission.replace_reviewer(review, reviewer, suggested_by_author=False)
        log.make_review_fast(review, max_days=2)
    return submissions


def inject_short_submission(log: EditorialLog) -> list[Submission]:
    """A short, sound submission gets one fast, short and favorable review."""
    submission = log.reserve_submission(is_accepted)
    review = submission.first_reviews[0]
    log.make_reviews_favorable(submission, review.reviewer, accept_rate=0.5)
    log.make_review_fast(review, max_days=2)
    log.truncate_report(review)
    return [submission]


def inject_review_form(log: EditorialLog) -> list[Submission]:
    """Reports start with the journal's form text."""
    submissions = log.reserve_submissions(count=30, window_days=400, predicate=is_reviewed)
    for submission in submissions:
        for review in submission.first_reviews:
            review.text = REVIEW_FORM + review.text
    return submissions


def inject_own_template(log: EditorialLog) -> list[Submission]:
    """A reviewer starts every report with the same paragraph."""
    submissions = log.reserve_submissions(count=5, window_days=900, predicate=is_reviewed)
    reviewer = log.population.create_person()
    template = truncate_at_sentence(submissions[0].first_reviews[0].text, min_length=300)
    for index, submission in enumerate(submissions):
        review = submission.first_reviews[0]
        submission.replace_reviewer(review, reviewer, suggested_by_author=False)
        review.text = f"{template}\n{review.text}" if index else review.text
    return submissions


def inject_co_review(log: EditorialLog) -> list[Submission]:
    """A reviewer and their student each submit the report that they wrote together."""
    submission = log.reserve_submission(is_reviewed)
    review = submission.first_reviews[-1]
    student = log.population.create_person(review.reviewer.institution)
    student.ip_addresses[0] = review.reviewer.ip_addresses[0]
    submission.reviews.append(
        replace(review, reviewer=student, completed_offset=review.completed_offset + HOUR / 2)
    )
    return [submission]


def inject_repeated_row(log: EditorialLog) -> list[Submission]:
    """The export contains one review twice."""
    submission = log.reserve_submission(is_reviewed)
    submission.reviews.append(submission.first_reviews[0])
    return [submission]


# Tag in truth.csv: (injector, cases per 1,000 submissions).
INJECTORS = {
    "small_field": (inject_small_field, 0.8),
    "only_editor_for_topic": (inject_only_editor_for_topic, 1),
    "editorial": (inject_editorial, 4),
    "namesake_reviewer": (inject_namesake_reviewer, 5),
    "reviewer_changed_employer": (inject_reviewer_changed_employer, 3),
    "same_university": (inject_same_university, 5),
    "conference_wifi": (inject_conference_wifi, 1),
    "pasted_report": (inject_pasted_report, 6),
    "prompt_reviewer": (inject_prompt_reviewer, 0.6),
    "short_paper": (inject_short_submission, 5),
    "review_form": (inject_review_form, 0.4),
    "own_template": (inject_own_template, 1.2),
    "co_review": (inject_co_review, 5),
    "repeated_row": (inject_repeated_row, 5),
}
