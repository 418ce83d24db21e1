"""Build the reviews table from a venue's review notes, assignments and invitations."""

import re
from functools import reduce

import pandas as pd

from etl.extract.systems.openreview.client import AccessDeniedError, OpenReviewClient, Record
from etl.extract.systems.openreview.records import VenueConfig, get_field, parse_timestamps, select_replies
from etl.extract.systems.rating_scales import format_rating, map_rating_labels, map_rating_scale
from etl.progress import console

_CHOICE_ANSWER = re.compile(r"yes|no|n/?a|-?\d+(:.*)?", re.IGNORECASE)
_NUMBER_PATTERN = r"-?\d+(?:\.\d+)?"
_REVIEW_KEY = ["submission_id", "reviewer_id"]
# OpenReview's default review form, and its scale from 1 to 10.
_DEFAULT_FORM_FIELDS = {"title", "review", "rating", "confidence"}
_DEFAULT_SCALE = {
    **dict.fromkeys(["1", "2", "3", "4"], "reject"),
    "5": "major revision",
    "6": "minor revision",
    **dict.fromkeys(["7", "8", "9", "10"], "accept"),
}
# Only a rating above this shows that a scale runs to 10, and not to 5 or 6.
_MAX_SHORT_SCALE_RATING = 6
# An edge that was last modified this close to its deletion was modified by the deletion.
_DELETION_TOLERANCE_MILLISECONDS = 60_000


def read_reports(client: OpenReviewClient, notes: list[Record], config: VenueConfig) -> pd.DataFrame:
    """Return _REVIEW_KEY, ``review_id``, ``completed_at``, ``recommendation`` and ``text`` of each report."""
    # A review is signed by an anonymous group, whose only member is the reviewer.
    groups = client.fetch_all("groups", prefix=f"{config.venue_id}/")
    member_by_group = {group["id"]: group["members"][0] for group in groups if group.get("members")}
    rows = []
    for note in notes:
        # A journal's reviewer gives the recommendation later, in a separate note.
        recommendation_notes = {
            reply["signatures"][0]: reply for _, reply in select_replies(note, "Official_Recommendation")
        }
        for _, reply in select_replies(note, *config.review_kinds):
            signature = reply["signatures"][0]
            rows.append(
                {
                    "review_id": reply.get("id"),
                    "submission_id": note["id"],
                    "reviewer_id": signature if signature.startswith("~") else member_by_group.get(signature),
                    "completed_at": reply["tcdate"],
                    "text": _join_free_text(reply, config),
                    **_extract_rating(recommendation_notes.get(signature, reply), config),
                }
            )
    text_columns = [*_REVIEW_KEY, "review_id", "text", "invitation", "field", "rating"]
    reports = pd.DataFrame(rows, columns=[*text_columns, "completed_at", "has_default_fields"])
    reports = reports.astype(dict.fromkeys(text_columns, "str"))
    return reports[[*_REVIEW_KEY, "review_id", "text"]].assign(
        completed_at=parse_timestamps(reports["completed_at"]),
        recommendation=_map_ratings(client, reports, config),
    )


def _join_free_text(reply: Record, config: VenueConfig) -> str | None:
    answers = [get_field(reply, field) for field in reply["content"] if field not in config.rating_fields]
    texts = [answer for answer in answers if isinstance(answer, str) and not _CHOICE_ANSWER.fullmatch(answer)]
    return "\n\n".join(texts) or None


def _extract_rating(reply: Record, config: VenueConfig) -> Record:
    """Return the ``rating``, its ``field`` and ``invitation``, and ``has_default_fields``."""
    for field in config.rating_fields:
        if (rating := get_field(reply, field)) not in (None, ""):
            return {
                "rating": format_rating(rating),
                "field": field,
                "invitation": reply["invitations"][0],
                "has_default_fields": field == "rating" and set(reply["content"]) <= _DEFAULT_FORM_FIELDS,
            }
    return {}


def _map_ratings(client: OpenReviewClient, reports: pd.DataFrame, config: VenueConfig) -> pd.Series:
    """Return each report's recommendation. The labels of numeric ratings are in the form's invitation."""
    recommendations = map_rating_labels(reports["rating"])
    numeric = reports[reports["rating"].str.fullmatch(_NUMBER_PATTERN)]
    kinds = numeric["invitation"].str.replace(r".*/-/", "", regex=True)
    for (kind, field), rows in numeric.groupby([kinds, "field"]):
        invitation_ids = [rows["invitation"].iloc[0], f"{config.venue_id}/-/{kind}"]
        scale = _fetch_scale(client, invitation_ids, str(field))
        is_long_scale = _MAX_SHORT_SCALE_RATING < pd.to_numeric(rows["rating"]).max() <= len(_DEFAULT_SCALE)
        if scale is None and is_long_scale and rows["has_default_fields"].all():
            scale = _DEFAULT_SCALE
        if not scale:
            console.print(
                f"Warning: the ratings in '{field}' of {kind} have no known labels, and are not read."
            )
        recommendations = recommendations.fillna(rows["rating"].map(scale or {}).astype("str"))
    return recommendations


def _fetch_scale(client: OpenReviewClient, invitation_ids: list[str], field: str) -> dict[str, str] | None:
    """Return the recommendation by rating from the first invitation that defines ``field``, or None."""
    for invitation_id in invitation_ids:
        try:
            invitations = client.fetch_page("invitations", id=invitation_id, expired="true")
        except AccessDeniedError:
            continue
        for invitation in invitations:
            # The venue's invitation contains a template of those for single submissions.
            edit = _get_nested(invitation, "edit", "invitation", "edit") or _get_nested(invitation, "edit")
            if parameters := _get_nested(edit, "note", "content", field, "value", "param"):
                options = [option for option in parameters.get("enum", []) if isinstance(option, dict)]
                return map_rating_scale(
                    [option.get("value") for option in options],
                    [option.get("description", "") for option in options],
                )
    return None


def _get_nested(record: Record, *keys: str) -> Record:
    """Return the object under ``keys``, or an empty one."""
    return reduce(
        lambda parent, key: child if isinstance(child := parent.get(key), dict) else {}, keys, record
    )


def build_reviews(reports: pd.DataFrame, edges: pd.DataFrame) -> pd.DataFrame:
    """Return the reviews table: all ``reports``, and the ``edges`` without one that are open or declined.

    ``edges`` has assignments and invitations. A journal deletes both when it archives a submission.
    """
    has_response_time = edges["label"].str.match("Accepted|Declined") & ~(
        pd.to_numeric(edges["ddate"]) - pd.to_numeric(edges["tmdate"]) <= _DELETION_TOLERANCE_MILLISECONDS
    )
    requested = pd.DataFrame(
        {
            "submission_id": edges["head"],
            "reviewer_id": edges["tail"],
            "invited_at": parse_timestamps(edges["tcdate"]),
            "responded_at": parse_timestamps(edges["tmdate"]).where(has_response_time),
            "declined": edges["label"].str.startswith("Declined"),
            "is_active": edges["ddate"].isna(),
        }
    )
    aggregations = {"invited_at": "min", "responded_at": "min", "declined": "all", "is_active": "any"}
    rows = requested.groupby(_REVIEW_KEY, as_index=False).agg(aggregations)
    rows = rows.merge(reports, how="outer", on=_REVIEW_KEY)
    is_completed = rows["completed_at"].notna()
    rows = rows.assign(round=1, declined=rows["declined"].eq(True) & ~is_completed)
    return rows[rows["is_active"].eq(True) | rows["declined"] | is_completed].drop(columns="is_active")
