"""One account's overview, and the cache from which its pages are served."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from threading import Lock

import pandas as pd
from scipy.stats import binomtest

from db.ids import SYSTEM_SEPARATOR, strip_system_prefixes
from db.repositories.columnar_cache import read_log_revision
from db.repositories.loads import has_submissions
from etl.snapshot.editorial_log import EditorialLog
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.review.errors import InvalidActionError
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.overview.facts import Facts, OverviewFilters
from pseudosiamese.review.overview.rankings import GroupType, rank_groups
from pseudosiamese.review.permissions import RequestContext

MAX_CACHED_OVERVIEWS = 8
EXPORT_DECIMALS = 4


class Subset(StrEnum):
    """The submissions behind a figure."""

    ALL = "all"
    DAYS = "days"  # With a duration.
    FAVOURABLE = "favourable"  # Counted in an acceptance or approval rate.
    FLAGGED = "flagged"
    CAUGHT = "caught"  # Flagged before the decision.
    JUDGED = "judged"  # Flagged, then confirmed or explained.


@dataclass(frozen=True)
class Totals:
    submissions: int
    median_days: float | None  # From submission to acceptance.
    acceptance_rate: float | None
    flagged: int
    cases: int
    cases_caught_before_decision: int
    judged_flags: int
    confirmed_flags: int
    precision: float | None
    precision_low: float | None  # The 95% Wilson interval.
    precision_high: float | None


def match_subset(rows: pd.DataFrame, subset: Subset) -> pd.Series:
    """Return a mask of the visible submissions or reviews in ``subset``."""
    if subset is Subset.CAUGHT:
        is_later = rows["decided_at"].fillna(rows["published_at"]) > rows["joined_at"]
        return (rows["flagged"] == 1) & (~rows["is_final"] | is_later)
    if subset is Subset.FLAGGED:
        return rows["flagged"] == 1
    return rows[{Subset.ALL: "month", Subset.JUDGED: "confirmed"}.get(subset, subset)].notna()


class Overview:
    """The figures of the submissions that one account may see. Each is computed on first use."""

    def __init__(self, facts: Facts, context: RequestContext, filters: OverviewFilters) -> None:
        self.filters = filters
        self._all_journals = facts.select_visible(context, filters)
        self.facts = self._all_journals.select_journal(filters.journal)
        self._rankings: dict[GroupType, pd.DataFrame] = {}

    @cached_property
    def totals(self) -> Totals:
        rows = self.facts.submissions
        judged_count, confirmed_count = int(rows["confirmed"].count()), int(rows["confirmed"].sum())
        low, high = (
            binomtest(confirmed_count, judged_count).proportion_ci(method="wilson")
            if judged_count
            else (None, None)
        )
        return Totals(
            submissions=len(rows),
            median_days=float(rows["days"].median()) if rows["days"].count() else None,
            acceptance_rate=float(rows["favourable"].mean()) if rows["favourable"].count() else None,
            flagged=int(rows["flagged"].sum()),
            cases=rows["case"][match_subset(rows, Subset.FLAGGED)].nunique(),
            cases_caught_before_decision=rows["case"][match_subset(rows, Subset.CAUGHT)].nunique(),
            judged_flags=judged_count,
            confirmed_flags=confirmed_count,
            precision=confirmed_count / judged_count if judged_count else None,
            precision_low=low,
            precision_high=high,
        )

    @cached_property
    def months(self) -> pd.DataFrame:
        """A row per month of submission: month, submissions, median_days, acceptance_rate, flagged."""
        table = self.facts.submissions.groupby("month").agg(
            submissions=("month", "size"),
            median_days=("days", "median"),
            acceptance_rate=("favourable", "mean"),
            flagged=("flagged", "sum"),
        )
        table = table.asfreq("MS").fillna({"submissions": 0, "flagged": 0})
        table = table.astype({"submissions": int, "flagged": int})
        return table.set_axis(table.index.strftime("%Y-%m")).reset_index(names="month")

    def get_ranking(self, group_type: GroupType) -> pd.DataFrame:
        """Return the result of ``rank_groups``, with each group's ``name``."""
        if group_type not in self._rankings:
            facts = self._all_journals if group_type is GroupType.JOURNAL else self.facts
            rows = facts.reviews if group_type is GroupType.REVIEWER else facts.submissions
            table = rank_groups(rows, group_type)
            if self.filters.journal is not None:
                table = table[table["journal"] == self.filters.journal]
            keys = table.index.to_series().astype("str")
            if group_type in (GroupType.EDITOR, GroupType.REVIEWER):
                names = keys.map(facts.names)
            else:
                names = keys.str.replace(f"(?s)^.*{SYSTEM_SEPARATOR}", "", regex=True)
            table.insert(0, "name", names)
            self._rankings[group_type] = table
        return self._rankings[group_type]

    def build_export(self, group_type: GroupType) -> pd.DataFrame:
        """Return a whole ranking, with the column names of its file."""
        table = self.get_ranking(group_type)
        table = table.drop(columns=table.filter(like="_departure").columns).round(EXPORT_DECIMALS)
        outcome = "approval" if group_type is GroupType.REVIEWER else "acceptance"
        table.columns = table.columns.str.replace("favourable", outcome)
        if group_type is GroupType.JOURNAL:
            table = table.drop(columns="name")
        elif group_type is GroupType.SECTION:
            table = table.rename(columns={"name": "section"})
        else:
            table.insert(0, f"{group_type}_id", strip_system_prefixes(table.index.to_series().astype("str")))
        table.insert(0, "rank", range(1, len(table) + 1))
        return table.reset_index(drop=True)


class OverviewCache:
    """Reads the log once per revision, and keeps the overviews that were last used. Thread-safe."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._facts: dict[Hashable, Facts] = {}
        self._overviews: dict[Hashable, Overview] = {}

    def get_overview(self, context: RequestContext, filters: OverviewFilters) -> Overview:
        if filters.journal is not None and filters.journal not in context.journals:
            raise InvalidActionError(N_("None of your journals has that name."))
        cache, account = context.cache, context.account
        log_key = read_log_revision(context.connection), cache.erasure_count
        journals = None if account.journals is None else tuple(account.journals)
        key = cache.run_id, cache.revision, account.email, account.known_as, journals, filters
        with self._lock:
            if log_key not in self._facts:
                self._facts, self._overviews = {log_key: _load_facts(context)}, {}
            overview = self._overviews.pop(key, None) or Overview(self._facts[log_key], context, filters)
            self._overviews[key] = overview
            if len(self._overviews) > MAX_CACHED_OVERVIEWS:
                del self._overviews[next(iter(self._overviews))]
            return overview


def _load_facts(context: RequestContext) -> Facts:
    if not has_submissions(context.connection):
        raise InvalidActionError(N_("The database holds no submissions yet. Load an export first."))
    return Facts.build_from_snapshot(Snapshot(EditorialLog.load_from_database(context.connection.engine)))
