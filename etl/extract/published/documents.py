"""Iteration over the XML and JSON documents in directories and archives. Nothing is extracted to disk."""

import gzip
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, cast

from db.errors import InputError
from etl.extract.files.size_limits import check_decompressed_size

BLOCK_BYTES = 2**20
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_DOCUMENT_NAME = re.compile(r"\.(?:n?xml|jsonl?)(?:\.gz)?$", re.IGNORECASE)
_ARCHIVE_NAME = re.compile(r"\.(?:zip|tgz|tar(?:\.(?:gz|bz2|xz))?)$", re.IGNORECASE)
_HIDDEN_NAME = re.compile(r"(?:^|/)(?:\.[^./]|__MACOSX/)")


class Document(NamedTuple):
    name: str  # Relative to the source.
    blocks: Iterator[bytes]  # The decompressed content. Valid until the next document is requested.


def is_document(name: str) -> bool:
    return bool(_DOCUMENT_NAME.search(name)) and not _HIDDEN_NAME.search(name)


def list_files(path: Path) -> list[str]:
    """Return the documents and archives at or under ``path``, sorted."""
    if not path.is_dir():
        return [str(path)] if is_document(path.name) or _ARCHIVE_NAME.search(path.name) else []
    files = []
    for directory, subdirectories, names in os.walk(path):
        subdirectories[:] = [name for name in subdirectories if not _HIDDEN_NAME.search(f"{name}/")]
        files += [
            f"{directory}{os.sep}{name}"
            for name in names
            if not name.startswith(".") and (is_document(name) or _ARCHIVE_NAME.search(name))
        ]
    return sorted(files)


def iter_documents(root: Path, files: Iterable[str]) -> Iterator[Document]:
    """Yield the documents of ``files``. A damaged archive raises ``InputError``."""
    prefix = f"{root if root.is_dir() else root.parent}{os.sep}"
    for file in files:
        name, path = file.removeprefix(prefix), Path(file)
        if not _ARCHIVE_NAME.search(name):
            yield Document(name, _read_file(name, path))
            continue
        try:
            budget = _SizeBudget(name, path.stat().st_size)
            for member_name, stream in _iter_members(path):
                yield Document(f"{name}/{member_name}", _read_blocks(member_name, stream, budget))
        except (*READ_ERRORS, RuntimeError) as error:  # RuntimeError: an encrypted or unsupported member.
            raise InputError(
                f"The archive {name} cannot be read: {error}. Nothing was loaded. Copy it again."
            ) from None


class _SizeBudget:
    """Counts the decompressed bytes of one file, and raises ``InputError`` beyond its limit."""

    def __init__(self, name: str, compressed_bytes: int) -> None:
        self._name, self._compressed_bytes, self._decompressed_bytes = name, compressed_bytes, 0

    def add_bytes(self, byte_count: int) -> None:
        self._decompressed_bytes += byte_count
        check_decompressed_size(self._name, self._decompressed_bytes, self._compressed_bytes)


def _iter_members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zip_file:
            for name in filter(is_document, zip_file.namelist()):
                with zip_file.open(name) as stream:
                    yield name, stream
        return
    with tarfile.open(path) as tar_file:
        for member in tar_file:
            if member.isfile() and is_document(member.name):
                yield member.name, cast(IO[bytes], tar_file.extractfile(member))


def _read_file(name: str, path: Path) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as stream:
        yield from _read_blocks(name, stream, _SizeBudget(name, os.fstat(stream.fileno()).st_size))


def _read_blocks(name: str, stream: IO[bytes], budget: _SizeBudget) -> Iterator[bytes]:
    reader = gzip.GzipFile(fileobj=stream) if name.lower().endswith(".gz") else stream
    for block in iter(partial(reader.read, BLOCK_BYTES), b""):
        budget.add_bytes(len(block))
        yield block
