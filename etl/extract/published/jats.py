"""The reader of JATS and NLM articles."""

import re

from lxml import etree

from etl.extract.published.article import Article, Contributor, OpenReport, format_date
from etl.extract.published.jats_contributors import read_contributors, read_credit_note
from etl.extract.published.xml_records import Element, get_paragraphs, get_text

_RECEIVED_TYPES = {"received", "submitted", "submission", "receipt", "manuscript-received", "date-received"}
_ACCEPTED_TYPES = {"accepted", "acceptance", "manuscript-accepted", "date-accepted"}
_REPORT_RECEIVED_TYPES = {*_RECEIVED_TYPES, "reviewer-report-received", "referee-report-received"}
_PUBLICATION_TYPES = {
    *("", "pub", "epub", "ppub", "epub-ppub", "publication", "published", "original-publication"),
    *("online", "epub-original", "first-published", "ahead-of-issue", "version-of-record", "final"),
}
_REPORT_TYPES = {"reviewer-report", "referee-report", "peer-review", "review-report", "ref-report"}
_LETTER_TYPES = {"decision-letter", "editor-report", "aggregated-review-documents", "article-commentary"}
_RECOMMENDATIONS = {
    **dict.fromkeys(("accept", "formal-accept", "accept-in-principle", "approve"), "accept"),
    **dict.fromkeys(("major-revision", "approve-with-reservations"), "major revision"),
    **dict.fromkeys(("reject", "reject-with-resubmit"), "reject"),
    "minor-revision": "minor revision",
}
_SPECIAL_ISSUE = re.compile(
    r"(?i)special.?(?:issue|section|collection)|research.?topic|(?:topical|article).?collection"
)
_SPECIAL_ISSUE_HEADING = re.compile(r"(?i)special (?:issue|section)\W+\w")
_FLAG_VALUES = {"yes", "no", "true", "false"}
_PRIMARY_ABSTRACT_TYPES = (None, "abstract", "main", "normal", "structured", "standard", "author")
_SECONDARY_ABSTRACT = re.compile("graphical|teaser|toc|highlight|key|precis|short|video|plain|lay|executive")
_DATE_IN_TEXT = r"\s*(?:on|:|for publication)?\s*(\d+ \w+\.?,? \d{4}|\w+\.? \d+,? \d{4}|\d{4}-\d\d-\d\d)"
_RECEIVED_NOTE, _ACCEPTED_NOTE = (
    re.compile(f"(?i)(?<!revision )(?<!form )\\b{verb}{_DATE_IN_TEXT}") for verb in ("received", "accepted")
)
_DOI = re.compile(r"10\.\d{4,9}/\S+")
_FIND_DATES = etree.XPath("history/date | history/string-date | pub-history//date | pub-history//string-date")
_FIND_PUBLICATION_DATES = etree.XPath("pub-date | pub-history/event/pub-date")
_FIND_REFERENCE_LISTS = etree.XPath("back/ref-list | back/sec/ref-list")
_FIND_BACK_NOTES = etree.XPath("back/fn-group/fn | front/notes/fn-group/fn")
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"


def read_jats_article(root: Element) -> Article:
    """Return the article of an ``article`` element. Modifies the element."""
    meta = root.find("front/article-meta")
    if meta is None:
        return Article(None)
    contributors = read_contributors(meta)
    reviews, letter_editors = _read_reviews(root, contributors.reviewers)
    editors = contributors.editors or letter_editors
    if not editors:
        editors = [editor for note in _FIND_BACK_NOTES(root) for editor in read_credit_note(note)[0]]
    dates = _read_dates(meta)
    submitted_at, decided_at = (
        _select_earliest(dates, _RECEIVED_TYPES),
        _select_earliest(dates, _ACCEPTED_TYPES),
    )
    if not submitted_at:
        notes = " ".join(filter(None, map(get_text, meta.iterchildren("history", "author-notes"))))
        received, accepted = _RECEIVED_NOTE.search(notes), _ACCEPTED_NOTE.search(notes)
        submitted_at = received[1] if received else None
        decided_at = decided_at or (accepted[1] if accepted else None)
    return Article(
        doi=_read_doi(meta),
        journal=get_text(root.find("front/journal-meta//journal-title"))
        or get_text(root.find("front/journal-meta//abbrev-journal-title"))
        or get_text(root.find("front/journal-meta/journal-id")),
        title=_read_title(meta),
        abstract=_read_abstract(meta),
        article_type=root.get("article-type"),
        section=_read_section(meta),
        submitted_at=submitted_at,
        decided_at=decided_at,
        published_at=_select_earliest(dates, _PUBLICATION_TYPES) or _select_earliest(dates, {"collection"}),
        editor=editors[0] if editors else None,
        authors=contributors.authors,
        reviews=reviews,
        references=_read_references(root),
    )


def _read_doi(meta: Element) -> str | None:
    """Return the article's DOI, in preference to that of one version."""
    ids = [each for each in meta.iterchildren("article-id") if each.get("pub-id-type", "").lower() == "doi"]
    return get_text(min(ids, key=lambda each: "specific-use" in each.attrib, default=None))


def _read_title(meta: Element) -> str | None:
    group = meta.find("title-group")
    if group is None:
        return None
    etree.strip_elements(group, "xref", "fn", "tex-math", with_tail=False)
    parts = (get_paragraphs(part) for part in group.iterchildren("article-title", "subtitle"))
    return ": ".join(filter(None, parts)).replace("\n", " ") or None


def _read_abstract(meta: Element) -> str | None:
    """Return the main abstract, not a summary for lay readers, a teaser or a translation."""
    abstracts = [
        each
        for each in meta.iterchildren("abstract")
        if not _SECONDARY_ABSTRACT.search(each.get("abstract-type", ""))
    ]
    abstract = min(
        abstracts, key=lambda each: each.get("abstract-type") not in _PRIMARY_ABSTRACT_TYPES, default=None
    )
    if abstract is None:
        return None
    etree.strip_elements(
        abstract, "object-id", "title", "label", "fig", "tex-math", "kwd-group", with_tail=False
    )
    return re.sub(r"(?m)^DOI:\s*\S+$", "", get_paragraphs(abstract) or "").strip() or None


def _read_section(meta: Element) -> str | None:
    """Return the special issue, or else the subject heading if the article type is given apart from it."""
    if title := get_text(meta.find("issue-title")):
        return title
    subjects: dict[str, str | None] = {}
    for group in meta.iterfind("article-categories/subj-group"):
        group_type, subject = group.get("subj-group-type", ""), group.find("subject")
        if group_type not in subjects:
            text = subjects[group_type] = get_text(subject)
            if text and (_SPECIAL_ISSUE.search(group_type) or _SPECIAL_ISSUE_HEADING.match(text)):
                return text
    for name, value in _read_custom_metadata(meta).items():
        if _SPECIAL_ISSUE.search(name) and value.lower() not in _FLAG_VALUES:
            return value
    return subjects.get("heading") if "display-channel" in subjects else None


def _read_custom_metadata(meta: Element) -> dict[str, str]:
    pairs = ((entry[0].text, get_text(entry[1])) for entry in meta.iter("custom-meta") if len(entry) > 1)
    return {name.strip().lower(): value for name, value in pairs if name and value}


def _read_dates(meta: Element) -> list[tuple[str, str]]:
    """Return the type and the text of each complete date."""
    dates = []
    for element in _FIND_DATES(meta) + _FIND_PUBLICATION_DATES(meta):
        date_type = (
            element.get("pub-type")
            or element.get("date-type")
            or element.get("content-type")
            or element.getparent().get("event-type")
            or ("" if element.tag == "pub-date" else "unknown")
        )
        parts = {part.tag: part.text for part in element}
        text = format_date(parts.get("year"), parts.get("month"), parts.get("day"))
        if not text and len(iso_date := element.get("iso-8601-date", "")) >= len("YYYY-MM-DD"):
            text = iso_date[: len("YYYY-MM-DD")]
        if text := text or (parts.get("string-date") if parts else get_text(element)):
            dates.append((date_type.lower(), text))
    return dates


def _select_earliest(dates: list[tuple[str, str]], date_types: set[str]) -> str | None:
    """Return the earliest ISO date of those types, or else the first date in words."""
    texts = [text for date_type, text in dates if date_type in date_types]
    return min((text for text in texts if text[4:5] == "-"), default=texts[0] if texts else None)


def _read_reviews(root: Element, credited: list[Contributor]) -> tuple[list[OpenReport], list[Contributor]]:
    """Return the reviews, and the editors who signed decision letters.

    A decision letter mixes several reviewers' words with the journal's template, so only its names are read.
    """
    reports: list[OpenReport] = []
    editors, credited = [], list(credited)
    for part in root.iter("sub-article", "response"):
        part_type = part.get("article-type") or part.get("response-type")
        meta = part.find("front-stub")
        meta = part.find("front/article-meta") if meta is None else meta
        if meta is None or part_type not in _REPORT_TYPES | _LETTER_TYPES:
            continue
        people = read_contributors(meta)
        if part_type in _LETTER_TYPES:
            editors += people.editors
            credited += people.reviewers
            continue
        metadata = _read_custom_metadata(meta)
        round_text = metadata.get("peer-review-revision-round", "")
        recommendation = metadata.get("peer-review-recommendation") or metadata.get("recommendation", "")
        reports.append(
            OpenReport(
                review_id=_read_doi(meta) or part.get("id") or f"report-{len(reports) + 1}",
                reviewer=next(iter(people.reviewers + people.authors), None),
                round=int(round_text) if re.fullmatch("[0-9]{1,3}", round_text) else None,
                completed_at=_select_earliest(_read_dates(meta), _REPORT_RECEIVED_TYPES),
                recommendation=_RECOMMENDATIONS.get(re.sub("[ _]", "-", recommendation.lower())),
                text=get_paragraphs(part.find("body")),
            )
        )
    if any(report.round == 0 for report in reports):
        for report in reports:
            report.round = None if report.round is None else report.round + 1
    signed_names = {report.reviewer.name for report in reports if report.reviewer}
    others = {person.name: person for person in credited if person.name not in signed_names}
    return reports + [OpenReport(reviewer=person) for person in others.values()], editors


def _read_references(root: Element) -> list[str]:
    """Return the DOIs in the article's own reference lists."""
    dois = []
    for reference_list in _FIND_REFERENCE_LISTS(root):
        for link in reference_list.iter("pub-id", "ext-link", "uri", "object-id"):
            if link.tag == "pub-id" and link.get("pub-id-type") != "doi":
                continue
            if match := _DOI.search(link.text or "") or _DOI.search(link.get(_XLINK_HREF, "")):
                dois.append(match[0].lower())
    return list(dict.fromkeys(dois))
