"""Findings formatted as sentences, with the people and submissions that the reader may not see redacted."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Self

from sqlalchemy import Row

from db.ids import strip_system_prefix
from db.repositories.records import filter_people_by_journals, read_participations, read_people
from db.repositories.scores import Finding
from db.repositories.watch_list import StoredWatchEntry
from etl.signals import SIGNALS
from pseudosiamese.review.i18n import get_signal_title, get_translations
from pseudosiamese.review.local_time import convert_to_local_time
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.watch_access import get_entry_id, read_matched_entries
from pseudosiamese.scoring.watch_sentences import WATCH_INNOCENT_EXPLANATIONS, WATCH_TITLES, format_match


@dataclass(frozen=True)
class Person:
    stored_id: str  # With the system prefix, if any.
    id: str  # As in the source.
    name: str

    def __str__(self) -> str:
        return self.name if self.name == self.id else f"{self.name} ({self.id})"


@dataclass(frozen=True)
class Submission:
    stored_id: str  # With the system prefix, if any.
    id: str  # As in the source.
    title: str | None
    journal: str | None
    section: str | None
    submitted_at: datetime
    decision: str | None
    time_zone: str | None = None  # Of the journal. ``submitted_at`` is UTC.

    @property
    def submitted_on(self) -> date:
        """The date of submission in the journal's time zone."""
        return convert_to_local_time(self.submitted_at, self.time_zone).date()

    @classmethod
    def build_from_row(cls, row: Row) -> Self:
        source_id = strip_system_prefix(row.submission_id)
        return cls(
            row.submission_id,
            source_id,
            row.title,
            row.journal,
            row.section,
            row.submitted_at,
            row.decision,
            row.time_zone,
        )


@dataclass(frozen=True)
class Reason:
    """One finding, formatted and redacted for one reader."""

    signal: str
    title: str
    sentence: str
    innocent: str  # The innocent explanations of such a finding.
    role: str | None
    surprise: float  # Surprisal: about -log of the probability of this finding on an honest submission.
    new: bool  # Rests on rows that were added or changed since the last verdict.
    person: Person | None
    other_person: Person | None
    related: list[Submission]
    hidden_related_count: int  # Related submissions that the reader may not see.

    @property
    def people(self) -> dict[str, Person]:
        """The people that the sentence names, by stored id."""
        return {person.stored_id: person for person in (self.person, self.other_person) if person}


def read_person_names(context: RequestContext, person_ids: Iterable[str | None]) -> dict[str, Person]:
    """Return people by stored id. The id serves as the name where the log has none."""
    source_ids = {person_id: strip_system_prefix(person_id) for person_id in person_ids if person_id}
    names = {person_id: row.name for person_id, row in read_people(context.connection, source_ids).items()}
    return {
        person_id: Person(person_id, source_id, names.get(person_id) or source_id)
        for person_id, source_id in source_ids.items()
    }


def filter_visible_people(context: RequestContext, person_ids: list[str]) -> list[str]:
    """Return the ``person_ids`` that take part in a submission that the account may see, in order."""
    if context.is_unrestricted:
        return person_ids
    rows = [
        row for row in read_participations(context.connection, person_ids=person_ids) if row.part != "named"
    ]
    visible = context.read_visible_submissions(row.submission_id for row in rows)
    visible_person_ids = {row.person_id for row in rows if row.submission_id in visible}
    return [person_id for person_id in person_ids if person_id in visible_person_ids]


def build_reasons(
    context: RequestContext,
    findings_by_submission: Mapping[str, Sequence[Finding]],
    supplied_people: Mapping[str, Person] | None = None,
    supplied_submissions: Mapping[str, Submission] | None = None,
) -> dict[str, list[Reason]]:
    """Return one reason per finding, by submission id. The caller checks that the account may see those.

    The supplied people and submissions, by stored id, come from the reader's request and are always named.
    """
    _ = get_translations(context.language).gettext
    all_findings = [finding for findings in findings_by_submission.values() for finding in findings]
    related_rows = context.read_visible_submissions(
        {key for finding in all_findings for key in finding.related}
    )
    visible = {key: Submission.build_from_row(row) for key, row in related_rows.items()}
    visible.update(supplied_submissions or {})
    people = read_person_names(context, (key for finding in all_findings for key in _get_person_ids(finding)))
    policy = _NamingPolicy(context, people, visible, findings_by_submission)
    watch_entries = read_matched_entries(context, all_findings)
    redacted_name, redacted_id = _("[someone outside your view]"), _("[a submission outside your view]")
    reasons: dict[str, list[Reason]] = {}
    for submission_id, findings in findings_by_submission.items():
        changed_signals = {
            name for change in context.cache.get_changes(submission_id) for name in change.signals
        }
        reasons[submission_id] = []
        for finding in findings:
            person_ids = _get_person_ids(finding)
            named = [
                (supplied_people or {}).get(person_id or "")
                or policy.get_visible_person(person_id, submission_id, finding)
                for person_id in person_ids
            ]
            names = [
                str(person) if person else person_id and redacted_name
                for person, person_id in zip(named, person_ids, strict=True)
            ]
            first_related = visible.get(finding.related[0]) if finding.related else None
            related = [visible[key] for key in finding.related if key in visible]
            reason = Reason(
                finding.signal,
                *_format_finding(
                    finding,
                    names,
                    first_related.id if first_related else redacted_id,
                    context.language,
                    watch_entries,
                ),
                surprise=finding.surprise,
                new=finding.signal in changed_signals,
                person=named[0],
                other_person=named[1],
                related=related,
                hidden_related_count=len(finding.related) - len(related),
            )
            reasons[submission_id].append(reason)
    return reasons


class _NamingPolicy:
    """Decides whether a finding's people may be named to a restricted account."""

    def __init__(
        self,
        context: RequestContext,
        people: dict[str, Person],
        visible_related_ids: Collection[str],
        submission_ids: Collection[str],
    ) -> None:
        self.people, self.visible_related_ids = people, visible_related_ids
        self.is_unrestricted = context.is_unrestricted
        self.participations: set[tuple[str, str]] = set()
        self.journal_person_ids = set(people)
        if people and not self.is_unrestricted:
            rows = read_participations(
                context.connection,
                submission_ids=[*submission_ids, *visible_related_ids],
                person_ids=list(people),
            )
            self.participations = {(row.submission_id, row.person_id) for row in rows if row.part != "named"}
        if context.account.journals is not None:
            self.journal_person_ids = filter_people_by_journals(
                context.connection, people, context.account.journals
            )

    def get_visible_person(
        self, person_id: str | None, submission_id: str, finding: Finding
    ) -> Person | None:
        if person_id is None:
            return None
        submission_ids = submission_id, *finding.related
        if self.is_unrestricted or any((key, person_id) in self.participations for key in submission_ids):
            return self.people[person_id]
        # Naming a non-participant would reveal whose submission the hidden one is.
        has_hidden = any(key not in self.visible_related_ids for key in finding.related)
        return self.people[person_id] if person_id in self.journal_person_ids and not has_hidden else None


def _get_person_ids(finding: Finding) -> tuple[str | None, str | None]:
    return finding.person_id, finding.other_person_id


def _format_finding(
    finding: Finding,
    names: Sequence[str | None],
    related_label: str,
    language: str,
    watch_entries: Mapping[int, StoredWatchEntry],
) -> tuple[str, str, str, str | None]:
    """Return (title, sentence, innocent explanation, role), also for an unregistered or changed signal."""
    _ = get_translations(language).gettext
    if finding.signal in WATCH_TITLES:
        entry = watch_entries.get(get_entry_id(finding))
        sentence = format_match(finding.signal, finding.figures, names[0], entry, language)
        innocent = WATCH_INNOCENT_EXPLANATIONS[finding.signal].get_text(language)
        return get_signal_title(finding.signal, language), sentence, innocent, None

    def format_fallback() -> str:
        figures = ", ".join(
            f"{name} = {value:g}" for name, value in finding.figures.items() if value is not None
        )
        details = "; ".join(filter(None, (*names, related_label if finding.related else None, figures)))
        return _("Unusual by this check: %(details)s.") % {"details": details or finding.signal}

    signal = SIGNALS.get(finding.signal)
    if signal is None:
        innocent = _("This check was added locally. Ask its author what else can cause it.")
        return get_signal_title(finding.signal, language), format_fallback(), innocent, None
    try:
        sentence = signal.format_reason(
            finding.figures, person=names[0], other_person=names[1], other=related_label, language=language
        )
    except (KeyError, TypeError):
        sentence = format_fallback()
    return signal.title.get_text(language), sentence, signal.innocent.get_text(language), signal.role.value
