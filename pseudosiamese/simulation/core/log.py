"""The mutable editorial log. Benign patterns and misconduct both reserve submissions in it and modify them.

Throughout the simulator, `ids` holds submission ids, and `parent` holds, for each child row (an author or
a reviewer assignment), the index of its submission in `ids`.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from . import schema
from .arrays import (
    Array,
    Table,
    build_pair_keys,
    expand_groups,
    is_first_occurrence,
    join_keys,
    rank_within_groups,
)
from .sampling import LogNormal, draw_log_uniform
from .schema import ACCEPTED, CODE_LIMIT, MIN_SYNTHETIC_CODE, NULL_TIME, REVIEW_TIME_COLUMNS, REVISING

FIRST_AUTHOR_SUBMITS_PROBABILITY = 0.55  # Otherwise the last author submits.
# Sort-key offset between journals, and a search radius that covers one journal and no other. In days.
JOURNAL_OFFSET, JOURNAL_RADIUS = 1e6, 1e5


class CaseSpec(NamedTuple):
    """Log-uniform ranges of a case's submission count and duration, and whether it stays in one journal."""

    size: tuple[int, int] = (1, 1)
    days: tuple[float, float] = (1, 1)
    single_journal: bool = False


SINGLE_SUBMISSION = CaseSpec()


@dataclass(frozen=True)
class Cases:
    """Row ids grouped by ascending `case`, each group in time order. Lengths count rows, not cases."""

    ids: Array
    case: Array

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def rank(self) -> Array:
        """Each row's zero-based rank within its case."""
        return rank_within_groups(self.case)

    @property
    def start(self) -> Array:
        """The index of the first row of each row's case."""
        return np.searchsorted(self.case, self.case)

    @property
    def size(self) -> Array:
        """The row count of each row's case."""
        return np.bincount(self.case)[self.case]

    def broadcast_first(self, values: Array) -> Array:
        """Give every row the value of its case's first row. Turns per-row draws into per-case draws."""
        return values[self.start]

    def filter_rows(self, mask: Array) -> "Cases":
        return Cases(self.ids[mask], self.case[mask])


class Log:
    """People, submissions, authorships and reviews, with their ground truth. Exported up to `end_day`."""

    def __init__(self, rng: Generator, end_day: float) -> None:
        self.rng, self.end_day = rng, end_day
        self.people, self.submissions = Table(schema.PERSON_DEFAULTS), Table(schema.SUBMISSION_DEFAULTS)
        self.authorships, self.reviews = Table(schema.AUTHORSHIP_DEFAULTS), Table(schema.REVIEW_DEFAULTS)
        self.sections: list[str] = []
        self.look_alikes: dict[str, list[Array]] = defaultdict(list)

    def draw_mask(self, probability: Any, count: int) -> Array:
        """Return `count` Bernoulli draws."""
        return self.rng.random(count) < probability

    def draw_codes(self, count: int) -> Array:
        """Return new IP address or device codes."""
        return self.rng.integers(MIN_SYNTHETIC_CODE, CODE_LIMIT, count)

    def draw_connections(self, count: int) -> dict[str, Array]:
        """Return the IP address and device columns for `count` new people."""
        return {column: self.draw_codes(count) for column in schema.CONNECTION_COLUMNS}

    def tag_look_alike(self, name: str, ids: Array) -> None:
        """Record that the submissions show the benign pattern `name`."""
        self.look_alikes[name].append(ids)

    def reserve_cases(
        self, share: float, spec: CaseSpec = SINGLE_SUBMISSION, eligible: Array | bool = True
    ) -> Cases:
        """Reserve about `share` of all submissions, from the unreserved `eligible` ones, grouped in cases."""
        rng, submissions, (min_size, max_size) = self.rng, self.submissions, spec.size
        expected = share * len(submissions)
        count = (
            int(expected + rng.random())
            if expected >= min_size
            else min_size * (rng.random() < expected / min_size)
        )
        available = np.flatnonzero(~submissions.reserved & eligible)
        if not count or len(available) < min_size:
            return Cases(available[:0], available[:0])
        key = (
            submissions.submitted_at[available]
            + JOURNAL_OFFSET * submissions.journal[available] * spec.single_journal
        )
        available, key = available[np.argsort(key)], np.sort(key)

        # Draw more cases than needed, each as a window [low, high) of the sorted submissions.
        candidate_count = 3 * count // int(np.sqrt(min_size * max_size)) + 4
        size = draw_log_uniform(rng, min_size, max_size + 1, candidate_count).astype(int)
        center = rng.integers(len(available), size=len(size))
        radius = draw_log_uniform(rng, *spec.days, len(size)) / 2 * (size > 1)
        floor, ceiling = np.searchsorted(key, key[center] + [[-JOURNAL_RADIUS], [JOURNAL_RADIUS]])
        low = np.minimum(np.searchsorted(key, key[center] - radius), center - size // 2).clip(floor)
        high = np.maximum(np.searchsorted(key, key[center] + radius, "right"), low + size)

        # Take a stratified sample of each window, drop overlaps, and keep cases until `count` is reached.
        case, rank = expand_groups(size)
        step = (high.clip(max=ceiling) - low) / size
        ids = available[(low[case] + (rank + rng.random(len(case))) * step[case]).astype(int)]
        cases = Cases(ids, case).filter_rows(is_first_occurrence(ids))
        cases = cases.filter_rows(cases.size >= min_size)
        remaining = count - cases.start
        cases = cases.filter_rows(
            (remaining > min_size // 2) & (cases.rank < np.maximum(remaining, min_size))
        )
        submissions.reserved[cases.ids] = True
        return cases

    def reserve_follow_ups(self, earlier_ids: Array, submitted_at: Array) -> tuple[Array, Array]:
        """Reserve a submission near each `submitted_at` and move it to that time.

        Return the `earlier_ids` that got a follow-up, and the follow-ups' ids.
        """
        available = np.flatnonzero(~self.submissions.reserved)
        available = available[np.argsort(self.submissions.submitted_at[available])]
        order = np.argsort(submitted_at)[: min(len(available), int((submitted_at < self.end_day).sum()))]
        rank = np.arange(len(order))
        nearest = np.searchsorted(self.submissions.submitted_at[available], submitted_at[order])
        later_ids = available[
            np.maximum.accumulate(nearest - rank).clip(max=len(available) - len(order)) + rank
        ]
        self.submissions.reserved[later_ids] = True
        self.reschedule_submissions(later_ids, submitted_at[order])
        return earlier_ids[order], later_ids

    def reschedule_submissions(
        self, ids: Array, submitted_at: Array | None = None, factor: Any = 1.0
    ) -> None:
        """Shift submissions to `submitted_at`, and multiply all durations up to the decision by `factor`."""
        submissions, authorships, reviews = self.submissions, self.authorships, self.reviews
        old = submissions.submitted_at[ids]
        new = old if submitted_at is None else submitted_at
        factor = np.broadcast_to(factor, len(ids))
        decision_days = np.nan_to_num(submissions.decided_at[ids] - old)
        submissions.published_at[ids] += new - old + decision_days * (factor - 1)
        for table, (parent, rows), columns in (
            (
                submissions,
                (np.arange(len(ids)), ids),
                ("submitted_at", "revision_requested_at", "decided_at"),
            ),
            (authorships, join_keys(authorships.submission, ids), ("added_at", "removed_at")),
            (reviews, join_keys(reviews.submission, ids), REVIEW_TIME_COLUMNS),
        ):
            for column in columns:
                table[column][rows] = new[parent] + (table[column][rows] - old[parent]) * factor[parent]

    def set_decision_days(self, ids: Array, days: Any) -> None:
        """Rescale the submissions' timelines so that the decision comes `days` after submission."""
        current_days = self.submissions.decided_at[ids] - self.submissions.submitted_at[ids]
        self.reschedule_submissions(ids, factor=np.nan_to_num(days / current_days.clip(0.01), nan=1.0))

    def accept_submissions(self, ids: Array) -> None:
        """Accept those of `ids` that have a decision, and publish them after a lag sampled from the log."""
        table = self.submissions
        ids = ids[(table.decision[ids] != ACCEPTED) & ~np.isnan(table.decided_at[ids])]
        lags = (table.published_at - table.decided_at)[table.published_at >= table.decided_at]
        table.decision[ids] = ACCEPTED
        if len(lags):
            table.published_at[ids] = table.decided_at[ids] + self.rng.choice(lags, len(ids))

    def accept_without_review(self, ids: Array, decision_days: LogNormal) -> None:
        self.delete_reviews(ids)
        self.accept_submissions(ids)
        self.set_decision_days(ids, decision_days.draw_values(self.rng, len(ids)))

    def create_special_issues(self, cases: Cases) -> None:
        """Move each case to a new section."""
        unique_cases, index = np.unique(cases.case, return_inverse=True)
        self.submissions.section[cases.ids] = len(self.sections) + index
        self.sections += [
            f"Special Issue {code}" for code in self.rng.integers(10**5, 10**7, len(unique_cases))
        ]

    def get_authors(self, ids: Array) -> tuple[Array, Array]:
        """Return `parent` and the person id of every author, in byline order."""
        parent, rows = join_keys(self.authorships.submission, ids)
        return parent, self.authorships.person[rows]

    def get_first_authors(self, ids: Array) -> Array:
        parent, authors = self.get_authors(ids)
        return authors[np.searchsorted(parent, np.arange(len(ids)))]

    def get_last_authors(self, ids: Array) -> Array:
        parent, authors = self.get_authors(ids)
        return authors[np.searchsorted(parent, np.arange(len(ids)), "right") - 1]

    def set_authors(self, ids: Array, parent: Array, authors: Array) -> None:
        """Replace the submissions' authors, and make the first or the last author the submitter."""
        self.authorships.delete_rows(join_keys(self.authorships.submission, ids)[1])
        self.add_authors(ids[parent], authors)
        first_submits = self.draw_mask(FIRST_AUTHOR_SUBMITS_PROBABILITY, len(ids))
        self.submissions.submitter[ids] = np.where(
            first_submits, self.get_first_authors(ids), self.get_last_authors(ids)
        )

    def copy_authors(self, ids: Array, source_ids: Array, dropout: float = 0.0) -> None:
        """Copy field and authors from `source_ids`. All but the last author drop out with rate `dropout`."""
        parent, authors = self.get_authors(source_ids)
        kept = ~self.draw_mask(dropout, len(parent)) | (np.diff(parent, append=-1) != 0)
        self.set_authors(ids, parent[kept], authors[kept])
        self.submissions.field[ids] = self.submissions.field[source_ids]

    def add_authors(self, ids: Array, authors: Array, added_at: Any = NULL_TIME) -> None:
        """Append `authors[i]` to the byline of `ids[i]`, unless already on it."""
        table = self.authorships
        keys = np.r_[build_pair_keys(table.submission, table.person), build_pair_keys(ids, authors)]
        new = np.flatnonzero(is_first_occurrence(keys)[len(table) :])
        new = new[np.argsort(ids[new], kind="stable")]
        author_counts = np.bincount(table.submission, minlength=len(self.submissions))
        position = author_counts[ids[new]] + rank_within_groups(ids[new]) + 1
        added_at = np.broadcast_to(added_at, len(ids))[new]
        table.append_rows(
            len(new), submission=ids[new], person=authors[new], position=position, added_at=added_at
        )

    def is_review_completed(self) -> Array:
        """Return a mask of the reviews that have a report by `end_day`."""
        return (self.reviews.completed_at < self.end_day) & ~self.reviews.deleted

    def has_report(self) -> Array:
        """Return a mask of the submissions that have a report by `end_day`."""
        return (
            np.bincount(self.reviews.submission[self.is_review_completed()], minlength=len(self.submissions))
            > 0
        )

    def get_assignments(self, ids: Array, limit: Any = 99) -> tuple[Array, Array]:
        """Return `parent` and the assignment id of each submission's first `limit` reviewers to report."""
        table = self.reviews
        completed = np.flatnonzero(~np.isnan(table.completed_at) & ~table.deleted)
        parent, rows = join_keys(table.submission[completed], ids)
        rows = completed[rows]
        assignments = table.assignment[rows[np.lexsort([table.completed_at[rows], parent])]]
        is_first = is_first_occurrence(assignments)
        parent, assignments = parent[is_first], assignments[is_first]
        within_limit = rank_within_groups(parent) < np.broadcast_to(limit, len(ids))[parent]
        return parent[within_limit], assignments[within_limit]

    def update_assignments(self, assignments: Array, **columns: Any) -> None:
        """Set `columns` on the assignments' reviews in every round."""
        index, rows = join_keys(self.reviews.assignment, assignments)
        for name, values in columns.items():
            self.reviews[name][rows] = np.broadcast_to(values, len(assignments))[index]

    def limit_review_days(self, assignments: Array, max_days: Array) -> None:
        """Make the assignments' reports arrive within `max_days` of the invitation."""
        table = self.reviews
        index, rows = join_keys(table.assignment, assignments)
        start = np.fmax(table.invited_at[rows], self.submissions.submitted_at[table.submission[rows]])
        factor = (max_days[index] / (table.completed_at[rows] - start).clip(0.001)).clip(max=1)
        # A later round without `invited_at` has no start time.
        factor[np.isnan(factor) | np.isnan(table.invited_at[rows]) & (table.round[rows] > 1)] = 1
        for column in (table.responded_at, table.completed_at):
            column[rows] = start + (column[rows] - start) * factor

    def delete_reviews(self, ids: Array) -> None:
        self.reviews.deleted[join_keys(self.reviews.submission, ids)[1]] = True
        self.submissions.revision_requested_at[ids] = NULL_TIME

    def end_at_revision(self, ids: Array) -> None:
        """Make the first revision request the submissions' final decision."""
        table = self.submissions
        _, rows = join_keys(self.reviews.submission, ids)
        self.reviews.deleted[rows[self.reviews.round[rows] > 1]] = True
        table.decision[ids], table.decided_at[ids] = REVISING, table.revision_requested_at[ids]
        table.published_at[ids] = NULL_TIME
