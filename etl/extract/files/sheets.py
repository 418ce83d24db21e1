"""The entry point for reading a file of any supported format."""

import gzip
import logging
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import BinaryIO, cast

import pyarrow as pa

from db.errors import InputError
from etl.extract.files.grid import Sheet
from etl.extract.files.size_limits import check_decompressed_size

__all__ = ["Sheet", "is_sheet_file", "read_sheets"]

logger = logging.getLogger(__name__)

_EXTENSIONS = (".csv", ".tsv", ".tab", ".txt", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods")
_GZIP_MAGIC = b"\x1f\x8b"
_PARQUET_MAGIC = b"PAR1"
_WORKBOOK_MAGICS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # ZIP (XLSX, ODS) and OLE (XLS).
_SPREADSHEET_XML_MARK = b"urn:schemas-microsoft-com:office:spreadsheet"
_PREFIX_BYTES = 4096  # Examined to tell the format.
_GZIP_BLOCK_BYTES = 2**24  # Decompressed between two size checks.


def is_sheet_file(path: Path) -> bool:
    """Return whether the file has a supported extension and is not a hidden file or Excel's lock file."""
    is_supported = path.name.lower().removesuffix(".gz").endswith(_EXTENSIONS)
    return is_supported and path.is_file() and not path.name.startswith((".", "~$"))


def read_sheets(path: str | Path, encoding: str | None = None) -> list[Sheet]:
    """Return the non-blank sheets of a CSV, TSV, workbook or Parquet file, which may be gzipped."""
    path = Path(path)
    start_time = perf_counter()
    try:
        with _open_decompressed(path) as stream:
            sheets = _read_stream(stream, path, encoding)
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(
            f"{path} cannot be read: {cause}. Check the name, or export the file again."
        ) from None
    row_count = sum(len(sheet.cells) for sheet in sheets)
    logger.info(
        "Read %s in %.1f s: %d sheets, %d rows", path, perf_counter() - start_time, len(sheets), row_count
    )
    return sheets


def _read_stream(stream: BinaryIO, path: Path, encoding: str | None) -> list[Sheet]:
    """Choose the reader by the file's magic number. Readers are imported on demand, to save startup time."""
    name = Path(path.stem if path.suffix.lower() == ".gz" else path.name).stem
    prefix = stream.read(_PREFIX_BYTES)
    magic = prefix[:4]
    stream.seek(0)
    if magic == _PARQUET_MAGIC:
        from etl.extract.files.parquet import read_parquet

        return [read_parquet(stream.read(), path.name, name)]
    if magic in _WORKBOOK_MAGICS:
        from etl.extract.files.workbooks import read_workbook

        return read_workbook(stream.read(), path, name)
    if (
        prefix.lstrip(b"\xef\xbb\xbf \r\n").startswith((b"<?xml", b"<Workbook"))
        and _SPREADSHEET_XML_MARK in prefix
    ):
        from etl.extract.files.spreadsheet_xml import read_spreadsheet_xml

        return read_spreadsheet_xml(stream, path, name)
    from etl.extract.files.delimited import read_delimited

    return read_delimited(stream, path.name, name, encoding)


@contextmanager
def _open_decompressed(path: Path) -> Iterator[BinaryIO]:
    size = path.stat().st_size
    check_decompressed_size(path.name, size, size)
    with path.open("rb") as file:
        if not file.peek(len(_GZIP_MAGIC)).startswith(_GZIP_MAGIC):
            yield file
            return
        with gzip.GzipFile(fileobj=file) as stream:
            while stream.read(_GZIP_BLOCK_BYTES):
                check_decompressed_size(path.name, stream.tell(), file.tell())
            stream.seek(0)
            yield cast(BinaryIO, stream)
