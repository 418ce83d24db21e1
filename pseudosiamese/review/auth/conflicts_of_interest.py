"""Where an account's holder may appear in the editorial log, which decides the cases hidden from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from threading import Lock

import pandas as pd
from sqlalchemy import Connection

from db.repositories.columnar_cache import read_log_revision
from db.repositories.privacy import ErasureFingerprints
from db.repositories.records import read_participations
from db.repositories.scores import Finding
from etl.erasure.subject import list_conflict_keys
from etl.identity.directory import PersonDirectory
from etl.signals import SIGNALS, Kind

HANDLING_EDITOR = ""  # Sentinel person id for a submission's handling editor.


@dataclass(frozen=True)
class ConflictsOfInterest:
    person_ids: frozenset[str]  # The ids in the log that may be the holder's.
    involved_submission_ids: frozenset[str]  # As author, submitter, reviewer or subject of a finding.
    edited_submission_ids: frozenset[str]  # As handling editor.

    @property
    def appears_in_log(self) -> bool:
        return bool(self.person_ids or self.involved_submission_ids)


class ConflictCache:
    """Conflicts by account, computed on demand and again after every change to the log. Thread-safe."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._log_revision = -1
        self._directory: PersonDirectory | None = None
        self._conflicts: dict[tuple[str, ...], ConflictsOfInterest] = {}

    def get_conflicts(self, connection: Connection, identifiers: tuple[str, ...]) -> ConflictsOfInterest:
        """Return the conflicts of the person with these ids, emails or names."""
        if not identifiers:
            return ConflictsOfInterest(frozenset(), frozenset(), frozenset())
        revision = read_log_revision(connection)
        with self._lock:
            if self._directory is None or revision != self._log_revision:
                self._directory, self._conflicts = PersonDirectory(connection), {}
                self._log_revision = revision
            if identifiers not in self._conflicts:
                self._conflicts[identifiers] = _read_conflicts(connection, self._directory, identifiers)
            return self._conflicts[identifiers]


def find_implicated_people(findings: Iterable[Finding], kind: str | None) -> set[str]:
    """Return the person ids in ``findings``, plus ``HANDLING_EDITOR`` if the handling is suspect."""
    person_ids, kinds = set[str](), {kind}
    for finding in findings:
        person_ids.update(filter(None, (finding.person_id, finding.other_person_id)))
        kinds.add(SIGNALS[finding.signal].kind if finding.signal in SIGNALS else None)
    return person_ids | {HANDLING_EDITOR} if Kind.EDITOR in kinds else person_ids


def _read_conflicts(
    connection: Connection, directory: PersonDirectory, identifiers: tuple[str, ...]
) -> ConflictsOfInterest:
    is_matched = directory.expand_accounts(directory.match_accounts(identifiers), "identifier_group")
    names = [*map(_guess_name, identifiers), *directory.accounts["name"][is_matched].dropna()]
    is_holder = is_matched | _find_possible_accounts(directory, is_matched, names)
    person_ids = frozenset(directory.accounts["person_id"][is_holder])
    rows = read_participations(connection, person_ids=person_ids) if person_ids else []
    involved_ids = {row.submission_id for row in rows if row.part != "editor"}
    involved_ids.update(directory.bylines["submission_id"][directory.byline_names.find_compatible(names)])
    if fingerprints := ErasureFingerprints(connection):
        involved_ids |= fingerprints.read_conflicts(connection, list_conflict_keys(identifiers, names))
    edited_ids = frozenset(row.submission_id for row in rows if row.part == "editor")
    return ConflictsOfInterest(person_ids, frozenset(involved_ids), edited_ids)


def _find_possible_accounts(directory: PersonDirectory, is_matched: pd.Series, names: list[str]) -> pd.Series:
    """Return a mask of the accounts that may be the holder's by name. Another ORCID proves a namesake.

    An account with an email of its own needs the same name; one without needs only a compatible spelling.
    """
    emails, orcids = directory.identifiers["email"], directory.identifiers["orcid"]
    is_similar = directory.account_names.find_compatible(names) & emails.isna()
    is_namesake = orcids.notna() & orcids[is_matched].notna().any()
    is_possible = (is_similar | directory.account_names.find_equal(names)) & ~is_namesake
    return directory.expand_accounts(is_possible, "person")


def _guess_name(identifier: str) -> str:
    """Return the mailbox of an email such as ann.berg@example.org, and any other identifier as it is."""
    mailbox, at_sign, _ = identifier.partition("@")
    if not at_sign:
        return identifier
    return mailbox.rstrip("0123456789") if any(separator in mailbox for separator in "._") else ""
