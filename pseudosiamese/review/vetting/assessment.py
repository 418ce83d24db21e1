"""What the signals, the watch list and the stored record say about each proposed person."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from db.repositories.records import find_submission_ids
from db.repositories.scores import Finding
from etl.calibration.surprisal import MIN_REPORTED_SURPRISAL
from etl.features import SignalResults, run_signals
from etl.signals import SIGNALS, Kind, Role
from etl.snapshot.editorial_log import EditorialLog
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.review.cases.reasons import Person, Reason, Submission, build_reasons
from pseudosiamese.review.coverage import SkippedSignal, read_coverage
from pseudosiamese.review.errors import InvalidActionError, NotFoundError
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.overview.facts import OverviewFilters
from pseudosiamese.review.overview.figures import Group, build_groups
from pseudosiamese.review.overview.portfolio import Overview, OverviewCache
from pseudosiamese.review.overview.rankings import GroupType
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.policies.screening import find_match_findings
from pseudosiamese.review.queue.person import Mention, PersonCase, read_person_detail
from pseudosiamese.review.queue.search import PersonProfile
from pseudosiamese.review.vetting.candidates import Candidate, add_invitations, resolve_candidate
from pseudosiamese.scoring.findings import (
    convert_indices_to_ids,
    convert_to_findings,
    select_reported_findings,
)
from pseudosiamese.scoring.snapshot_loader import build_trial_snapshot

MAX_CANDIDATES = 20
MAX_MENTIONS = 5
# These ties are reported before an invitation even in a journal where they are too common to be evidence.
CONFLICT_SIGNALS = ("reviewed_by_coauthor", "address_of_an_author", "device_of_an_author", "borrowed_name")


@dataclass(frozen=True)
class Assessment:
    """One proposed person. ``reasons`` are what a run would report once they had been invited."""

    label: str
    accounts: list[PersonProfile]  # Empty if the reader knows of none.
    has_profile: bool  # Whether a name and an affiliation are known, which the identity signals need.
    reasons: list[Reason]
    cases: list[PersonCase]
    mention_count: int  # Before truncation.
    mentions: list[Mention]  # Stored findings that name the person, the strongest of each signal.
    records: list[Group]  # As editor and as reviewer, beside their peers.


@dataclass(frozen=True)
class Vetting:
    submission: Submission | None
    people: list[Assessment]
    not_run: list[SkippedSignal]


def vet_people(
    context: RequestContext, overviews: OverviewCache, values: Sequence[str], submission_id: str | None = None
) -> Vetting:
    """Assess the people that ``values`` name, as reviewers of a submission or for any invitation."""
    values = [value for value in values if value.strip()]
    if not 1 <= len(values) <= MAX_CANDIDATES:
        raise InvalidActionError(N_("Give from one to twenty people."))
    submission = None if submission_id is None else _read_submission(context, submission_id)
    overview, engine = overviews.get_overview(context, OverviewFilters()), context.connection.engine
    stored_id, log = submission.stored_id if submission else None, EditorialLog.load_from_database(engine)
    stored_snapshot = Snapshot(log)
    resolved = (resolve_candidate(context, stored_snapshot, value, stored_id) for value in values)
    candidates = list({candidate.account_id: candidate for candidate in resolved}.values())
    # The watch list is matched on placeholders, since a decided submission matches no later entry.
    placeholders = build_trial_snapshot(engine, add_invitations(log, candidates, None))
    snapshot = (
        build_trial_snapshot(engine, add_invitations(log, candidates, stored_id))
        if stored_id
        else placeholders
    )
    results, matches = run_signals(snapshot), convert_to_findings(find_match_findings(engine, placeholders))
    assessments = []
    for candidate in candidates:
        findings = _select_findings(snapshot, results, candidate, stored_id or candidate.placeholder_id)
        findings = [*matches.get(candidate.placeholder_id, []), *findings]
        assessments.append(_assess_candidate(context, overview, candidate, findings, stored_id))
    not_run = [
        skipped
        for skipped in read_coverage(context).not_run
        if skipped.signal not in results.findings and _is_about_reviewers(skipped.signal)
    ]
    return Vetting(submission, assessments, not_run)


def _read_submission(context: RequestContext, input_value: str) -> Submission:
    rows = context.read_visible_submissions(find_submission_ids(context.connection, input_value.strip()))
    if not rows:
        raise NotFoundError(input_value)
    if len(rows) > 1:
        raise InvalidActionError(N_("Several systems have a submission with that id. Name the system."))
    return Submission.build_from_row(*rows.values())


def _is_about_reviewers(signal_name: str) -> bool:
    signal = SIGNALS.get(signal_name)
    return signal is not None and signal.role is Role.REVIEWER and signal.kind is not Kind.EDITOR


def _select_findings(
    snapshot: Snapshot, results: SignalResults, candidate: Candidate, submission_id: str
) -> list[Finding]:
    """Return the reportable findings on the candidate's invitation, with its account as ``person_id``."""
    submission = pd.Index(snapshot.submission_ids).get_loc(submission_id)
    person = snapshot.accounts["person"][pd.Index(snapshot.account_ids).get_loc(candidate.account_id)]
    selected = {}
    for name in filter(_is_about_reviewers, results.findings):
        rows = results.findings[name]
        rows = rows[(rows["submission"] == submission) & (rows["person"] == person)]
        if name in CONFLICT_SIGNALS:
            rows = rows.assign(surprise=rows["surprise"].clip(lower=MIN_REPORTED_SURPRISAL))
        selected[name] = rows
    is_flagged = np.zeros(results.submission_count, bool)
    reported = select_reported_findings(replace(results, findings=selected), list(selected), is_flagged)
    findings = convert_to_findings(convert_indices_to_ids(snapshot, reported)).get(submission_id, [])
    return [finding._replace(person_id=candidate.account_id) for finding in findings]


def _assess_candidate(
    context: RequestContext,
    overview: Overview,
    candidate: Candidate,
    findings: list[Finding],
    submission_id: str | None,
) -> Assessment:
    details = []
    for person_id in candidate.stored_ids:
        with suppress(NotFoundError):
            details.append(read_person_detail(context, person_id))
    accounts = [detail.profile for detail in details]
    people = {account.person.stored_id: account.person for account in accounts}
    # An account that the reader may not see is called by what the reader typed.
    person = people.get(candidate.account_id) or Person(candidate.label, candidate.label, candidate.label)
    findings = [each for each in findings if each.other_person_id not in context.conflicts.person_ids]
    key = submission_id or candidate.placeholder_id
    reasons = build_reasons(context, {key: findings}, supplied_people={candidate.account_id: person})[key]
    mentions = sorted(
        (mention for detail in details for mention in detail.mentions), key=lambda each: -each.reason.surprise
    )
    strongest: dict[str, Mention] = {}
    for mention in mentions:
        strongest.setdefault(mention.reason.signal, mention)
    primary_ids = overview.facts.primary_ids.reindex(list(people))
    records = []
    for group_type in (GroupType.EDITOR, GroupType.REVIEWER):
        ranking = overview.get_ranking(group_type)
        records += build_groups(ranking[ranking.index.isin(primary_ids)], group_type)
    return Assessment(
        label=candidate.label,
        accounts=accounts,
        has_profile=bool(accounts) or candidate.profile.keys() >= {"name", "affiliation"},
        reasons=reasons,
        cases=[case for detail in details for case in detail.cases],
        mention_count=sum(detail.mention_count for detail in details),
        mentions=list(strongest.values())[:MAX_MENTIONS],
        records=records,
    )
