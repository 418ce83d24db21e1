"""The history of a byline, from a source that lists the authors of each revision."""

import pandas as pd

_VERSION_KEY = ["submission_id", "revision"]
_AUTHOR_KEY = ["submission_id", "person_id"]


def find_revision_times(submissions: pd.DataFrame, reviews: pd.DataFrame) -> pd.Series:
    """Return the time of each revision, indexed by submission id and revision number, where there is one.

    ``submissions`` has a row per revision. Without a date of its own, a revision is dated by the first
    invitation or decision that follows it, or else by the last report or decision that precedes it.
    """
    first_submitted = submissions.groupby("submission_id")["submitted_at"].transform("min")
    own_times = submissions[["revised_at", "submitted_at"]]
    own_times = own_times.where(own_times.gt(first_submitted, axis=0)).max(axis=1)
    by_revision = submissions.assign(own_time=own_times).groupby(_VERSION_KEY)
    decided_at = by_revision["decided_at"].max()
    reviews = reviews.dropna(subset="round")
    by_round = reviews.groupby(["submission_id", (reviews["round"] - 1).astype(int).rename("revision")])
    index = decided_at.index
    following = pd.concat([by_round["invited_at"].min().reindex(index), decided_at], axis=1).min(axis=1)
    ends = pd.concat([by_round["completed_at"].max().reindex(index), decided_at], axis=1).max(axis=1)
    preceding = ends.groupby(level="submission_id").shift().groupby(level="submission_id").ffill()
    return by_revision["own_time"].min().fillna(following).fillna(preceding)


def merge_byline_versions(authorships: pd.DataFrame, revision_times: pd.Series) -> pd.DataFrame:
    """Return each author's rows in their last revision, with ``added_at`` and ``removed_at`` filled in.

    The earliest listed revision is the original byline. An author who left at an unknown time is omitted.
    """
    rows = authorships.assign(revision=authorships["revision"].astype(int))
    versions = rows[_VERSION_KEY].drop_duplicates().sort_values(_VERSION_KEY)
    versions = versions.join(revision_times.rename("at"), on=_VERSION_KEY)
    by_submission = versions.groupby("submission_id")
    versions = versions.assign(
        added_at=versions["at"].where(by_submission.cumcount() > 0),
        removed_at=by_submission["at"].shift(-1),
        is_latest=by_submission.cumcount(ascending=False) == 0,
    ).set_index(_VERSION_KEY)
    revisions = rows.groupby(_AUTHOR_KEY)["revision"]
    first_revisions, last_revisions = revisions.transform("min"), revisions.transform("max")
    first, last = (
        versions.reindex(pd.MultiIndex.from_arrays([rows["submission_id"], numbers])).set_axis(rows.index)
        for numbers in (first_revisions, last_revisions)
    )
    rows = rows.fillna({"added_at": first["added_at"], "removed_at": last["removed_at"]})
    is_kept = (rows["revision"] == last_revisions) & (last["is_latest"] | rows["removed_at"].notna())
    return rows[is_kept].drop(columns="revision")
