"""Build the people table from OpenReview profiles."""

import math

import pandas as pd

from etl.extract.systems.assembly import PEOPLE_COLUMNS, lookup_values
from etl.extract.systems.openreview.client import AccessDeniedError, OpenReviewClient, Record
from etl.extract.systems.openreview.records import parse_timestamps


def fetch_profiles(client: OpenReviewClient, person_ids: pd.Series) -> tuple[list[Record], dict[str, str]]:
    """Return the profiles for ``person_ids``, and a map from each of their aliases to the profile's id.

    A profile has one id for each form of the person's name, and is also referred to by its confirmed emails.
    """
    profiles = client.search_profiles("ids", sorted(person_ids[person_ids.str.startswith("~")]))
    emails = set(person_ids[person_ids.str.contains("@")])
    try:
        by_email = client.search_profiles("confirmedEmails", sorted({email.lower() for email in emails}))
    except AccessDeniedError:
        by_email = []
    profiles = list({profile["id"]: profile for profile in profiles + by_email}.values())
    canonical_ids = {
        name["username"]: profile["id"]
        for profile in profiles
        for name in profile.get("content", {}).get("names", [])
        if "username" in name
    }
    owners = {
        email.lower(): profile["id"]
        for profile in by_email
        for email in profile.get("confirmedEmails") or profile.get("content", {}).get("emailsConfirmed", [])
    }
    return profiles, canonical_ids | {
        email: owners[email.lower()] for email in emails if email.lower() in owners
    }


def parse_profiles(profiles: list[Record], emails: pd.Series) -> pd.DataFrame:
    """Return the people table. ``emails`` maps profile ids to unmasked emails."""
    rows = []
    for profile in profiles:
        content = profile.get("content", {})
        name = max(content.get("names") or [{}], key=lambda entry: bool(entry.get("preferred")))
        position = max(content.get("history") or [{}], key=_parse_end_year)
        institution = position.get("institution") or {}
        rows.append(
            (
                profile["id"],
                name.get("fullname"),
                content.get("preferredEmail"),
                institution.get("name"),
                institution.get("country"),
                content.get("orcid"),
                profile.get("tcdate"),
            )
        )
    people = pd.DataFrame(rows, columns=PEOPLE_COLUMNS).astype({"person_id": "str", "email": "str"})
    # A profile masks its email as ****@domain, which would give a whole university one mailbox.
    unmasked = people["email"].mask(people["email"].str.startswith("*"))
    return people.assign(
        email=lookup_values(people["person_id"], emails).fillna(unmasked),
        registered_at=parse_timestamps(people["registered_at"]),
    )


def _parse_end_year(position: Record) -> float:
    """Return the year, which may be stored as text. Without one, the position is current."""
    try:
        return float(position.get("end") or math.inf)
    except (TypeError, ValueError):
        return math.inf
