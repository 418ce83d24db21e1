"""Build honest submissions from the real PeerJ log, generating the fields that it lacks.

`*_RATE` constants are probabilities, and `*_LOGNORMAL` constants the (mu, sigma) of a duration in days.
"""

import math
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from .population import Population
from .records import (
    ACCEPT,
    EPOCH,
    HOUR,
    MAJOR_REVISION,
    MINOR_REVISION,
    REJECT,
    Authorship,
    Invitation,
    Person,
    Review,
    Submission,
)

# The public log has only accepted submissions; an editorial system has the others too.
REJECTION_RATE = 0.22
DESK_REJECTION_RATE = 0.06
WITHDRAWAL_RATE = 0.015
REJECTION_LOGNORMAL = (math.log(2.5), 0.9)
DESK_REJECTION_LOGNORMAL = (math.log(3), 0.9)
WITHDRAWAL_DAYS_RANGE = (5, 90)
PRODUCTION_LOGNORMAL = (math.log(27), 0.4)

ALSO_AUTHOR_RATE = 0.3  # A named editor or reviewer also submits.
RETURNING_REVIEWER_RATE = 0.25  # Applies once a section has more than MIN_REVIEWER_HISTORY entries.
MIN_REVIEWER_HISTORY = 30
MAX_REVIEWER_HISTORY = 600  # Only a section's latest entries can return.
SUGGESTED_REVIEWER_RATE = 0.15
MEAN_FAILED_INVITATIONS = 2  # Of the exponential distribution, before rounding down.
DECLINE_RATE = 0.65  # The other failed invitations are never answered.
RESPONSE_LOGNORMAL = (math.log(0.6), 1.3)
LATER_REVIEW_LOGNORMAL = (math.log(6), 1.0)

# Fractions of the round's duration, or for MAX_RESPONSE_FRACTION of the review's.
INVITATION_FRACTION_RANGE = (0.1, 0.5)
FAILED_INVITATION_FRACTION_RANGE = (0.05, 0.4)
MAX_LATER_REVIEW_FRACTION = 0.6
MAX_DECLINE_FRACTION = 0.5
MAX_RESPONSE_FRACTION = 0.7

# A recommendation is a normal latent score, cut at RECOMMENDATION_THRESHOLDS.
RECOMMENDATIONS = (REJECT, MAJOR_REVISION, MINOR_REVISION, ACCEPT)
RECOMMENDATION_THRESHOLDS = (-1.4, 0.0, 1.5)
RECOMMENDATION_SIGMA = 0.9
SUGGESTED_REVIEWER_BONUS = 0.3
LATER_ROUND_BONUS = 1.8
REJECTION_PENALTY = 1.3
LOG_LENGTH_PENALTY = 0.4  # Longer reports tend to request more changes.
TYPICAL_REPORT_LENGTH = 2500  # Characters.

Row = dict[Any, Any]


@cache
def read_peerj_log(data_directory: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the submissions that have first-round reports, oldest first, and the reviews that have a text.

    The `*_at` columns are days since `EPOCH`.
    """
    submissions = pd.read_csv(data_directory / "logs" / "peerj" / "submissions.csv.gz")
    reviews = pd.read_csv(data_directory / "logs" / "peerj" / "reviews.csv.gz").dropna(subset="text")
    for table in (submissions, reviews):
        for column in table.filter(like="_at"):
            table[column] = (pd.to_datetime(table[column]) - EPOCH).dt.days
    is_reviewed = submissions["submission_id"].isin(reviews.loc[reviews["round"] == 1, "submission_id"])
    return (
        submissions[is_reviewed].sort_values(["submitted_at", "submission_id"]),
        reviews.sort_values(["round", "completed_at"], kind="stable"),
    )


class SubmissionBuilder:
    """Converts the rows of `read_peerj_log` to honest submissions."""

    def __init__(self, population: Population) -> None:
        self._population = population
        self._rng = population.rng
        self._people_by_id: dict[str, Person] = {}
        self._reviewer_history: dict[str | None, list[Person]] = defaultdict(list)

    def build_submissions(self, submissions: pd.DataFrame, reviews: pd.DataFrame) -> list[Submission]:
        review_rows = defaultdict(list)
        for row in reviews.to_dict("records"):
            review_rows[row["submission_id"]].append(row)
        return [
            self._build_submission(row, review_rows[row["submission_id"]])
            for row in submissions.to_dict("records")
        ]

    def _build_submission(self, row: Row, review_rows: list[Row]) -> Submission:
        rng = self._rng
        section = None if pd.isna(row["section"]) else row["section"]
        submitted_day = row["submitted_at"] + rng.random()
        editor = self._get_or_create_person(row["editor_id"], section)
        is_rejected = rng.random() < REJECTION_RATE
        reviews = self._build_reviews(review_rows, submitted_day, section, editor, is_rejected)
        authors = self._sample_authors(section, [editor, *(review.reviewer for review in reviews)])
        last_review_offset = max(review.completed_offset for review in reviews)
        submission = Submission(
            journal=row["journal"],
            section=section,
            title=row["title"],
            submitted_day=submitted_day,
            decided_offset=max(row["decided_at"] + rng.random() - submitted_day, last_review_offset + HOUR),
            decision=ACCEPT,
            production_days=rng.lognormvariate(*PRODUCTION_LOGNORMAL),
            editor=editor,
            submitter=self._population.sample_submitter(authors),
            authorships=[Authorship(person) for person in authors],
            reviews=reviews,
        )
        invitation_count = int(rng.expovariate(1 / MEAN_FAILED_INVITATIONS))
        submission.invitations = [self._build_failed_invitation(submission) for _ in range(invitation_count)]
        outcome_sample = rng.random()
        if outcome_sample < DESK_REJECTION_RATE:
            submission.decide_without_review(REJECT, rng.lognormvariate(*DESK_REJECTION_LOGNORMAL))
        elif outcome_sample < DESK_REJECTION_RATE + WITHDRAWAL_RATE:
            submission.decide_after_first_round("withdrawn", rng.uniform(*WITHDRAWAL_DAYS_RANGE))
        elif is_rejected:
            submission.decide_after_first_round(REJECT, rng.lognormvariate(*REJECTION_LOGNORMAL))
        return submission

    def _get_or_create_person(self, peerj_id: Any, section: str | None) -> Person:
        if peerj_id not in self._people_by_id:
            lab = self._population.create_lab()
            self._people_by_id[peerj_id] = lab.head
            if self._rng.random() < ALSO_AUTHOR_RATE:
                self._population.record_lab(lab, section)
        return self._people_by_id[peerj_id]

    def _sample_reviewer(self, section: str | None, excluded: list[Person]) -> Person:
        """Return a past reviewer, a past author or a new person who is not in `excluded`."""
        history = self._reviewer_history[section]
        while True:
            if len(history) > MIN_REVIEWER_HISTORY and self._rng.random() < RETURNING_REVIEWER_RATE:
                person = self._rng.choice(history[-MAX_REVIEWER_HISTORY:])
            else:
                person = self._population.sample_lab(section).head
            if person not in excluded:
                history.append(person)
                return person

    def _sample_authors(self, section: str | None, editor_and_reviewers: list[Person]) -> list[Person]:
        """Return authors whose lab shares no institution with `editor_and_reviewers`."""
        excluded_institutions = {person.institution for person in editor_and_reviewers}
        while True:
            lab = self._population.sample_lab(section)
            if lab.head.institution not in excluded_institutions:
                self._population.record_lab(lab, section)
                return self._population.sample_authors(lab)

    def _build_reviews(
        self, rows: list[Row], submitted_day: float, section: str | None, editor: Person, is_rejected: bool
    ) -> list[Review]:
        rng = self._rng
        reviews: list[Review] = []
        anonymous_reviewers: list[Person] = []
        is_suggested: dict[Person, bool] = {}
        for row in rows:
            round_number = row["round"]
            round_reviewers = [review.reviewer for review in reviews if review.round == round_number]
            if pd.notna(row["reviewer_id"]):
                reviewer = self._get_or_create_person(row["reviewer_id"], section)
            else:
                # The public log omits the reviewer of an unsigned report; an editorial system records them.
                if all(person in round_reviewers for person in anonymous_reviewers):
                    anonymous_reviewers.append(self._sample_reviewer(section, [editor, *is_suggested]))
                reviewer = next(person for person in anonymous_reviewers if person not in round_reviewers)
            is_suggested.setdefault(reviewer, rng.random() < SUGGESTED_REVIEWER_RATE)
            round_start = max(
                (review.completed_offset for review in reviews if review.round < round_number), default=0.0
            )
            completed = max(row["completed_at"] + rng.random() - submitted_day, round_start + HOUR)
            round_days = completed - round_start
            if round_number == 1:
                invited = round_days * rng.uniform(*INVITATION_FRACTION_RANGE)
            else:
                review_days = rng.lognormvariate(*LATER_REVIEW_LOGNORMAL)
                invited = completed - min(review_days, MAX_LATER_REVIEW_FRACTION * round_days)
            response_days = rng.lognormvariate(*RESPONSE_LOGNORMAL)
            responded = invited + min(response_days, MAX_RESPONSE_FRACTION * (completed - invited))
            bias = (
                SUGGESTED_REVIEWER_BONUS * is_suggested[reviewer]
                + LATER_ROUND_BONUS * (round_number > 1)
                - REJECTION_PENALTY * is_rejected
            )
            recommendation = self._sample_recommendation(row["text"], bias)
            reviews.append(
                Review(reviewer, round_number, invited, responded, completed, recommendation, row["text"])
            )
            reviews[-1].suggested_by_author = is_suggested[reviewer]
        return reviews

    def _sample_recommendation(self, text: str, bias: float) -> str:
        length_penalty = LOG_LENGTH_PENALTY * math.log(len(text) / TYPICAL_REPORT_LENGTH)
        latent_score = bias - length_penalty + self._rng.gauss(0, RECOMMENDATION_SIGMA)
        return RECOMMENDATIONS[sum(latent_score > threshold for threshold in RECOMMENDATION_THRESHOLDS)]

    def _build_failed_invitation(self, submission: Submission) -> Invitation:
        rng, round_days = self._rng, submission.reviewed_offset
        excluded = [submission.editor, *submission.authors]
        excluded += [review.reviewer for review in submission.reviews]
        excluded += [invitation.reviewer for invitation in submission.invitations]
        invited = round_days * rng.uniform(*FAILED_INVITATION_FRACTION_RANGE)
        response_days = min(rng.lognormvariate(*RESPONSE_LOGNORMAL), MAX_DECLINE_FRACTION * round_days)
        declined = invited + response_days if rng.random() < DECLINE_RATE else None
        reviewer = self._sample_reviewer(submission.section, excluded)
        return Invitation(reviewer, invited, declined, rng.random() < SUGGESTED_REVIEWER_RATE)
