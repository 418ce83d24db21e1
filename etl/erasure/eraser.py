"""Erase one person from the database and from other texts."""

import re
from collections.abc import Collection
from functools import reduce
from itertools import product

import pandas as pd
from sqlalchemy import Connection

from db.ids import strip_system_prefix
from db.repositories import erasure
from db.repositories.accounts import read_accounts
from db.repositories.cases import delete_attachment, write_attachment
from db.repositories.privacy import ErasureFingerprints
from db.repositories.watch_list import erase_notes_of_deleted_entries
from db.tables.personal_data import Content
from etl.erasure.load_filter import add_name_fingerprints
from etl.erasure.mentions import MentionFinder
from etl.erasure.subject import ErasureSubject, Namesake, list_conflict_keys
from etl.identity.accounts import build_contact_ids
from etl.identity.directory import PersonDirectory
from etl.identity.names import normalize_names

PLAIN_TEXT_SUFFIXES = ".txt", ".md", ".csv", ".tsv"  # Other formats, such as email, can encode their text.


class Eraser:
    """``account_emails`` are those of the subject's accounts in the review service."""

    def __init__(
        self, subject: ErasureSubject, directory: PersonDirectory, account_emails: Collection[str]
    ) -> None:
        self._subject, self._directory = subject, directory
        self._identifiers = sorted({*subject.identifiers, *account_emails})
        self._mentions = MentionFinder(
            [*self._identifiers, *subject.distinct_ids], subject.names, self._find_longer_names()
        )

    def find_namesakes(self, connection: Connection) -> list[Namesake]:
        """Return the occurrences of the name, in the log, notes and accounts, that erasure leaves."""
        namesakes = set(self._subject.namesakes).union(
            Namesake("", "account", account.name, account.email)
            for account in read_accounts(connection)
            if account.email not in self._identifiers and self._mentions.find_name(account.name)
        )

        def inspect_note(text: str, submission_id: str | None) -> str:
            if submission_id and (
                name := self._mentions.find_name(self._erase_from_note(text, submission_id))
            ):
                namesakes.add(Namesake(strip_system_prefix(submission_id), "note", name))
            return text

        erasure.rewrite_texts(connection, Content.FREE_TEXT, inspect_note)
        return sorted(namesakes)

    def erase_from_database(self, connection: Connection) -> None:
        subject, bylines = self._subject, self._directory.bylines
        self._store_fingerprints(connection)
        # Findings name a suggested reviewer, who has no account, by a contact id.
        local_ids = build_contact_ids(subject.suggestions[subject.suggestions["email"].isna()])
        erasure.erase_person_ids(connection, [*subject.person_ids, *subject.identifiers, *local_ids])
        erasure.erase_identifiers(connection, self._identifiers)
        erase_notes_of_deleted_entries(connection)
        erasure.delete_suggestions(connection, subject.suggestions["suggestion_key"].tolist())
        affected_ids = subject.byline_names["submission_id"]
        remaining = bylines[bylines["submission_id"].isin(affected_ids)].drop(subject.byline_names.index)
        new_bylines = remaining.groupby("submission_id")["name"].agg("; ".join).to_dict()
        erasure.write_bylines(connection, dict.fromkeys(affected_ids) | new_bylines)
        erasure.rewrite_texts(connection, Content.FREE_TEXT, self._erase_from_note)
        erasure.rewrite_texts(connection, Content.RAW_INPUT, self._erase_raw_input)

    def erase_from_attachments(self, connection: Connection, dry_run: bool) -> list[str]:
        """Erase the person from attached text files, and return the names of the other files deleted.

        Those cannot be searched reliably, so any that covers one of the person's submissions is deleted.
        """
        deleted_names = []
        for row, content in erasure.iter_attachments(connection):
            text = content.decode(errors="replace")
            is_text = row.file_name.lower().endswith(PLAIN_TEXT_SUFFIXES) and not re.search(
                "[\0\ufffd]", text
            )
            own_ids = [key for key in row.covered_ids if key in self._subject.submission_ids]
            file_name, new_text = (
                reduce(self._erase_from_note, own_ids or [None], value) for value in (row.file_name, text)
            )
            is_changed = (file_name, new_text) != (row.file_name, text)
            if is_text:
                if is_changed and not dry_run:
                    delete_attachment(connection, row.attachment_id)
                    write_attachment(connection, row.attachment_id, file_name, new_text.encode())
            elif own_ids or is_changed:
                deleted_names.append(row.file_name)
                if not dry_run:
                    delete_attachment(connection, row.attachment_id)
        return deleted_names

    def erase_from_digest(self, text: str) -> str:
        """Return a digest without the person. A line is about them if it has their id or a submission's."""
        source_ids = [re.escape(strip_system_prefix(key)) for key in self._subject.submission_ids]
        own_row = re.compile(rf"(?:^|,)(?:{'|'.join(source_ids) or '(?!)'}),")
        return "".join(
            self._erase_from_text(line, self._mentions.has_identifier(line) or bool(own_row.search(line)))
            for line in text.splitlines(keepends=True)
        )

    def _erase_from_note(self, text: str, submission_id: str | None) -> str:
        is_own = submission_id in self._subject.submission_ids
        text = self._erase_from_text(text, is_own or self._mentions.has_identifier(text))
        if submission_id in self._subject.confirmed_ids:
            text = self._mentions.replace_names(text, is_certain=True)
        return self._mentions.replace_titled_names(text) if is_own else text

    def _erase_from_text(self, text: str, is_linked: bool) -> str:
        text = self._mentions.replace_identifiers(text)
        return self._mentions.replace_names(text) if is_linked or not self._subject.namesakes else text

    def _erase_raw_input(self, text: str, _submission_id: str | None) -> str | None:
        return None if self._mentions.has_identifier(text) or self._mentions.find_name(text) else text

    def _find_longer_names(self) -> list[str]:
        """Return the other names in the log that contain one of the subject's."""
        names = pd.concat([self._directory.accounts["name"], self._directory.bylines["name"]]).dropna()
        longer = names[names.str.contains("|".join(map(re.escape, self._subject.names)) or "^$")]
        own_keys = normalize_names(pd.Series(self._subject.names, dtype="str"))
        return longer[~normalize_names(longer).isin(own_keys)].unique().tolist()

    def _store_fingerprints(self, connection: Connection) -> None:
        subject, fingerprints = self._subject, ErasureFingerprints(connection)
        name_keys = normalize_names(pd.Series(subject.names, dtype="str")).dropna()
        fingerprints.add_values("id", subject.person_ids)
        fingerprints.add_values("id", erasure.delete_person_aliases(connection, subject.person_ids))
        fingerprints.add_values("email", (value for value in self._identifiers if "@" in value))
        fingerprints.add_values("orcid", (value for value in self._identifiers if "@" not in value))
        fingerprints.add_values("own name key", name_keys)
        fingerprints.add_values("name key", name_keys if subject.is_any_bearer else ())
        add_name_fingerprints(fingerprints, subject.byline_names)
        add_name_fingerprints(fingerprints, subject.suggestions)
        keys = list_conflict_keys([*subject.person_ids, *self._identifiers], subject.names)
        fingerprints.add_conflicts(product(keys, subject.submission_ids))
        fingerprints.save_fingerprints(connection)
