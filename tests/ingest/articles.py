"""Builders of small JATS files."""

RECEIVED = '<date date-type="received"><day>4</day><month>2</month><year>2021</year></date>'
ACCEPTED = '<date date-type="accepted"><day>31</day><month>8</month><year>2021</year></date>'


def build_contributor(name, content="", attributes='contrib-type="author"'):
    given, _, family = name.rpartition(" ")
    name_element = f"<name><surname>{family}</surname><given-names>{given}</given-names></name>"
    return f"<contrib {attributes}>{name_element}{content}</contrib>"


def build_report(text, contributor="<contrib><anonymous/></contrib>", metadata=""):
    return (
        f'<sub-article article-type="reviewer-report"><front-stub><contrib-group>{contributor}'
        f"</contrib-group>{metadata}</front-stub><body><p>{text}</p></body></sub-article>"
    )


def build_article(doi="10.1234/a", *, people=None, meta="", history=RECEIVED + ACCEPTED, back="", title=None):
    return f"""<article article-type="research-article" xmlns:xlink="http://www.w3.org/1999/xlink"><front>
    <journal-meta><journal-title-group><journal-title>Soil</journal-title></journal-title-group></journal-meta>
    <article-meta><article-id pub-id-type="doi">{doi}</article-id>
    <title-group><article-title>{title or f"A study of {doi}"}</article-title></title-group>
    <contrib-group>{people or build_contributor("Ann Berg")}</contrib-group>{meta}<history>{history}</history>
    </article-meta></front><body><p>Text</p></body>{back}</article>"""


def write_files(desk, *contents, suffix=".xml"):
    """Return a new directory with one file for each of ``contents``."""
    directory = desk.source()
    for index, content in enumerate(contents):
        (directory / f"article{index}{suffix}").write_text(content, encoding="utf-8")
    return directory
