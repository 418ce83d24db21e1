"""``Article``, the output of each format's reader."""

import re
from dataclasses import dataclass, field

from etl.identity.names import HAN_RANGE

EMAIL_PATTERN = re.compile(r"[\w.%+'-]{1,64}@[\w-]+(?:\.[\w-]+)+")
_HAN_NAME_PATTERN = re.compile(f"[{HAN_RANGE}]+")


@dataclass(slots=True)
class Contributor:
    name: str | None
    email: str | None = None
    orcid: str | None = None
    affiliation: str | None = None
    country: str | None = None


@dataclass(slots=True)
class OpenReport:
    """A published review. Its reviewer may be anonymous, and a named reviewer may have no text."""

    review_id: str | None = None
    reviewer: Contributor | None = None
    round: int | None = None
    completed_at: str | None = None
    recommendation: str | None = None
    text: str | None = None


@dataclass(slots=True)
class Article:
    """One record. Dates are text, in ISO 8601 or as the publisher wrote them."""

    doi: str | None
    journal: str | None = None
    title: str | None = None
    abstract: str | None = None
    article_type: str | None = None
    section: str | None = None
    submitted_at: str | None = None
    decided_at: str | None = None
    published_at: str | None = None
    editor: Contributor | None = None
    authors: list[Contributor] = field(default_factory=list)
    reviews: list[OpenReport] = field(default_factory=list)
    references: list[str] = field(default_factory=list)


def join_name(given_name: str | None, family_name: str | None) -> str | None:
    """Return a full name, with the family name first only if it is in Han characters."""
    given_name, family_name = given_name or "", family_name or ""
    if _HAN_NAME_PATTERN.fullmatch(family_name + given_name):
        return family_name + given_name
    return f"{given_name} {family_name}".strip() or None


def format_date(year: str | None, month: str | None, day: str | None) -> str | None:
    """Return a date as text, or None if a part is missing. ``month`` may be a number or a name."""
    year, month, day = ((part or "").strip() for part in (year, month, day))
    if not (year and month and day):
        return None
    return f"{year}-{month:0>2}-{day:0>2}" if month.isdigit() else f"{day} {month} {year}"
