"""Streaming XML parsing with DTDs, entity expansion and network access off, and text extraction."""

import re
from collections.abc import Iterable, Iterator
from html.entities import html5
from typing import Any, TypeAlias

from lxml import etree

from etl import limits

Element: TypeAlias = etree._Element

_PARSER_OPTIONS: dict[str, Any] = {
    "resolve_entities": False,
    "load_dtd": False,
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
}
_RECORD_TAGS = ("{*}article", "PubmedArticle", "PubmedBookArticle")
_BODY_START = re.compile(rb"</front>\s*(<body[\s>])")
_BODY_END = b"</body>"
_BLOCK_TAGS = ("p", "title", "list-item", "break", "td", "th", "disp-quote")


class RecordSizeError(ValueError):
    def __init__(self) -> None:
        super().__init__(f"a record is over the limit of {limits.MAX_ARTICLE_BYTES >> 20} MiB")


def join_blocks(blocks: Iterable[bytes]) -> bytes:
    """Return the content of a document that is parsed whole, or raise ``RecordSizeError``."""
    content = bytearray()
    for block in blocks:
        content += block
        if len(content) > limits.MAX_ARTICLE_BYTES:
            raise RecordSizeError
    return bytes(content)


def parse_single_article(content: bytes) -> Element:
    """Parse a JATS document without its ``body``, which is most of the file and is never read."""
    parser = etree.XMLParser(**_PARSER_OPTIONS)
    content = content.lstrip()
    start = _BODY_START.match(content, max(content.find(b"</front>"), 0))
    if start and (end := content.find(_BODY_END, start.end())) > 0:
        try:
            without_body = content[: start.start(1)] + content[end + len(_BODY_END) :]
            return _normalize_record(etree.fromstring(without_body, parser))
        except etree.XMLSyntaxError:
            pass  # The end tag may have been in a comment. The whole document also gives the true error line.
    return _normalize_record(etree.fromstring(content, parser))


def iter_records(blocks: Iterable[bytes]) -> Iterator[Element]:
    """Yield each article of a collection. An element is cleared when the next is requested."""
    parser = etree.XMLPullParser(tag=_RECORD_TAGS, **_PARSER_OPTIONS)
    pending_bytes = 0
    for block in blocks:
        pending_bytes += len(block)
        if pending_bytes > limits.MAX_ARTICLE_BYTES:
            raise RecordSizeError
        try:
            parser.feed(block)
        finally:  # The records before a syntax error are complete.
            for _, record in parser.read_events():
                yield _normalize_record(record)
                record.clear()
                pending_bytes = 0
    parser.close()


def get_text(element: Element | None) -> str | None:
    """Return the text under ``element`` on one line, or None if there is none."""
    if element is None:
        return None
    text = (
        etree.tostring(element, method="text", encoding=str, with_tail=False)
        if len(element)
        else element.text
    )
    return " ".join(text.split()) or None if text else None


def get_paragraphs(element: Element | None) -> str | None:
    """Return the text under ``element`` with a line per paragraph. Modifies the element."""
    if element is None:
        return None
    for block in element.iter(*_BLOCK_TAGS):
        block.tail = "\u2029" + (block.tail or "")
    text = etree.tostring(element, method="text", encoding=str, with_tail=False)
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\u2029")))) or None


def _normalize_record(record: Element) -> Element:
    """Remove the record's default namespace, and replace the DTD's character entities with their text."""
    if record.tag.startswith("{"):
        namespace = record.tag.partition("}")[0] + "}"
        for element in record.iter(namespace + "*"):
            element.tag = element.tag.removeprefix(namespace)
    if entities := list(record.iter(etree.Entity)):
        for entity in entities:
            entity.tail = html5.get(f"{entity.name};", "") + (entity.tail or "")
        etree.strip_elements(record, etree.Entity, with_tail=False)
    return record
