"""Serialization of the queue and the digest as spreadsheets."""

import io
from codecs import BOM_UTF8
from functools import partial
from typing import Literal

import pandas as pd

from pseudosiamese.exports import write_table
from pseudosiamese.review.i18n import N_, get_translations, translate_code

# In English, the headers and codes are those that programs read.
COLUMN_LABELS = {
    "case": N_("Lead submission"),
    "change": N_("Change"),
    "submission_id": N_("Submission"),
    "journal": N_("Journal"),
    "title": N_("Title"),
    "submitted_at": N_("Submitted"),
    "decision": N_("Decision"),
    "score": N_("Score"),
    "flagged": N_("Flagged"),
    "kind": N_("Kind"),
    "status": N_("Status"),
    "new_evidence": N_("New evidence"),
    "assignee": N_("Assignee"),
    "follow_up": N_("Follow-up date"),
    "reasons": N_("Observations"),
    "related": N_("Linked submissions"),
    "case_number": N_("Case number"),
    "what_is_new": N_("What is new"),
    "section": N_("Section"),
    "editor": N_("Editor"),
    "stage": N_("Stage"),
    "time_zone": N_("Time zone"),
}
CODE_COLUMNS = "change", "decision", "kind", "status", "stage"


def serialize_spreadsheet(
    table: pd.DataFrame, file_format: Literal["csv", "xlsx"], language: str = "en"
) -> bytes:
    buffer = io.BytesIO()
    # Without the byte-order mark, Excel misreads the Chinese in a CSV file.
    buffer.write(BOM_UTF8 if file_format == "csv" else b"")
    write_table(table if language == "en" else _translate_table(table, language), buffer, f".{file_format}")
    return buffer.getvalue()


def _translate_table(table: pd.DataFrame, language: str) -> pd.DataFrame:
    _ = get_translations(language).gettext
    translate = partial(translate_code, language=language)
    codes = {name: table[name].map(translate, na_action="ignore") for name in CODE_COLUMNS if name in table}
    booleans = {name: table[name].map({True: _("yes"), False: _("no")}) for name in table.select_dtypes(bool)}
    return table.assign(**codes, **booleans).rename(
        columns={name: _(label) for name, label in COLUMN_LABELS.items()}
    )
