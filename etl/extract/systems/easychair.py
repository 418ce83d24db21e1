"""Read EasyChair's data download."""

import pandas as pd

from db.errors import InputError
from etl.extract.files.sheets import Sheet
from etl.extract.systems.assembly import (
    Tables,
    build_author_ids,
    build_authorships,
    build_people,
    finalize_tables,
    format_ids,
    join_words,
    lookup_values,
)
from etl.extract.systems.exports import Export, normalize_headers

_PERSON_HEADERS = ["first name", "last name", "email"]
# The headers that identify each kind of file.
_HEADERS = {
    "submission": ["#", "title", "authors", "submitted", "last updated"],
    "author": ["submission #", "person #", *_PERSON_HEADERS],
    "committee": ["#", "person #", "role", *_PERSON_HEADERS],
    "review": ["submission #", "member #", "text", "scores", "date", "time"],
    "metareview": ["submission #", "member #", "recommendation"],
    "assignment": ["member #", "member name", "submission #"],
}
# EasyChair's default "overall evaluation" scale, from strong reject to strong accept.
_RECOMMENDATION_BY_SCORE = {
    **dict.fromkeys([-3, -2], "reject"),
    **dict.fromkeys([-1, 0], "major revision"),
    1: "minor revision",
    **dict.fromkeys([2, 3], "accept"),
}
_ASSIGNMENT_KEY = ["submission #", "member #"]


def classify_easychair_sheet(sheet: Sheet) -> str | None:
    """Return the key of _HEADERS that ``sheet`` matches, or None."""
    headers = set(normalize_headers(sheet))
    kind = next((kind for kind, required in _HEADERS.items() if set(required) <= headers), None)
    # Bids and conflicts have the same columns as assignments.
    return None if kind == "assignment" and "assign" not in sheet.name.lower() else kind


def read_easychair(export: Export) -> Tables:
    """Return the input tables of a conference, with one review round. Timestamps are in the chair's zone."""
    rows = export.select_columns(
        "submission", "#", "title", "authors", "submitted", "decision", "abstract", "deleted?", "track name"
    )
    deleted_ids = rows["#"][rows["deleted?"].str.lower().isin(["yes", "✔"])]
    rows = rows[~rows["#"].isin(deleted_ids)]

    def select_undeleted(kind: str, *columns: str) -> pd.DataFrame:
        selected = export.select_columns(kind, *_HEADERS[kind], *columns)
        return selected[~selected["submission #"].isin(deleted_ids)]

    authors = _add_person_columns(select_undeleted("author", "country", "affiliation"))
    authors["submission_id"] = authors["submission #"]
    authors["person_id"] = authors["person_id"].fillna(build_author_ids(authors))
    committee = _add_person_columns(
        export.select_columns("committee", *_HEADERS["committee"], "country", "affiliation")
    )
    reports = select_undeleted(
        "review", "number", "version", *(f"reviewer {header}" for header in ["person #", *_PERSON_HEADERS])
    )
    assignments, metareviews = select_undeleted("assignment"), select_undeleted("metareview")
    if committee.empty and len(reports) + len(assignments) + len(metareviews):
        raise InputError(
            f"{export.name}: reviews refer to a 'member #', which only committee.csv maps to a person. "
            "Put it in one directory with the other files, and pass that directory."
        )
    person_by_member = committee.set_index("#")["person_id"]
    subreviewers = _add_person_columns(
        reports.filter(regex="^reviewer ").rename(columns=lambda name: name.removeprefix("reviewer "))
    )
    metareviewers = lookup_values(rows["#"], metareviews.set_index("submission #")["member #"])
    submissions = pd.DataFrame(
        {
            "submission_id": rows["#"],
            "submitted_at": rows["submitted"],
            "section": rows["track name"],
            "title": rows["title"],
            "abstract": rows["abstract"],
            "editor_id": lookup_values(metareviewers, person_by_member),
            "decision": rows["decision"].mask(rows["decision"].str.lower() == "no decision"),
        }
    )
    if authors.empty:
        submissions["authors"] = rows["authors"].str.replace(", | and ", "; ", regex=True)
    return finalize_tables(
        submissions=submissions,
        people=build_people(committee, authors, subreviewers),
        authorships=build_authorships(authors),
        reviews=_build_reviews(reports, assignments, person_by_member),
    )


def _add_person_columns(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(person_id=rows["person #"], name=join_words(rows["first name"], rows["last name"]))


def _build_reviews(
    reports: pd.DataFrame, assignments: pd.DataFrame, person_by_member: pd.Series
) -> pd.DataFrame:
    """Return the reviews table: the latest version of each report, and the assignments that have none."""
    reports = reports.assign(version=pd.to_numeric(reports["version"], errors="coerce"))
    reports = reports.sort_values("version")
    reports = reports.drop_duplicates([*_ASSIGNMENT_KEY, "reviewer person #"], keep="last")
    rows = pd.concat([reports, assignments[_ASSIGNMENT_KEY]], ignore_index=True)
    rows = rows[(rows.index < len(reports)) | ~rows.duplicated(_ASSIGNMENT_KEY)]
    scores = pd.to_numeric(rows["scores"].str.extract(r"(?i)overall evaluation: *(-?\d+)", expand=False))
    # A chair can change the scale. Only a negative score shows that 2 means accept, and not 2 out of 5.
    is_default_scale = scores.min() < 0 and scores.abs().max() <= max(_RECOMMENDATION_BY_SCORE)
    dates = rows["date"].str.removesuffix(" 00:00:00")
    return pd.DataFrame(
        {
            # A review keeps its number within the submission when it is revised.
            "review_id": rows["submission #"]
            + "-"
            + format_ids(pd.to_numeric(rows["number"], errors="coerce")),
            "submission_id": rows["submission #"],
            # Where there is a subreviewer, they wrote the report that the committee member submitted.
            "reviewer_id": rows["reviewer person #"].fillna(
                lookup_values(rows["member #"], person_by_member)
            ),
            "round": 1,
            "completed_at": (dates + " " + rows["time"]).fillna(dates),
            "recommendation": scores.map(_RECOMMENDATION_BY_SCORE) if is_default_scale else None,
            "text": rows["text"],
        }
    )
