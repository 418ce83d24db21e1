"""Read accounts and authors, and match each author to an account."""

import pandas as pd

from etl.extract.systems.assembly import (
    build_author_ids,
    extract_surnames,
    format_ids,
    join_words,
    lookup_values,
    normalize_emails,
    strip_text,
)
from etl.extract.systems.database import SourceDatabase
from etl.extract.systems.ojs.database.localized_settings import read_settings

_PERSON_SETTINGS = ("givenName", "familyName", "affiliation", "orcid")


def read_accounts(database: SourceDatabase) -> pd.DataFrame:
    """Return the columns of the people table and ``date_last_login``, indexed by user id."""
    users = database.read_table(
        "users", "user_id", "email", "country?", "date_registered", "date_last_login?"
    ).set_index("user_id")
    site_locale = next(iter(database.read_table("site", "primary_locale")["primary_locale"]), "")
    settings = read_settings(database, "user", pd.Series(site_locale, users.index), *_PERSON_SETTINGS)
    return users.assign(
        person_id=format_ids(users.index.to_series()),
        email=normalize_emails(users["email"]),
        name=join_words(settings["givenName"], settings["familyName"]),
        affiliation=settings["affiliation"],
        country=strip_text(users["country"]),
        orcid=settings["orcid"],
        registered_at=users["date_registered"],
    )


def read_authors(
    database: SourceDatabase,
    submissions: pd.DataFrame,
    accounts: pd.DataFrame,
    author_assignments: pd.DataFrame,
) -> pd.DataFrame:
    """Return ``submission_id`` and the people columns for the authors of each current publication.

    Rows are in byline order, newest submission first.
    """
    current = submissions.set_index("current_publication_id")
    rows = database.read_table("authors", "author_id", "publication_id", "email", "seq")
    rows = rows[rows["publication_id"].isin(current.index)].set_index("author_id")
    rows["submission_id"] = lookup_values(rows["publication_id"], current["submission_id"])
    rows = rows.sort_values(["submission_id", "seq", "author_id"], ascending=[False, True, True])
    locales = lookup_values(rows["publication_id"], current["locale"])
    settings = read_settings(database, "author", locales, *_PERSON_SETTINGS, "country")
    authors = rows.assign(
        submission_id=format_ids(rows["submission_id"]),
        name=join_words(settings["givenName"], settings["familyName"]),
        affiliation=_read_affiliations(database, locales).fillna(settings["affiliation"]),
        country=settings["country"],
        orcid=settings["orcid"],
    )
    person_ids = _match_by_email(authors, accounts).fillna(
        _match_by_name(authors, accounts, author_assignments)
    )
    return authors.assign(person_id=person_ids.fillna(build_author_ids(authors)))


def _match_by_email(authors: pd.DataFrame, accounts: pd.DataFrame) -> pd.Series:
    """Return the id of the account with each author's email, unless the surnames differ.

    An editor who enters a submission often gives every author the editor's own email.
    """
    emails, by_email = normalize_emails(authors["email"]), accounts.set_index("email")
    author_surnames = extract_surnames(authors["name"])
    account_surnames = extract_surnames(lookup_values(emails, by_email["name"]))
    is_match = author_surnames.isna() | account_surnames.isna() | author_surnames.eq(account_surnames)
    return lookup_values(emails, by_email["person_id"]).where(is_match)


def _match_by_name(
    authors: pd.DataFrame, accounts: pd.DataFrame, author_assignments: pd.DataFrame
) -> pd.Series:
    """Return the id of the account that has each author's name and an author role on the submission.

    An author's row keeps the old email when the account's email changes.
    """
    assigned = author_assignments.join(accounts[["person_id", "name"]], on="user_id").dropna(subset="name")
    by_name = assigned["person_id"].set_axis(
        format_ids(assigned["submission_id"]) + " " + assigned["name"].str.lower()
    )
    keys = authors["submission_id"] + " " + authors["name"].str.lower()
    return lookup_values(keys.mask(keys.duplicated(keep=False)), by_name)


def _read_affiliations(database: SourceDatabase, locales: pd.Series) -> pd.Series:
    """Return the first affiliation of each author in ``locales``. OJS 3.5 stores a name or a ROR id."""
    rows = database.read_table("author_affiliations", "author_affiliation_id", "author_id", "ror")
    rows = rows.set_index("author_affiliation_id").sort_index()
    row_locales = lookup_values(rows["author_id"], locales)
    names = read_settings(database, "author_affiliation", row_locales, "name")["name"]
    registry = database.read_table("rors", "ror_id", "ror", "display_locale")
    registry = registry[registry["ror"].isin(rows["ror"])].set_index("ror_id")
    registry_names = read_settings(database, "ror", registry["display_locale"], "name")["name"]
    names = names.fillna(lookup_values(rows["ror"], registry_names.set_axis(registry["ror"])))
    return names.groupby(rows["author_id"]).first().reindex(locales.index)
