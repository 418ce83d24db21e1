"""The log rows behind a finding: a detector declares them beside the counts that its sentence quotes.

Declaring is cheap. The rows are selected later, and only for the findings of flagged submissions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from etl.calibration.surprisal import MIN_REPORTED_SURPRISAL

EVIDENCE_COLUMNS = ["evidence_source", "evidence_index"]  # Added to findings by ``attach_evidence``.
_ID_COLUMNS = {"submissions": "submission", "people": "person"}


@dataclass(frozen=True)
class RowSet:
    """For each finding, those of ``rows`` whose ``keys`` columns equal the finding's.

    ``table`` is the log table that the rows stand for. A row is identified by ``id_column``: by default
    ``submission`` or ``person`` for submissions and people, and for other tables the index of ``rows``, which
    must then be the log's. With ``radius_days``, the ``time_column`` of both must also be that close. With
    ``distinct``, only the first row with each value of that column is kept.
    """

    rows: pd.DataFrame
    keys: Sequence[str]
    table: str = "submissions"
    radius_days: float | None = None
    time_column: str = "submitted"
    distinct: str | None = None
    id_column: str | None = None
    excludes_own: bool = False  # Whether to drop the finding's own submission or ``distinct`` value.

    def get_finding_columns(self) -> list[str]:
        times = [] if self.radius_days is None else [self.time_column]
        return [*self.keys, *times, *([self.distinct or "submission"] if self.excludes_own else [])]

    def restrict_to(self, findings: pd.DataFrame) -> "RowSet":
        """Return a set with only the rows and columns that ``findings`` can need, and ids in ``row_id``."""
        rows = self.rows[self.rows[self.keys[0]].isin(findings[self.keys[0]].unique())]
        id_column = self.id_column or _ID_COLUMNS.get(self.table)
        columns = {"row_id": rows[id_column] if id_column else rows.index}
        columns["row_value"] = rows[self.distinct] if self.distinct else columns["row_id"]
        if self.radius_days is not None:
            columns["row_time"] = rows[self.time_column]
        return replace(self, rows=rows[list(self.keys)].assign(**columns))

    def select_rows(self, findings: pd.DataFrame) -> pd.DataFrame:
        """Return ``finding`` (an index label of ``findings``) and ``row_id`` pairs, after ``restrict_to``."""
        pairs = findings.reset_index(names="finding").merge(self.rows, on=list(self.keys))
        if self.radius_days is not None:
            times, row_times = pairs[self.time_column], pairs["row_time"]
            pairs = pairs[row_times.between(times - self.radius_days, times + self.radius_days)]
        if self.excludes_own:
            pairs = pairs[pairs["row_value"] != pairs[self.distinct or "submission"]]
        return pairs.drop_duplicates(["finding", "row_value"])[["finding", "row_id"]].astype(int)


@dataclass(frozen=True, eq=False)
class _EvidenceSource:
    findings: pd.DataFrame  # The columns that the sets need; ``evidence_index`` is a position in it.
    row_sets: dict[str, RowSet]


def attach_evidence(findings: pd.DataFrame, **row_sets: RowSet) -> pd.DataFrame:
    """Return ``findings`` with ``row_sets`` attached to the rows that are strong enough to be reported.

    A set that a sentence counts takes the name of that placeholder, and must have that many rows.
    """
    is_reported = findings["surprise"].to_numpy(float) >= MIN_REPORTED_SURPRISAL
    if not is_reported.any():
        return findings
    columns = dict.fromkeys(name for row_set in row_sets.values() for name in row_set.get_finding_columns())
    reported = findings.loc[is_reported, list(columns)].reset_index(drop=True)
    source = _EvidenceSource(reported, {name: each.restrict_to(reported) for name, each in row_sets.items()})
    sources = np.full(len(findings), None, object)
    sources[is_reported] = source
    return findings.assign(evidence_source=sources, evidence_index=is_reported.cumsum() - 1)


def iter_evidence_rows(findings: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yield each set's name and table, and pairs of ``finding`` (an index label) and ``row_id``."""
    findings = findings[findings["evidence_source"].notna()]
    for _, group in findings.groupby(findings["evidence_source"].map(id), sort=False):
        source = group["evidence_source"].iloc[0]
        keys = source.findings.take(group["evidence_index"].astype(int)).set_axis(group.index)
        for name, row_set in source.row_sets.items():
            yield name, row_set.table, row_set.select_rows(keys)
