"""Detect from their headers which system exported a set of files, and call its reader."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from db.errors import InputError
from etl.extract.files.sheets import Sheet, is_sheet_file, read_sheets
from etl.extract.files.size_limits import check_decompressed_size
from etl.extract.systems.assembly import Tables
from etl.extract.systems.easychair import classify_easychair_sheet, read_easychair
from etl.extract.systems.exports import Export
from etl.extract.systems.file_signatures import has_export_signature, is_hotcrp_json
from etl.extract.systems.hotcrp.conference import classify_hotcrp_sheet, read_hotcrp
from etl.extract.systems.ojs.reports.php_csv import convert_php_csv
from etl.extract.systems.ojs.reports.reader import classify_ojs_sheet, read_ojs_reports
from etl.progress import console

logger = logging.getLogger(__name__)


class _ExportReader(NamedTuple):
    classify_sheet: Callable[[Sheet], str | None]
    read_tables: Callable[[Export], Tables]


_READERS = {
    "OJS": _ExportReader(classify_ojs_sheet, read_ojs_reports),
    "EasyChair": _ExportReader(classify_easychair_sheet, read_easychair),
    "HotCRP": _ExportReader(classify_hotcrp_sheet, read_hotcrp),
}


def read_export(source_name: str, files: list[Path], encoding: str | None) -> Tables | None:
    """Return the input tables of the one system that exported ``files``; None if they are ordinary tables."""
    files = sorted(filter(Path.is_file, files), key=_get_recency_key)
    json_files = [file for file in files if is_hotcrp_json(file)]
    sheets_by_system: dict[str, dict[str, list[Sheet]]] = defaultdict(
        dict, {"HotCRP": {}} if json_files else {}
    )
    unread_files = dict.fromkeys(filter(is_sheet_file, files))
    for file in filter(has_export_signature, list(unread_files)):
        for sheet in _read_export_sheets(file, encoding):
            for system, reader in _READERS.items():
                if kind := reader.classify_sheet(sheet):
                    _validate_sheet(sheet)
                    sheets_by_system[system].setdefault(kind, []).append(sheet)
                    unread_files.pop(file, None)
    if not sheets_by_system:
        return None
    if len(sheets_by_system) > 1:
        raise InputError(
            f"{source_name} contains exports of {' and '.join(sheets_by_system)}, whose ids would collide. "
            "Put each in a directory of its own, and load it with --system."
        )
    [(system, sheets)] = sheets_by_system.items()
    if unread_files:
        console.print(f"Not read with the {system} export: {', '.join(file.name for file in unread_files)}.")
    logger.info("Reading the %s export: sheets %s, %d JSON files", system, sorted(sheets), len(json_files))
    return _READERS[system].read_tables(Export(source_name, sheets, json_files))


def _read_export_sheets(file: Path, encoding: str | None) -> list[Sheet]:
    """Return the file's sheets, after converting a CSV file that has PHP's nonstandard quoting."""
    if file.suffix.lower() == ".csv":
        check_decompressed_size(file.name, file.stat().st_size, file.stat().st_size)
        if converted := convert_php_csv(file.read_bytes()):
            with TemporaryDirectory() as directory:
                converted_file = Path(directory, file.name)
                converted_file.write_bytes(converted)
                return read_sheets(converted_file, encoding)
    return read_sheets(file, encoding)


def _get_recency_key(file: Path) -> tuple[list[str], float]:
    """Sort by the date that OJS puts in a report's file name, which survives copying, then by mtime."""
    return re.findall(r"\d{8}", file.name), file.stat().st_mtime


def _validate_sheet(sheet: Sheet) -> None:
    """Raise for the first malformed row, and print the file reader's warnings."""
    for row_number, (reason, _) in sheet.malformed_rows.items():
        raise InputError(
            f"{sheet.file}, row {row_number}: {reason}. Correct or delete the row, or export the file again."
        )
    for note in sheet.notes:
        console.print(note)
