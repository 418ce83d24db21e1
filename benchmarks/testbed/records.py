"""The test bed's entities. Times are in days: `*_day` since `EPOCH`, `*_offset` since the submission."""

from __future__ import annotations

from dataclasses import dataclass, field

import pandas as pd

EPOCH = pd.Timestamp("2012-01-01")
HOUR = 1 / 24
MINUTE = HOUR / 60
ACCEPT, MINOR_REVISION, MAJOR_REVISION, REJECT = "accept", "minor revision", "major revision", "reject"
REVISION_TIME_FRACTION = 0.9  # Of the time from the last first-round report to the next round or decision.


@dataclass(eq=False)
class Institution:
    name: str
    country: str
    domain: str
    ip_prefix: str  # The first three octets of its IP addresses.
    has_gateway: bool  # Whether the whole campus shares one public IP address.


@dataclass(eq=False)
class Person:
    name: str
    email: str
    institution: Institution
    orcid: str | None
    ip_addresses: list[str]  # Sampled uniformly per session; the first is at work, the last at home.
    devices: list[str]
    account_age_days: float  # From registration to the account's first appearance in the log.


@dataclass(eq=False)
class Lab:
    head: Person
    members: list[Person] = field(default_factory=list)
    partners: list[Lab] = field(default_factory=list)


@dataclass(eq=False)
class Authorship:
    person: Person
    added_offset: float = 0.0
    removed_offset: float | None = None


@dataclass(eq=False)
class Review:
    reviewer: Person
    round: int
    invited_offset: float
    responded_offset: float
    completed_offset: float
    recommendation: str
    text: str
    suggested_by_author: bool = False
    entered_by: Person | None = None  # Whose device and IP address it came from, if not the reviewer's.


@dataclass(eq=False)
class Invitation:
    """A first-round review request that was declined or never answered."""

    reviewer: Person
    invited_offset: float
    declined_offset: float | None
    suggested_by_author: bool


@dataclass(frozen=True)
class Text:
    title: str | None  # Only Chinese texts have one; other submissions keep their PeerJ title.
    abstract: str
    rewrite: str | None


@dataclass(eq=False)
class Submission:
    journal: str
    section: str | None
    title: str
    submitted_day: float
    decided_offset: float
    decision: str
    production_days: float  # From acceptance to publication.
    editor: Person
    submitter: Person
    authorships: list[Authorship]
    reviews: list[Review]
    invitations: list[Invitation] = field(default_factory=list)
    abstract: str | None = None  # Sampled last, unless an injected case has set it.
    previous: Submission | None = None
    remote_logins: list[tuple[Person, float, str]] = field(default_factory=list)  # Person, offset, IP.
    look_alikes: list[str] = field(default_factory=list)
    misconduct_kind: str | None = None
    case_id: str | None = None
    duplicate_of: Submission | None = None

    @property
    def authors(self) -> list[Person]:
        return [authorship.person for authorship in self.authorships]

    @property
    def country(self) -> str:
        """The first author's country."""
        return self.authorships[0].person.institution.country

    @property
    def first_reviews(self) -> list[Review]:
        """The reviews of round 1."""
        return [review for review in self.reviews if review.round == 1]

    @property
    def reviewed_offset(self) -> float:
        """When the last first-round review was completed."""
        return max((review.completed_offset for review in self.first_reviews), default=0.0)

    @property
    def revised_offset(self) -> float:
        """When the revision was uploaded, for a submission that was accepted after review."""
        start = self.reviewed_offset
        later_offsets = [review.invited_offset for review in self.reviews if review.invited_offset > start]
        return start + REVISION_TIME_FRACTION * (min([*later_offsets, self.decided_offset]) - start)

    def set_text(self, text: Text) -> None:
        self.title, self.abstract = text.title or self.title, text.abstract

    def set_authors(self, authors: list[Person], submitter: Person | None = None) -> None:
        """Replace the authors. `submitter` defaults to the first of them."""
        self.authorships = [Authorship(person) for person in dict.fromkeys(authors)]
        self.submitter = submitter or authors[0]

    def replace_reviewer(self, review: Review, reviewer: Person, *, suggested_by_author: bool) -> None:
        """Reassign `review`, and its reviewer's reviews in other rounds, to `reviewer`."""
        old_reviewer = review.reviewer
        for candidate in self.reviews:
            if candidate.reviewer is old_reviewer:
                candidate.reviewer, candidate.suggested_by_author = reviewer, suggested_by_author

    def decide_without_review(self, decision: str, delay_days: float) -> None:
        """Remove all reviews, and set `decision` at `delay_days` after the submission."""
        self.reviews, self.invitations = [], []
        self.decision, self.decided_offset = decision, delay_days

    def decide_after_first_round(self, decision: str, delay_days: float) -> None:
        """Remove later rounds, and set `decision` at `delay_days` after the last first-round review."""
        self.reviews = self.first_reviews
        self.decision, self.decided_offset = decision, self.reviewed_offset + delay_days
        self.invitations = [
            invitation
            for invitation in self.invitations
            if (invitation.declined_offset or invitation.invited_offset) < self.decided_offset
        ]

    def compress_timeline(self, max_days: float) -> None:
        """Scale the review times so that the decision takes at most `max_days`."""
        scale = min(1.0, max_days / self.decided_offset)
        self.decided_offset *= scale
        for review in self.reviews:
            review.invited_offset *= scale
            review.responded_offset *= scale
            review.completed_offset *= scale
        for invitation in self.invitations:
            invitation.invited_offset *= scale
            invitation.declined_offset = invitation.declined_offset and invitation.declined_offset * scale
