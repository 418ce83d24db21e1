"""Accessors for OpenReview's notes and groups, and the names that a venue gives to its parts."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from etl.extract.systems.openreview.client import Record

_DEFAULT_RATING_FIELDS = ("decision_recommendation", "recommendation", "rating", "overall_assessment")


def get_field(record: Record, field: str) -> Any:
    return record.get("content", {}).get(field, {}).get("value")


def parse_timestamps(milliseconds: pd.Series) -> pd.Series:
    return pd.to_datetime(pd.to_numeric(milliseconds), unit="ms", utc=True)


def select_replies(note: Record, *kinds: str) -> list[tuple[str, Record]]:
    """Return (kind, reply) for the undeleted replies whose invitation is named in ``kinds``, oldest first."""
    replies = sorted(note.get("details", {}).get("replies", []), key=lambda reply: reply["tcdate"])
    pairs = [(reply["invitations"][0].rpartition("/-/")[2], reply) for reply in replies]
    return [(kind, reply) for kind, reply in pairs if kind in kinds and not reply.get("ddate")]


@dataclass(frozen=True)
class VenueConfig:
    """The settings in the venue's group, with OpenReview's defaults for those that it lacks."""

    venue_id: str
    submission_invitation: str
    emails_invitation: str
    reviewer_roles: list[str]
    editor_roles: list[str]
    review_kinds: list[str]
    rating_fields: list[str]  # In order of precedence.
    decision_kind: str
    decision_fields: list[str]
    accept_labels: list[str]
    withdrawal_kind: str
    desk_rejection_kind: str

    @classmethod
    def from_group(cls, venue_id: str, group: Record) -> Self:
        def list_values(*settings: str) -> list[str]:
            values = [get_field(group, setting) for setting in settings]
            items = [item for value in values for item in (value if isinstance(value, list) else [value])]
            return list(dict.fromkeys(item for item in items if isinstance(item, str) and item))

        submission_name = get_field(group, "submission_name") or "Submission"
        return cls(
            venue_id=venue_id,
            submission_invitation=get_field(group, "submission_id") or f"{venue_id}/-/{submission_name}",
            emails_invitation=get_field(group, "preferred_emails_id") or f"{venue_id}/-/Preferred_Emails",
            reviewer_roles=list_values("reviewers_name", "reviewer_roles") or ["Reviewers"],
            editor_roles=list_values("area_chairs_name", "area_chair_roles") or ["Area_Chairs"],
            review_kinds=[*list_values("review_name"), "Review", "Official_Review"],
            rating_fields=[*list_values("review_rating"), *_DEFAULT_RATING_FIELDS],
            decision_kind=get_field(group, "decision_name") or "Decision",
            decision_fields=[*list_values("decision_field_name"), "decision", "recommendation"],
            accept_labels=list_values("accept_decision_options"),
            withdrawal_kind=get_field(group, "withdrawal_name") or "Withdrawal",
            desk_rejection_kind=get_field(group, "desk_rejection_name") or "Desk_Rejection",
        )
