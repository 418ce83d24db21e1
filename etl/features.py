"""Run the signals and pool their findings into feature tables: seven statistics and a cosine per role."""

import logging
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from db.ids import SYSTEM_SEPARATOR, extract_systems
from etl.calibration.surprisal import HARD_FACT_SURPRISAL
from etl.progress import log_duration, track_progress
from etl.relations.similar_manuscripts import find_similar_manuscripts
from etl.relations.similar_reports import get_written_reports
from etl.relations.teams import get_current_authors
from etl.signals import SIGNALS, Kind, Role, Signal, Statistic
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot

logger = logging.getLogger(__name__)

FEATURE_COLUMNS = {
    role: [statistic.column for statistic in Statistic if statistic.role is role] for role in Role
}
# Order of the p-norm that pools a statistic's signals. They are correlated, so the strongest should dominate.
POOLING_POWER = 3
_KEY_BASE = 2**32  # A packed key is submission * _KEY_BASE + person.


@dataclass(frozen=True)
class SignalResults:
    """The findings of each signal that ran, by signal name, with the snapshot's indices for ids."""

    findings: dict[str, pd.DataFrame]
    strata: pd.DataFrame  # The result of ``build_strata``.

    @property
    def submission_count(self) -> int:
        return len(self.strata)

    def select_submissions(self, submissions: np.ndarray) -> Self:
        """Return the surprisals of ``submissions``, renumbered in the order given. Duplicates are allowed."""
        findings = {}
        for name, rows in self.findings.items():
            own = rows["submission"].to_numpy()
            # Row i of this matrix lists the findings of submission i.
            by_submission = sparse.csr_array(
                (np.ones(len(own), bool), (own, np.arange(len(own)))), (self.submission_count, len(own))
            )
            new_indices, row_indices = by_submission[submissions].nonzero()
            columns = {column: rows[column].to_numpy()[row_indices] for column in ("person", "surprise")}
            findings[name] = pd.DataFrame({"submission": new_indices.astype(int), **columns}, copy=False)
        return type(self)(findings, self.strata.take(submissions).reset_index(drop=True))

    def build_feature_table(self, role: Role, participants: pd.DataFrame | None = None) -> pd.DataFrame:
        """Return the columns ``submission``, ``person`` and ``FEATURE_COLUMNS[role]`` (pooled surprisals)."""
        columns = FEATURE_COLUMNS[role]
        column_indices = {
            name: columns.index(SIGNALS[name].statistic.column)
            for name in self.findings
            if SIGNALS[name].role is role
        }
        keys, sums = self.sum_powers(role, column_indices, len(columns), participants)
        return keys.join(pd.DataFrame(sums ** (1 / POOLING_POWER), columns=columns))

    def sum_powers(
        self,
        role: Role,
        column_by_signal: Mapping[str, int],
        column_count: int,
        participants: pd.DataFrame | None = None,
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """Return rows of (submission, person), and per row and column the sum of surprisal ** POOLING_POWER.

        There is a row for each person with a finding and for each row of ``participants``. Each submission
        also has a row with no person: for authors it is the whole byline, for reviewers the editor and the
        anonymous reviewers. A finding about the whole submission counts in all of its rows.
        """
        # Sums of surprisal ** POOLING_POWER: those added to every person's row, and the no-person row's.
        shared_sums = np.zeros((self.submission_count, column_count))
        no_person_sums = shared_sums.copy()
        personal_parts = [(np.empty(0, np.int64),) * 3]
        for name, column in column_by_signal.items():
            signal, rows = SIGNALS[name], self.findings[name]
            powers = rows["surprise"].to_numpy() ** POOLING_POWER
            has_person = rows["person"].to_numpy() != MISSING_INDEX
            if role is Role.AUTHOR:
                is_shared, in_no_person_row = ~has_person, np.ones_like(has_person)
            else:
                is_shared = np.full(len(rows), signal.kind is Kind.EDITOR)
                in_no_person_row = is_shared | ~has_person
            for sums, mask in ((shared_sums, is_shared), (no_person_sums, in_no_person_row)):
                maxima = np.zeros(self.submission_count)
                np.maximum.at(maxima, rows["submission"].to_numpy()[mask], powers[mask])
                sums[:, column] += maxima
            is_personal = has_person & ~is_shared
            personal_parts.append(
                (_pack_keys(rows)[is_personal], np.full(is_personal.sum(), column), powers[is_personal])
            )
        keys, column_indices, personal_powers = map(np.concatenate, zip(*personal_parts, strict=True))
        row_keys = np.sort(pd.unique(keys if participants is None else np.r_[keys, _pack_keys(participants)]))
        submission, person = np.divmod(row_keys, _KEY_BASE)
        person_sums = shared_sums[submission]
        np.add.at(person_sums, (np.searchsorted(row_keys, keys), column_indices), personal_powers)
        row_ids = {
            "submission": np.r_[np.arange(self.submission_count), submission],
            "person": np.r_[np.full(self.submission_count, MISSING_INDEX), person],
        }
        return pd.DataFrame(row_ids), np.r_[no_person_sums, person_sums]


def run_signals(
    snapshot: Snapshot, excluded_signals: Collection[str] = (), hidden: Mapping[str, np.ndarray] | None = None
) -> SignalResults:
    """Compute the findings of every signal whose required columns are populated, except ``excluded_signals``.

    An excluded signal has no effect at all: the signals that depend on it see no findings of it. Signals with
    no dependencies are cached in ``snapshot``, so another call with other exclusions costs little.
    ``hidden`` has, by signal name, a mask of the submissions on which that signal is excluded likewise.
    """
    with log_duration(logger, "Compared texts"):
        compare_texts(snapshot)
    signals = [
        signal
        for signal in SIGNALS.values()
        if signal.name not in excluded_signals and not signal.get_missing_columns(snapshot.populated_columns)
    ]
    with log_duration(logger, f"Ran {len(signals)} of {len(SIGNALS)} signals") as counts:
        findings = _compute_findings(snapshot, [signal for signal in signals if not signal.depends_on])
        masked_snapshot = _mask_findings(snapshot, excluded_signals)
        findings = _hide_findings(masked_snapshot, findings, hidden or {})
        dependent = _compute_findings(masked_snapshot, [signal for signal in signals if signal.depends_on])
        findings |= _hide_findings(masked_snapshot, dependent, hidden or {})
        counts["findings"] = sum(map(len, findings.values()))
    return SignalResults({signal.name: findings[signal.name] for signal in signals}, build_strata(snapshot))


def _compute_findings(snapshot: Snapshot, signals: list[Signal]) -> dict[str, pd.DataFrame]:
    findings = {}
    for signal in track_progress(signals, "Measuring signals"):
        with log_duration(logger, f"Ran signal {signal.name}", logging.DEBUG) as counts:
            findings[signal.name] = signal.compute_findings(snapshot)
            counts["findings"] = len(findings[signal.name])
    return findings


def _mask_findings(snapshot: Snapshot, signal_names: Collection[str]) -> Snapshot:
    """Return a shallow copy of ``snapshot``, with its own cache, in which these signals have no findings."""
    masked_snapshot = copy(snapshot)
    masked_snapshot.cache = dict(snapshot.cache)
    for name in SIGNALS.keys() & signal_names:
        SIGNALS[name].cache_findings(masked_snapshot, SIGNALS[name].shape_findings(pd.DataFrame()))
    return masked_snapshot


def _hide_findings(
    masked_snapshot: Snapshot, findings: dict[str, pd.DataFrame], hidden: Mapping[str, np.ndarray]
) -> dict[str, pd.DataFrame]:
    """Drop the ``hidden`` findings, hard facts aside, from ``findings`` and from the snapshot's cache."""
    remaining = dict(findings)
    for name in hidden.keys() & findings.keys():
        rows = findings[name]
        is_kept = ~hidden[name][rows["submission"]] | (rows["surprise"] >= HARD_FACT_SURPRISAL)
        remaining[name] = rows[is_kept].reset_index(drop=True)
        SIGNALS[name].cache_findings(masked_snapshot, remaining[name])
    return remaining


def build_strata(snapshot: Snapshot) -> pd.DataFrame:
    """Return each submission's ``journal``, ``article_type`` and calendar ``quarter`` (counted from 1970).

    Names are in lower case and blank if unknown, and a journal has its system's prefix. Unlike the snapshot's
    codes they are the same in every run, so a model can store them.
    """
    table = snapshot.tables_without_text["submissions"]
    names = table.reindex(columns=["journal", "article_type"]).astype("str").fillna("")
    journals = extract_systems(table["submission_id"]) + SYSTEM_SEPARATOR + names["journal"].str.lower()
    columns = {
        "journal": journals.str.removeprefix(SYSTEM_SEPARATOR),
        "article_type": names["article_type"].str.lower(),
        "quarter": np.nan_to_num(snapshot.get_quarters(snapshot.all_submissions["submitted"])).astype(int),
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def compare_texts(snapshot: Snapshot) -> None:
    """Compute the text relations into the snapshot's cache. Call it first: it has the highest peak memory."""
    find_similar_manuscripts(snapshot)
    if snapshot.has_columns("reviews.text"):
        get_written_reports(snapshot)
    pa.default_memory_pool().release_unused()


def get_role_participants(snapshot: Snapshot, role: Role) -> pd.DataFrame:
    """Return the rows of the current authors, or of the identified reviewers, of every submission."""
    rows = get_current_authors(snapshot) if role is Role.AUTHOR else snapshot.reviews
    return rows[rows["person"] != MISSING_INDEX]


def _pack_keys(rows: pd.DataFrame) -> np.ndarray:
    return rows["submission"].to_numpy() * _KEY_BASE + rows["person"].to_numpy()
