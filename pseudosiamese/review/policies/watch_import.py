"""Read a watch list from a CSV, TSV or Excel file."""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from db.errors import InputError
from etl.extract.files.sheets import Sheet, read_sheets
from pseudosiamese.review.errors import InvalidFieldError
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.policies.inputs import parse_expiry
from pseudosiamese.review.policies.watch_list import WatchRequest

MAX_IMPORTED_VALUES = 20_000
VALUE_HEADERS = "value", "person", "person_id", "email", "orcid", "domain", "doi"


def read_watch_file(path: str | Path, reason: str = "", until: date | None = None) -> list[WatchRequest]:
    """Return a request per value. ``reason`` and ``until`` apply to the rows that have none of their own."""
    sheets = read_sheets(path)
    if sum(len(sheet.cells) for sheet in sheets) > MAX_IMPORTED_VALUES:
        raise InvalidFieldError("file", N_("A file holds at most 20,000 rows. Import it in parts."))
    requests = [request for sheet in sheets for request in _read_sheet(sheet, reason, until)]
    if not requests:
        raise InvalidFieldError("file", N_("The file has no values to watch."))
    return requests


def read_watch_upload(file_name: str, content: bytes, reason: str = "") -> list[WatchRequest]:
    """Like ``read_watch_file``, for an uploaded file. Only the extension of ``file_name`` is used."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "upload.tsv" if file_name.lower().endswith(".tsv") else "upload")
        path.write_bytes(content)
        try:
            return read_watch_file(path, reason)
        except InvalidFieldError:
            raise
        except InputError:
            raise InvalidFieldError("file", N_("The file cannot be read. Save it as CSV or XLSX.")) from None


def _read_sheet(sheet: Sheet, reason: str, until: date | None) -> list[WatchRequest]:
    cells = sheet.cells.rename(columns=lambda header: header.lower().replace(" ", "_")).fillna("")
    value_columns = [header for header in VALUE_HEADERS if header in cells]
    if not value_columns:
        message = N_("The first row must name the columns: value, reason and, optionally, until.")
        raise InvalidFieldError("file", message, [sheet.file])
    if sheet.malformed_rows:
        labels = [f"{sheet.file}, row {row_number}" for row_number in sheet.malformed_rows]
        raise InvalidFieldError(
            "file", N_("A row does not fit the columns. Put quotes around a reason with a comma."), labels[:1]
        )
    requests = []
    for row_number, row in cells.to_dict("index").items():
        for value in filter(None, map(row.get, value_columns)):
            label = f"{sheet.file}, row {row_number}: {value}"
            row_until = parse_expiry(row.get("until"), label) or until
            requests.append(WatchRequest(value, row.get("reason") or reason, row_until, label))
    return requests
