"""Read and change the watch list as one account."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from db.clock import get_utc_now
from db.ids import strip_system_prefix
from db.repositories import watch_list as repository
from db.repositories.accounts import Account
from db.repositories.records import read_people
from db.repositories.watch_list import DEFAULT_WATCH_PERIOD, StoredWatchEntry, WatchAction, WatchKind
from pseudosiamese.review.cases.reasons import Submission
from pseudosiamese.review.errors import InvalidFieldError, NotFoundError
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.permissions import RequestContext, open_read_context, open_write_context
from pseudosiamese.review.policies.inputs import validate_reason
from pseudosiamese.review.policies.watch_values import parse_watch_values
from pseudosiamese.review.service import ReviewService
from pseudosiamese.review.watch_access import (
    drop_own_entries,
    get_entry_id,
    read_matched_entries,
    select_editable_entries,
)
from pseudosiamese.scoring.watch_sentences import POSSIBLE_WATCH_MATCH, WATCH_TITLES, format_entry_reason

MAX_VALUES_IN_ERROR = 10
OWN_ENTRY_MESSAGE = N_("You cannot add an entry that covers yourself.")


@dataclass(frozen=True)
class WatchRequest:
    """One value to watch, as typed. ``label`` identifies it in an error, and defaults to the value."""

    value: str
    reason: str
    until: date | None = None
    label: str = ""


@dataclass(frozen=True)
class WatchEvent:
    action: WatchAction
    actor: str  # Empty for the command line.
    at: datetime
    note: str
    until: date


@dataclass(frozen=True)
class WatchEntry:
    """An entry, with its matches in the latest run."""

    entry_id: int
    kind: WatchKind
    value: str
    name: str | None  # Of a person.
    person_key: str | None  # A person's stored id.
    reason: str
    owner: str  # Empty for the command line.
    added_at: datetime
    until: date
    status: str  # "active", "expired", "removed" or "withdrawn".
    case_number: int | None
    editable: bool
    matches: list[Submission]
    possible_matches: list[Submission]
    history: list[WatchEvent]  # Oldest first.


def read_watch_list(
    context: RequestContext, include_ended: bool = False, search_text: str = ""
) -> list[WatchEntry]:
    """Return the entries that the account may read, newest first. By default only those that apply today.

    ``search_text`` keeps those whose value, name or reason contains it.
    """
    today, connection = get_utc_now().date(), context.connection
    all_matches = repository.read_match_findings(connection, list(WATCH_TITLES))
    submissions = context.read_visible_submissions({key for key, _ in all_matches})
    matches = [(key, finding) for key, finding in all_matches if key in submissions]
    editable = {
        each.entry_id: each for each in select_editable_entries(context, repository.read_entries(connection))
    }
    readable = read_matched_entries(context, (finding for _, finding in matches)) | editable
    entries = [entry for _, entry in sorted(readable.items()) if include_ended or entry.is_active(today)]

    matched: dict[tuple[int, bool], list[Submission]] = defaultdict(list)
    for key, finding in matches:
        is_possible = finding.signal == POSSIBLE_WATCH_MATCH
        matched[get_entry_id(finding), is_possible].append(Submission.build_from_row(submissions[key]))
    events: dict[int, list[WatchEvent]] = defaultdict(list)
    for row in repository.read_events(connection, editable.keys() & {entry.entry_id for entry in entries}):
        events[row.entry_id].append(
            WatchEvent(WatchAction(row.action), row.actor, row.at, row.note, row.until)
        )
    people = read_people(connection, (entry.person_id for entry in entries))
    results = [
        WatchEntry(
            entry_id=entry.entry_id,
            kind=WatchKind(entry.kind),
            value=strip_system_prefix(entry.value),
            name=people[entry.person_id].name if entry.person_id in people else None,
            person_key=entry.person_id,
            reason=format_entry_reason(entry, context.language),
            owner=entry.owner,
            added_at=entry.added_at,
            until=entry.until,
            status=entry.end_action or ("active" if entry.until >= today else "expired"),
            case_number=entry.case_number,
            editable=entry.entry_id in editable,
            matches=matched[entry.entry_id, False],
            possible_matches=matched[entry.entry_id, True],
            history=events[entry.entry_id],
        )
        for entry in reversed(entries)
    ]
    text = search_text.strip().lower()
    return [each for each in results if text in f"{each.value}\n{each.name or ''}\n{each.reason}".lower()]


def reload_entries(
    service: ReviewService, account: Account, entry_ids: Collection[int], language: str = "en"
) -> list[WatchEntry]:
    """Read entries that were just saved, in a new transaction, oldest first."""
    with open_read_context(service, account, language) as context:
        entries = read_watch_list(context, include_ended=True)
    return [entry for entry in reversed(entries) if entry.entry_id in entry_ids]


def add_entries(service: ReviewService, account: Account, requests: Sequence[WatchRequest]) -> list[int]:
    """Watch all of ``requests`` or none, and return their entry ids.

    For a value that the account has on the list already, the reason and the expiry are changed instead.
    """
    with open_write_context(service, account) as context:
        requested = _build_entries(context, requests)
        stored = select_editable_entries(context, repository.read_entries(context.connection))
        existing = {
            (each.kind, each.value): each for each in stored if not (each.ended_at or each.case_number)
        }
        changed = []
        for key, request in requested.items():
            if key in existing and (existing[key].reason, existing[key].until) != (
                request.reason,
                request.until,
            ):
                changed.append(replace(existing[key], reason=request.reason, until=request.until))
        repository.update_entries(context.connection, changed)
        events = [(entry, account.email, entry.reason) for entry in changed]
        repository.append_events(context.connection, WatchAction.CHANGED, events)
        new_entries = [entry for key, entry in requested.items() if key not in existing]
        existing |= {
            (each.kind, each.value): each
            for each in repository.insert_entries(context.connection, new_entries)
        }
        return [existing[key].entry_id for key in requested]


def remove_entries(
    service: ReviewService, account: Account, entry_ids: Sequence[int], note: str = ""
) -> None:
    """End the entries. Their history is kept, and the next run no longer flags their matches."""
    note = validate_reason(note, required=False)
    with open_write_context(service, account) as context:
        stored = [
            entry for entry in repository.read_entries(context.connection) if entry.entry_id in entry_ids
        ]
        entries = select_editable_entries(context, stored)
        if len(entries) < len(set(entry_ids)):
            raise NotFoundError(entry_ids)
        entries = [entry for entry in entries if entry.ended_at is None]
        repository.end_entries(context.connection, entries, WatchAction.REMOVED, account.email, note)


def find_entry_ids(context: RequestContext, text: str) -> list[int]:
    """Return the entries, not yet ended, whose value is ``text`` or, failing that, whose number it is."""
    entries = [entry for entry in repository.read_entries(context.connection) if entry.ended_at is None]
    values = {text.strip(), parse_watch_values(context, [text])[0].value}
    emails = {
        key: row.email
        for key, row in read_people(context.connection, (each.person_id for each in entries)).items()
    }
    return [
        entry.entry_id
        for entry in entries
        if values & {entry.value, strip_system_prefix(entry.value), emails.get(entry.value)}
    ] or [entry.entry_id for entry in entries if str(entry.entry_id) == text.strip().removeprefix("#")]


def _build_entries(
    context: RequestContext, requests: Sequence[WatchRequest]
) -> dict[tuple[str, str], StoredWatchEntry]:
    """Return the validated entries by (kind, value). Of several requests for one value, the last applies."""
    account, default_until = context.account, get_utc_now().date() + DEFAULT_WATCH_PERIOD
    values = parse_watch_values(context, [request.value for request in requests])
    if error := next((value.error for value in values if value.error), None):
        labels = [
            each.label or each.value
            for each, value in zip(requests, values, strict=True)
            if value.error == error
        ]
        raise InvalidFieldError("value", error, labels[:MAX_VALUES_IN_ERROR])
    entries = [
        StoredWatchEntry(
            str(kind),
            value,
            validate_reason(request.reason, label=request.label),
            account.email,
            request.until or default_until,
            account.journals,
        )
        for request, (kind, value, _) in zip(requests, values, strict=True)
    ]
    if len(drop_own_entries(context, entries)) < len(entries):
        raise InvalidFieldError("value", OWN_ENTRY_MESSAGE)
    return {(entry.kind, entry.value): entry for entry in entries}
