"""Build the submissions table and the bylines from a venue's submission notes."""

import re

import pandas as pd

from etl.extract.systems.assembly import strip_text
from etl.extract.systems.openreview.client import Record
from etl.extract.systems.openreview.records import VenueConfig, get_field, parse_timestamps, select_replies

_PREVIOUS_URL_FIELD = re.compile(r"previous_(?:\w+_)?url", re.IGNORECASE)
_ARTICLE_TYPE_FIELDS = ("paper_type", "submission_type")
_DISAPPROVAL = re.compile(r"(?:n['’]t|\bnot) approve", re.IGNORECASE)


def build_submissions(notes: list[Record], config: VenueConfig) -> pd.DataFrame:
    rows = pd.DataFrame(
        {
            "submission_id": note["id"],
            # Unlike cdate, tcdate cannot be set by the user who posts the note.
            "submitted_at": note["tcdate"],
            "journal": config.venue_id,
            "article_type": _extract_article_type(note),
            "title": get_field(note, "title"),
            "abstract": get_field(note, "abstract"),
            # A journal may list several, separated by commas, and itself addresses the first.
            "editor_id": (get_field(note, "assigned_action_editor") or "").partition(",")[0],
            "published_at": note.get("pdate"),
            "previous_id": _extract_previous_id(note),
            **_derive_decision(note, config),
        }
        for note in notes
    )
    return rows.assign(
        editor_id=strip_text(rows["editor_id"]),
        **{name: parse_timestamps(rows[name]) for name in ("submitted_at", "decided_at", "published_at")},
    )


def _extract_article_type(note: Record) -> str | None:
    values = (get_field(note, field) for field in _ARTICLE_TYPE_FIELDS)
    return next((value for value in values if isinstance(value, str)), None)


def _extract_previous_id(note: Record) -> str | None:
    urls = [str(get_field(note, field)) for field in note["content"] if _PREVIOUS_URL_FIELD.fullmatch(field)]
    match = re.search(r"[?&]id=([\w-]+)", " ".join(urls))
    return match[1] if match else None


def _derive_decision(note: Record, config: VenueConfig) -> Record:
    """Return ``decision`` and ``decided_at``: of the last reply in force, else from the ``venueid``.

    A reversion leaves the reply that it reverts in place. A withdrawal does not replace a rejection.
    """
    closing_kinds = {
        config.withdrawal_kind: "withdrawn",
        config.desk_rejection_kind: "reject",
        "Desk_Rejection_Approval": "reject",
    }
    reversion_kinds = {"Withdrawal_Reversion": "withdrawn", "Desk_Rejection_Reversion": "reject"}
    decision: Record | None = None
    closings: dict[str, Record] = {}
    for kind, reply in select_replies(note, config.decision_kind, *closing_kinds, *reversion_kinds):
        if kind in reversion_kinds:
            closings.pop(reversion_kinds[kind], None)
        elif kind == config.decision_kind:
            decision = {"decision": _parse_decision_reply(reply, config), "decided_at": reply["tcdate"]}
            if decision["decision"] == "accept":
                closings.clear()
        elif not _DISAPPROVAL.search(str(get_field(reply, "approval"))):
            closing = {"decision": closing_kinds[kind], "decided_at": reply["tcdate"]}
            closings.setdefault(closing_kinds[kind], closing)
    endings = [*closings.values(), *([decision] if decision and decision["decision"] == "reject" else [])]
    state = str(get_field(note, "venueid")).rpartition("/")[2]
    default = decision or {"decision": _parse_decision(state), "decided_at": None}
    return min(endings, key=lambda ending: ending["decided_at"], default=default)


def _parse_decision_reply(reply: Record, config: VenueConfig) -> str | None:
    """Return the decision, or an unknown label unchanged, for cleaning to report."""
    label = next(filter(None, (get_field(reply, field) for field in config.decision_fields)), None)
    if label is None:
        return None
    if label in config.accept_labels:
        return "accept"
    if decision := _parse_decision(str(label)):
        return decision
    if "revis" in str(label).lower():
        return "revise"
    return "reject" if config.accept_labels else label


def _parse_decision(label: str) -> str | None:
    return next((value for value in ("reject", "withdrawn", "accept") if value in label.lower()), None)


def extract_authors(notes: list[Record]) -> pd.DataFrame:
    """Return ``submission_id``, ``person_id`` and ``name``, in byline order."""
    rows = []
    for note in notes:
        byline = get_field(note, "authors") or []
        names = [author.get("fullname") if isinstance(author, dict) else author for author in byline]
        person_ids = get_field(note, "authorids") or [
            author.get("username") for author in byline if isinstance(author, dict)
        ]
        names += [None] * len(person_ids)
        rows += [(note["id"], person_id, name) for person_id, name in zip(person_ids, names, strict=False)]
    authors = pd.DataFrame(rows, columns=["submission_id", "person_id", "name"], dtype="str")
    return authors.assign(person_id=strip_text(authors["person_id"]))
