"""The columns of the log that the overview aggregates, and the part of them that one account may see."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import pandas as pd

from db.ids import SYSTEM_SEPARATOR
from db.repositories.case_history import WATCH_KIND, Status
from db.repositories.editorial_log import is_in
from etl.relations.article_types import find_non_research_articles
from etl.relations.review_statistics import MINOR_REVISION
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.service import STATUSES
from pseudosiamese.scoring.case_summaries import get_person_names


@dataclass(frozen=True)
class OverviewFilters:
    """``since`` and ``until`` are inclusive submission dates."""

    journal: str | None = None
    since: date | None = None
    until: date | None = None


@dataclass(frozen=True)
class Facts:
    """Submissions, first-round reviews and names. Imported back catalogues are left out.

    ``submissions`` is indexed by submission index, oldest first. ``journal``, ``section``, ``editor`` and
    ``reviewer`` are group keys. ``days`` and ``favourable`` (accepted, or approved by the reviewer) are
    NaN where they are unknown or do not apply.
    """

    submissions: pd.DataFrame
    reviews: pd.DataFrame
    names: pd.Series  # By the stored id of each editor's and reviewer's primary account.
    primary_ids: pd.Series  # By the stored id of each of their accounts.

    @classmethod
    def build_from_snapshot(cls, snapshot: Snapshot) -> Self:
        rows, table = snapshot.submissions, snapshot.tables_without_text["submissions"]
        table, ids = table.loc[rows.index], snapshot.account_ids.array
        is_rejected = rows["decision"] == "reject"
        is_decided = (rows["accepted"] | is_rejected) & ~find_non_research_articles(snapshot)[rows.index]
        journals, days = table["journal"].fillna(""), rows["decided"] - rows["submitted"]
        submissions = table[["submission_id", "submitted_at", "decided_at", "published_at"]].assign(
            journal=journals,
            section=journals + SYSTEM_SEPARATOR + table["section"],
            editor=ids.take(rows["editor"].to_numpy(), allow_fill=True),
            article_type=rows["article_type"],
            month=table["submitted_at"].to_numpy().astype("datetime64[M]"),
            is_final=rows["accepted"] | rows["turned_down"],
            # A rejection without review is quick everywhere, so only acceptances are timed.
            days=days.where(is_decided & rows["accepted"] & (days > -1)).clip(lower=0),
            # A log without rejections, such as the published record, has no acceptance rate.
            favourable=rows["accepted"]
            .astype(float)
            .where(is_decided & is_rejected.groupby(journals).transform("any")),
        )
        reviews = snapshot.reviews.query("first and done and person >= 0")
        reviews = reviews[reviews["submission"].isin(submissions.index)]
        days = reviews["completed"] - reviews["invited"].fillna(reviews["responded"])
        reviews = reviews[["submission"]].assign(
            reviewer=ids.take(reviews["person"].to_numpy()),
            days=days.where(days > -1).clip(lower=0),
            favourable=(reviews["kindness"] >= MINOR_REVISION)
            .astype(float)
            .where(reviews["kindness"].notna()),
        )
        person_ids = pd.concat([submissions["editor"], reviews["reviewer"]]).dropna().drop_duplicates()
        primary_ids = pd.Series(ids.take(snapshot.accounts["person"].to_numpy()), ids)
        names = get_person_names(snapshot, person_ids).set_axis(person_ids)
        return cls(submissions, reviews, names, primary_ids[is_in(primary_ids, person_ids)])

    def select_visible(self, context: RequestContext, filters: OverviewFilters) -> Self:
        """Return the rows of the period that the account may see, in all its journals.

        Adds the submissions' state in the queue, and blanks the group keys that stand for the holder.
        """
        rows, journals = self.submissions, context.account.journals
        is_kept = ~is_in(rows["submission_id"], pd.Series(list(context.hidden_submission_ids), dtype="str"))
        if journals is not None:
            is_kept &= rows["journal"].isin(journals)
        days = rows["submitted_at"].dt.normalize()
        is_kept &= days.between(
            pd.Timestamp(filters.since or date.min), pd.Timestamp(filters.until or date.max)
        )
        rows = rows[is_kept].join(_read_queue_states(context), on="submission_id")
        rows = rows.fillna({"flagged": 0.0})
        own_ids = self.primary_ids.reindex(list(context.conflicts.person_ids)).dropna().tolist()
        is_own = rows["editor"].isin(own_ids)
        # A section's figures are about its editor if they handled most of it.
        is_own_section = is_own.groupby(rows["section"]).transform("mean") > 0.5
        rows = rows.assign(editor=rows["editor"].mask(is_own), section=rows["section"].mask(is_own_section))
        shared_columns = rows[["journal", "article_type", "month", "flagged"]]
        reviews = self.reviews.join(shared_columns, on="submission", how="inner")
        return type(self)(rows, reviews, self.names, self.primary_ids)

    def select_journal(self, journal: str | None) -> Self:
        if journal is None:
            return self
        submissions, reviews = (rows[rows["journal"] == journal] for rows in (self.submissions, self.reviews))
        return type(self)(submissions, reviews, self.names, self.primary_ids)


def _read_queue_states(context: RequestContext) -> pd.DataFrame:
    """Return, by submission id: case, joined_at, flagged, and confirmed (the verdict on a flag, or NaN).

    A flag that an editor has explained no longer counts as ``flagged``.
    """
    rows = context.rows
    is_explained, is_confirmed = (
        rows["status"] == STATUSES.index(status) for status in (Status.EXPLAINED, Status.CONFIRMED)
    )
    # The flag at the time of the verdict counts, because training on a verdict tends to remove a false flag.
    evidence = {
        key: context.cache.get_state(key).evidence or {} for key in rows.index[is_explained | is_confirmed]
    }
    flag_kinds = {key: fields.get("kind") for key, fields in evidence.items() if fields.get("flagged")}
    is_flagged = (rows["flagged"] | rows.index.isin(list(flag_kinds))) & ~is_explained
    is_judged_flag = rows.index.isin([key for key, kind in flag_kinds.items() if kind != WATCH_KIND])
    return rows[["case", "joined_at"]].assign(
        flagged=is_flagged.astype(float), confirmed=is_confirmed.astype(float).where(is_judged_flag)
    )
