"""Sentences that say what is new on a case's submissions since a verdict."""

from collections.abc import Iterable

import pandas as pd

from db.ids import strip_system_prefix
from db.repositories.case_history import Status
from pseudosiamese.review.i18n import N_, get_translations
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.service import STATUSES
from pseudosiamese.review.verdict_changes import CHANGED_RELATED, NEW_RELATED

CHANGE_SENTENCES = {
    "manuscript": N_("The title or abstract has changed since the verdict."),
    "authors": N_("Authors added, removed or changed since the verdict: %(count)d."),
    "decision": N_("The decision or its date has changed since the verdict."),
    "record": N_("The submission date, journal, section, submitter or editor has changed since the verdict."),
    "reviews": N_("Reviews added, deleted or changed since the verdict: %(count)d."),
    "accounts": N_("Accounts added or changed since the verdict: %(count)d."),
    "activity": N_("The activity log has new entries since the verdict."),
    NEW_RELATED: N_("Linked submissions that arrived after the verdict: %(ids)s."),
    CHANGED_RELATED: N_("Linked submissions whose text has changed since the verdict: %(ids)s."),
}


def find_late_members(rows: pd.DataFrame) -> pd.Series:
    """Return the mask of the cache ``rows`` that have no verdict, and joined after a member was closed."""
    is_closed = rows["status"] >= STATUSES.index(Status.CONFIRMED)
    first_closed_at = rows["judged_at"].where(is_closed).groupby(rows["case"]).transform("min")
    return rows["judged_at"].isna() & (rows["joined_at"] > first_closed_at)


def describe_updates(context: RequestContext, rows: pd.DataFrame) -> dict[str, list[str]]:
    """Return the sentences by submission id, for cache ``rows`` that hold whole cases."""
    _ = get_translations(context.language).gettext
    changes = {key: context.cache.get_changes(key) for key in rows.index[rows["returned"]]}
    visible = context.read_visible_submissions(
        key for row_changes in changes.values() for change in row_changes for key in change.related_ids
    )

    def format_ids(stored_ids: Iterable[str]) -> str:
        hidden = _("[a submission outside your view]")
        return ", ".join(
            dict.fromkeys(strip_system_prefix(key) if key in visible else hidden for key in stored_ids)
        )

    updates = {
        submission_id: [
            _(CHANGE_SENTENCES[change.subject])
            % {"count": change.row_count, "ids": format_ids(change.related_ids)}
            for change in row_changes
        ]
        for submission_id, row_changes in changes.items()
    }
    late_ids = rows.index[find_late_members(rows)]
    return updates | {key: [_("It joined the case after a verdict.")] for key in late_ids}
