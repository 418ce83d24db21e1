"""Plain text, Word and PDF files, read as paragraphs separated by blank lines."""

import re
import zipfile
from pathlib import Path

from db.errors import InputError, PseudosiameseError
from etl.extract.files.size_limits import check_decompressed_size
from etl.limits import MAX_CELL_CHARACTERS

DOCUMENT_SUFFIXES = (".txt", ".md", ".docx", ".pdf")
_BLANK_LINE = re.compile(r"\n\s*\n")


def is_document(path: Path) -> bool:
    """Return whether `path` is a supported file, other than a hidden file or Word's lock file."""
    return (
        path.suffix.lower() in DOCUMENT_SUFFIXES and path.is_file() and not path.name.startswith((".", "~$"))
    )


def read_document(path: Path) -> str:
    check_decompressed_size(path.name, path.stat().st_size, path.stat().st_size)
    reader = {".docx": _read_docx, ".pdf": _read_pdf}.get(path.suffix.lower(), _read_plain_text)
    try:
        text = reader(path).strip()
    except PseudosiameseError:
        raise
    except Exception as error:  # The parsers raise many exception types on a damaged file.
        raise InputError(f"{path} cannot be read ({error}). Save it again, without a password.") from error
    if not text:
        raise InputError(f"{path} contains no text. If it is a scan, run text recognition on it first.")
    if len(text) > MAX_CELL_CHARACTERS:
        raise InputError(f"{path} is over the limit of {MAX_CELL_CHARACTERS:,} characters. Split it.")
    return text


def split_paragraphs(text: str) -> list[str]:
    """Split at blank lines, or at every line break if there are no blank lines."""
    blocks = _BLANK_LINE.split(text.strip())
    return [block.strip() for block in (blocks if len(blocks) > 1 else text.split("\n")) if block.strip()]


def _read_plain_text(path: Path) -> str:
    import chardet

    content = path.read_bytes()
    return content.decode(chardet.detect(content, max_bytes=len(content) or 1)["encoding"] or "utf-8")


def _read_docx(path: Path) -> str:
    import docx
    from docx.text.paragraph import Paragraph

    with zipfile.ZipFile(path) as archive:
        check_decompressed_size(
            path.name, sum(member.file_size for member in archive.infolist()), path.stat().st_size
        )
    document = docx.Document(str(path))
    # Review forms keep their text in table cells, which `document.paragraphs` omits.
    paragraphs = (Paragraph(element, document).text for element in document.element.body.xpath(".//w:p"))
    return "\n\n".join(filter(str.strip, paragraphs))


def _read_pdf(path: Path) -> str:
    from pypdf import PdfReader

    text = "\n\n".join(page.extract_text(extraction_mode="layout") for page in PdfReader(path).pages)
    # Line breaks inside a paragraph come from the page layout, not from the author.
    return "\n\n".join(" ".join(block.split()) for block in _BLANK_LINE.split(text))
