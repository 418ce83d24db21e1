"""Read a Janeway database (1.7 or 1.8)."""

import pandas as pd

from etl.extract.systems.assembly import (
    Tables,
    build_author_ids,
    build_authorships,
    build_people,
    finalize_tables,
    find_staff_addresses,
    format_ids,
    join_report_parts,
    join_words,
    lookup_values,
    mask_proxy_ip_addresses,
    match_rows,
    strip_text,
)
from etl.extract.systems.database import SourceDatabase

_RECOMMENDATIONS = {
    "accept": "accept",
    "minor_revisions": "minor revision",
    "major_revisions": "major revision",
    "reject": "reject",
}
_DECISION_BY_STAGE = {"Published": "accept", "Rejected": "reject", "Archived": "withdrawn"}
_FREE_TEXT_KINDS = ["text", "textarea"]
_NAME_COLUMNS = ("first_name", "middle_name?", "last_name")
# Timestamps at most this far apart were written by one request.
_SAME_REQUEST_TOLERANCE = pd.Timedelta(seconds=1)
_REQUIRED_GRANTS = ["journal_journal", "submission_frozenauthor"]
_OPTIONAL_GRANTS = [
    *("submission_section", "review_editorassignment", "review_revisionrequest", "review_reviewround"),
    *("review_reviewassignment", "review_reviewassignmentanswer", "review_reviewformelement"),
    *("review_frozenreviewformelement", "core_country", "utils_logentry", "django_content_type"),
]
# The bylines that are not frozen yet. Version 1.8 freezes all of them, and moves affiliations to tables.
_UNFROZEN_AUTHOR_TABLES = ["submission_article_authors", "submission_articleauthororder"]
_AFFILIATION_TABLES = ["core_controlledaffiliation", "core_organizationname"]
# A log entry this close to a review's timestamp records that action.
_LOG_ENTRY_TOLERANCE = pd.Timedelta(minutes=5)


def is_janeway(database: SourceDatabase) -> bool:
    return database.has_column("submission_article", "stage")


def read_janeway(database: SourceDatabase) -> Tables:
    """Return the input tables for every journal of the press, with timestamps in UTC."""
    database.require_tables("core_account")
    if database.has_column("core_account", "institution"):
        database.check_grants(required=_REQUIRED_GRANTS + _UNFROZEN_AUTHOR_TABLES, optional=_OPTIONAL_GRANTS)
    else:
        optional = _OPTIONAL_GRANTS + _AFFILIATION_TABLES + _UNFROZEN_AUTHOR_TABLES
        database.check_grants(required=_REQUIRED_GRANTS, optional=optional)
    articles = database.read_table(
        "submission_article",
        *("id", "journal_id", "section_id", "title", "abstract", "owner_id", "stage"),
        *(
            "date_submitted",
            "date_accepted",
            "date_declined",
            "date_published",
            "jats_article_type_override?",
        ),
    ).set_index("id")
    # A preprint has no journal.
    articles = articles[articles["stage"].ne("Unsubmitted") & articles["journal_id"].notna()].sort_index()
    authors = _read_authors(database, articles)
    log = _read_log(database, articles)
    tables = finalize_tables(
        submissions=_read_submissions(database, articles),
        people=build_people(_read_accounts(database), authors),
        authorships=build_authorships(authors),
        reviews=_read_reviews(database, articles, log),
        events=_build_events(log, articles),
    )
    for table in tables.values():
        for column in table.select_dtypes("datetime"):
            table[column] = table[column].dt.tz_localize("UTC")
    return tables


def _resolve_foreign_keys(database: SourceDatabase, keys: pd.Series, table: str, column: str) -> pd.Series:
    """Return ``column`` of the rows of ``table`` whose ``id`` is in ``keys``, indexed like ``keys``."""
    return lookup_values(keys, database.read_table(table, "id", column).set_index("id").iloc[:, 0])


def _read_submissions(database: SourceDatabase, articles: pd.DataFrame) -> pd.DataFrame:
    revision_requests = database.read_table("review_revisionrequest", "article_id", "date_requested")
    decisions = pd.concat(
        {
            "revise": revision_requests.set_index("article_id")["date_requested"],
            "accept": articles["date_accepted"],
            "reject": articles["date_declined"],
        },
        names=["decision", "article_id"],
    ).dropna()
    decisions = decisions.rename("at").reset_index().sort_values("at", kind="stable")
    # A revision request after acceptance does not undo the acceptance.
    is_accepted = lookup_values(decisions["article_id"], articles["date_accepted"]).notna()
    decisions = decisions[decisions["decision"].ne("revise") | ~is_accepted]
    latest = (
        decisions.drop_duplicates("article_id", keep="last").set_index("article_id").reindex(articles.index)
    )
    stage_decisions = articles["stage"].map(_DECISION_BY_STAGE)
    is_stale = stage_decisions.notna() & ~latest["decision"].isin(["accept", "reject"])
    editors = database.read_table("review_editorassignment", "id", "article_id", "editor_id", "editor_type?")
    # Descending order puts "section-editor" before "editor".
    editors = editors.sort_values(["editor_type", "id"], ascending=[False, True]).set_index("article_id")
    section_types = _resolve_foreign_keys(
        database, articles["section_id"], "submission_section", "jats_article_type?"
    )
    article_ids = articles.index.to_series()
    journals = _resolve_foreign_keys(database, articles["journal_id"], "journal_journal", "code")
    return pd.DataFrame(
        {
            "submission_id": format_ids(article_ids),
            "submitted_at": articles["date_submitted"],
            "journal": journals.fillna(format_ids(articles["journal_id"])),
            "section": _resolve_foreign_keys(database, articles["section_id"], "submission_section", "name"),
            "article_type": strip_text(articles["jats_article_type_override"]).fillna(
                strip_text(section_types)
            ),
            "title": articles["title"],
            "abstract": articles["abstract"],
            "submitter_id": format_ids(articles["owner_id"]),
            "editor_id": format_ids(lookup_values(article_ids, editors["editor_id"])),
            "decision": latest["decision"].mask(is_stale, stage_decisions),
            "decided_at": latest["at"].mask(is_stale),
            "published_at": articles["date_published"].where(articles["stage"] == "Published"),
        }
    )


def _read_person_columns(
    database: SourceDatabase, rows: pd.DataFrame, foreign_key: str
) -> dict[str, pd.Series]:
    """Return ``name``, ``affiliation`` and ``country`` for accounts or frozen authors.

    Version 1.8 has a separate table of affiliations, whose column ``foreign_key`` refers to ``rows``.
    """
    affiliations = database.read_table(
        "core_controlledaffiliation", "id", foreign_key, "organization_id", "is_primary"
    ).sort_values(["is_primary", "id"], ascending=[False, True])
    organization_ids = lookup_values(rows["id"], affiliations.set_index(foreign_key)["organization_id"])
    labels = database.read_table(
        "core_organizationname", "value", "ror_display_for_id", "custom_label_for_id"
    )
    names = labels["value"].set_axis(labels["ror_display_for_id"].fillna(labels["custom_label_for_id"]))
    return {
        "name": join_words(rows["first_name"], rows["middle_name"], rows["last_name"]),
        "affiliation": lookup_values(organization_ids, names).fillna(strip_text(rows["institution"])),
        "country": _resolve_foreign_keys(database, rows["country_id"], "core_country", "code"),
    }


def _read_accounts(database: SourceDatabase) -> pd.DataFrame:
    rows = database.read_table(
        "core_account", "id", "email", *_NAME_COLUMNS, "orcid", "date_joined", "institution?", "country_id?"
    )
    return rows.assign(
        person_id=format_ids(rows["id"]),
        orcid=strip_text(rows["orcid"]),
        registered_at=rows["date_joined"],
        **_read_person_columns(database, rows, "account_id"),
    )


def _read_authors(database: SourceDatabase, articles: pd.DataFrame) -> pd.DataFrame:
    """Return authors in byline order. Before 1.8, an article lists accounts until its byline is frozen."""
    frozen = database.read_table(
        "submission_frozenauthor",
        *("id", "article_id", "author_id", "order", *_NAME_COLUMNS),
        *("frozen_email?", "frozen_orcid?", "institution?", "country_id?"),
    )
    frozen = frozen.assign(
        email=strip_text(frozen["frozen_email"]),
        orcid=strip_text(frozen["frozen_orcid"]),
        **_read_person_columns(database, frozen, "frozen_author_id"),
    )
    unfrozen = database.read_table("submission_article_authors", "id", "article_id", "account_id")
    order = database.read_table("submission_articleauthororder", "article_id", "author_id", "order")
    unfrozen = unfrozen[~unfrozen["article_id"].isin(frozen["article_id"])]
    unfrozen = unfrozen.rename(columns={"account_id": "author_id"}).merge(order, how="left")
    rows = pd.concat([frozen, unfrozen], ignore_index=True).sort_values(["article_id", "order", "id"])
    rows = rows[rows["article_id"].isin(articles.index)].assign(submission_id=format_ids(rows["article_id"]))
    return rows.assign(person_id=format_ids(rows["author_id"]).fillna(build_author_ids(rows)))


def _read_reviews(database: SourceDatabase, articles: pd.DataFrame, log: pd.DataFrame) -> pd.DataFrame:
    rows = database.read_table(
        "review_reviewassignment",
        *("id", "article_id", "reviewer_id", "review_round_id", "decision", "comments_for_editor?"),
        *("date_requested", "date_accepted", "date_declined", "date_complete"),
    )
    rows = rows[rows["article_id"].isin(articles.index)].set_index("id").sort_index()
    is_declined = rows["date_declined"].notna() & ~(rows["date_accepted"] > rows["date_declined"])
    # Withdrawing an open review, manually or by a decision, sets date_complete.
    is_completed = rows["date_complete"].notna() & rows["decision"].ne("withdrawn") & ~is_declined
    # Completing a review without accepting it first sets date_accepted too.
    is_auto_accepted = (rows["date_complete"] - rows["date_accepted"]).abs() <= _SAME_REQUEST_TOLERANCE
    responded_at = rows["date_accepted"].mask(is_auto_accepted).mask(is_declined, rows["date_declined"])
    # Where staff entered the review, its duration is theirs, unless the reviewer accepted in person.
    completions = log[log["type"].str.startswith("review complete") & log["by_staff"]]
    by_staff = _match_log_entries(rows, "date_complete", completions, ["article_id", "reviewer_id"])
    acceptances = log[log["type"].eq("review request accepted") & ~log["by_staff"] & ~log["at_staff_address"]]
    is_transcribed = by_staff & ~_match_log_entries(rows, "date_accepted", acceptances, ["article_id"])
    texts = join_report_parts(pd.concat([_read_free_text_answers(database), rows["comments_for_editor"]]))
    return pd.DataFrame(
        {
            "review_id": format_ids(rows.index.to_series()),
            "submission_id": format_ids(rows["article_id"]),
            "reviewer_id": format_ids(rows["reviewer_id"]),
            "round": _resolve_foreign_keys(
                database, rows["review_round_id"], "review_reviewround", "round_number"
            ),
            "invited_at": rows["date_requested"].mask(is_transcribed),
            "responded_at": responded_at.mask(is_transcribed),
            "completed_at": rows["date_complete"].where(is_completed),
            "declined": is_declined,
            "recommendation": rows["decision"].map(_RECOMMENDATIONS).where(is_completed),
            "text": texts.reindex(rows.index).where(is_completed),
        }
    )


def _match_log_entries(
    reviews: pd.DataFrame, date_column: str, entries: pd.DataFrame, key: list[str]
) -> pd.Series:
    """Return a mask of the ``reviews`` with one of ``entries`` for the same ``key`` at ``date_column``."""
    entries = entries.rename(columns={"actor_id": "reviewer_id"})[[*key, "date"]]
    pairs = reviews.reset_index().merge(entries, on=key)
    is_close = (pairs[date_column] - pairs["date"]).abs() <= _LOG_ENTRY_TOLERANCE
    return reviews.index.to_series().isin(pairs["id"][is_close])


def _read_free_text_answers(database: SourceDatabase) -> pd.Series:
    """Return answers indexed by review id. Checkboxes and choices hold the form's text, so are omitted."""
    rows = database.read_table(
        "review_reviewassignmentanswer", "id", "assignment_id", "original_element_id?", "answer"
    )
    frozen = database.read_table("review_frozenreviewformelement", "answer_id", "kind").set_index("answer_id")
    kinds = lookup_values(rows["id"], frozen["kind"]).fillna(
        _resolve_foreign_keys(database, rows["original_element_id"], "review_reviewformelement", "kind")
    )
    rows = rows[kinds.isin(_FREE_TEXT_KINDS) | kinds.isna()]
    return rows.sort_values("id").set_index("assignment_id")["answer"]


def _read_log(database: SourceDatabase, articles: pd.DataFrame) -> pd.DataFrame:
    """Return ``actor_id``, ``date``, lower-case ``type``, ``article_id`` and ``ip`` of each log entry.

    ``at_staff_address`` marks the IP address of another account that is an editor, and ``by_staff`` an entry
    that staff made in the actor's name.
    """
    rows = database.read_table(
        "utils_logentry", "actor_id", "date", "types", "ip_address", "content_type_id", "object_id"
    )
    models = _resolve_foreign_keys(database, rows["content_type_id"], "django_content_type", "model")
    # Staff can impersonate an account. The entry that records this has that account and their IP address.
    impersonations = rows[
        models.eq("account") & rows["actor_id"].notna() & rows["actor_id"].ne(rows["object_id"])
    ]
    is_impersonated = match_rows(
        rows[["actor_id", "ip_address"]], impersonations[["object_id", "ip_address"]]
    )
    log = rows.assign(
        type=rows["types"].fillna("other").str.lower(),
        article_id=rows["object_id"].where(models.eq("article") & rows["object_id"].isin(articles.index)),
        person_id=format_ids(rows["actor_id"]),
        ip=strip_text(rows["ip_address"]).mask(is_impersonated),
    )
    log = mask_proxy_ip_addresses(log)
    # Editors are also shown the reviewer's access link. When they use it, the log names the reviewer.
    editor_ids = database.read_table("review_editorassignment", "editor_id")["editor_id"]
    staff_ids = pd.concat([editor_ids, log["actor_id"][log["type"].eq("review request")]])
    key = ["actor_id", "ip"]
    log["at_staff_address"] = find_staff_addresses(log[key], log["actor_id"].isin(staff_ids))
    is_reviewer_action = log["type"].str.match("review complete|review request (?:accepted|declined)")
    used_link = match_rows(log[key], log.loc[is_reviewer_action & log["at_staff_address"], key])
    return log.assign(by_staff=is_impersonated | used_link)


def _build_events(log: pd.DataFrame, articles: pd.DataFrame) -> pd.DataFrame:
    rows = log.dropna(subset="actor_id")
    by_owner = rows["actor_id"] == lookup_values(rows["article_id"], articles["owner_id"])
    action_cases = [
        (by_owner & rows["type"].str.contains("submission"), "submit"),
        (rows["type"].str.startswith("review complete"), "review"),
    ]
    return pd.DataFrame(
        {
            "person_id": rows["person_id"],
            "at": rows["date"],
            "action": rows["type"].case_when(action_cases),
            "submission_id": format_ids(rows["article_id"]),
            "ip": rows["ip"].mask(rows["by_staff"]),
        }
    )
