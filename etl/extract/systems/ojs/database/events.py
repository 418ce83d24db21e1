"""Build the events table from OJS's event log, last logins and live sessions."""

import pandas as pd

from etl.extract.systems.assembly import (
    format_ids,
    lookup_values,
    mask_proxy_ip_addresses,
    match_rows,
    strip_text,
)
from etl.extract.systems.database import SourceDatabase

_ASSOC_TYPE_SUBMISSION = 1048585
_ACTION_BY_EVENT_TYPE = {
    268435457: "submit",
    268435458: "edit",
    1073741830: "respond",  # Accepted an invitation.
    1073741831: "respond",  # Declined one.
    1073741848: "review",
}
# Plugins log their own actions under the event type of a metadata edit, but with another message.
_METADATA_EDIT_MESSAGE = "submission.event.general.metadataUpdated"


def read_event_log(database: SourceDatabase) -> pd.DataFrame:
    """Return logged actions, oldest first: ``user_id`` (the real actor), ``at``, ``action``,
    ``submission_id``, and for actions on a review ``review_id`` and ``reviewer_id``."""
    rows = database.read_table(
        "event_log",
        *("log_id", "assoc_id", "user_id", "date_logged", "event_type", "message?"),
        assoc_type=[_ASSOC_TYPE_SUBMISSION],
        event_type=list(_ACTION_BY_EVENT_TYPE),
    )
    review_links = database.read_table(
        "event_log_settings", "log_id", "setting_value", setting_name=["reviewAssignmentId"]
    )
    review_ids = pd.to_numeric(review_links.set_index("log_id")["setting_value"], errors="coerce")
    assignments = database.read_table("review_assignments", "review_id", "reviewer_id").set_index("review_id")
    log = rows.rename(columns={"assoc_id": "submission_id", "date_logged": "at"}).assign(
        action=rows["event_type"].map(_ACTION_BY_EVENT_TYPE),
        review_id=lookup_values(rows["log_id"], review_ids),
    )
    log["reviewer_id"] = lookup_values(log["review_id"], assignments["reviewer_id"])
    has_other_message = log["message"].fillna(_METADATA_EDIT_MESSAGE).ne(_METADATA_EDIT_MESSAGE)
    return log[~(log["action"].eq("edit") & has_other_message)].sort_values(["at", "log_id"])


def build_events(
    log: pd.DataFrame,
    sessions: pd.DataFrame,
    accounts: pd.DataFrame,
    submissions: pd.DataFrame,
    author_assignments: pd.DataFrame,
) -> pd.DataFrame:
    """Return the events table, in the site's local time."""
    submitted_at = lookup_values(
        log["submission_id"], submissions.set_index("submission_id")["date_submitted"]
    )
    key = ["submission_id", "user_id"]
    by_author = match_rows(log[key], author_assignments[key])
    # Filling in the submission form and setting page numbers in production are logged as edits too.
    is_author_edit = log["action"].eq("edit") & by_author & (log["at"] > submitted_at)
    actions = log[(log["action"].isin(["submit", "review"]) & submitted_at.notna()) | is_author_edit]
    logins = accounts["date_last_login"].rename("at").dropna().reset_index()
    rows = pd.concat([actions, logins, sessions], ignore_index=True)
    events = pd.DataFrame(
        {
            "person_id": lookup_values(rows["user_id"], accounts["person_id"]),
            "at": rows["at"],
            "action": rows["action"].fillna("login"),
            "submission_id": format_ids(rows["submission_id"]),
            "ip": strip_text(rows["ip_address"]),
            "device": strip_text(rows["user_agent"]),
        }
    )
    events = mask_proxy_ip_addresses(events.dropna(subset="person_id"))
    return events.assign(device=_build_device_ids(events))


def _build_device_ids(events: pd.DataFrame) -> pd.Series:
    """Return the user agent in ``device``, qualified by a hash of ``ip``; null where it identifies nobody.

    OJS has no device identifier, and millions of browsers send the same user agent. So one counts only at
    one IP address, and not at all if this site shows it for other accounts at other addresses.
    """
    user_agents = events["device"].where(events["ip"].notna())
    counts = events.groupby(user_agents)[["person_id", "ip"]].nunique()
    is_stock = user_agents.isin(counts.index[counts.gt(1).all(axis="columns")])
    suffixes = pd.util.hash_pandas_object(events["ip"], index=False).astype("str")
    return (user_agents + " #" + suffixes).mask(is_stock)
