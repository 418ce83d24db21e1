"""The input of every signal: the log at one time, with integer indices for ids and days for timestamps."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, wraps
from operator import call
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from db.bulk.frames import ARROW_TEXT, filter_rows, get_chunks, to_arrow
from db.ids import SYSTEM_SEPARATOR, extract_systems
from db.repositories.editorial_log import get_populated_columns, is_in
from db.repositories.published_record import PUBLISHED_ONLY_FIELD, has_field
from etl.grouping import build_composite_key, is_repeated
from etl.identity.accounts import build_contact_ids, link_accounts, remove_masked_emails
from etl.identity.institutions import normalize_institutions
from etl.identity.names import normalize_names
from etl.parallel import map_in_threads
from etl.snapshot.as_of import get_last_activity
from etl.snapshot.editorial_log import EditorialLog
from etl.snapshot.exemptions import classify_record_dates
from etl.text.sketch_cache import SketchCache

T = TypeVar("T")
MISSING_INDEX = -1  # The index of a missing person, submission, section or institution.
RECOMMENDATION_SCALE = {"reject": 0.0, "major revision": 1.0, "minor revision": 2.0, "accept": 3.0}
# A column in which this share of the timestamps has the same time of day holds only dates.
DATE_ONLY_MODE_SHARE = 0.5
# Review rounds are numbered from zero if more than this share of the reviews is in round 0.
ZERO_BASED_ROUND_SHARE = 0.2
MONTHS_PER_QUARTER = 3
_ONE_DAY = pd.Timedelta(days=1)
_ACCOUNT_ID_COLUMNS = (
    *("people.person_id", "submissions.submitter_id", "submissions.editor_id"),
    *("authorships.person_id", "reviews.reviewer_id", "events.person_id", "suggestions.contact"),
)


class Snapshot:
    """Submissions are indexed in order of arrival. A person's index is that of their primary account.

    Times are days since ``origin``, the first submission, and NaN where unknown; ``today`` is the last
    activity. Imported back catalogues are left out of ``submissions``, ``authors`` and ``events``. No derived
    table holds a country.
    """

    def __init__(
        self,
        log: Mapping[str, pd.DataFrame],
        sketch_cache: SketchCache | None = None,
        tortured_phrases: Sequence[str] = (),
    ) -> None:
        self.log = log if isinstance(log, EditorialLog) else EditorialLog.wrap_tables(log)
        self.tables_without_text = self.log.tables_without_text
        self.sketch_cache = sketch_cache or SketchCache()
        self.tortured_phrases = tortured_phrases
        self.submission_ids = self._get_column("submissions.submission_id")
        self.origin = self._get_column("submissions.submitted_at").min()
        self.today = (get_last_activity(self.tables_without_text) - self.origin) / _ONE_DAY
        self.cache: dict[Callable[..., Any], Any] = {}  # Results of functions of this snapshot.
        self._has_time_of_day: dict[str, bool] = {}

    @cached_property
    def populated_columns(self) -> set[str]:
        """The ``table.column`` names that have a value, as in a signal's required columns."""
        other_inputs = {"a list of tortured phrases"} if self.tortured_phrases else set()
        return get_populated_columns(self.tables_without_text) | other_inputs

    def has_columns(self, *columns: str) -> bool:
        return self.populated_columns.issuperset(columns)

    def find_published_values(self, field: str) -> np.ndarray:
        """Return a mask of the submissions that no log has, or whose ``field`` is a published value."""
        fields = self.log.published_fields
        is_published = has_field(fields, field) | has_field(fields, PUBLISHED_ONLY_FIELD)
        return is_in(self.submission_ids, fields.index[is_published].to_series().astype("str")).to_numpy()

    def has_time_of_day(self, column: str) -> bool:
        """Return whether a column such as "reviews.invited_at" is more precise than whole dates."""
        if column not in self._has_time_of_day:
            times = self._get_column(column).dropna()
            counts = (times - times.dt.normalize()).value_counts()
            self._has_time_of_day[column] = len(counts) > 1 and (
                counts.iloc[0] < DATE_ONLY_MODE_SHARE * len(times)
            )
        return self._has_time_of_day[column]

    @cached_property
    def account_ids(self) -> pd.Series:
        """The stored ``person_id`` of each account index."""
        return self._account_encoding[0]

    def get_account_indices(self, column: str) -> np.ndarray:
        """Return the account index in each row of a column such as "reviews.reviewer_id"."""
        return self._account_encoding[1][column].astype(np.int64)

    @cached_property
    def _account_encoding(self) -> tuple[pd.Series, dict[str, np.ndarray]]:
        """The sorted ids of the accounts used or registered by ``today``, and each id column as indices."""
        columns = [self._get_column(name) for name in _ACCOUNT_ID_COLUMNS]
        chunks = [chunk for column in columns for chunk in get_chunks(column)]
        encoded = pa.chunked_array(chunks, ARROW_TEXT).dictionary_encode()
        ids = encoded.chunks[0].dictionary
        codes = pa.chunked_array([chunk.indices for chunk in encoded.chunks], pa.int32())
        column_ends = np.cumsum([len(column) for column in columns])
        codes_by_column = np.split(codes.fill_null(MISSING_INDEX).to_numpy(), column_ends[:-1])
        people_codes, *reference_codes = codes_by_column
        is_registered = self._convert_to_days(self._get_column("people.registered_at")) <= self.today
        is_used = np.zeros(len(ids) + 1, bool)  # MISSING_INDEX addresses the extra element.
        for column_codes in (people_codes[is_registered], *reference_codes):
            is_used[column_codes] = True
        order = pc.sort_indices(ids).to_numpy()
        order = order[is_used[order]]
        account_by_code = np.full(len(is_used), MISSING_INDEX, np.int32)
        account_by_code[order] = np.arange(len(order))
        return ids.take(order).to_pandas(), {
            name: account_by_code[column_codes]
            for name, column_codes in zip(_ACCOUNT_ID_COLUMNS, codes_by_column, strict=True)
        }

    @cached_property
    def accounts(self) -> pd.DataFrame:
        """By account index: person, identifier_group, name (a code), email, institution, registered."""
        people, accounts = self.tables_without_text["people"], self.get_account_indices("people.person_id")
        is_future = self._convert_to_days(people["registered_at"]) > self.today
        people_rows = np.flatnonzero((accounts != MISSING_INDEX) & ~is_future)
        row_by_account = np.full(len(self.account_ids), MISSING_INDEX)
        row_by_account[accounts[people_rows]] = people_rows
        people = people.drop(columns=["person_id", "country"]).reindex(row_by_account).reset_index(drop=True)
        builders = {
            "links": lambda: link_accounts(people.assign(person_id=self.account_ids)),
            "name": lambda: normalize_names(people["name"]).factorize()[0],
            "email": lambda: remove_masked_emails(people["email"]),
            "institution": lambda: normalize_institutions(people["affiliation"]).factorize()[0],
            "registered": lambda: self._convert_to_days(people["registered_at"]),
        }
        columns = dict(zip(builders, map_in_threads(call, builders.values()), strict=True))
        return columns.pop("links").assign(**columns)

    @cached_property
    def all_submissions(self) -> pd.DataFrame:
        """One row per submission index, imported submissions included.

        Columns: submission, journal, section, article_type, submitted, decided, published, decision,
        accepted, turned_down, submitter, editor, previous, and the masks of ``classify_record_dates``.
        A wrong decision date is NaN.
        """
        table = self.tables_without_text["submissions"]
        systems, decisions = extract_systems(table["submission_id"]), table["decision"]
        journals = systems + SYSTEM_SEPARATOR + table["journal"].str.lower().fillna("")
        rows = pd.DataFrame(
            {
                "submission": np.arange(len(table)),
                "journal": journals.factorize()[0],
                "section": (journals + SYSTEM_SEPARATOR + table["section"].str.lower()).factorize()[0],
                "article_type": (journals + SYSTEM_SEPARATOR + table["article_type"].str.lower()).factorize()[
                    0
                ],
                "submitted": self._convert_to_days(table["submitted_at"]),
                "decided": self._convert_to_days(table["decided_at"]),
                "published": self._convert_to_days(table["published_at"]),
                "decision": decisions,
                "accepted": (decisions == "accept") | (decisions.isna() & table["published_at"].notna()),
                "turned_down": decisions.isin(["reject", "withdrawn"]),
                "submitter": self._get_person_indices(self.get_account_indices("submissions.submitter_id")),
                "editor": self._get_person_indices(self.get_account_indices("submissions.editor_id")),
                "previous": self._get_submission_indices(table["previous_id"]),
            }
        )
        rows = rows.join(classify_record_dates(rows, self.all_authors, self._all_reviews))
        return rows.assign(decided=rows["decided"].mask(rows["wrong_decision_date"]))

    @cached_property
    def submissions(self) -> pd.DataFrame:
        """``all_submissions`` without the imported ones."""
        return self.all_submissions[~self.all_submissions["imported"]]

    @cached_property
    def all_authors(self) -> pd.DataFrame:
        """One row per submission and person who was ever on its byline.

        Columns: submission, account, person, institution, position, added, removed, and size (the number of
        authors who were not removed).
        """
        table = self.tables_without_text["authorships"]
        rows = self._build_index_columns(table["submission_id"], "authorships.person_id").assign(
            position=table["position"].astype(float),
            added=self._convert_to_days(table["added_at"]),
            removed=self._convert_to_days(table["removed_at"]),
        )
        # Merge the rows of a person who changed accounts: they were an author throughout.
        repeated = rows[is_repeated(build_composite_key(rows, "submission", "person"))]
        by_person = repeated.fillna({"added": -np.inf, "removed": np.inf}).groupby(["submission", "person"])
        rows.loc[repeated.index, "added"] = by_person["added"].transform("min").replace(-np.inf, np.nan)
        rows.loc[repeated.index, "removed"] = by_person["removed"].transform("max").replace(np.inf, np.nan)
        rows = rows.drop(repeated.index[repeated.duplicated(["submission", "person"])])
        rows = rows.sort_values("submission", kind="stable")
        return rows.assign(size=rows["removed"].isna().groupby(rows["submission"]).transform("sum"))

    @cached_property
    def authors(self) -> pd.DataFrame:
        """``all_authors`` without the rows of imported submissions."""
        return self._drop_imported(self.all_authors)

    @cached_property
    def reviews(self) -> pd.DataFrame:
        """One row per invitation that was not declined, with the index of the log's table.

        Columns: submission, account, person, institution, round, suggested, invited, responded, completed,
        kindness (``RECOMMENDATION_SCALE``), done, and first (the reviewer's first row, if in round one).
        An imported submission keeps its completed reviews, without their times.
        """
        rows = self._all_reviews
        is_imported = self.all_submissions["imported"].to_numpy()[rows["submission"]]
        times = {name: rows[name].mask(is_imported) for name in ("invited", "responded", "completed")}
        return filter_rows(rows.assign(**times), rows["done"] | ~is_imported)

    @cached_property
    def _all_reviews(self) -> pd.DataFrame:
        table = self.tables_without_text["reviews"]
        is_declined = table["declined"].fillna(False).astype(bool)
        # Systems record the time of a refusal as a completion, and its reason as a text.
        is_done = table["recommendation"].notna() | (
            table[["completed_at", "text"]].notna().any(axis=1) & ~is_declined
        )
        rows = self._build_index_columns(table["submission_id"], "reviews.reviewer_id").assign(
            round=table["round"].astype(float),
            suggested=table["suggested_by_author"].fillna(False).astype(bool),
            invited=self._convert_to_days(table["invited_at"]),
            responded=self._convert_to_days(table["responded_at"]),
            completed=self._convert_to_days(table["completed_at"]),
            kindness=table["recommendation"].map(RECOMMENDATION_SCALE).astype(float),
            done=is_done,
        )
        rows = rows[is_done | (~is_declined & rows["invited"].notna())]
        sort_columns = ["submission", "round", "invited", "completed"]
        sort_keys = pa.Table.from_pandas(rows[sort_columns], preserve_index=False)
        rows = rows.take(
            pc.sort_indices(sort_keys, [(name, "ascending") for name in sort_columns]).to_numpy()
        )
        has_person = rows["person"] != MISSING_INDEX
        is_repeat = build_composite_key(rows, "submission", "person").duplicated() & has_person
        first_round = 0 if (rows["round"] == 0).mean() > ZERO_BASED_ROUND_SHARE else 1
        return rows.assign(first=~is_repeat & ~(rows["round"] > first_round))

    @cached_property
    def events(self) -> pd.DataFrame:
        """One row per event: submission, account, person, institution, at, action, ip and device (codes)."""
        table = self.tables_without_text["events"]
        rows = self._build_index_columns(table["submission_id"], "events.person_id").assign(
            at=self._convert_to_days(table["at"]),
            action=table["action"].astype("category"),
            ip=table["ip"].factorize()[0],
            device=table["device"].factorize()[0],
        )
        return self._drop_imported(rows)

    def join_submission_columns(
        self, rows: pd.DataFrame, *columns: str, key: str = "submission"
    ) -> pd.DataFrame:
        """Return ``rows`` with these ``columns`` of ``all_submissions``, looked up by ``rows[key]``."""
        indices = rows[key].to_numpy()
        return rows.assign(**{column: self.all_submissions[column].array.take(indices) for column in columns})

    def get_quarters(self, times: ArrayLike) -> np.ndarray:
        """Return the calendar quarter of each of ``times``, counted from 1970, as a float or NaN."""
        days = np.asarray(times, float)
        seconds = np.round(np.nan_to_num(days) * _ONE_DAY.total_seconds()).astype("timedelta64[s]")
        months = (self.origin.to_datetime64() + seconds).astype("datetime64[M]").astype(int)
        return np.where(np.isnan(days), np.nan, months // MONTHS_PER_QUARTER)

    def _get_column(self, column: str) -> pd.Series:
        if column == "suggestions.contact":  # Stands for the id of a suggested reviewer, who has no account.
            return build_contact_ids(self.tables_without_text["suggestions"])
        table_name, column_name = column.split(".")
        return self.tables_without_text[table_name][column_name]

    def _convert_to_days(self, times: pd.Series) -> np.ndarray:
        return ((times - self.origin) / _ONE_DAY).to_numpy(float)

    def _get_submission_indices(self, ids: pd.Series) -> np.ndarray:
        all_ids = to_arrow(self.submission_ids, ARROW_TEXT)
        indices = pc.index_in(to_arrow(ids, ARROW_TEXT), all_ids, skip_nulls=True)
        return indices.fill_null(MISSING_INDEX).cast(pa.int64()).to_numpy()

    def _get_person_indices(self, accounts: np.ndarray) -> np.ndarray:
        return np.append(self.accounts["person"].to_numpy(), MISSING_INDEX)[accounts]

    def _build_index_columns(self, submission_ids: pd.Series, account_column: str) -> pd.DataFrame:
        accounts = self.get_account_indices(account_column)
        return pd.DataFrame(
            {
                "submission": self._get_submission_indices(submission_ids),
                "account": accounts,
                "person": self._get_person_indices(accounts),
                "institution": np.append(self.accounts["institution"], MISSING_INDEX)[accounts],
            }
        )

    def _drop_imported(self, rows: pd.DataFrame) -> pd.DataFrame:
        return filter_rows(rows, ~np.append(self.all_submissions["imported"], False)[rows["submission"]])


def cache_per_snapshot(function: Callable[[Snapshot], T]) -> Callable[[Snapshot], T]:
    """Memoize ``function`` in ``snapshot.cache``, so that signals share its result."""

    @wraps(function)
    def get_cached_result(snapshot: Snapshot) -> T:
        if function not in snapshot.cache:
            snapshot.cache[function] = function(snapshot)
        return snapshot.cache[function]

    return get_cached_result
