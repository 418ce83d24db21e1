"""OJS's Review Report: one row per assignment, read by column index because Spanish headers repeat."""

import pandas as pd

from db.errors import InputError
from etl.extract.files.sheets import Sheet
from etl.extract.systems.assembly import join_report_parts, join_words, normalize_emails
from etl.extract.systems.exports import normalize_headers
from etl.extract.systems.ojs.reports import translations
from etl.extract.systems.ojs.workflow import is_abandoned, is_confirmed_by_editor
from etl.parsing.dates import DateColumn

_COLUMN_COUNT = 27
_COLUMN_COUNT_3_2 = 26  # OJS 3.2 has no "Cancelled" column.
_COLUMN_INDICES = {
    "round": 1,
    "title": 2,
    "submission_id": 3,
    "username": 4,
    "given_name": 5,
    "family_name": 6,
    "orcid": 7,
    "country": 8,
    "affiliation": 9,
    "email": 10,
    "assigned": 12,
    "notified": 13,
    "confirmed": 14,
    "completed": 15,
    "declined": 23,
    "cancelled": 24,
    "recommendation": 25,
    "comments": 26,
}
# A form's answers are escaped text in a blockquote. A quotation within a comment has paragraphs instead.
_FORM_PATTERN = r"<blockquote>(?:[^<]|<br ?/?>)*</blockquote>|</ul><br>"
# Only the answer to a choice is followed by a line break.
_FREE_TEXT_PATTERN = r"<blockquote>((?:[^<]|<br ?/?>)*)</blockquote>(?!<br>)"


def is_review_report(sheet: Sheet) -> bool:
    """Return whether ``sheet`` is a Review Report. Raise for moved columns or an unknown language."""
    headers = normalize_headers(sheet)
    has_width = len(headers) >= _COLUMN_COUNT or _has_3_2_layout(sheet)
    has_layout = has_width and "orcid" in headers[_COLUMN_INDICES["orcid"]]
    date_headers = {"confirmed": translations.DATE_CONFIRMED, "completed": translations.DATE_COMPLETED}
    if has_layout and all(headers[_COLUMN_INDICES[name]] in labels for name, labels in date_headers.items()):
        return True
    has_date_headers = all(labels & set(headers) for labels in date_headers.values())
    if has_date_headers and any("orcid" in header for header in headers):
        raise InputError(
            f"{sheet.file} is an OJS Review Report whose columns were moved or deleted. "
            "Export it again, and load it with its columns unchanged."
        )
    if has_layout and len(headers) <= _COLUMN_COUNT and sheet.name.startswith("reviews-"):
        raise translations.build_language_error(sheet.file)
    return False


def _has_3_2_layout(sheet: Sheet) -> bool:
    """Tell OJS 3.2 from a later report with a column deleted: its only yes/no column here is "Declined"."""
    if len(sheet.cells.columns) != _COLUMN_COUNT_3_2:
        return False
    index = _COLUMN_INDICES["declined"]
    before, after = (translations.translate_booleans(sheet.cells.iloc[:, index + step]) for step in (-1, 1))
    return not pd.concat([before, after]).isin(["yes", "no"]).any()


def read_review_report(sheet: Sheet) -> pd.DataFrame:
    """Return the reviews table, plus the submission's ``title`` and the reviewer's people columns."""
    cells = sheet.cells.copy()
    if len(cells.columns) == _COLUMN_COUNT_3_2:
        cells.insert(_COLUMN_INDICES["cancelled"], "cancelled", "no", allow_duplicates=True)
    rows = cells.iloc[:, list(_COLUMN_INDICES.values())].set_axis(list(_COLUMN_INDICES), axis="columns")
    is_cancelled, is_declined = (
        translations.translate_booleans(rows[name]).eq("yes") for name in ("cancelled", "declined")
    )
    has_report = rows[["completed", "recommendation"]].notna().all(axis="columns")
    rows = rows[~is_abandoned(is_cancelled, is_declined, has_report)]
    confirmed, completed = DateColumn(rows["confirmed"]), DateColumn(rows["completed"])
    # Timestamps a second apart are so in either date order. Cleaning determines the real order.
    date_order = confirmed.evidence.order or completed.evidence.order
    by_editor = is_confirmed_by_editor(confirmed.parse(date_order, None), completed.parse(date_order, None))
    is_completed = rows["completed"].notna()
    reviews = rows[["submission_id", "round", "title", "email", "affiliation", "country", "orcid"]].assign(
        # Unlike the email, the username never changes.
        reviewer_id=rows["username"].fillna(normalize_emails(rows["email"])),
        name=join_words(rows["given_name"], rows["family_name"]),
        invited_at=rows["notified"].fillna(rows["assigned"]).mask(by_editor),
        responded_at=rows["confirmed"].mask(by_editor),
        completed_at=rows["completed"],
        declined=translations.translate_booleans(rows["declined"]),
        recommendation=translations.translate_recommendations(rows["recommendation"]).where(is_completed),
    )
    reviews["text"] = _extract_reviewer_text(rows["comments"].where(is_completed), by_editor)
    # The row of every round repeats all of the reviewer's comments on the submission.
    by_round = reviews.sort_values("round", key=lambda rounds: pd.to_numeric(rounds, errors="coerce"))
    is_repeated = by_round.duplicated(["submission_id", "reviewer_id", "text"])
    return reviews.assign(text=reviews["text"].mask(is_repeated))


def _extract_reviewer_text(comments: pd.Series, by_editor: pd.Series) -> pd.Series:
    """Return plain ``comments`` unchanged, and only the free-text answers of a review form."""
    is_form = comments.str.contains(_FORM_PATTERN)
    answers = join_report_parts(comments[is_form].str.extractall(_FREE_TEXT_PATTERN)[0].droplevel("match"))
    # An unanswered form that the editor confirmed is exported as its questions alone.
    is_unanswered = by_editor & comments.where(by_editor).duplicated(keep=False)
    return comments.mask(is_form, answers).mask(is_unanswered)
