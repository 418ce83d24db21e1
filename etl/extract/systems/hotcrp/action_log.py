"""HotCRP's action log: the only download with IP addresses and the times of reviews and decisions."""

import pandas as pd

from db.errors import InputError
from etl.extract.systems.assembly import mask_proxy_ip_addresses, match_rows, normalize_emails
from etl.extract.systems.exports import Export

HEADERS = ["date", "ipaddr", "email", "affected_email", "via", "paper", "action"]
ACTION_PATTERNS = {
    "submit": r"Paper [^:]*\bsubmitted",
    "edit": r"Paper [^:]*\b(?:edited|updated)",
    "review": r"Review \d+ [^:]*\bsubmitted",
}
DECISION_PATTERN = "(?:Decision set|Set decision)"  # Since HotCRP 3.2, and before.
_NUMBERED_REVIEW_PATTERN = r"^Review (?P<review_id>\d+) (?P<verbs>[^:]*)"
# Up to 3.0, assignments have no review id: "Assigned primary review (round R1)".
_UNNUMBERED_REVIEW_PATTERN = r"^(Assigned|Added|Removed|Unsubmitted) (?:[\w-]+ )*?review\b"
_REMOVAL_VERBS = "unassigned|removed|retracted|deleted"


def read_action_log(export: Export) -> pd.DataFrame:
    """Return the entries, oldest first, with HEADERS, ``at`` (UTC), ``actor_id``, ``affected_id`` and
    ``is_impersonated`` (an administrator was using the actor's account)."""
    rows = export.select_columns("log", *HEADERS)
    # Newer versions write the UTC offset, and older ones the zone's name.
    with_offset, with_zone_name = (
        pd.to_datetime(rows["date"], format=f"%Y-%m-%d %H:%M:%S {zone}", errors="coerce", utc=True)
        for zone in ("%z", "%Z")
    )
    rows["at"] = with_offset.fillna(with_zone_name)
    if rows["at"].isna().any():
        invalid = rows[rows["at"].isna()].iloc[0]
        raise InputError(
            f"{invalid['file']}, row {invalid['row']}, column 'date': '{invalid['date']}' is not a timestamp "
            "such as 2024-03-01 09:30:00 -0500. Download the log again, and load it unedited."
        )
    actor_ids = normalize_emails(rows["email"])
    rows = rows.assign(
        actor_id=actor_ids,
        affected_id=normalize_emails(rows["affected_email"]).fillna(actor_ids),
        is_impersonated=rows["via"].str.lower().eq("admin"),
    )
    return rows.iloc[::-1].sort_values("at", kind="stable")


def build_events(log: pd.DataFrame, authors: pd.DataFrame) -> pd.DataFrame:
    """Return the events table. An action outside ACTION_PATTERNS is named by its first word."""
    rows = log[log["actor_id"].notna() & ~log["is_impersonated"]]
    first_words = rows["action"].str.extract(r"^(\w+)", expand=False).str.lower()
    default_actions = first_words.where(first_words.ne("review"), "reviewing").fillna("other")
    actions = default_actions.case_when(
        [(rows["action"].str.match(pattern), action) for action, pattern in ACTION_PATTERNS.items()]
    )
    # Authors save many times before they submit, and chairs edit submissions of others. Neither is an "edit".
    submitted_at = rows["at"].where(actions == "submit").groupby(rows["paper"]).transform("min")
    by_author = match_rows(rows[["paper", "actor_id"]], authors[["submission_id", "person_id"]])
    actions = actions.mask(actions.eq("edit") & ~(by_author & (rows["at"] > submitted_at)), "paper")
    events = pd.DataFrame(
        {
            "person_id": rows["actor_id"],
            "at": rows["at"],
            "action": actions,
            "submission_id": rows["paper"],
            "ip": rows["ipaddr"],
        }
    )
    return mask_proxy_ip_addresses(events)


def select_entries(log: pd.DataFrame, pattern: str) -> pd.DataFrame:
    """Return the entries whose action starts with the regex ``pattern``, indexed by submission id."""
    return log[log["action"].str.match(pattern)].set_index("paper")


def summarize_reviews(log: pd.DataFrame) -> pd.DataFrame:
    """Return one row per review that is still assigned.

    The columns are ``review_id`` (null if not logged), ``submission_id``, ``reviewer_id``, ``invited_at``,
    ``responded_at``, ``completed_at``, ``declined``, and ``unsubmitted_at`` for one that is a draft again.
    """
    rows = _parse_review_entries(log)
    by_reviewer = rows["actor_id"].eq(rows["affected_id"]) & ~rows["is_impersonated"]

    def has_verb(pattern: str) -> pd.Series:
        return rows["verbs"].str.contains(rf"\b(?:{pattern})\b")

    # A submission counts only if the review was not returned to draft afterwards.
    is_reverted = has_verb("unsubmitted").iloc[::-1].groupby(rows["review_key"]).cummax().reindex(rows.index)
    is_completion = has_verb("submitted|delivered") & ~is_reverted
    states = rows["verbs"].str.extract(rf"\b(assigned|accepted|declined|submitted|{_REMOVAL_VERBS})\b")
    steps = pd.DataFrame(
        {
            "review_id": rows["review_id"],
            "submission_id": rows["paper"],
            "reviewer_id": rows["affected_id"],
            # A member who picks a submission is self-assigned when the review is first saved.
            "invited_at": rows["at"].where(
                has_verb("assigned|added") & rows["actor_id"].ne(rows["affected_id"])
            ),
            "responded_at": rows["at"].where(has_verb("accepted|declined") & by_reviewer),
            "completed_at": rows["at"].where(is_completion),
            "unsubmitted_at": rows["at"].where(has_verb("unsubmitted")),
            "entered_by_other": is_completion & ~by_reviewer,
            "state": states[0],
        }
    )
    aggregations = dict.fromkeys(["reviewer_id", "state", "unsubmitted_at"], "last") | {
        "entered_by_other": "any"
    }
    reviews = steps.groupby(rows["review_key"]).agg(dict.fromkeys(steps, "first") | aggregations)
    reviews = reviews[~reviews["state"].isin(_REMOVAL_VERBS.split("|"))]
    # A chair can assign and enter an emailed review at once, so its invitation time is not the real one.
    is_transcribed = reviews["entered_by_other"] & reviews["responded_at"].isna()
    reviews["invited_at"] = reviews["invited_at"].mask(is_transcribed)
    reviews["unsubmitted_at"] = reviews["unsubmitted_at"].where(reviews["completed_at"].isna())
    reviews["declined"] = reviews["state"].eq("declined")
    return reviews.drop(columns=["entered_by_other", "state"]).reset_index(drop=True)


def _parse_review_entries(log: pd.DataFrame) -> pd.DataFrame:
    """Return the review entries, with ``review_id``, lower-case ``verbs`` and a grouping ``review_key``.

    An entry with no review id gets that of the same reviewer and submission, between two removals.
    """
    rows = log.join(log["action"].str.extract(_NUMBERED_REVIEW_PATTERN))
    unnumbered_verbs = rows["action"].str.extract(_UNNUMBERED_REVIEW_PATTERN, expand=False).str.lower()
    rows = rows.assign(verbs=rows["verbs"].fillna(unnumbered_verbs)).dropna(subset="verbs")
    is_removal = rows["verbs"].str.contains(rf"\b(?:{_REMOVAL_VERBS})\b").astype(int)
    pairs = rows["paper"] + " " + rows["affected_id"]
    assignment_keys = pairs + " " + (is_removal.groupby(pairs).cumsum() - is_removal).astype("str")
    review_ids = rows["review_id"].fillna(rows["review_id"].groupby(assignment_keys).transform("first"))
    return rows.assign(review_id=review_ids, review_key=review_ids.fillna(assignment_keys))
