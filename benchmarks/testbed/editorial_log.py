"""The mutable log, with the operations that misconduct and look-alike injectors share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from .population import CHINA, Population
from .records import ACCEPT, MINOR_REVISION, Lab, Person, Review, Submission
from .texts import TextPool, split_sentences, truncate_at_sentence

CHINESE_TEXT_RATE = 0.65  # Probability that a submission from China is written in Chinese.
FAST_REVIEW_FRACTION_RANGE = (0.15, 1)  # Of `max_days`.
FAST_RESPONSE_FRACTION_RANGE = (0.02, 0.5)  # Of the fast review's duration.
SHORT_REPORT_LENGTH_RANGE = (120, 500)  # Characters.

Predicate = Callable[[Submission], bool]


class InsufficientSubmissionsError(Exception):
    """Too few unreserved submissions satisfy a case's predicate."""


def is_reviewed(submission: Submission) -> bool:
    """Return whether `submission` has at least two first-round reviews."""
    return len(submission.first_reviews) > 1


def is_accepted(submission: Submission) -> bool:
    """Return whether `submission` was accepted after at least two first-round reviews."""
    return is_reviewed(submission) and submission.decision == ACCEPT


@dataclass
class EditorialLog:
    rng: Random
    population: Population
    text_pool: TextPool
    submissions: list[Submission]
    export_day: float  # Nothing later is exported.
    _unreserved: list[Submission] = field(init=False)

    def __post_init__(self) -> None:
        # A case's first round must be in the export, or its label would have no observable evidence.
        self._unreserved = [
            submission
            for submission in self.submissions
            if submission.submitted_day + submission.reviewed_offset < self.export_day
        ]

    def sample_bool(self, probability: float) -> bool:
        return self.rng.random() < probability

    def reserve_submissions(
        self, count: int, window_days: float, predicate: Predicate | None = None
    ) -> list[Submission]:
        """Return `count` submissions that no other case uses and that satisfy `predicate`, oldest first.

        They lie in a random window of `window_days`, which widens if it has too few.
        """
        candidates = list(filter(predicate, self._unreserved))
        if len(candidates) < count:
            raise InsufficientSubmissionsError
        center_day = self.rng.choice(candidates).submitted_day
        candidates.sort(key=lambda submission: abs(submission.submitted_day - center_day))
        window_count = sum(
            abs(submission.submitted_day - center_day) <= window_days / 2 for submission in candidates
        )
        reserved = self.rng.sample(candidates[: max(count, window_count)], count)
        for submission in reserved:
            self._unreserved.remove(submission)
        return sorted(reserved, key=lambda submission: submission.submitted_day)

    def reserve_submission(self, predicate: Predicate) -> Submission:
        return self.reserve_submissions(count=1, window_days=0, predicate=predicate)[0]

    def reserve_submission_after(self, earlier: Submission, min_days: float, max_days: float) -> Submission:
        return self.reserve_submission(
            lambda submission: min_days < submission.submitted_day - earlier.submitted_day < max_days
        )

    def is_published(self, submission: Submission) -> bool:
        """Return whether `submission` was accepted after review and published before the export."""
        published_day = submission.submitted_day + submission.decided_offset + submission.production_days
        return is_accepted(submission) and published_day < self.export_day

    def assign_to_lab(self, submission: Submission, lab: Lab) -> None:
        authors = self.population.sample_authors(lab)
        submission.set_authors(authors, self.population.sample_submitter(authors))

    def sample_is_chinese(self, submission: Submission) -> bool:
        return submission.country == CHINA and self.sample_bool(CHINESE_TEXT_RATE)

    def drop_sentences(self, text: str, fraction: float) -> str:
        """Return `text` without a random `fraction` of its sentences."""
        sentences = split_sentences(text)
        dropped_indices = self.rng.sample(range(len(sentences)), int(len(sentences) * fraction))
        kept_sentences = (
            sentence for index, sentence in enumerate(sentences) if index not in dropped_indices
        )
        return "".join(kept_sentences).strip()

    def create_special_issue(self, submissions: list[Submission]) -> Lab:
        """Move `submissions` to a new special issue, and return its guest editor's lab."""
        guest_lab = self.population.create_lab()
        section = f"special issue {self.population.generate_word()}"
        for submission in submissions:
            submission.journal, submission.section = submissions[0].journal, section
            submission.editor = guest_lab.head
        return guest_lab

    def make_reviews_favorable(self, submission: Submission, reviewer: Person, accept_rate: float) -> None:
        """Make `reviewer` recommend acceptance: in round 1 with `accept_rate`, else a minor revision."""
        for review in submission.reviews:
            if review.reviewer is reviewer:
                accepts = review.round > 1 or self.sample_bool(accept_rate)
                review.recommendation = ACCEPT if accepts else MINOR_REVISION

    def make_review_fast(self, review: Review, max_days: float) -> None:
        """Complete `review` within `max_days` of the invitation."""
        start = review.invited_offset
        days = min(max_days * self.rng.uniform(*FAST_REVIEW_FRACTION_RANGE), review.completed_offset - start)
        review.responded_offset = start + days * self.rng.uniform(*FAST_RESPONSE_FRACTION_RANGE)
        review.completed_offset = start + days

    def truncate_report(self, review: Review) -> None:
        """Keep only the first sentences of the report, which are mostly summary and praise."""
        review.text = truncate_at_sentence(review.text, self.rng.randint(*SHORT_REPORT_LENGTH_RANGE))
