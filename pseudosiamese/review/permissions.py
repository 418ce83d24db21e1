"""Access control. Every page, export and API response reads through a ``RequestContext``.

An account sees the submissions of its journals, except those that its holder wrote, submitted or reviewed or
is named in a finding of, and the rest of any case that contains one of those. Being the handling editor is
no conflict of interest, unless a finding concerns the handling: see ``_withheld_submission_ids``.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Engine, Row

from db.engine import begin_read
from db.repositories.accounts import Account, update_account
from db.repositories.case_history import Status
from db.repositories.records import read_submissions
from db.repositories.review_state import lock_review_state
from db.repositories.scores import Finding, read_findings
from etl.signals import Kind
from pseudosiamese.review.auth.conflicts_of_interest import (
    HANDLING_EDITOR,
    ConflictsOfInterest,
)
from pseudosiamese.review.service import STATUSES, QueueCache, ReviewService

# The unrestricted account of anyone who opens the database directly, from the command line or Python.
OPERATOR = Account(email="", name="")


@dataclass(frozen=True)
class RequestContext:
    """One account's view of the review queue, for the duration of one transaction."""

    connection: Connection
    cache: QueueCache
    account: Account = OPERATOR
    language: str = "en"

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The rows of ``QueueCache.rows`` that this account may see."""
        rows, journals = self.cache.rows, self.account.journals
        if self.is_unrestricted:
            return rows
        return rows[~self._conflict_mask & (journals is None or rows["journal"].isin(journals).to_numpy())]

    @property
    def journals(self) -> list[str]:
        return self.cache.journals if self.account.journals is None else self.account.journals

    @property
    def is_unrestricted(self) -> bool:
        return self.account.journals is None and not self.conflicts.appears_in_log

    @property
    def previously_seen_run_id(self) -> int:
        """The last run, other than the latest, whose queue this account opened."""
        account = self.account
        return account.seen_run if account.seen_run < self.cache.run_id else account.earlier_run

    def read_visible_submissions(self, submission_ids: Iterable[str]) -> dict[str, Row]:
        """Return, by id, the ``submissions`` rows among ``submission_ids`` that this account may see."""
        submissions, journals = read_submissions(self.connection, submission_ids), self.account.journals
        submissions = {
            key: row for key, row in submissions.items() if journals is None or row.journal in journals
        }
        if not (submissions and self.conflicts.appears_in_log):
            return submissions
        indices = self.cache.find_row_indices(submissions)
        hidden_ids = self._withheld_submission_ids.intersection(submissions).union(
            self.cache.rows.index[indices[self._conflict_mask[indices]]]
        )
        return {key: row for key, row in submissions.items() if key not in hidden_ids}

    @cached_property
    def hidden_submission_ids(self) -> frozenset[str]:
        """All the submissions that a conflict of interest hides, for filtering the whole log at once."""
        if not self.conflicts.appears_in_log:
            return frozenset()
        return self._withheld_submission_ids.union(self.cache.rows.index[self._conflict_mask])

    def read_findings(self, submission_ids: Iterable[str]) -> dict[str, list[Finding]]:
        """Return findings by submission id, unredacted: they may name what this account may not see."""
        requested_ids, cached = list(submission_ids), self.cache.findings
        uncached = read_findings(self.connection, (key for key in requested_ids if key not in cached))
        return {key: cached[key] if key in cached else uncached.get(key, []) for key in requested_ids}

    @cached_property
    def conflicts(self) -> ConflictsOfInterest:
        return self.cache.conflicts.get_conflicts(self.connection, self.account.known_as)

    @cached_property
    def _withheld_submission_ids(self) -> frozenset[str]:
        """The submissions, flagged or not, in which the holder has a conflict of interest.

        An editor with a finding about their handling also loses the unflagged submissions that they handled
        and someone else acted on. In a case of the kind ``editor`` that is not explained, they lose all.
        """
        conflicts, cache = self.conflicts, self.cache
        implicated, edited_ids = cache.submissions_by_implicated_person, conflicts.edited_submission_ids
        questioned_ids = edited_ids.intersection(implicated.get(HANDLING_EDITOR, ()))
        withheld_ids = conflicts.involved_submission_ids.union(
            questioned_ids, *(implicated.get(person_id, ()) for person_id in conflicts.person_ids)
        )
        if not questioned_ids:
            return withheld_ids
        rows = cache.rows.take(cache.find_row_indices(questioned_ids))
        if ((rows["kind"] == Kind.EDITOR) & (rows["status"] != STATUSES.index(Status.EXPLAINED))).any():
            return withheld_ids | edited_ids
        unflagged_ids = edited_ids.intersection(cache.states).difference(cache.findings)
        return withheld_ids.union(
            key for key in unflagged_ids if cache.states[key].actor != self.account.email
        )

    @cached_property
    def _conflict_mask(self) -> np.ndarray:
        """Mask of the cache's rows that belong to a case in which the holder has a conflict of interest."""
        cases, indices = self.cache.rows["case"], self.cache.find_row_indices(self._withheld_submission_ids)
        return cases.isin(cases.to_numpy()[indices]).to_numpy()


@contextmanager
def open_read_context(
    service: ReviewService, account: Account = OPERATOR, language: str = "en"
) -> Iterator[RequestContext]:
    """Yield a context in a read transaction, which takes no lock."""
    with begin_read(service.engine) as connection:
        yield RequestContext(connection, service.get_cache(connection), account, language)


@contextmanager
def open_write_context(service: ReviewService, account: Account) -> Iterator[RequestContext]:
    """Yield a context in a transaction that holds the review state lock."""
    with lock_review_state(service.engine) as connection:
        yield RequestContext(connection, service.get_cache(connection), account)


def record_seen_run(engine: Engine, account: Account, run_id: int) -> None:
    """Store that the account has opened the queue of run ``run_id``."""
    if account.seen_run < run_id:
        with lock_review_state(engine) as connection:
            update_account(connection, account.email, seen_run=run_id, earlier_run=account.seen_run)
