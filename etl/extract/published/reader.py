"""Recognition of a source as the published record, and its extraction into table parts."""

import re
from collections.abc import Iterator
from dataclasses import fields, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from lxml import etree

from etl import limits
from etl.extract.mapping.parts import TablePart, convert_frames_to_parts
from etl.extract.published.article import Article
from etl.extract.published.crossref import iter_json_lines, parse_works, read_crossref_work
from etl.extract.published.documents import READ_ERRORS, Document, is_document, iter_documents, list_files
from etl.extract.published.jats import read_jats_article
from etl.extract.published.pubmed import read_pubmed_article
from etl.extract.published.tables import build_tables, parse_unambiguous_dates
from etl.extract.published.xml_records import iter_records, join_blocks, parse_single_article
from etl.messages import Message
from etl.parsing.cells import clean_dois
from etl.progress import track_progress

SNIFFED_BYTES = 2**16
_ROOT_TAG = re.compile(rb"(?s)<!--.*?-->|<(?:[\w.-]+:)?([A-Za-z][\w.-]*)")
_XML_SIGNATURE = re.compile(rb"<(?:\w+:)?(?:article-meta|journal-meta|PubmedArticle(?:Set)?)[\s>]")
_JSON_SIGNATURE = re.compile(rb'"(?:message-type"\s*:\s*"work|DOI"\s*:\s*"10\.)')
# Of several records with one DOI, that of the format with the higher number prevails.
_CROSSREF, _PUBMED, _JATS = range(3)


class _Record(NamedTuple):
    file: str
    format_rank: int
    result: Article | str  # The article, or the cause for which the record is set aside.


class PublishedRecord(NamedTuple):
    parts: list[TablePart]
    notes: list[str]


def has_articles(path: Path, files: list[str] | None = None) -> bool:
    """Return whether any document of ``files``, by default all under ``path``, holds articles."""
    for document in iter_documents(path, list_files(path) if files is None else files):
        try:
            head = next(document.blocks, b"")[:SNIFFED_BYTES].replace(b"\0", b"")  # NUL bytes: UTF-16.
        except READ_ERRORS:
            continue
        if (_JSON_SIGNATURE if _is_json(document) else _XML_SIGNATURE).search(head):
            return True
    return False


def list_top_level_documents(directory: Path) -> list[str]:
    return sorted(str(file) for file in directory.iterdir() if is_document(file.name))


def read_published_record(path: Path) -> PublishedRecord:
    """Read every article at or under ``path``. A record that cannot be used is set aside with its cause."""
    documents = iter_documents(path, track_progress(list_files(path), "Reading"))
    records = list(chain.from_iterable(map(_read_document, documents)))
    rejected = {
        number: (record.result, record.file)
        for number, record in enumerate(records, 1)
        if isinstance(record.result, str)
    }
    parsed = {
        number: record.result
        for number, record in enumerate(records, 1)
        if isinstance(record.result, Article)
    }
    dois = clean_dois(pd.Series([article.doi for article in parsed.values()], dtype="str")).fillna("")
    versions: dict[str, list[int]] = {}
    for (number, article), doi in zip(parsed.items(), dois.tolist(), strict=True):
        if doi:
            article.doi = doi
            versions.setdefault(doi.lower(), []).append(number)
        else:
            rejected[number] = (Message("no DOI", "没有 DOI"), records[number - 1].file)
    merged = {}
    for numbers in versions.values():
        if len(numbers) > 1:
            numbers.sort(key=lambda number: _get_precedence(records[number - 1]), reverse=True)
        merged[numbers[0]] = _merge_versions([parsed[number] for number in numbers])
    is_dated = parse_unambiguous_dates([article.submitted_at for article in merged.values()]).notna()
    articles = {}
    for (number, article), has_date in zip(merged.items(), is_dated.tolist(), strict=True):
        if cause := _find_rejection_cause(article, has_date):
            rejected[number] = (cause, f"{records[number - 1].file} {article.doi}")
        else:
            articles[number] = article
    name = path.resolve().name
    parts = convert_frames_to_parts(build_tables(list(articles.values()))) if articles else []
    parts = [replace(part, file=f"{name} ({part.table})") for part in parts]
    if rejected:
        no_cells = pd.DataFrame(columns=["submission_id", "submitted_at"], dtype="str")
        parts.append(TablePart("submissions", name, no_cells, malformed_rows=dict(sorted(rejected.items()))))
    repeat_count = sum(map(len, versions.values())) - len(versions)
    note = Message(
        f"{repeat_count:,} records repeat a DOI, and were merged into one article each.",
        f"{repeat_count:,} 条记录的 DOI 重复，已按 DOI 合并。",
    )
    return PublishedRecord(parts, [note] if repeat_count else [])


def _is_json(document: Document) -> bool:
    return document.name.lower().removesuffix(".gz").endswith((".json", ".jsonl"))


def _read_document(document: Document) -> Iterator[_Record]:
    """Yield the document's records. After a fault, the rest of the document is one rejected record."""
    try:
        if _is_json(document):
            yield from _read_json(document)
        else:
            yield from _read_xml(document)
    except etree.XMLSyntaxError as error:
        yield _Record(f"{document.name}: {error.msg}", _JATS, Message("not well-formed XML", "XML 格式有误"))
    except READ_ERRORS as error:
        yield _Record(f"{document.name}: {error}", _JATS, Message("the file cannot be read", "文件无法读取"))
    except ValueError as error:
        yield _Record(document.name, _JATS, str(error))


def _read_xml(document: Document) -> Iterator[_Record]:
    head = next(document.blocks, b"")
    blocks = chain([head], document.blocks)
    root_tag = next((match[1] for match in _ROOT_TAG.finditer(head) if match[1]), None)
    elements = [parse_single_article(join_blocks(blocks))] if root_tag == b"article" else iter_records(blocks)
    is_empty = True
    for element in elements:
        is_empty = False
        if element.tag == "article":
            yield _Record(document.name, _JATS, read_jats_article(element))
        else:
            yield _Record(document.name, _PUBMED, read_pubmed_article(element))
    if is_empty:
        yield _Record(
            document.name, _JATS, Message("holds no JATS or PubMed article", "不含 JATS 或 PubMed 文章")
        )


def _read_json(document: Document) -> Iterator[_Record]:
    is_line_delimited = document.name.lower().removesuffix(".gz").endswith(".jsonl")
    for content in iter_json_lines(document.blocks) if is_line_delimited else [join_blocks(document.blocks)]:
        try:
            works = parse_works(content)
        except (ValueError, RecursionError):
            yield _Record(document.name, _CROSSREF, Message("not valid JSON", "JSON 格式有误"))
            continue
        for work in works:
            try:
                yield _Record(document.name, _CROSSREF, read_crossref_work(work))
            except ValueError as error:
                yield _Record(document.name, _CROSSREF, str(error))


def _get_precedence(record: _Record) -> tuple[int, str]:
    """Order by format, then by file name with numbers compared by value, so that v10 follows v9."""
    return record.format_rank, re.sub(r"\d+", lambda number: number[0].zfill(20), record.file)


def _merge_versions(versions: list[Article]) -> Article:
    """Return the first version, with its empty fields filled from the others."""
    merged = versions[0]
    for version in versions[1:]:
        for field in fields(Article):
            setattr(merged, field.name, getattr(merged, field.name) or getattr(version, field.name))
    return merged


def _find_rejection_cause(article: Article, has_date: bool) -> str | None:
    if not has_date:
        return (
            Message("the received date is ambiguous or invalid", "收稿日期有歧义或无效")
            if article.submitted_at
            else Message("no received date", "没有收稿日期")
        )
    if len(article.authors) > limits.MAX_AUTHORS_PER_SUBMISSION:
        return f"over the limit of {limits.MAX_AUTHORS_PER_SUBMISSION:,} authors"
    if len(article.reviews) > limits.MAX_REVIEWS_PER_SUBMISSION:
        return f"over the limit of {limits.MAX_REVIEWS_PER_SUBMISSION:,} reviews"
    texts = [article.title, article.abstract, *(report.text for report in article.reviews)]
    if max(len(text or "") for text in texts) > limits.MAX_CELL_CHARACTERS:
        return f"a text is over the limit of {limits.MAX_CELL_CHARACTERS:,} characters"
    return None
