"""The reader of Crossref works in JSON: one work, an API response, a list, or one of these per line."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from etl import limits
from etl.extract.published.article import Article, Contributor, format_date, join_name
from etl.extract.published.xml_records import RecordSizeError

Work = dict[str, Any]

_RECEIVED_LABEL = re.compile(r"(?:(?:date|manuscript|article) )?(?:received|submitted)(?: (?:date|on))?")
_ACCEPTED_LABEL = re.compile(r"(?:(?:date|manuscript|article) )?accepted(?: (?:date|on))?")
_SPECIAL_ISSUE_LABEL = re.compile(r"special issue(?: (?:title|name))?")
_NOTICE_TYPES = {"correction", "corrigendum", "erratum", "retraction", "expression_of_concern", "addendum"}


def iter_json_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the non-blank lines of a stream."""
    remainder = b""
    for block in blocks:
        *lines, remainder = (remainder + block).split(b"\n")
        if len(remainder) > limits.MAX_ARTICLE_BYTES:
            raise RecordSizeError
        yield from filter(bytes.strip, lines)
    yield from filter(bytes.strip, [remainder])


def parse_works(content: bytes) -> list[Any]:
    """Return the works of one JSON document."""
    value = json.loads(content)
    for key in ("message", "items"):
        if isinstance(value, dict):
            value = value.get(key, value)
    return value if isinstance(value, list) else [value]


def read_crossref_work(work: Work) -> Article:
    """Return the article of a work. Raises ``ValueError`` if it does not follow Crossref's schema."""
    try:
        return _build_article(work.get("message", work))
    except (AttributeError, TypeError, LookupError):
        raise ValueError("not a Crossref work") from None


def _build_article(work: Work) -> Article:
    notice_types = [
        each["type"]
        for each in work.get("update-to") or []
        if each.get("type") in _NOTICE_TYPES and each.get("DOI", "").lower() != work["DOI"].lower()
    ]
    abstract = re.sub(r"(?s)<jats:title>.*?</jats:title>", "", work.get("abstract") or "")
    publication_dates = [
        _read_date(work.get(key)) for key in ("published-online", "published-print", "published", "issued")
    ]
    return Article(
        doi=_get_text(work, "DOI"),
        journal=_get_text(work, "container-title"),
        title=": ".join(filter(None, [_get_text(work, "title"), _get_text(work, "subtitle")])) or None,
        abstract=" ".join(abstract.split()) or None,
        article_type=notice_types[0].replace("_", "-") if notice_types else _get_text(work, "type"),
        section=_get_text(work, "issue-title") or _find_assertion(work, _SPECIAL_ISSUE_LABEL),
        submitted_at=_find_assertion(work, _RECEIVED_LABEL),
        decided_at=_find_assertion(work, _ACCEPTED_LABEL) or _read_date(work.get("accepted")),
        published_at=min(filter(None, publication_dates), default=None),
        editor=next(iter(_read_people(work, "editor")), None),
        authors=_read_people(work, "author"),
        references=list(
            dict.fromkeys(each["DOI"].lower() for each in work.get("reference") or [] if each.get("DOI"))
        ),
    )


def _get_text(entry: Work, key: str) -> str | None:
    """Return a string field, or the first item of a list of strings, on one line."""
    value = entry.get(key) or ""
    return " ".join((value[0] if isinstance(value, list) else value).split()) or None


def _find_assertion(work: Work, label_pattern: re.Pattern[str]) -> str | None:
    for assertion in work.get("assertion") or []:
        labels = (
            re.sub(r"[\W_]+", " ", assertion.get(key) or "").strip().lower() for key in ("name", "label")
        )
        if any(map(label_pattern.fullmatch, labels)):
            return _get_text(assertion, "value")
    return None


def _read_date(date: Work | None) -> str | None:
    parts = date["date-parts"][0] if date else []
    return format_date(*map(str, parts)) if len(parts) == len(("year", "month", "day")) else None


def _read_people(work: Work, key: str) -> list[Contributor]:
    people = (
        Contributor(
            name=join_name(_get_text(person, "given"), _get_text(person, "family"))
            or _get_text(person, "name"),
            orcid=_get_text(person, "ORCID"),
            affiliation="; ".join(
                filter(None, (_get_text(each, "name") for each in person.get("affiliation") or []))
            )
            or None,
        )
        for person in work.get(key) or []
    )
    return [person for person in people if person.name]
