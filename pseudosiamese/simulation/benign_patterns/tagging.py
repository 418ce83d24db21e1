"""Look-alikes that no function adds, because they follow from the population and the workflow."""

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.log import Log
from ..core.profile import Profile
from ..core.schema import ACCEPTED, REJECTED

EMAIL_PATTERNS = {"numeric_mailboxes": r"\d+@", "institutional_addresses": r"[a-z.]+@\w+\.(?:edu|ac)\."}
MIN_SIMILAR_EMAILS = 3  # Per submission.
FAST_REVIEW_DAYS = 1
FAST_REVIEWER_THRESHOLD = 0.3  # On `duration_factor`.
LENIENT_REVIEWER_THRESHOLD = 1  # On `leniency`.
HIGH_ACCEPTANCE_RATE = 0.7  # Per journal.


def tag_emergent_patterns(log: Log, profile: Profile, shared_codes: dict[str, Array]) -> None:
    """Tag the look-alikes found in the finished log. `shared_codes` is from `assign_shared_connections`."""
    people, submissions, reviews, authorships = log.people, log.submissions, log.reviews, log.authorships
    submitter = submissions.submitter
    for name, codes in shared_codes.items():
        uses_code = [np.isin(people[column][submitter], codes) for column in ("ip", "home_ip", "device")]
        log.tag_look_alike(name, np.flatnonzero(np.any(uses_code, axis=0)))

    email = pd.Series(people.email[authorships.person], dtype="str")
    for name, pattern in EMAIL_PATTERNS.items():
        match_count = np.bincount(
            authorships.submission[email.str.match(pattern)], minlength=len(submissions)
        )
        log.tag_look_alike(name, np.flatnonzero(match_count >= MIN_SIMILAR_EMAILS))

    unreviewed = np.bincount(reviews.submission, minlength=len(submissions)) == 0
    rejected = (submissions.decision == REJECTED) & (submissions.decided_at < log.end_day)
    log.tag_look_alike("desk_rejection", np.flatnonzero(unreviewed & rejected))

    rows = np.flatnonzero(log.is_review_completed())
    submission, reviewer, first_round = (
        reviews.submission[rows],
        reviews.reviewer[rows],
        reviews.round[rows] == 1,
    )
    fast = (reviews.completed_at - reviews.invited_at)[rows] < FAST_REVIEW_DAYS
    if not profile.has_fingerprints:
        log.tag_look_alike("common_browser", submission)
    name_code = pd.factorize(people.name)[0]
    is_author = np.bincount(authorships.person, minlength=len(people)) > 0
    authors_per_name = np.bincount(name_code[is_author], minlength=len(name_code))
    accepted_count = np.bincount(submissions.journal, submissions.decision == ACCEPTED)
    acceptance_rate = accepted_count / np.bincount(submissions.journal).clip(1)
    for name, mask in {
        "fast_reviewer": first_round & (people.duration_factor[reviewer] < FAST_REVIEWER_THRESHOLD),
        "kind_reviewer": people.leniency[reviewer] > LENIENT_REVIEWER_THRESHOLD,
        "fast_second_round": ~first_round & fast,
        "namesake": authors_per_name[name_code[reviewer]] > is_author[reviewer],
        "invitation_creates_account": (people.days_to_first_use[reviewer] == 0) & ~is_author[reviewer],
        "authors_asked_to_review": np.bincount(submitter, minlength=len(people))[reviewer] > 0,
        "large_university": people.institution[reviewer] == people.institution[submitter[submission]],
        "suggested_reviewers": reviews.suggested[rows],
        "high_acceptance": acceptance_rate[submissions.journal[submission]] > HIGH_ACCEPTANCE_RATE,
        "dates_without_times": first_round & fast & (not profile.has_time_of_day),
    }.items():
        log.tag_look_alike(name, submission[mask])
