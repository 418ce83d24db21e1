"""Recognize and normalize what a user asks to watch: a person's id, an email, an ORCID, a domain or a DOI."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from db.repositories.privacy import ErasureFingerprints
from db.repositories.records import find_person_ids
from db.repositories.watch_list import WatchKind, read_domain_affiliations
from etl.identity.accounts import get_personal_identifiers
from etl.limits import MAX_ID_CHARACTERS
from etl.parsing.cells import clean_dois, clean_emails, clean_orcids
from etl.relations.email_domains import is_private_domain
from pseudosiamese.review.cases.reasons import filter_visible_people
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.permissions import RequestContext

UNKNOWN_VALUE_MESSAGE = N_(
    "Give one email, ORCID, private mail domain or DOI, or an id that matches exactly one person in your"
    " journals. A name alone never matches."
)
SHARED_DOMAIN_MESSAGE = N_(
    "A mail provider's or an institution's domain would flag everyone who uses it. Watch the emails instead."
)
PLACEHOLDER_MESSAGE = N_("That is a placeholder or an office's address, which unrelated people share.")
ERASED_MESSAGE = N_("That person has been erased, so they cannot be watched.")
_DOMAIN_PATTERN = r"(?:\*?@)?((?:[\w-]+\.)+[^\W\d_][\w-]+)"


class WatchValue(NamedTuple):
    """``error`` is a gettext key that says why it is refused. ``kind`` is None if it is not recognized."""

    kind: WatchKind | None
    value: str
    error: str | None = None


def parse_watch_values(context: RequestContext, texts: Sequence[str]) -> list[WatchValue]:
    """Return one result per text. A person must take part in a submission that the account may see."""
    cells = pd.Series([text.strip() for text in texts], dtype="str")
    is_valid = cells.str.len().between(1, MAX_ID_CHARACTERS) & ~cells.str.contains("\x00", regex=False)
    cells = cells.where(is_valid, "")
    is_one_word = ~cells.str.contains(r"[^:]\s")
    table = pd.DataFrame(
        {
            "email": clean_emails(cells.where(cells.str.count("[@＠]") == 1, "")),
            "orcid": clean_orcids(cells),
            "doi": clean_dois(cells.where(is_one_word, "")).str.lower(),
        }
    )
    fingerprints = ErasureFingerprints(context.connection)
    errors = pd.Series("", cells.index)
    for column, values in get_personal_identifiers(table).items():
        errors[values.isna() & table[column].notna()] = PLACEHOLDER_MESSAGE
        errors[fingerprints.match_values(str(column), values.str.lower())] = ERASED_MESSAGE
    results = []
    for text, row, error in zip(cells, table.fillna("").to_dict("records"), errors, strict=True):
        kind = next((WatchKind(str(column)) for column, value in row.items() if value), None)
        results.append(
            WatchValue(kind, row[kind], error or None) if kind else _parse_id_or_domain(context, text)
        )
    return results


def _parse_id_or_domain(context: RequestContext, text: str) -> WatchValue:
    person_ids = (
        filter_visible_people(context, list(find_person_ids(context.connection, text))) if text else []
    )
    if text in person_ids or len(person_ids) == 1:
        return WatchValue(WatchKind.PERSON, text if text in person_ids else person_ids[0])
    if not person_ids and (match := re.fullmatch(_DOMAIN_PATTERN, text.lower())):
        domain = match[1]
        is_private = is_private_domain(domain, read_domain_affiliations(context.connection, domain))
        return WatchValue(WatchKind.DOMAIN, domain, None if is_private else SHARED_DOMAIN_MESSAGE)
    return WatchValue(None, text, UNKNOWN_VALUE_MESSAGE)
