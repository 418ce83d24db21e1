"""Read a HotCRP conference from any combination of its JSON and CSV downloads."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd

from db.errors import InputError
from etl.extract.files.sheets import Sheet
from etl.extract.files.size_limits import check_decompressed_size
from etl.extract.systems.assembly import (
    Tables,
    build_author_ids,
    build_authorships,
    build_people,
    finalize_tables,
    join_report_parts,
    join_words,
    lookup_values,
    normalize_emails,
    strip_text,
)
from etl.extract.systems.exports import Export, normalize_headers
from etl.extract.systems.hotcrp import action_log
from etl.extract.systems.rating_scales import format_rating, map_rating_scale
from etl.progress import console

Record = dict[str, Any]

# The past participles are those of versions before June 2023.
_DECISION_BY_STATUS = {
    **dict.fromkeys(["accept", "accepted"], "accept"),
    **dict.fromkeys(["reject", "rejected", "desk_reject", "desk_rejected", "deskrejected"], "reject"),
    "withdrawn": "withdrawn",
}
_DRAFT_STATUSES = ("draft", "inprogress")
# HotCRP's submitted_at for a withdrawn submission whose real time it has lost.
_UNKNOWN_SUBMISSION_TIME = 1_000_000_000
_AUTHOR_FIELDS = ["email", "given_name", "family_name", "first", "last", "affiliation", "country", "orcid"]
_REVIEW_HEADERS = ["paper", "title", "review", "reviewername", "email"]
_REPORT_COLUMNS = [
    "submission_id",
    "reviewer_id",
    "review_id",
    "name",
    "modified_at",
    "recommendation",
    "text",
]
# A form field is free text, and not a score or a choice, if any answer has whitespace or 20 characters.
_FREE_TEXT_PATTERN = r"\s|.{20}"


def classify_hotcrp_sheet(sheet: Sheet) -> str | None:
    """Return "log", "authors" or "reviews" for one of HotCRP's CSV downloads, and otherwise None."""
    headers = normalize_headers(sheet)
    if {"ipaddr", "via"} <= set(headers):
        if missing := [header for header in action_log.HEADERS if header not in headers]:
            raise InputError(f"{sheet.file}: HotCRP's log has no column '{missing[0]}'. Download it again.")
        return "log"
    if headers[:4] in (["paper", "title", "given_name", "family_name"], ["paper", "title", "first", "last"]):
        return "authors"
    return "reviews" if set(_REVIEW_HEADERS) - {"review"} <= set(headers) else None


def read_hotcrp(export: Export) -> Tables:
    """Return the input tables. HotCRP's "rounds" all review one version, so every review is in round 1."""
    records, json_reports = _read_json_files(export.json_files)
    excluded_ids = [
        submission_id
        for submission_id, record in records.items()
        if record.get("status") in _DRAFT_STATUSES or not record.get("submitted_at")
    ]
    log = action_log.read_action_log(export)
    submissions = _build_submissions(records, log)
    undated_ids = submissions["submission_id"][submissions["submitted_at"].isna()]
    if skipped_ids := list(undated_ids[~undated_ids.isin(excluded_ids)]):
        console.print(
            f"Warning: HotCRP has no submission time for {', '.join(skipped_ids)}, which were not read. "
            "Its action log may have it."
        )
    excluded_ids += skipped_ids
    authors = _read_authors(records, export)
    authors = authors[~authors["submission_id"].isin(excluded_ids)]
    reports = pd.concat([json_reports, _read_csv_reports(export)])
    reviews = _merge_reviews(reports, action_log.summarize_reviews(log))
    reviewers = reviews.assign(person_id=reviews["reviewer_id"], email=reviews["reviewer_id"])

    def select_known_values(rows: pd.DataFrame, *kept_columns: str) -> pd.DataFrame:
        # A column that these downloads lack must not overwrite what other downloads stored earlier.
        rows = rows[~rows["submission_id"].isin(excluded_ids)]
        return rows.loc[:, rows.notna().any() | rows.columns.isin(kept_columns)]

    cleared_columns = ["completed_at"] if reviews["unsubmitted_at"].notna().any() else []
    return finalize_tables(
        submissions=select_known_values(submissions),
        people=build_people(authors, reviewers),
        authorships=build_authorships(authors),
        reviews=select_known_values(reviews.drop(columns=["name", "unsubmitted_at"]), *cleared_columns),
        events=action_log.build_events(log, authors),
    )


def _read_json_files(files: list[Path]) -> tuple[dict[str, Record], pd.DataFrame]:
    """Return the JSON records by submission id, and the RQC download's reports (_REPORT_COLUMNS)."""
    records: dict[str, Record] = {}
    reports = {}
    for file in files:
        check_decompressed_size(file.name, file.stat().st_size, file.stat().st_size)
        try:
            content = json.loads(file.read_bytes())
            content = content if isinstance(content, dict) else {"papers": content}
            form = content.get("reviewform", {})
            scales = _parse_merit_scales(form)
            for record in content["papers"]:
                submission_id = _format_id(record["pid"])
                records[submission_id] = records.get(submission_id, {}) | record
                for review in record.get("reviews", []):
                    if not review.get("draft"):
                        report = _parse_report(submission_id, review, form, scales)
                        reports[submission_id, review["rid"]] = report
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{file.name} is not JSON in HotCRP's format ({error}). Download it again."
            ) from None
    return records, pd.DataFrame(reports.values(), columns=_REPORT_COLUMNS, dtype="str")


def _format_id(value: object) -> str:
    """Return the id as a string. A program that saved the file again may have written 12 as 12.0."""
    return str(value).removesuffix(".0")


def _parse_merit_scales(form: dict[str, Record]) -> dict[str, dict[str, str]]:
    """Return the recommendation by symbol for each field of the review form that rates overall merit."""
    scales = {}
    for key, field in form.items():
        labels = field.get("values") or field.get("options")
        if labels and re.search("merit|recommend", field.get("name") or "", re.IGNORECASE):
            symbols: list[object] = list(range(1, len(labels) + 1))
            if (start := str(field.get("start"))).isalpha() and len(start) == 1:
                # Labels run from worst to best, and the best has the first letter.
                symbols = [chr(ord(start) + offset) for offset in reversed(range(len(labels)))]
            scales[key] = map_rating_scale(field.get("symbols") or symbols, labels)
    return scales


def _parse_report(
    submission_id: str, review: Record, form: dict[str, Record], scales: dict[str, dict[str, str]]
) -> Record:
    """Return a row of _REPORT_COLUMNS, with the free-text answers and the first merit rating."""
    texts = [
        answer.strip()
        for key, field in form.items()
        if field.get("type", "radio" if field.get("values") or field.get("options") else "text") == "text"
        and isinstance(answer := review.get(key), str)
    ]
    recommendations = [scale.get(format_rating(review.get(key))) for key, scale in scales.items()]
    return {
        "submission_id": submission_id,
        "reviewer_id": review.get("reviewer_email"),
        "review_id": _format_id(review["rid"]),
        "modified_at": review.get("modified_at") and str(review["modified_at"]),
        "recommendation": next(filter(None, recommendations), None),
        "text": "\n\n".join(filter(None, texts)) or None,
    }


def _read_csv_reports(export: Export) -> pd.DataFrame:
    """Return ``submission_id``, ``reviewer_id``, ``name`` and ``text`` from the reviews download."""
    fields = [header for header in export.list_headers("reviews") if header not in _REVIEW_HEADERS]
    rows = export.select_columns("reviews", *_REVIEW_HEADERS, *fields)
    text_columns = [rows[field] for field in fields if rows[field].str.contains(_FREE_TEXT_PATTERN).any()]
    return pd.DataFrame(
        {
            "submission_id": rows["paper"],
            "reviewer_id": rows["email"],
            "name": rows["reviewername"],
            "text": join_report_parts(pd.concat(text_columns)) if text_columns else None,
        },
        dtype="str",
    )


def _parse_unix_times(seconds: pd.Series) -> pd.Series:
    return pd.to_datetime(pd.to_numeric(seconds, errors="coerce"), unit="s", utc=True).dt.as_unit("us")


def _build_submissions(records: dict[str, Record], log: pd.DataFrame) -> pd.DataFrame:
    fields = ["title", "abstract", "status", "submission_class", "submitted_at", "withdrawn_at"]
    rows = pd.DataFrame(records.values(), columns=fields)
    submission_ids = pd.Series(records.keys(), dtype="str")
    # An unknown status is left for cleaning to report.
    statuses = rows["status"].mask(rows["status"].isin(["submitted", *_DRAFT_STATUSES]))
    decisions = statuses.map(_DECISION_BY_STATUS).astype("str").fillna(statuses.astype("str"))
    decision_entries = action_log.select_entries(log, action_log.DECISION_PATTERN)
    decided_at = lookup_values(submission_ids, decision_entries.iloc[::-1]["at"])
    submit_entries = action_log.select_entries(log, action_log.ACTION_PATTERNS["submit"])
    is_unknown = pd.to_numeric(rows["submitted_at"], errors="coerce").eq(_UNKNOWN_SUBMISSION_TIME)
    logged_at = lookup_values(submission_ids, submit_entries["at"]).dt.as_unit("us")
    return pd.DataFrame(
        {
            "submission_id": submission_ids,
            "submitted_at": _parse_unix_times(rows["submitted_at"]).mask(is_unknown, logged_at),
            "section": rows["submission_class"],
            "title": rows["title"],
            "abstract": rows["abstract"],
            "submitter_id": lookup_values(submission_ids, submit_entries["actor_id"]),
            "decision": decisions,
            "decided_at": _parse_unix_times(rows["withdrawn_at"]).fillna(decided_at).where(decisions.notna()),
        }
    )


def _read_authors(records: dict[str, Record], export: Export) -> pd.DataFrame:
    """Return authors in byline order: from the authors download, which has more columns, else from JSON."""
    csv_rows = export.select_columns("authors", "paper", "iscontact", *_AUTHOR_FIELDS)
    csv_rows = csv_rows[~csv_rows["iscontact"].str.lower().isin(["nonauthor", "contact_only"])]
    json_rows = pd.DataFrame(
        [
            {**author, "paper": submission_id}
            for submission_id, record in records.items()
            for author in record.get("authors") or []
        ],
        columns=["paper", *_AUTHOR_FIELDS],
        dtype="str",
    )
    rows = pd.concat([csv_rows, json_rows[~json_rows["paper"].isin(csv_rows["paper"])]], ignore_index=True)
    rows = rows.assign(
        submission_id=rows["paper"],
        email=strip_text(rows["email"]),
        name=join_words(rows["given_name"].fillna(rows["first"]), rows["family_name"].fillna(rows["last"])),
    )
    return rows.assign(person_id=normalize_emails(rows["email"]).fillna(build_author_ids(rows)))


def _merge_reviews(reports: pd.DataFrame, logged_reviews: pd.DataFrame) -> pd.DataFrame:
    """Return the reviews table with ``name`` and ``unsubmitted_at``: one row per review in any download."""
    rows = pd.concat([logged_reviews, reports], ignore_index=True)
    logged_reviewer_ids = lookup_values(
        rows["review_id"], logged_reviews.set_index("review_id")["reviewer_id"]
    )
    rows["reviewer_id"] = logged_reviewer_ids.fillna(normalize_emails(rows["reviewer_id"]))
    is_anonymous = rows["reviewer_id"].isna()
    # An anonymous report in the CSV download cannot be matched to its duplicate in another download.
    rows = rows[~(is_anonymous & rows["review_id"].isna() & rows["review_id"].notna().any())]
    anonymous_key = rows.index.to_series().where(is_anonymous, -1)
    rows = rows.groupby(["submission_id", "reviewer_id", anonymous_key], dropna=False).first()
    rows = rows.reset_index(level=[0, 1]).reset_index(drop=True)
    modified_at = _parse_unix_times(rows["modified_at"])
    # A report that is newer than the log's entry was submitted again.
    is_draft = rows["unsubmitted_at"].notna() & ~(modified_at > rows["unsubmitted_at"])
    completed_at = rows["completed_at"].dt.as_unit("us").fillna(modified_at).mask(is_draft)
    return rows.drop(columns="modified_at").assign(
        round=1,
        completed_at=completed_at,
        declined=rows["declined"].astype("boolean") & (completed_at.isna() | rows["declined"].isna()),
        recommendation=rows["recommendation"].mask(is_draft),
        text=rows["text"].mask(is_draft),
    )
