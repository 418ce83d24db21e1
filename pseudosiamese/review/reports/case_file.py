"""The committee's file: a case's summary, papers, evidence, texts, timeline and verdicts, each given once."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any

from db.ids import strip_system_prefix
from db.repositories.case_history import read_history
from pseudosiamese.review.cases.detail import Case, CaseMember
from pseudosiamese.review.cases.reasons import Reason, build_reasons
from pseudosiamese.review.cases.source_rows import SubmissionRecords, TableExcerpt
from pseudosiamese.review.cases.text_diff import TextMatch, find_text_matches
from pseudosiamese.review.cases.timeline import TimelineEvent, build_timeline
from pseudosiamese.review.evidence_changes import parse_verdict_findings
from pseudosiamese.review.i18n import get_translations, translate_code
from pseudosiamese.review.permissions import RequestContext

MAX_TEXT_MATCHES = 6
MAX_FULL_TIMELINES = 3  # The members after these, less urgent, show only their main dates.


@dataclass(frozen=True)
class Paper:
    member: CaseMember
    authors: list[str]


@dataclass(frozen=True)
class Observation:
    """One sentence, with the submissions of which it holds."""

    reason: Reason
    submission_ids: list[str]


@dataclass(frozen=True)
class SignalSection:
    """One signal's observations across the case, strongest first, with the source rows of the strongest."""

    observations: list[Observation]
    submission_count: int
    excerpts: list[TableExcerpt]


@dataclass(frozen=True)
class VerdictRecord:
    """A verdict and its evidence. Sentences that still stand are counted here, and printed only once."""

    at: datetime | None
    actor: str
    status: str
    submission_ids: list[str]
    settings: dict[str, Any]  # The model, threshold and software version.
    unchanged_count: int
    former: list[Observation]  # In the evidence then, and not now.
    later: list[Observation]  # In the evidence now, and not then.


@dataclass(frozen=True)
class CaseFile:
    papers: list[Paper]
    signals: list[SignalSection]
    matches: list[TextMatch]
    timeline: list[tuple[str, TimelineEvent]]  # With the submission's id.
    verdicts: list[VerdictRecord]


def draft_summary(context: RequestContext, case: Case) -> str:
    """Return the default text of the file's summary."""
    _ = get_translations(context.language).gettext
    submissions = [member.submission for member in case.members]
    dates = sorted(submission.submitted_on for submission in submissions)
    sentences = [
        _("Submissions in this case: %(count)d, received from %(first)s to %(last)s. Accepted: %(accepted)d.")
        % {
            "count": len(submissions),
            "first": dates[0],
            "last": dates[-1],
            "accepted": sum(submission.decision == "accept" for submission in submissions),
        }
    ]
    if kinds := dict.fromkeys(
        translate_code(member.kind, context.language) for member in case.members if member.kind
    ):
        sentences.append(_("The concern: %(kinds)s.") % {"kinds": "; ".join(kinds)})
    return " ".join(sentences)


def build_case_file(context: RequestContext, case: Case) -> CaseFile:
    members = {member.submission.stored_id: member for member in case.members}
    reasons = build_reasons(context, context.read_findings(members))
    records = {key: SubmissionRecords(context, key, reasons[key]) for key in members}
    matches: dict[frozenset[str], TextMatch] = {}
    for member_records in records.values():
        if len(matches) < MAX_TEXT_MATCHES:
            for match in find_text_matches(member_records):
                matches.setdefault(frozenset((match.left.text, match.right.text)), match)
    timeline = [
        (strip_system_prefix(key), event)
        for index, key in enumerate(members)
        for event in build_timeline(
            SubmissionRecords(context, key, []) if index < MAX_FULL_TIMELINES else records[key],
            external=index >= MAX_FULL_TIMELINES,
        )
    ]
    return CaseFile(
        [Paper(member, records[key].author_names) for key, member in members.items()],
        _build_signal_sections(records),
        list(matches.values())[:MAX_TEXT_MATCHES],
        sorted(timeline, key=lambda item: item[1].local_at),
        _build_verdict_records(context, reasons),
    )


def _build_signal_sections(records: dict[str, SubmissionRecords]) -> list[SignalSection]:
    by_signal: dict[str, list[tuple[str, Reason]]] = defaultdict(list)
    pairs = [(key, reason) for key, member_records in records.items() for reason in member_records.reasons]
    for key, reason in sorted(pairs, key=lambda pair: -pair[1].surprise):
        by_signal[reason.signal].append((key, reason))
    return [
        SignalSection(
            _merge_equal_sentences(signal_pairs),
            len({key for key, _ in signal_pairs}),
            records[signal_pairs[0][0]].build_excerpts(signal_pairs[0][1]),
        )
        for signal_pairs in by_signal.values()
    ]


def _build_verdict_records(context: RequestContext, current: dict[str, list[Reason]]) -> list[VerdictRecord]:
    """Return every verdict on the submissions in ``current``, oldest first."""
    entries = [
        entry
        for entry in read_history(context.connection, current)
        if entry.action == "verdict" and entry.evidence
    ]
    verdicts = []
    for _, group in groupby(entries, key=lambda entry: entry.revision):
        first, *others = group
        evidence = {entry.submission_id: entry.evidence or {} for entry in (first, *others)}
        stored = build_reasons(context, {key: parse_verdict_findings(evidence[key]) for key in evidence})
        then, now = (
            {(key, reason.sentence): (key, reason) for key in evidence for reason in reasons[key]}
            for reasons in (stored, current)
        )
        verdicts.append(
            VerdictRecord(
                first.at,
                first.actor,
                first.status,
                [strip_system_prefix(key) for key in evidence],
                evidence[first.submission_id],
                len(then.keys() & now.keys()),
                _merge_equal_sentences([pair for key, pair in then.items() if key not in now]),
                _merge_equal_sentences([pair for key, pair in now.items() if key not in then]),
            )
        )
    return verdicts


def _merge_equal_sentences(pairs: list[tuple[str, Reason]]) -> list[Observation]:
    """Return one observation per distinct sentence among the (stored id, reason) ``pairs``."""
    observations: dict[str, Observation] = {}
    for stored_id, reason in pairs:
        submission_ids = observations.setdefault(reason.sentence, Observation(reason, [])).submission_ids
        if strip_system_prefix(stored_id) not in submission_ids:
            submission_ids.append(strip_system_prefix(stored_id))
    return list(observations.values())
