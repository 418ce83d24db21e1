"""The explanation of one submission's score, as the case page and ``explain`` show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from db.engine import open_database
from db.errors import InputError
from db.ids import SYSTEM_SEPARATOR, strip_system_prefix
from db.repositories.records import find_submission_ids
from db.repositories.scores import read_deviations, read_scores
from etl.signals import Role
from etl.signals.exemptions import describe_exemptions
from pseudosiamese.review.cases.graph import RelationGraph, build_graph
from pseudosiamese.review.cases.reasons import Person, Reason, Submission, build_reasons
from pseudosiamese.review.cases.source_rows import SubmissionRecords, TableExcerpt
from pseudosiamese.review.cases.text_diff import TextMatch, find_text_matches, format_report
from pseudosiamese.review.cases.timeline import TimelineEvent, build_timeline
from pseudosiamese.review.coverage import SkippedSignal, read_coverage
from pseudosiamese.review.permissions import RequestContext, open_read_context
from pseudosiamese.review.service import ReviewService

MAX_PEOPLE_PER_ROLE = 6  # Deviations listed for each role.


@dataclass(frozen=True)
class Evidence:
    """One signal's findings: a reason per person or pair, and the source rows of the first."""

    reasons: list[Reason]
    excerpts: list[TableExcerpt]


@dataclass(frozen=True)
class PersonDeviation:
    person: Person | None  # None for the submission as a whole.
    deviation: float


@dataclass(frozen=True)
class RoleDeviation:
    """A role's deviation is the maximum over its people."""

    role: str
    deviation: float
    people: list[PersonDeviation]


@dataclass(frozen=True)
class Explanation:
    """One submission's stored score and its evidence. A score is never a verdict."""

    submission: Submission
    authors: list[str]
    abstract: str | None
    reports: list[tuple[str, str]]  # (heading, text)
    score: float | None  # None until a run has scored it.
    threshold: float | None
    flagged: bool
    kind: str | None
    roles: list[RoleDeviation]
    evidence: list[Evidence]  # New evidence first, then by descending surprisal.
    matches: list[TextMatch]
    timeline: list[TimelineEvent]
    graph: RelationGraph
    not_run: list[SkippedSignal]
    exemptions: list[str]  # Why some checks do not apply to this submission.

    @property
    def reasons(self) -> list[Reason]:
        return [reason for evidence in self.evidence for reason in evidence.reasons]


def explain(
    submission_id: str, *, db: str | Path | None = None, system: str | None = None, language: str = "en"
) -> Explanation:
    """Return the stored reasons for one submission's score, with their source rows and matching texts."""
    with open_read_context(ReviewService(open_database(db, create=False)), language=language) as context:
        requested_id = system + SYSTEM_SEPARATOR + submission_id if system else submission_id
        stored_ids = find_submission_ids(context.connection, requested_id)
        if not stored_ids:
            raise InputError(
                f"There is no submission '{strip_system_prefix(requested_id)}'."
                " Pass an id that `score --all` lists."
            )
        if len(stored_ids) > 1:
            systems = ", ".join(stored_id.partition(SYSTEM_SEPARATOR)[0] for stored_id in stored_ids)
            raise InputError(
                f"Several systems have a submission '{submission_id}': {systems}. Add --system NAME."
            )
        explanation = build_explanation(context, stored_ids[0])
    if explanation.score is None:
        raise InputError(
            f"Submission '{submission_id}' has not been scored yet. Run `pseudosiamese score` first."
        )
    return explanation


def read_submission_records(context: RequestContext, submission_id: str) -> SubmissionRecords:
    """Return a submission's records and current reasons. The caller checks that the account may see it."""
    reasons = build_reasons(context, context.read_findings([submission_id]))[submission_id]
    return SubmissionRecords(context, submission_id, reasons)


def build_explanation(context: RequestContext, submission_id: str) -> Explanation:
    """Explain a submission, given its stored id. The caller checks that the account may see it."""
    records = read_submission_records(context, submission_id)
    score_row = read_scores(context.connection, [submission_id])[submission_id]
    deviations = read_deviations(context.connection, submission_id)
    roles = []
    for role in Role if score_row.score is not None else ():
        rows = [row for row in deviations if row.role == role][:MAX_PEOPLE_PER_ROLE]
        people = [PersonDeviation(records.people.get(row.person_id), row.deviation) for row in rows]
        roles.append(RoleDeviation(role.value, getattr(score_row, f"{role}_deviation"), people))
    return Explanation(
        submission=Submission.build_from_row(records.submissions[submission_id]),
        authors=records.author_names,
        abstract=records.submissions[submission_id].abstract,
        reports=[format_report(records, review) for review in records.get_reports(submission_id)],
        score=score_row.score,
        threshold=context.cache.run.threshold if context.cache.run else None,
        flagged=bool(score_row.flagged),
        kind=score_row.kind,
        roles=roles,
        evidence=[
            Evidence(group, records.build_excerpts(group[0])) for group in _group_by_signal(records.reasons)
        ],
        matches=find_text_matches(records),
        timeline=build_timeline(records),
        graph=build_graph(records),
        not_run=read_coverage(context).not_run,
        exemptions=describe_exemptions(score_row.exemptions, context.language),
    )


def _group_by_signal(reasons: Sequence[Reason]) -> list[list[Reason]]:
    """Group reasons by signal, new ones first. A pair has a finding in each direction; keep the first."""
    groups: dict[str, dict[frozenset[str], Reason]] = {}
    for reason in sorted(reasons, key=lambda reason: not reason.new):
        is_pair = reason.person and reason.other_person and not reason.related
        deduplication_key = frozenset(reason.people if is_pair else [reason.sentence])
        groups.setdefault(reason.signal, {}).setdefault(deduplication_key, reason)
    return [list(group.values()) for group in groups.values()]
