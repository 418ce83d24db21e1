"""Detection of changes in the log rows behind a verdict, which return a closed case to the queue.

A verdict stores the hashes of all cells of its submission (``db.cell_hashes``). After each run, a cell that
has no stored hash is a change if a finding reads it, and so is a related submission that arrived after the
verdict. A new model, baseline or signal changes no cell, and so cannot return a case.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, Engine

from db.cell_hashes import MANUSCRIPT_COLUMNS, Cell, read_cells
from db.engine import begin_read
from db.repositories.case_history import HistoryEntry, acquire_next_revision, read_current_states
from db.repositories.review_state import lock_review_state, read_review_state
from db.repositories.scores import Finding, read_findings, read_scores
from db.repositories.verdict_changes import (
    RowChange,
    VerdictChanges,
    VerdictKey,
    read_arrival_runs,
    read_verdict_changes,
    write_verdict_changes,
)
from etl.signals import SIGNALS
from pseudosiamese.review.evidence_changes import MIN_SIGNIFICANT_SURPRISAL, parse_verdict_findings

# By column or, failing that, by table.
SUBJECTS = {
    **dict.fromkeys(MANUSCRIPT_COLUMNS, "manuscript"),
    **dict.fromkeys(("authorships", "submissions.authors"), "authors"),
    **dict.fromkeys(
        ("submissions.decision", "submissions.decided_at", "submissions.published_at"), "decision"
    ),
    "submissions": "record",
    "reviews": "reviews",
    "people": "accounts",
    "events": "activity",
}
NEW_RELATED, CHANGED_RELATED = "new_related", "changed_related"  # The subjects on other submissions.


def record_verdict_changes(engine: Engine) -> None:
    """Compare each current verdict with the log and the latest run's findings, and store what has changed."""
    with begin_read(engine) as connection:
        run_id = read_review_state(connection).run_id
        stored, updated = read_verdict_changes(connection), {}
        for key, comparison in _read_comparisons(connection).items():
            previous = stored.get(key, VerdictChanges(run_id, []))
            changes = comparison.find_changes(previous.changes)
            if changes != previous.changes:
                row_counts = {change.subject: change.row_count for change in previous.changes}
                has_grown = any(change.row_count > row_counts.get(change.subject, 0) for change in changes)
                updated[key] = VerdictChanges(run_id if has_grown else previous.run_id, changes)
    if updated:
        with lock_review_state(engine) as connection:
            write_verdict_changes(connection, updated, acquire_next_revision(connection))


@dataclass(frozen=True)
class _Comparison:
    """One verdict, and the present state of the rows and findings of its submission."""

    verdict: HistoryEntry
    verdict_findings: list[Finding]
    current_findings: list[Finding]
    cells: Mapping[str, list[Cell]]  # By submission id.
    arrival_runs: Mapping[str, int]

    def find_changes(self, previous_changes: Sequence[RowChange]) -> list[RowChange]:
        """Return the changes by subject. One that was reported stays until its rows are as they were."""
        row_hashes = self.verdict.row_hashes or {}
        hashes = set(row_hashes["hashes"])
        unseen_cells = [cell for cell in self.cells[self.verdict.submission_id] if cell.hash not in hashes]
        row_keys: dict[str, set[str]] = defaultdict(set)
        signals: dict[str, set[str]] = defaultdict(set)
        for finding in (*self.verdict_findings, *self.current_findings):
            rows = [
                (_get_subject(cell.column), cell.row_key)
                for cell in unseen_cells
                if self._is_behind_finding(cell, finding)
            ]
            for subject, row_key in (
                *rows,
                *self._find_related_changes(finding, row_hashes["run_id"], hashes),
            ):
                row_keys[subject].add(row_key)
                signals[subject].add(finding.signal)
        # A finding can fall below the threshold as baselines drift, which must not close the case again.
        remaining_subjects = {NEW_RELATED, *(_get_subject(cell.column) for cell in unseen_cells)}
        changes = {
            change.subject: change for change in previous_changes if change.subject in remaining_subjects
        }
        for subject, keys in row_keys.items():
            if subject not in changes or len(keys) > changes[subject].row_count:
                related_ids = sorted(keys) if subject in (NEW_RELATED, CHANGED_RELATED) else []
                changes[subject] = RowChange(subject, len(keys), sorted(signals[subject]), related_ids)
        return sorted(changes.values())

    def _find_related_changes(
        self, finding: Finding, verdict_run_id: int, hashes: set[int]
    ) -> Iterator[tuple[str, str]]:
        """Yield (subject, submission id) for each related submission that is new or has another text."""
        for related_id in finding.related:
            if self.arrival_runs.get(related_id, 0) > verdict_run_id:
                yield NEW_RELATED, related_id
        if finding in self.verdict_findings and _reads_column(finding, MANUSCRIPT_COLUMNS[0]):
            for related_id in finding.related[:1]:
                cells = self.cells[related_id]
                if any(cell.column in MANUSCRIPT_COLUMNS and cell.hash not in hashes for cell in cells):
                    yield CHANGED_RELATED, related_id

    def _is_behind_finding(self, cell: Cell, finding: Finding) -> bool:
        if not _reads_column(finding, cell.column):
            return False
        subject = _get_subject(cell.column)
        # A decision or a further round is the normal course of a paper, and often results from the verdict.
        is_routine = subject == "decision" or cell.is_repeat_review
        if is_routine and any(finding.signal == earlier.signal for earlier in self.verdict_findings):
            return False
        if subject not in ("reviews", "accounts", "activity"):
            return True
        named_ids = {finding.person_id, finding.other_person_id} - {None}
        if subject == "reviews":
            own_cells = self.cells[self.verdict.submission_id]
            named_ids &= {other.person_id for other in own_cells if _get_subject(other.column) == subject}
        return not named_ids or cell.person_id in named_ids


def _read_comparisons(connection: Connection) -> dict[VerdictKey, _Comparison]:
    verdicts = {key: state for key, state in read_current_states(connection).items() if state.row_hashes}
    flagged_ids = [key for key, row in read_scores(connection, verdicts).items() if row.flagged]
    current = {
        key: _select_significant(rows, True) for key, rows in read_findings(connection, flagged_ids).items()
    }
    earlier = {
        key: _select_significant(parse_verdict_findings(state.evidence), state.evidence["flagged"])
        for key, state in verdicts.items()
        if state.evidence
    }
    closest_ids = {key for rows in earlier.values() for finding in rows for key in finding.related[:1]}
    cells = read_cells(connection, closest_ids.union(verdicts))
    arrival_runs = read_arrival_runs(
        connection, {key for rows in current.values() for finding in rows for key in finding.related}
    )
    return {
        (key, state.judged_at): _Comparison(state, earlier[key], current.get(key, []), cells, arrival_runs)
        for key, state in verdicts.items()
    }


def _select_significant(findings: list[Finding], is_flagged: bool) -> list[Finding]:
    """Return the findings that a flag rests on: the significant ones, or else the strongest."""
    significant = [finding for finding in findings if finding.surprise >= MIN_SIGNIFICANT_SURPRISAL]
    return significant or (findings[:1] if is_flagged else [])


def _get_subject(column: str) -> str:
    return SUBJECTS.get(column) or SUBJECTS.get(column.partition(".")[0], "")


def _reads_column(finding: Finding, column: str) -> bool:
    """Return whether the finding's signal reads ``column``. An unregistered signal may read any."""
    if finding.signal not in SIGNALS or column == "submissions.submitted_at":
        return True
    required = [name for entry in SIGNALS[finding.signal].required_columns for name in entry.split("|")]
    subject = _get_subject(column)
    if subject in ("record", "accounts", "activity"):
        return column in required
    return subject in map(_get_subject, required)
