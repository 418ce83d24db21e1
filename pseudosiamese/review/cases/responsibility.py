"""Propose who is responsible for a confirmed submission, and keep the watch list in step with the cases."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from sqlalchemy import Connection, Row

from db.repositories import watch_list
from db.repositories.case_history import HistoryEntry, Status, read_current_states, read_history
from db.repositories.cases import PersonFinding, read_case_people, read_memberships
from db.repositories.records import read_submissions
from db.repositories.scores import Finding
from db.repositories.watch_list import DEFAULT_WATCH_PERIOD, StoredWatchEntry, WatchAction, WatchKind
from etl.signals import SIGNALS, Kind, Role, Statistic
from pseudosiamese.review.evidence_changes import (
    MIN_COMBINED_SURPRISAL,
    MIN_SIGNIFICANT_SURPRISAL,
    parse_verdict_findings,
)

# Whatever the kind, these findings describe an act of both people that they name,
JOINT_ACT_SIGNALS = frozenset(
    {"self_review", "reviewer_alias", "device_of_an_author", "reviewer_on_editors_device", "twin_reports"}
)
# and these an act of the first. The other one may be the victim.
CITATION_SIGNALS = frozenset({"citation_demands", "same_dois_demanded"})
OWN_ACT_SIGNALS = CITATION_SIGNALS | {
    "report_under_two_names",
    "recycled_report",
    "borrowed_name",
    "own_paper",
}
IMPERSONATION_SIGNALS = frozenset({"borrowed_name", "suggested_borrowed_name"})
# These tie a reviewer to an author. They count where the confirmed kind is one that the two commit together.
PAIR_SIGNALS = frozenset(
    {"reviews_for_one_group", "address_of_an_author", "mail_domain_of_an_author", "reviewers_on_one_device"}
    | {"kind_circle", "reciprocal_reviews", "review_cycle", "review_ring"}
)
# These name one author for the whole byline, who may be a bystander unless they submitted the manuscript.
BYLINE_SIGNALS = frozenset({"reviews_for_one_group", "kind_circle"})
PAIR_KINDS = Kind.FAKE_REVIEWER, Kind.COLLUSION, Kind.MILL
# The statistics whose findings name someone who runs or uses a mill. Volume alone also names honest authors.
MILL_STATISTICS = Statistic.ACCESS, Statistic.IDENTITY, Statistic.EDITS, Statistic.TEAM


def propose_responsible_people(
    submission: Row, findings: Sequence[Finding], kind: str | None, is_kind_chosen: bool = False
) -> set[str]:
    """Return the ids of the people whom ``findings`` implicate, if ``submission`` is confirmed as ``kind``.

    ``is_kind_chosen`` means that an editor gave that kind, and the screening did not. Being on the submission
    implicates nobody, and neither does association with other submissions.
    """
    direct = [each for each in findings if each.signal in SIGNALS and not SIGNALS[each.signal].depends_on]
    significant = [finding for finding in direct if finding.surprise >= MIN_SIGNIFICANT_SURPRISAL]
    signal_names = {finding.signal for finding in significant}
    # A reviewer who demands citations preys on the authors, however often they meet.
    counts_pairs = kind in PAIR_KINDS and CITATION_SIGNALS.isdisjoint(signal_names)
    person_ids: set[str | None] = set()
    for finding in significant:
        signal = SIGNALS[finding.signal]
        if signal.name in JOINT_ACT_SIGNALS or (signal.name in PAIR_SIGNALS and counts_pairs):
            is_bystander = signal.name in BYLINE_SIGNALS and submission.submitter_id not in (
                None,
                finding.other_person_id,
            )
            person_ids |= {finding.person_id, None if is_bystander else finding.other_person_id}
        elif signal.name in OWN_ACT_SIGNALS or (kind == Kind.MILL and signal.statistic in MILL_STATISTICS):
            person_ids.add(finding.person_id)
    has_editor_finding = any(SIGNALS[name].statistic is Statistic.EDITOR for name in signal_names)
    if kind == Kind.EDITOR and (has_editor_finding or is_kind_chosen):
        person_ids.add(submission.editor_id)
    if kind == Kind.DUPLICATE and "open_twice" in signal_names:
        person_ids.add(submission.submitter_id)
    if kind in (Kind.FAKE_REVIEWER, Kind.COLLUSION):
        person_ids |= _find_decisive_reviewers(direct, kind)
    victim_ids = {finding.other_person_id for finding in findings if finding.signal in IMPERSONATION_SIGNALS}
    return set(filter(None, person_ids - victim_ids))


def find_watched_people(
    proposals: Mapping[str, set[str]], person_findings: Mapping[str, str | None]
) -> dict[str, list[str]]:
    """Return, by person id, the confirmed submissions of one case for which they belong on the watch list.

    ``proposals`` has every confirmed submission. An editor's finding on a person overrides them.
    """
    submission_ids: dict[str, list[str]] = defaultdict(list)
    for submission_id, person_ids in sorted(proposals.items()):
        for person_id in person_ids:
            submission_ids[person_id].append(submission_id)
    for person_id, finding in person_findings.items():
        if finding == PersonFinding.RESPONSIBLE and proposals:
            submission_ids.setdefault(person_id, sorted(proposals))
        elif finding is not None:
            submission_ids.pop(person_id, None)
    return dict(submission_ids)


def sync_case_entries(
    connection: Connection, case_numbers: Collection[int] | None = None, actor: str | None = None
) -> None:
    """Add and withdraw the watch-list entries of these cases (None: all) to match their verdicts.

    ``actor`` defaults to whoever last acted on the submission. A person whom an editor has removed returns
    only with a further confirmed submission. The caller holds the review state lock.
    """
    memberships = read_memberships(connection, case_numbers)
    states = (
        read_current_states(connection)
        if case_numbers is None
        else {entry.submission_id: entry for entry in read_history(connection, memberships)}
    )
    states = {key: state for key, state in states.items() if state.status == Status.CONFIRMED}
    proposals: dict[int, dict[str, set[str]]] = defaultdict(dict)
    for key, submission in read_submissions(connection, states.keys() & memberships.keys()).items():
        proposals[memberships[key].case_number][key] = propose_from_verdict(submission, states[key])
    person_findings: dict[int, dict[str, str | None]] = defaultdict(dict)
    for row in read_case_people(connection, case_numbers=list(proposals)):
        person_findings[row.case_number][row.person_id] = row.finding
    expected = {
        (case_number, person_id): submission_ids
        for case_number, by_submission in proposals.items()
        for person_id, submission_ids in find_watched_people(
            by_submission, person_findings[case_number]
        ).items()
    }

    entries = [entry for entry in watch_list.read_entries(connection) if entry.case_number is not None]
    removed = {
        (each.value, key)
        for each in entries
        if each.end_action == WatchAction.REMOVED
        for key in each.covered_ids
    }
    current = {
        (entry.case_number, entry.value): entry
        for entry in entries
        if entry.ended_at is None and (case_numbers is None or entry.case_number in case_numbers)
    }
    added, changed = [], []
    for (case_number, person_id), submission_ids in sorted(expected.items()):
        latest = max((states[key] for key in submission_ids), key=lambda state: state.revision)
        until = (latest.judged_at or latest.at).date() + DEFAULT_WATCH_PERIOD  # type: ignore[union-attr]
        if entry := current.pop((case_number, person_id), None):
            if entry.covered_ids != submission_ids:
                changed.append(replace(entry, covered_ids=submission_ids, until=max(until, entry.until)))
        elif not removed.issuperset((person_id, key) for key in submission_ids):
            owner = latest.actor if actor is None else actor
            added.append(
                StoredWatchEntry(
                    WatchKind.PERSON, person_id, "", owner, until, None, case_number, submission_ids
                )
            )
    watch_list.end_entries(connection, list(current.values()), WatchAction.WITHDRAWN, actor or "")
    watch_list.update_entries(connection, changed)
    watch_list.append_events(connection, WatchAction.CHANGED, [(entry, actor or "", "") for entry in changed])
    watch_list.insert_entries(connection, added)


def propose_from_verdict(submission: Row, verdict: HistoryEntry) -> set[str]:
    """Apply ``propose_responsible_people`` to the evidence that was stored with a verdict."""
    evidence = verdict.evidence or {"findings": []}
    is_kind_chosen = verdict.kind != evidence.get("kind")
    return propose_responsible_people(
        submission, parse_verdict_findings(evidence), verdict.kind, is_kind_chosen
    )


def _find_decisive_reviewers(findings: Sequence[Finding], kind: str) -> set[str]:
    """Return the reviewers whose own findings of ``kind`` would together flag the submission."""
    totals: dict[str, float] = defaultdict(float)
    for finding in findings:
        signal = SIGNALS[finding.signal]
        if finding.person_id and signal.role is Role.REVIEWER and signal.kind == kind:
            totals[finding.person_id] += finding.surprise
    return {person_id for person_id, total in totals.items() if total >= MIN_COMBINED_SURPRISAL}
