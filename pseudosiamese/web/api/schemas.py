"""The request and response bodies of the JSON API.

The class and field names are published in ``/openapi.json``, so they must not change. A response is read from
the attributes of a ``pseudosiamese.review`` dataclass; ``validation_alias`` names one that differs.
"""

from datetime import date, datetime

from pydantic import BaseModel, ConfigDict, Field

from db.repositories.case_history import Status
from db.repositories.cases import Outcome, PersonFinding
from etl.signals import Kind
from pseudosiamese.review.cases.transactions import ActionTarget, Scope
from pseudosiamese.review.stages import Stage, StageGroup


class Action(BaseModel):
    model_config = ConfigDict(extra="forbid")

    submission: str
    version: str = Field(description="The case's `version` as you last read it. If it has changed: 409.")
    scope: Scope = "submission"

    @property
    def target(self) -> ActionTarget:
        return ActionTarget(self.submission, self.version, self.scope)


class Note(Action):
    note: str


class Verdict(Note):
    status: Status
    kind: Kind | None = None
    follow_up: date | None = None
    assignee: str | None = Field(
        None, description="An account's email, or null for nobody. Omit it to keep it."
    )


class Assignment(Action):
    assignee: str | None = Field(description="An account's email, or null for nobody.")


class Tip(BaseModel):
    model_config = ConfigDict(extra="forbid")

    submissions: list[str]
    note: str


class CaseEdit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    submission: str = Field(description="Any submission of the case.")
    version: str = Field(description="The case's `version` as you last read it. If it has changed: 409.")
    note: str = ""

    @property
    def target(self) -> ActionTarget:
        return ActionTarget(self.submission, self.version)


class SubmissionsEdit(CaseEdit):
    submissions: list[str]


class Merge(CaseEdit):
    case_numbers: list[int] = Field(max_length=200)


class PersonEdit(CaseEdit):
    person: str = Field(description="A person's key, id or email.")


class PersonFindingEdit(PersonEdit):
    finding: PersonFinding | None = None


class OutcomeEdit(CaseEdit):
    outcome: Outcome


class AttachmentEdit(CaseEdit):
    attachment: int


class ResponseModel(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Person(ResponseModel):
    key: str = Field(validation_alias="stored_id")
    id: str
    name: str


class Paper(ResponseModel):
    key: str = Field(validation_alias="stored_id")
    id: str
    title: str | None
    journal: str | None
    section: str | None
    submitted_at: datetime
    time_zone: str | None = Field(description="The journal's. Every time in the API is UTC.")
    decision: str | None


class NotRun(ResponseModel):
    signal: str
    title: str
    lacks: list[str] = Field(validation_alias="missing_inputs")


class Coverage(ResponseModel):
    """When the latest run ended and what it could check."""

    ended_at: datetime | None
    overdue: bool
    model_version: str | None
    checks: int = Field(validation_alias="signal_count")
    not_run: list[NotRun]
    alerts: list[str]
    hidden_by_rules: int = Field(validation_alias="hidden_flag_count")


class Notice(ResponseModel):
    """A submission of a case that is new, has returned, is assigned or has a follow-up date."""

    paper: Paper = Field(validation_alias="submission")
    new: bool
    returned: bool
    due: bool
    assignee: str | None
    follow_up: date | None
    updates: list[str]


class Item(ResponseModel):
    """A case, represented by its most urgent submission."""

    case_number: int
    lead: Paper
    group: StageGroup
    stage: Stage
    focus: Paper
    notices: list[Notice]
    notice_count: int
    submissions: int = Field(validation_alias="submission_count")
    score: float | None
    kind: str | None
    status: Status
    assignee: str | None
    follow_up: date | None
    new: bool
    returned: bool
    reason: str
    checks: list[str] = Field(validation_alias="signal_titles")


class Queue(ResponseModel):
    cases: list[Item]
    total: int = Field(validation_alias="case_count")
    page: int
    pages: int = Field(validation_alias="page_count")
    by_status: dict[str, int] = Field(validation_alias="status_counts")
    by_group: dict[str, int] = Field(validation_alias="group_counts")
    new: int = Field(validation_alias="new_count")
    due: int = Field(validation_alias="due_count")
    hidden_by_rules: int = Field(validation_alias="hidden_flag_count")


class Member(ResponseModel):
    """One submission of a case, with its current review state."""

    paper: Paper = Field(validation_alias="submission")
    score: float | None
    flagged: bool
    kind: str | None
    status: Status
    returned: bool
    assignee: str | None
    follow_up: date | None
    updates: list[str]
    retired_at: datetime | None


class Act(ResponseModel):
    """One action in the history, with those of the case's submissions that it applied to."""

    at: datetime | None
    actor: str
    action: str
    summary: str
    status: str | None
    kind: str | None
    assignee: str | None
    follow_up: date | None
    note: str
    submissions: list[str] = Field(validation_alias="submission_ids")


class Attribution(ResponseModel):
    note: str
    actor: str
    at: datetime


class CasePerson(Attribution):
    person: Person
    finding: PersonFinding | None


class Attachment(Attribution):
    id: int = Field(validation_alias="attachment_id")
    file_name: str
    byte_count: int


class CaseOutcome(Attribution):
    outcome: Outcome


class LinkedCase(ResponseModel):
    case_number: int
    paper: Paper = Field(validation_alias="submission")


class Case(ResponseModel):
    """A case, opened at one of its submissions. It has no number if it was never flagged or acted on."""

    case_number: int | None
    focus: Member
    members: list[Member]
    people: list[CasePerson]
    attachments: list[Attachment]
    outcome: CaseOutcome | None
    linked_cases: list[LinkedCase]
    checks: dict[str, int] = Field(validation_alias="signal_counts")
    history: list[Act]
    next_step: str
    can_undo: bool
    version: str


class Reason(ResponseModel):
    """One finding, without the people and submissions that the account may not see."""

    signal: str
    title: str
    sentence: str
    innocent: str
    role: str | None
    surprise: float
    new: bool
    person: Person | None
    other_person: Person | None
    related: list[Paper]
    withheld: int = Field(validation_alias="hidden_related_count")


class Excerpt(ResponseModel):
    """Rows of one table of the log."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    more: int = Field(validation_alias="omitted_row_count")


class Evidence(ResponseModel):
    """One signal's findings: a reason per person or pair, and the source rows of the first."""

    reasons: list[Reason]
    excerpts: list[Excerpt]


class Deviation(ResponseModel):
    person: Person | None
    deviation: float


class RoleDeviation(ResponseModel):
    """A role's deviation is the maximum over its people."""

    role: str
    deviation: float
    people: list[Deviation]


class Piece(ResponseModel):
    text: str
    marked: bool


class Side(ResponseModel):
    heading: str
    pieces: list[Piece] = Field(validation_alias="segments")


class Match(ResponseModel):
    title: str
    left: Side
    right: Side


class Moment(ResponseModel):
    at: datetime
    day: int
    text: str
    linked: bool


class Node(ResponseModel):
    person: Person
    parts: list[str] = Field(validation_alias="roles")
    named: bool


class Edge(ResponseModel):
    person: str = Field(validation_alias="person_id")
    paper: str = Field(validation_alias="submission_id")
    part: str = Field(validation_alias="role")


class Graph(ResponseModel):
    """Submissions, their authors and submitters (`writers`), and their reviewers and editors (`judges`)."""

    papers: list[Paper] = Field(validation_alias="submissions")
    writers: list[Node] = Field(validation_alias="author_nodes")
    judges: list[Node] = Field(validation_alias="reviewer_nodes")
    edges: list[Edge]


class Explanation(ResponseModel):
    """One submission's stored score and its evidence. A score is never a verdict."""

    paper: Paper = Field(validation_alias="submission")
    authors: list[str]
    abstract: str | None
    reports: list[tuple[str, str]]
    score: float | None
    threshold: float | None
    flagged: bool
    kind: str | None
    roles: list[RoleDeviation]
    evidence: list[Evidence]
    matches: list[Match]
    timeline: list[Moment]
    graph: Graph
    not_run: list[NotRun]
    exemptions: list[str]


class Listing(ResponseModel):
    paper: Paper = Field(validation_alias="submission")
    score: float | None
    flagged: bool
    status: Status | None


class Profile(ResponseModel):
    person: Person
    email: str | None
    affiliation: str | None
    orcid: str | None
    registered_at: datetime | None


class Found(ResponseModel):
    submissions: list[Listing]
    people: list[Profile]
    cut_short: bool = Field(validation_alias="truncated")


class PersonCase(Attribution):
    case_number: int
    finding: PersonFinding | None


class Mention(ResponseModel):
    paper: Paper = Field(validation_alias="submission")
    reason: Reason


class LinkedAccount(ResponseModel):
    profile: Profile
    shared: list[str] = Field(validation_alias="shared_columns")


class Career(ResponseModel):
    """A person, and their roles in the submissions that the account may see."""

    profile: Profile
    total: int = Field(validation_alias="submission_count")
    submissions: list[Listing]
    parts: dict[str, list[str]] = Field(validation_alias="roles")
    cases: list[PersonCase]
    mention_count: int
    mentions: list[Mention]
    linked_accounts: list[LinkedAccount]


class Recall(ResponseModel):
    """The fraction of all misconduct that was flagged, with its 95% confidence interval."""

    estimate: float
    low: float
    high: float


class Audit(ResponseModel):
    sample: list[Listing]
    judged: int = Field(validation_alias="audited_count")
    missed: int = Field(validation_alias="false_negative_count")
    caught: int = Field(validation_alias="true_positive_count")
    recall: Recall | None
    unaudited_journals: list[str]
