"""Conversion of a real log's input tables to a `Log`, into which misconduct can be injected."""

import numpy as np
import pandas as pd

from .core.arrays import Array, build_pair_keys
from .core.log import Log
from .core.schema import DECISIONS, IDENTITY_COLUMNS, RECOMMENDATIONS, REVIEW_TIME_COLUMNS, SECONDS_PER_DAY
from .export.tables import compute_first_use_days
from .population.accounts import create_accounts
from .text.rewriting import HAN_PATTERN

PERSON_ID_COLUMNS = {
    "submissions": ("submitter_id", "editor_id"),
    "people": ("person_id",),
    "authorships": ("person_id",),
    "reviews": ("reviewer_id",),
    "events": ("person_id",),
}
DEFAULT_REVIEW_COUNT = 2  # Per submission, for a log without reviews.


class RealLog:
    """Input `tables`, the equivalent `log`, and the indexes that map the tables' values to its codes."""

    def __init__(self, tables: dict[str, pd.DataFrame], rng: np.random.Generator) -> None:
        self.tables = {name: table.reset_index(drop=True) for name, table in tables.items()}
        self.submission_ids = pd.Index(self.get_column("submissions", "submission_id"))
        person_ids = [
            self.get_column(table, column).dropna().astype("str")
            for table, columns in PERSON_ID_COLUMNS.items()
            for column in columns
        ]
        self.person_ids = pd.Index(pd.concat(person_ids).unique())
        self.journals = pd.Index(self.get_column("submissions", "journal").dropna().unique())
        self.connections = {
            name: pd.Index(self.get_column("events", name).dropna().unique()) for name in ("ip", "device")
        }
        times = [
            table[name].dropna() for table in self.tables.values() for name in table.select_dtypes("datetime")
        ]
        self.log = Log(rng, (pd.concat(times).max().timestamp() + 1) / SECONDS_PER_DAY)
        self._load_people()
        self._load_submissions()
        self._load_authorships()
        self._load_reviews()
        events = {"person": self.encode_column("events", "person_id", self.person_ids)} | self._convert_times(
            "events", "at"
        )
        self.first_use_days = compute_first_use_days(self.log, pd.DataFrame(events))
        people = self.log.people
        people.days_to_first_use[:] = np.nan_to_num(
            self.first_use_days - people.registered_at, posinf=0
        ).clip(0)

    def get_column(self, table: str, name: str) -> pd.Series:
        """Return the column: all null if the table lacks it, and empty if the table is missing."""
        frame = self.tables.get(table, pd.DataFrame())
        return frame[name] if name in frame else pd.Series(None, frame.index, object)

    def encode_column(self, table: str, name: str, categories: pd.Index | tuple[str, ...]) -> Array:
        """Return each value's index in `categories`, or -1."""
        return pd.Index(categories, dtype=object).get_indexer(self.get_column(table, name).astype(object))

    def _convert_times(self, table: str, *names: str) -> dict[str, Array]:
        """Return the columns as days since 1970."""
        deltas = {name: pd.to_datetime(self.get_column(table, name)) - pd.Timestamp(0) for name in names}
        return {name: (delta / pd.Timedelta(days=1)).to_numpy(float) for name, delta in deltas.items()}

    def _load_people(self) -> None:
        """Load people. Their last IP address and device count as the work ones, their first as home."""
        people, count = self.log.people, len(self.person_ids)
        people.append_rows(count, **self.log.draw_connections(count))
        rows = self.encode_column("people", "person_id", self.person_ids)
        for name in IDENTITY_COLUMNS:
            people[name][rows] = self.get_column("people", name).astype("str").fillna("").to_numpy(object)
        people.registered_at[rows] = self._convert_times("people", "registered_at")["registered_at"]
        event_person = self.encode_column("events", "person_id", self.person_ids)
        for name, values in self.connections.items():
            codes = self.encode_column("events", name, values) + 1
            person, codes = event_person[codes > 0], codes[codes > 0]
            people[name][person], people[f"home_{name}"][person[::-1]] = codes, codes[::-1]

    def _load_submissions(self) -> None:
        log = self.log
        log.sections += list(self.get_column("submissions", "section").dropna().unique())
        log.submissions.append_rows(
            len(self.submission_ids),
            journal=self.encode_column("submissions", "journal", self.journals),
            section=self.encode_column("submissions", "section", tuple(log.sections)),
            submitter=self.encode_column("submissions", "submitter_id", self.person_ids),
            editor=self.encode_column("submissions", "editor_id", self.person_ids),
            decision=self.encode_column("submissions", "decision", DECISIONS),
            chinese=self.get_column("submissions", "title").astype("str").str.contains(HAN_PATTERN),
            **self._convert_times("submissions", "submitted_at", "decided_at", "published_at"),
        )
        # Submissions linked by `previous_id` must keep their authors and dates.
        previous = self.encode_column("submissions", "previous_id", self.submission_ids)
        log.submissions.reserved[previous >= 0] = log.submissions.reserved[previous[previous >= 0]] = True

    def _load_authorships(self) -> None:
        """Load authorships. Misconduct needs an author, so the default is the submitter or a new account."""
        log, submission = self.log, self.encode_column("authorships", "submission_id", self.submission_ids)
        position = pd.to_numeric(self.get_column("authorships", "position")).fillna(0).to_numpy(int)
        columns = {
            "submission": submission,
            "person": self.encode_column("authorships", "person_id", self.person_ids),
            "position": position,
            **self._convert_times("authorships", "added_at", "removed_at"),
        }
        order = np.lexsort([position, submission])[(submission < 0).sum() :]
        log.authorships.append_rows(len(order), **{name: values[order] for name, values in columns.items()})
        authorless = np.setdiff1d(np.arange(len(log.submissions)), submission)
        if not len(log.people):
            log.people.append_rows(1)
        accounts = create_accounts(log, log.rng.integers(len(log.people), size=len(authorless)))
        submitter = log.submissions.submitter[authorless]
        log.add_authors(authorless, np.where(submitter < 0, accounts, submitter))

    def _load_reviews(self) -> None:
        """Load reviews. If none has `completed_at`, impute the midpoint of submission and decision."""
        log, reviews, submissions = self.log, self.log.reviews, self.log.submissions
        submission = self.encode_column("reviews", "submission_id", self.submission_ids)
        reviewer = self.encode_column("reviews", "reviewer_id", self.person_ids)
        # Each anonymous review is an assignment of its own.
        keys = build_pair_keys(submission, np.where(reviewer < 0, -1 - np.arange(len(reviewer)), reviewer))
        _, first_row, inverse = np.unique(keys, return_index=True, return_inverse=True)
        reviews.append_rows(
            len(submission),
            submission=submission.clip(0),
            deleted=submission < 0,
            reviewer=reviewer,
            assignment=first_row[inverse],
            round=pd.to_numeric(self.get_column("reviews", "round")).fillna(1).to_numpy(int),
            suggested=self.get_column("reviews", "suggested_by_author").astype("boolean").fillna(False),
            declined=self.get_column("reviews", "declined").astype("boolean").fillna(False),
            recommendation=self.encode_column("reviews", "recommendation", RECOMMENDATIONS),
            **self._convert_times("reviews", *REVIEW_TIME_COLUMNS),
        )
        if not len(reviews):
            rows = np.arange(DEFAULT_REVIEW_COUNT * len(submissions))
            reviews.append_rows(len(rows), submission=rows // DEFAULT_REVIEW_COUNT, assignment=rows, round=1)
        if np.isnan(reviews.completed_at).all():
            midpoint = (submissions.submitted_at + np.fmin(submissions.decided_at, log.end_day)) / 2
            reviews.completed_at[~reviews.declined] = midpoint[reviews.submission[~reviews.declined]]
