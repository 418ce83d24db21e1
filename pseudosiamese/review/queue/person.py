"""One person: their roles, the findings that name them, editors' conclusions and their linked accounts."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Row

from db.repositories.cases import PersonFinding, read_case_people
from db.repositories.records import (
    read_accounts_sharing_identifiers,
    read_authorships,
    read_participations,
    read_people,
    read_reviews,
    read_submissions,
)
from etl.identity.accounts import get_personal_identifiers
from pseudosiamese.review.cases.case_record import read_case_record
from pseudosiamese.review.cases.reasons import (
    Person,
    Reason,
    Submission,
    build_reasons,
    filter_visible_people,
    read_person_names,
)
from pseudosiamese.review.errors import NotFoundError
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.queue.search import PersonProfile, SubmissionSummary, read_profiles, read_summaries

MAX_SUBMISSIONS_PER_PERSON = 500
REVIEW_ROLES = (
    "invited",
    "declined",
    "reviewer",
)  # Of a person's rows on one submission, the last here applies.
MAX_MENTIONS = 50
MAX_LINKED_ACCOUNTS = 50


@dataclass(frozen=True)
class PersonCase:
    """A case that lists the person, with the editors' finding on them."""

    case_number: int
    finding: PersonFinding | None
    note: str
    actor: str
    at: datetime


@dataclass(frozen=True)
class Mention:
    """An observation on ``submission`` that names the person."""

    submission: Submission
    reason: Reason


@dataclass(frozen=True)
class LinkedAccount:
    profile: PersonProfile
    shared_columns: list[str]  # "email", "orcid" or both.


@dataclass(frozen=True)
class PersonDetail:
    """A person, and their roles in the submissions that the account may see."""

    profile: PersonProfile
    submission_count: int  # Before truncation.
    submissions: list[SubmissionSummary]  # Those in the queue first, then the newest.
    roles: dict[str, list[str]]  # By stored submission id: keys of ``PARTICIPANT_LABELS``.
    cases: list[PersonCase]
    mention_count: int  # Before truncation.
    mentions: list[Mention]  # Strongest first.
    linked_accounts: list[LinkedAccount]


def read_person_detail(context: RequestContext, person_id: str) -> PersonDetail:
    """Return a person by stored id. A restricted account must be able to see one of their submissions."""
    participations = read_participations(context.connection, person_ids=[person_id])
    visible = context.read_visible_submissions({row.submission_id for row in participations})
    own_ids = {row.submission_id for row in participations if row.part != "named"} & visible.keys()
    if not own_ids and not (context.is_unrestricted and read_people(context.connection, [person_id])):
        raise NotFoundError(person_id)
    queued_ids = set(context.rows.index[context.rows.index.isin(own_ids)])
    submission_ids = sorted(
        own_ids, key=lambda key: (key in queued_ids, visible[key].submitted_at, key), reverse=True
    )
    del submission_ids[MAX_SUBMISSIONS_PER_PERSON:]
    named_ids = {row.submission_id for row in participations if row.part == "named"} & visible.keys()
    mentions = _read_mentions(context, person_id, {key: visible[key] for key in sorted(named_ids)})
    roles = _read_roles(context, {key: visible[key] for key in submission_ids})
    return PersonDetail(
        profile=read_profiles(context, [person_id])[0],
        submission_count=len(own_ids),
        submissions=read_summaries(context, submission_ids),
        roles={key: roles[key, person_id] for key in submission_ids},
        cases=read_person_cases(context, person_id),
        mention_count=len(mentions),
        mentions=mentions[:MAX_MENTIONS],
        linked_accounts=_read_visible_linked_accounts(context, person_id),
    )


def read_person_cases(context: RequestContext, person_id: str) -> list[PersonCase]:
    """Return the cases that list the person, as far as the account may see them."""
    person_cases = []
    for row in read_case_people(context.connection, person_ids=[person_id]):
        member_ids = context.read_visible_submissions(
            context.rows.index[context.rows["case"] == row.case_number]
        )
        people = read_case_record(context, row.case_number, member_ids).people if member_ids else []
        person_cases += [
            PersonCase(row.case_number, listed.finding, listed.note, listed.actor, listed.at)
            for listed in people
            if listed.person.stored_id == person_id
        ]
    return person_cases


def read_participants(context: RequestContext, submission_id: str) -> dict[Person, list[str]]:
    """Return the roles of everyone who takes part in a submission. The caller checks that it is visible."""
    roles = _read_roles(context, read_submissions(context.connection, [submission_id]))
    people = read_person_names(context, (person_id for _, person_id in roles))
    return {people[person_id]: person_roles for (_, person_id), person_roles in roles.items()}


def _read_roles(context: RequestContext, submissions: dict[str, Row]) -> dict[tuple[str, str], list[str]]:
    """Return roles by submission id and person id. One report in any round makes a reviewer."""
    reviews = [
        (row.submission_id, row.reviewer_id, _classify_review(row))
        for row in read_reviews(context.connection, submissions)
    ]
    reviews.sort(key=lambda review: REVIEW_ROLES.index(review[2]))
    review_roles = {(key, person_id): role for key, person_id, role in reviews}
    roles: dict[tuple[str, str], list[str]] = {}
    for submission_id, person_id, role in (
        *(
            (row.submission_id, row.person_id, "former_author" if row.removed_at else "author")
            for row in read_authorships(context.connection, submissions)
        ),
        *((key, row.submitter_id, "submitter") for key, row in submissions.items()),
        *((*pair, role) for pair, role in review_roles.items()),
        *((key, row.editor_id, "editor") for key, row in submissions.items()),
    ):
        if person_id:
            roles.setdefault((submission_id, person_id), []).append(role)
    return roles


def _classify_review(review: Row) -> str:
    """Return "reviewer", "declined" or "invited". A log without invitations lists only actual reviews."""
    if review.declined and not (review.recommendation or review.text):
        return "declined"
    has_report = review.completed_at or review.recommendation or review.text
    is_invitation = review.invited_at or review.responded_at or review.suggested_by_author
    return "invited" if is_invitation and not has_report else "reviewer"


def _read_mentions(context: RequestContext, person_id: str, submissions: dict[str, Row]) -> list[Mention]:
    findings = {
        key: [finding for finding in rows if person_id in (finding.person_id, finding.other_person_id)]
        for key, rows in context.read_findings(submissions).items()
    }
    mentions = [
        Mention(Submission.build_from_row(submissions[key]), reason)
        for key, reasons in build_reasons(context, findings).items()
        for reason in reasons
        if person_id in reason.people
    ]
    return sorted(mentions, key=lambda mention: -mention.reason.surprise)


def _read_visible_linked_accounts(context: RequestContext, person_id: str) -> list[LinkedAccount]:
    """Return the other accounts that have the person's email or ORCID, placeholders aside."""
    accounts = (
        read_accounts_sharing_identifiers(context.connection, person_id).set_index("person_id").sort_index()
    )
    if len(accounts) < 2:
        return []
    identifiers = get_personal_identifiers(accounts.assign(email=accounts["email"].str.lower()))
    is_shared = identifiers.eq(identifiers.loc[person_id]).drop(index=person_id)
    linked_ids = filter_visible_people(context, list(is_shared.index[is_shared.any(axis=1)]))[
        :MAX_LINKED_ACCOUNTS
    ]
    return [
        LinkedAccount(profile, [name for name in is_shared.columns if is_shared.at[key, name]])
        for key, profile in zip(linked_ids, read_profiles(context, linked_ids), strict=True)
    ]
