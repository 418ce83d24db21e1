"""A case's history: the actions on its submissions and on the case as a whole, in one sequence."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from itertools import groupby

from db.ids import strip_system_prefix
from db.repositories.case_history import HistoryEntry, Status, read_history, read_revision_submissions
from db.repositories.cases import CaseAction
from pseudosiamese.review.cases.case_record import REDACTED_NOTE, CaseRecord
from pseudosiamese.review.cases.reasons import read_person_names
from pseudosiamese.review.i18n import N_, get_translations, translate_code
from pseudosiamese.review.permissions import RequestContext

CASE_EVENT_SUMMARIES = {
    CaseAction.TIP: N_("Tip recorded"),
    CaseAction.ADD_SUBMISSIONS: N_("Submissions added"),
    CaseAction.REMOVE_SUBMISSIONS: N_("Submissions removed"),
    CaseAction.MERGE: N_("Case %(other)s merged into case %(number)s"),
    CaseAction.SPLIT_TO: N_("Submissions moved to case %(other)s"),
    CaseAction.SPLIT_FROM: N_("Split from case %(other)s"),
    CaseAction.PERSON: N_("%(person)s: %(value)s"),
    CaseAction.REMOVE_PERSON: N_("%(person)s removed from the case"),
    CaseAction.ATTACH: N_("File attached"),
    CaseAction.REMOVE_ATTACHMENT: N_("File deleted"),
    CaseAction.OUTCOME: N_("Outcome: %(value)s"),
}

_EntriesByKey = Mapping[tuple[str, int | None], HistoryEntry]  # By submission id and revision.


@dataclass(frozen=True)
class HistoryEvent:
    """One action, with those of the case's submissions that it applied to."""

    revision: int
    at: datetime | None
    actor: str
    action: str  # "verdict", "assignment", "follow_up", "note", "undo" or a ``CaseAction``.
    summary: str  # What was done or undone, in the reader's language.
    note: str
    submission_ids: list[str]
    # The resulting state. None for an action on the case as a whole.
    status: str | None = None
    kind: str | None = None
    assignee: str | None = None
    follow_up: date | None = None


def read_history_events(
    context: RequestContext, member_ids: Collection[str], record: CaseRecord
) -> list[HistoryEvent]:
    """Return the history of the members ``member_ids`` and of their case's ``record``, latest first."""
    events = [*_build_submission_events(context, member_ids), *_build_case_events(context, record)]
    return sorted(events, key=lambda event: event.revision, reverse=True)


def _build_submission_events(context: RequestContext, member_ids: Collection[str]) -> Iterator[HistoryEvent]:
    _ = get_translations(context.language).gettext
    entries = read_history(context.connection, member_ids)
    redacted_revisions = _find_redacted_revisions(context, entries)
    by_key: _EntriesByKey = {(entry.submission_id, entry.revision): entry for entry in entries}
    steps: dict[str, int | None] = {}  # By submission id: the revision that an undo would revert.
    for revision, group in groupby(entries, key=lambda entry: entry.revision):
        first, *others = group
        revision_entries = [first, *others]
        if first.action == "undo":
            undone = [by_key[entry.submission_id, steps[entry.submission_id]] for entry in revision_entries]
            summary = _("Undone: %(step)s") % {"step": _summarize_step(undone, by_key, context.language)}
        elif first.action == "note":
            summary = _("Note")
        else:
            summary = _summarize_step(revision_entries, by_key, context.language)
        steps.update((entry.submission_id, entry.step) for entry in revision_entries)
        note = _(REDACTED_NOTE) if revision in redacted_revisions else first.note
        ids = [strip_system_prefix(entry.submission_id) for entry in revision_entries]
        state = first.status, first.kind, first.assignee, first.follow_up
        yield HistoryEvent(revision, first.at, first.actor, first.action, summary, note, ids, *state)


def _summarize_step(entries: list[HistoryEntry], by_key: _EntriesByKey, language: str) -> str:
    """Describe the verdict, assignment and follow-up date that the ``entries`` of one revision set."""
    _ = get_translations(language).gettext
    first, parts = entries[0], []
    pairs = [
        (entry, by_key.get((entry.submission_id, entry.before)) or HistoryEntry("", "")) for entry in entries
    ]
    if first.action == "verdict":
        parts.append(_("Reopened") if first.status == Status.OPEN else translate_code(first.status, language))
        parts.extend(dict.fromkeys(translate_code(entry.kind, language) for entry in entries if entry.kind))
    if first.action == "assignment" or any(entry.assignee != before.assignee for entry, before in pairs):
        parts.append(
            _("Assigned to %(name)s") % {"name": first.assignee} if first.assignee else _("Unassigned")
        )
    if first.action != "assignment" or any(entry.follow_up != before.follow_up for entry, before in pairs):
        if first.follow_up:
            parts.append(_("Follow up on %(day)s") % {"day": first.follow_up.isoformat()})
        elif first.action != "verdict":
            parts.append(_("No follow-up date"))
    return " · ".join(parts)


def _build_case_events(context: RequestContext, record: CaseRecord) -> Iterator[HistoryEvent]:
    _ = get_translations(context.language).gettext
    people = read_person_names(context, (event.person_id for event in record.events))
    file_names = {attachment.attachment_id: attachment.file_name for attachment in record.attachments}
    for event in record.events:
        summary = _(CASE_EVENT_SUMMARIES[CaseAction(event.action)]) % {
            "number": event.case_number,
            "other": event.other_case_number,
            "person": people.get(event.person_id or ""),
            "value": translate_code(event.value or "undecided", context.language),
        }
        if event.revision in file_names:
            summary += f" · {file_names[event.revision]}"
        ids = list(map(strip_system_prefix, event.submission_ids))
        yield HistoryEvent(event.revision, event.at, event.actor, event.action, summary, event.note, ids)


def _find_redacted_revisions(context: RequestContext, entries: list[HistoryEntry]) -> set[int]:
    """Return the revisions whose note also applies to a submission that the account may not see."""
    if context.is_unrestricted:
        return set()
    rows = read_revision_submissions(context.connection, {entry.revision for entry in entries if entry.note})
    visible = context.read_visible_submissions({row.submission_id for row in rows})
    return {row.revision for row in rows if row.submission_id not in visible}
