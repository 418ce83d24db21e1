"""The reader of PubMed records."""

import re

from etl.extract.published.article import EMAIL_PATTERN, Article, Contributor, format_date, join_name
from etl.extract.published.xml_records import Element, get_text

# Publication types that say more than "Journal Article", with the JATS name of each.
_ARTICLE_TYPES = {
    "Published Erratum": "correction",
    "Retraction of Publication": "retraction",
    "Retraction Notice": "retraction",
    "Expression of Concern": "expression-of-concern",
    "Editorial": "editorial",
    "Comment": "article-commentary",
    "Letter": "letter",
    "News": "news",
    "Review": "review-article",
    "Case Reports": "case-report",
    "Journal Article": "research-article",
}
_CONTACT = re.compile(rf"(?i)(?:(?:electronic address|e-?mail)\s*:\s*)?{EMAIL_PATTERN.pattern}\.?")


def read_pubmed_article(record: Element) -> Article:
    """Return the article of a ``PubmedArticle`` element. Book records have no history, and give no DOI."""
    article = record.find("MedlineCitation/Article")
    if article is None:
        return Article(None)
    history = {
        date.get("PubStatus"): _read_date(date) for date in reversed(record.findall("PubmedData/History/*"))
    }
    types = [get_text(each) for each in article.iterfind("PublicationTypeList/PublicationType")]
    authors = [
        _read_author(author)
        for author_list in article.iterchildren("AuthorList")
        if author_list.get("Type") != "editors"
        for author in author_list
        if author.get("ValidYN") != "N"
    ]
    emails = [author.email for author in authors]
    for author in authors:  # Some publishers repeat the corresponding author's email in every affiliation.
        if author.email and emails.count(author.email) > 1:
            author.email = None
    title = get_text(article.find("ArticleTitle")) or get_text(article.find("VernacularTitle")) or ""
    references = record.iterfind("PubmedData/ReferenceList//ArticleId[@IdType='doi']")
    return Article(
        doi=get_text(record.find("PubmedData/ArticleIdList/ArticleId[@IdType='doi']"))
        or get_text(
            next(
                (
                    each
                    for each in article.iterfind("ELocationID[@EIdType='doi']")
                    if each.get("ValidYN") != "N"
                ),
                None,
            )
        ),
        journal=get_text(article.find("Journal/Title")),
        title=title.removesuffix(".") or None,
        abstract="\n".join(filter(None, map(get_text, article.iterfind("Abstract/AbstractText")))) or None,
        article_type=next(
            (name for key, name in _ARTICLE_TYPES.items() if key in types), next(iter(types), None)
        ),
        submitted_at=history.get("received"),
        decided_at=history.get("accepted"),
        published_at=_read_date(article.find("ArticleDate"))
        or history.get("epublish")
        or history.get("aheadofprint")
        or _read_date(article.find("Journal/JournalIssue/PubDate")),
        authors=[author for author in authors if author.name],
        references=list(dict.fromkeys(filter(None, map(get_text, references)))),
    )


def _read_date(element: Element | None) -> str | None:
    return None if element is None else format_date(*map(element.findtext, ("Year", "Month", "Day")))


def _read_author(author: Element) -> Contributor:
    given_name = get_text(author.find("ForeName")) or get_text(author.find("Initials"))
    affiliations = "; ".join(filter(None, map(get_text, author.iter("Affiliation"))))
    emails = set(EMAIL_PATTERN.findall(affiliations))
    return Contributor(
        name=join_name(given_name, get_text(author.find("LastName")))
        or get_text(author.find("CollectiveName")),
        email=emails.pop() if len(emails) == 1 else None,
        orcid=get_text(author.find("Identifier[@Source='ORCID']")),
        affiliation=_CONTACT.sub("", affiliations).strip(" ;,.") or None,
    )
