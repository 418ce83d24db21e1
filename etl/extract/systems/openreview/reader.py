"""Fetch an OpenReview journal or conference, and assemble the input tables."""

import logging

import httpx
import pandas as pd

from db.errors import InputError
from etl.extract.systems.assembly import (
    Tables,
    build_authorships,
    build_people,
    finalize_tables,
    lookup_values,
)
from etl.extract.systems.openreview.client import AccessDeniedError, OpenReviewClient
from etl.extract.systems.openreview.profiles import fetch_profiles, parse_profiles
from etl.extract.systems.openreview.records import VenueConfig
from etl.extract.systems.openreview.reviews import build_reviews, read_reports
from etl.extract.systems.openreview.submissions import build_submissions, extract_authors

logger = logging.getLogger(__name__)


def read_openreview(venue_id: str) -> Tables:
    """Return the input tables, with as much of the venue as the account may read. Timestamps are in UTC."""
    with httpx.Client() as session:
        client = OpenReviewClient(session)
        config = VenueConfig.from_group(venue_id, next(iter(client.fetch_page("groups", id=venue_id)), {}))
        notes = client.fetch_all("notes", invitation=config.submission_invitation, details="replies")
        if not notes:
            raise InputError(
                f"OpenReview returned no submissions for {config.submission_invitation}. "
                "Check the venue's id, and that the account is one of its editors."
            )
        reviewer_invitations = [
            f"{venue_id}/{role}/-/{name}"
            for role in config.reviewer_roles
            for name in ("Invite_Assignment", "Assignment")
        ]
        reviewer_edges = _fetch_edges(client, reviewer_invitations, trash="true")
        editor_edges = _fetch_edges(
            client, [f"{venue_id}/{role}/-/Assignment" for role in config.editor_roles]
        )
        emails = _fetch_edges(client, [config.emails_invitation]).set_index("head")["tail"]

        submissions = build_submissions(notes, config)
        submissions["editor_id"] = submissions["editor_id"].fillna(
            lookup_values(submissions["submission_id"], editor_edges.set_index("head")["tail"])
        )
        authors, reports = extract_authors(notes), read_reports(client, notes, config)
        person_columns = [
            (submissions, "editor_id"),
            (authors, "person_id"),
            (reports, "reviewer_id"),
            (reviewer_edges, "tail"),
        ]
        person_ids = pd.concat([table[column] for table, column in person_columns]).dropna().drop_duplicates()
        profiles, canonical_ids = fetch_profiles(client, person_ids)
    logger.info("Fetched %d submissions and %d profiles from OpenReview", len(notes), len(profiles))

    def to_canonical_ids(ids: pd.Series) -> pd.Series:
        return ids.map(canonical_ids).astype("str").fillna(ids.astype("str"))

    for table, column in person_columns:
        table[column] = to_canonical_ids(table[column])
    email_ids = person_ids[person_ids.str.contains("@")].reset_index(drop=True)
    people_by_email = pd.DataFrame({"person_id": to_canonical_ids(email_ids), "email": email_ids})
    reviews = build_reviews(reports, reviewer_edges)
    return finalize_tables(
        submissions=submissions,
        people=build_people(parse_profiles(profiles, emails.rename(canonical_ids)), authors, people_by_email),
        authorships=build_authorships(authors),
        reviews=reviews[reviews["submission_id"].isin(submissions["submission_id"])],
    )


def _fetch_edges(client: OpenReviewClient, invitations: list[str], **query: str) -> pd.DataFrame:
    """Return the edges of those ``invitations`` that exist and that the account may read."""
    edges = []
    for invitation in invitations:
        try:
            edges += client.fetch_all("edges", invitation=invitation, **query)
        except AccessDeniedError:
            logger.info("OpenReview has no readable edges for %s", invitation)
    rows = pd.DataFrame(edges, columns=["head", "tail", "label", "tcdate", "tmdate", "ddate"])
    return rows.astype({"head": "str", "tail": "str", "label": "str"})
