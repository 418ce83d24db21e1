"""Which entries of the watch list an account may read and change."""

from collections.abc import Iterable, Sequence

from db.repositories.records import read_people
from db.repositories.scores import Finding
from db.repositories.watch_list import StoredWatchEntry, WatchKind, read_entries
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.scoring.watch_sentences import WATCH_TITLES


def select_editable_entries(
    context: RequestContext, entries: Sequence[StoredWatchEntry]
) -> list[StoredWatchEntry]:
    """Return the entries from the account's own journals and cases that are not about its holder."""
    journals = context.account.journals
    covered_ids = {key for entry in entries for key in entry.covered_ids}
    visible_ids = (
        covered_ids if context.is_unrestricted else set(context.read_visible_submissions(covered_ids))
    )

    def is_in_scope(entry: StoredWatchEntry) -> bool:
        if entry.case_number is not None:
            return visible_ids.issuperset(entry.covered_ids)
        return journals is None or (entry.journals is not None and set(journals).issuperset(entry.journals))

    return list(filter(is_in_scope, drop_own_entries(context, entries)))


def read_matched_entries(context: RequestContext, findings: Iterable[Finding]) -> dict[int, StoredWatchEntry]:
    """Return, by id, the entries that the account may read among those matched in visible ``findings``.

    An entry that was made for all journals may be read wherever it matches.
    """
    entry_ids = {get_entry_id(finding) for finding in findings if finding.signal in WATCH_TITLES}
    if not entry_ids:
        return {}
    entries = read_entries(context.connection, entry_ids)
    shared = [entry for entry in entries if entry.case_number is None and entry.journals is None]
    readable = *select_editable_entries(context, entries), *drop_own_entries(context, shared)
    return {entry.entry_id: entry for entry in readable}


def get_entry_id(match: Finding) -> int:
    return int(match.figures["entry_id"])


def drop_own_entries(context: RequestContext, entries: Sequence[StoredWatchEntry]) -> list[StoredWatchEntry]:
    """Drop the entries for the account holder's ids, emails, ORCIDs and email domains."""
    person_ids = context.conflicts.person_ids
    rows = read_people(context.connection, person_ids).values() if entries else ()
    values = (
        *context.account.known_as,
        *person_ids,
        *(value for row in rows for value in (row.email, row.orcid)),
    )
    own_values = {value.lower() for value in values if value}

    def is_own(entry: StoredWatchEntry) -> bool:
        if entry.kind == WatchKind.DOMAIN:
            return any(value.endswith((f"@{entry.value}", f".{entry.value}")) for value in own_values)
        return entry.value.lower() in own_values

    return [entry for entry in entries if not is_own(entry)]
