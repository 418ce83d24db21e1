"""Check an OJS site's version and grants, read its submissions, and assemble the input tables."""

import pandas as pd

from db.errors import InputError
from etl.extract.systems.assembly import (
    Tables,
    build_authorships,
    build_people,
    finalize_tables,
    format_ids,
    join_words,
    lookup_values,
)
from etl.extract.systems.database import SourceDatabase
from etl.extract.systems.ojs.database.decisions import read_latest_decisions, read_recommendations
from etl.extract.systems.ojs.database.events import build_events, read_event_log
from etl.extract.systems.ojs.database.localized_settings import read_settings
from etl.extract.systems.ojs.database.people import read_accounts, read_authors
from etl.extract.systems.ojs.database.reviews import read_reviews
from etl.extract.systems.ojs.database.sessions import read_sessions
from etl.extract.systems.ojs.workflow import reconcile_decisions, select_handling_editors

_SUPPORTED_VERSIONS = [(3, 3), (3, 4), (3, 5)]
_STATUS_PUBLISHED = 3
_STATUS_BY_CODE = {1: "open", _STATUS_PUBLISHED: "accept", 4: "reject", 5: "accept"}
_ROLE_MANAGER, _ROLE_SECTION_EDITOR, _ROLE_AUTHOR = 16, 17, 65536
_REQUIRED_GRANTS = ["journals", "user_settings", "author_settings", "stage_assignments", "user_groups"]
_OPTIONAL_GRANTS = [
    *("site", "publication_settings", "section_settings", "journal_settings"),
    *("review_assignments", "submission_comments", "review_form_responses", "review_form_elements"),
    *("review_rounds", "event_log", "event_log_settings", "sessions"),
]
_OPTIONAL_GRANTS_3_5 = [
    *_OPTIONAL_GRANTS,
    *("author_affiliations", "author_affiliation_settings", "rors", "ror_settings", "reviewer_suggestions"),
]


def is_ojs(database: SourceDatabase) -> bool:
    """Return whether the database belongs to a PKP application (OJS, OMP or OPS) of any version."""
    return database.has_column("versions", "product_type")


def read_ojs(database: SourceDatabase, time_zone: str | None) -> Tables:
    """Return the input tables for every journal of the site, with naive timestamps in its local time."""
    minor_version, renumbered_at = _read_version(database)
    database.require_tables("users", "submissions", "publications", "authors", "edit_decisions")
    optional_grants = _OPTIONAL_GRANTS_3_5 if minor_version >= 5 else _OPTIONAL_GRANTS
    database.check_grants(required=_REQUIRED_GRANTS, optional=optional_grants)
    journals = database.read_table("journals", "journal_id", "path", "primary_locale?").set_index(
        "journal_id"
    )
    rows = _read_submitted_rows(database, journals)
    accounts = read_accounts(database)
    log = read_event_log(database)
    assignments = _read_stage_assignments(database)
    author_assignments = assignments[assignments["role_id"] == _ROLE_AUTHOR]
    editor_assignments = assignments[assignments["role_id"].isin([_ROLE_MANAGER, _ROLE_SECTION_EDITOR])]
    authors = read_authors(database, rows, accounts, author_assignments)

    def get_first_user(records: pd.DataFrame) -> pd.Series:
        return lookup_values(rows["submission_id"], records.set_index("submission_id")["user_id"])

    decisions = reconcile_decisions(
        rows["submission_id"],
        read_latest_decisions(database, renumbered_at),
        rows["status"].map(_STATUS_BY_CODE),
    )
    submitter_ids = get_first_user(log[log["action"] == "submit"]).fillna(get_first_user(author_assignments))
    editor_ids = select_handling_editors(
        decisions.assign(submission_id=rows["submission_id"], at=decisions["decided_at"]),
        read_recommendations(database, minor_version),
        authors[["submission_id", "person_id"]].apply(pd.to_numeric, errors="coerce"),
    ).fillna(get_first_user(editor_assignments))
    sessions = read_sessions(database, log, accounts, editor_assignments["user_id"], time_zone)
    submissions = _read_publications(database, rows, journals).assign(
        submission_id=format_ids(rows["submission_id"]),
        submitted_at=rows["date_submitted"],
        journal=lookup_values(rows["context_id"], journals["path"]).fillna(format_ids(rows["context_id"])),
        submitter_id=lookup_values(submitter_ids, accounts["person_id"]),
        editor_id=lookup_values(editor_ids, accounts["person_id"]),
        decision=decisions["decision"],
        decided_at=decisions["decided_at"],
    )
    return finalize_tables(
        submissions=submissions,
        people=build_people(accounts, authors),
        authorships=build_authorships(authors),
        reviews=read_reviews(database, log, accounts, rows),
        events=build_events(log, sessions, accounts, rows, author_assignments),
    )


def _read_version(database: SourceDatabase) -> tuple[int, pd.Timestamp | None]:
    """Return the minor version, and when the site first ran 3.4 or later. Raise if it is unsupported."""
    versions = database.read_table(
        "versions", "major", "minor", "current", "date_installed", product_type=["core"], product=["ojs2"]
    )
    current = versions[versions["current"] == 1]
    if current.empty:
        raise InputError(
            f"{database.name}: table 'versions' has no current version of OJS. "
            "Pass the database of an OJS site; OMP and OPS are not supported."
        )
    major, minor = max(zip(current["major"], current["minor"], strict=True))
    if (major, minor) not in _SUPPORTED_VERSIONS:
        raise InputError(
            f"{database.name} is OJS {major}.{minor}, and only 3.3, 3.4 and 3.5 are supported: "
            "other versions use other decision codes. Load its Articles and Review reports instead."
        )
    since_3_4 = versions[(versions["major"] == 3) & (versions["minor"] >= 4)]
    return minor, None if minor == 3 else since_3_4["date_installed"].min()


def _read_submitted_rows(database: SourceDatabase, journals: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of OJS's ``submissions`` table, without drafts."""
    rows = database.read_table(
        "submissions",
        *("submission_id", "context_id", "current_publication_id", "date_submitted"),
        *("status", "submission_progress", "locale?"),
    )
    rows["locale"] = rows["locale"].fillna(lookup_values(rows["context_id"], journals["primary_locale"]))
    return rows[rows["submission_progress"].isin([0, "0", ""])].sort_values("submission_id")


def _read_stage_assignments(database: SourceDatabase) -> pd.DataFrame:
    """Return ``submission_id``, ``user_id`` and ``role_id``, by descending role and then oldest first."""
    rows = database.read_table(
        "stage_assignments", "stage_assignment_id?", "submission_id", "user_id", "user_group_id"
    )
    groups = database.read_table("user_groups", "user_group_id", "role_id").set_index("user_group_id")
    rows["role_id"] = lookup_values(rows["user_group_id"], groups["role_id"])
    # Descending order puts section editors before managers.
    return rows.sort_values(["role_id", "stage_assignment_id"], ascending=[False, True])


def _read_publications(database: SourceDatabase, rows: pd.DataFrame, journals: pd.DataFrame) -> pd.DataFrame:
    """Return ``section``, ``article_type``, ``title``, ``abstract`` and the first ``published_at``."""
    publications = database.read_table(
        "publications", "publication_id", "submission_id", "section_id", "status", "date_published"
    ).set_index("publication_id")
    published = publications[publications["status"] == _STATUS_PUBLISHED]
    published_at = published.groupby("submission_id")["date_published"].min()
    current_ids = rows["current_publication_id"]
    names = ("prefix", "title", "subtitle", "abstract", "type")
    settings = read_settings(database, "publication", rows["locale"].set_axis(current_ids), *names)
    settings = settings.set_axis(rows.index)
    # A section is named in its journal's locale, whatever the submission's locale is.
    section_ids = lookup_values(current_ids, publications["section_id"])
    locales = lookup_values(rows["context_id"], journals["primary_locale"]).groupby(section_ids).first()
    sections = read_settings(database, "section", locales, "title", "identifyType")
    titles = join_words(settings["prefix"], settings["title"])
    return pd.DataFrame(
        {
            "section": lookup_values(section_ids, sections["title"]),
            # The journal sets a section's type, and the author may set a submission's.
            "article_type": lookup_values(section_ids, sections["identifyType"]).fillna(settings["type"]),
            "title": (titles + ": " + settings["subtitle"]).fillna(titles),
            "abstract": settings["abstract"],
            "published_at": lookup_values(rows["submission_id"], published_at),
        }
    )
