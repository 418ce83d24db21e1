"""A case: the submissions that belong together, the status of each, and their history."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date, datetime

import pandas as pd
from xxhash import xxh3_64_hexdigest

from db.repositories.case_history import Status
from db.repositories.cases import read_memberships, read_retirement_times, resolve_case_number
from db.repositories.records import find_submission_ids
from db.repositories.scores import Finding, read_scores
from pseudosiamese.review.cases.case_record import (
    Attachment,
    CaseOutcome,
    CasePerson,
    CaseRecord,
    read_case_record,
)
from pseudosiamese.review.cases.history import HistoryEvent, read_history_events
from pseudosiamese.review.cases.reasons import Submission
from pseudosiamese.review.cases.updates import describe_updates
from pseudosiamese.review.errors import NotFoundError
from pseudosiamese.review.evidence_changes import MIN_SIGNIFICANT_SURPRISAL, hash_significant_evidence
from pseudosiamese.review.i18n import N_, get_signal_title, get_translations
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.service import STATUSES, convert_rows_to_dicts

# Advice for editors: by kind while a submission is open, and by status afterwards.
NEXT_STEPS: dict[str | None, str] = {
    "mill": N_(
        "Hold any that are still open. Ask each corresponding author, in neutral words, who prepared and"
        " submitted the manuscript, and for the underlying data. Write to institutional addresses that you"
        " find yourself."
    ),
    "duplicate": N_(
        "Read the two manuscripts side by side and judge the overlap. If it is substantial, show it to the"
        " corresponding author and ask for an explanation. Honest error is a common outcome."
    ),
    "fake_reviewer": N_(
        "Reach the reviewer through contact details that you find independently, not those on the account,"
        " and ask whether they wrote the report. They may be the victim. If the paper is still open, seek"
        " another review."
    ),
    "collusion": N_(
        "Check whether these ties were declared. Have someone unconnected with the group review the"
        " manuscript afresh, and look at the group's earlier papers."
    ),
    "editor": N_(
        "Ask a senior editor who was not involved to read the reviews and the decisions. Keep the case from"
        " the handling editor until that is done."
    ),
    "watch_list": N_(
        "Read why the entry was made, and check this manuscript and its reviewers before it goes further."
        " If the watched person is a reviewer or the editor, have someone else take their part."
    ),
    "waiting": N_(
        "If no reply has come by the follow-up date, write to the other authors, and then to the institution."
    ),
    "referred": N_("Ask the body that has the case for news every three to six months."),
    "confirmed": N_(
        "Act in your editorial system, which this verdict does not change: stop the paper if it is not yet"
        " published, or consider a retraction if it is. Tell those concerned and their institution."
    ),
    "explained": N_(
        "Nothing more is needed here. The case returns to the queue only if the rows behind it change"
        " or a new paper joins."
    ),
    None: N_("Compare the record with the manuscript and its reviews. Any verdict that you give is kept."),
}
MAX_LINKED_CASES = 20


@dataclass(frozen=True)
class CaseMember:
    """One submission of a case, with its current review state."""

    submission: Submission
    score: float | None  # None until a run has scored it.
    flagged: bool
    kind: str | None
    status: Status
    returned: bool = False  # The rows behind its last verdict have changed.
    assignee: str | None = None
    follow_up: date | None = None
    updates: list[str] = field(default_factory=list)  # What is new since a verdict, as sentences.
    retired_at: datetime | None = None  # When it was found deleted at its source.


@dataclass(frozen=True)
class LinkedCase:
    """Another case, to whose submission this one's findings point."""

    case_number: int
    submission: Submission


@dataclass(frozen=True)
class Case:
    """A case, opened at one of its submissions."""

    case_number: int | None  # None for a submission that was never flagged and that no one has acted on.
    focus: CaseMember  # The submission that was requested.
    members: list[CaseMember]  # Most urgent first.
    people: list[CasePerson]
    attachments: list[Attachment]
    outcome: CaseOutcome | None
    linked_cases: list[LinkedCase]
    signal_counts: dict[str, int]  # Signal title -> number of members on which it has a finding.
    history: list[HistoryEvent]  # Latest first.
    next_step: str
    can_undo: bool
    version: str  # For optimistic locking: changes with the members, their evidence or any action.

    @property
    def undecided_members(self) -> list[CaseMember]:
        return [member for member in self.members if not member.status.closed]

    def get_attachment(self, attachment_id: int) -> Attachment:
        """Return an attachment, or raise ``NotFoundError`` if this reader has none with that id."""
        for attachment in self.attachments:
            if attachment.attachment_id == attachment_id:
                return attachment
        raise NotFoundError(attachment_id)


def read_case(context: RequestContext, requested_id: str) -> Case:
    """Return the case of a submission, given its stored id or, if unambiguous, its id in the source."""
    matches = context.read_visible_submissions(find_submission_ids(context.connection, requested_id))
    if len(matches) != 1:
        raise NotFoundError(requested_id)
    (focus_id,) = matches
    case_number = _get_case_number(context, focus_id)
    members = _read_members(context, context.rows[context.rows["case"] == case_number])
    if focus_id not in members:
        score = read_scores(context.connection, [focus_id])[focus_id].score
        submission = Submission.build_from_row(matches[focus_id])
        members[focus_id] = CaseMember(submission, score, False, None, Status.OPEN)
    for submission_id, retired_at in read_retirement_times(context.connection, members).items():
        members[submission_id] = replace(members[submission_id], retired_at=retired_at)
    findings, focus = context.read_findings(members), members[focus_id]
    record = read_case_record(context, case_number, members) if case_number else CaseRecord()
    signal_counts = Counter(
        signal
        for member_findings in findings.values()
        for signal in dict.fromkeys(finding.signal for finding in member_findings)
    )
    next_step = NEXT_STEPS.get(focus.kind if focus.status is Status.OPEN else focus.status, NEXT_STEPS[None])
    return Case(
        case_number=case_number,
        focus=focus,
        members=list(members.values()),
        people=record.people,
        attachments=record.attachments,
        outcome=record.outcome,
        linked_cases=_read_linked_cases(context, case_number, findings),
        signal_counts={
            get_signal_title(signal, context.language): count for signal, count in signal_counts.most_common()
        },
        history=read_history_events(context, members, record),
        next_step=get_translations(context.language).gettext(next_step),
        can_undo=any(context.cache.get_state(key).step for key in members),
        version=_compute_version(context, findings, record),
    )


def read_case_by_number(context: RequestContext, case_number: int) -> Case:
    """Return a case, opened at its most urgent submission. A merged case's number gives its successor."""
    current_number = resolve_case_number(context.connection, case_number)
    queued_ids = list(context.rows.index[context.rows["case"] == current_number])
    member_ids = queued_ids or sorted(read_memberships(context.connection, [current_number or 0]))
    visible = context.read_visible_submissions(member_ids)
    if not visible:
        raise NotFoundError(case_number)
    return read_case(context, next(key for key in member_ids if key in visible))


def _get_case_number(context: RequestContext, submission_id: str) -> int | None:
    """Return a visible submission's case number. Raise if it has left the queue, and its case is hidden."""
    membership = context.cache.memberships.get(submission_id)
    if membership and not context.is_unrestricted and submission_id not in context.rows.index:
        in_all_journals = replace(context, account=replace(context.account, journals=None))
        is_queued, is_visible = (
            (rows["case"] == membership.case_number).any()
            for rows in (context.cache.rows, in_all_journals.rows)
        )
        if is_queued and not is_visible:
            raise NotFoundError(submission_id)
    return membership.case_number if membership else None


def _read_members(context: RequestContext, rows: pd.DataFrame) -> dict[str, CaseMember]:
    submissions, updates = context.read_visible_submissions(rows.index), describe_updates(context, rows)
    return {
        submission_id: CaseMember(
            submission=Submission.build_from_row(submissions[submission_id]),
            score=row["score"],
            flagged=row["flagged"],
            kind=row["kind"],
            status=STATUSES[row["status"]],
            returned=row["returned"],
            assignee=row["assignee"],
            follow_up=row["follow_up"] and row["follow_up"].date(),
            updates=updates.get(submission_id, []),
        )
        for submission_id, row in convert_rows_to_dicts(rows).items()
        if submission_id in submissions
    }


def _read_linked_cases(
    context: RequestContext, case_number: int | None, findings: dict[str, list[Finding]]
) -> list[LinkedCase]:
    related_ids = {
        key
        for member_findings in findings.values()
        for finding in member_findings
        if finding.surprise >= MIN_SIGNIFICANT_SURPRISAL
        for key in finding.related
    }
    numbers = context.cache.rows["case"].take(context.cache.find_row_indices(related_ids))
    numbers = numbers[numbers != case_number]
    visible = context.read_visible_submissions(numbers.index)
    numbers = numbers[numbers.index.isin(list(visible))].drop_duplicates().head(MAX_LINKED_CASES)
    return [
        LinkedCase(int(number), Submission.build_from_row(visible[str(key)]))
        for key, number in numbers.items()
    ]


def _compute_version(context: RequestContext, findings: dict[str, list[Finding]], record: CaseRecord) -> str:
    """Hash only what the account may see, so that the version reveals no action on other journals."""
    members = [
        (
            key,
            context.cache.get_state(key).revision,
            sorted(hash_significant_evidence(rows)),
            context.cache.get_changes(key),
        )
        for key, rows in sorted(findings.items())
    ]
    return xxh3_64_hexdigest(repr((members, [event.revision for event in record.events])).encode())
