"""``ingest`` reads JATS, PubMed and Crossref files."""

import gzip
import json
import shutil

import pytest

from etl import limits
from pseudosiamese import InputError
from pseudosiamese.review.reports.load_report import format_load
from tests.ingest.articles import ACCEPTED, build_article, build_contributor, build_report, write_files

ORCID = '<contrib-id contrib-id-type="orcid">https://orcid.org/0000-0001-5109-3700</contrib-id>'


def test_samples_load_or_are_set_aside(desk, shared_data):
    load = desk.ingest(shared_data / "formats")
    rows = desk.cells(
        "submissions", "submission_id", "submitted_at", "decided_at", "published_at", "editor_id"
    )
    assert {
        ("10.1371/journal.pone.0020152", "2011-03-10", "2011-04-19", "2011-05-25", "Arthur J. Lustig"),
        ("10.7554/elife.01567", "2013-09-20", "2013-12-24", "2014-02-11", None),
        ("10.1136/gutjnl-2016-312510", "2016-06-27", "2016-10-01", "2016-10-21", None),
        ("10.7554/eLife.30015", "2017-06-28", "2018-01-04", "2018-01-08", "Pedro Carvalho"),
        ("10.1172/jci.insight.148309", "2021-02-04", "2022-08-31", "2022-10-10", None),
    } <= set(rows)
    byline = "Tânia Simões; Ramona Schuster; Fabian den Brave; Mafalda Escobar-Henriques"
    assert byline in desk.column("submissions", "authors")
    assert ("Mafalda Escobar-Henriques", "mafalda.escobar@uni-koeln.de") in desk.cells(
        "people", "name", "email"
    )
    assert set(load.set_aside["reason"]) == {"no received date"}
    assert "journal.pone.0081648" in format_load(load)
    assert desk.ingest(shared_data / "formats").changed == 0


def test_jats_contributors_get_their_roles_affiliations_and_emails(desk):
    links = '<xref ref-type="aff" rid="a1 a2"/><xref ref-type="corresp" rid="c"/>'
    members = f"<contrib-group>{build_contributor('Max Member')}</contrib-group>"
    people = (
        build_contributor("Ann Berg", links + "<role>Writing – review &amp; editing</role>")
        + build_contributor("Li Na Wu", '<xref ref-type="corresp" rid="c"/><aff>Soil Institute</aff>')
        + f'<contrib contrib-type="author"><collab>The Soil Group{members}</collab></contrib>'
        + build_contributor("Sue Senior", "<role>Senior Editor</role>", 'contrib-type="editor"')
        + build_contributor("Ed Handler", attributes='contrib-type="academic-editor"')
    )
    meta = """<aff id="a1"><label>1</label><institution-wrap><institution-id>ror</institution-id>
        <institution>Lund University</institution></institution-wrap><country>Sweden</country></aff>
        <aff id="a2"><sup>2</sup>Kew Gardens</aff><author-notes><corresp id="c">E-mail:
        <email>x1@soil.org</email> (LNW); <email>x2@lu.se</email> (AB)</corresp></author-notes>"""
    desk.ingest(write_files(desk, build_article(people=people, meta=meta)))
    assert desk.cells("submissions", "authors", "editor_id") == [
        ("Ann Berg; Li Na Wu; The Soil Group", "Ed Handler")
    ]
    assert {
        ("Ann Berg", "x2@lu.se", "Lund University, Sweden; Kew Gardens"),
        ("Li Na Wu", "x1@soil.org", "Soil Institute"),
    } <= set(desk.cells("people", "name", "email", "affiliation"))


def test_jats_variants_of_dates_abstracts_notes_reviews_and_references(desk):
    meta = """<author-notes><fn fn-type="edited-by"><p>Edited by: Ed Handler, Kew, UK</p></fn>
        <fn fn-type="edited-by"><p>Reviewed by: Rae One, Lund, Sweden; Ray Two, Oslo, Norway</p></fn>
        <corresp><email>office@soil.org</email></corresp></author-notes>
        <pub-date pub-type="pmc-release"><day>1</day><month>1</month><year>2021</year></pub-date>
        <pub-date date-type="pub" iso-8601-date="2021-09-09"><year>2021</year></pub-date>
        <issue-title>Peat</issue-title><pub-history><event event-type="received">
        <date><day>3</day><month>Mar</month><year>2021</year></date></event></pub-history>
        <abstract abstract-type="executive-summary"><p>Digest.</p></abstract>
        <abstract><sec><title>Aim</title><p>Peat&nbsp;H<sub>2</sub>O.</p></sec><p>More.</p></abstract>"""
    metadata = """<custom-meta-group><custom-meta><meta-name>peer-review-recommendation</meta-name>
        <meta-value>minor-revision</meta-value></custom-meta></custom-meta-group>"""
    back = (
        '<back><ref-list><ref><pub-id pub-id-type="doi">10.1234/B</pub-id></ref>'
        '<ref><ext-link xlink:href="https://doi.org/10.1234/c">link</ext-link></ref></ref-list></back>'
        + build_report("Sound work.", build_contributor("Rae One"), metadata)
        + build_report("Needs controls.")
        + build_report("Thank you.").replace("reviewer-report", "author-comment")
    )
    people = build_contributor("Ann Berg") + build_contributor("Bo Dahl")
    article = build_article(people=people, meta=meta, history=ACCEPTED, back=back)
    article = article.replace("<article ", '<article xmlns="https://jats.nlm.nih.gov/ns/archiving/1.3/" ')
    desk.ingest(write_files(desk, f'<!DOCTYPE set SYSTEM "absent.dtd"><set>{article}</set>'))
    assert desk.cells("submissions", "submitted_at", "published_at", "section", "abstract", "editor_id") == [
        ("2021-03-03", "2021-09-09", "Peat", "Peat H2O.\nMore.", "Ed Handler")
    ]
    assert set(desk.cells("reviews", "reviewer_id", "recommendation", "text")) == {
        ("Rae One", "minor revision", "Sound work."),
        ("Ray Two", None, None),
        (None, None, "Needs controls."),
    }
    assert desk.column("references", "doi") == ["10.1234/b", "10.1234/c"]
    assert not any(desk.column("people", "email"))


def test_authors_are_one_person_only_by_orcid_or_email(desk):
    email = "<email>ann@lu.se</email>"
    bylines = [
        build_contributor("Ann Berg", ORCID + email) + build_contributor("Wei Wang") * 2,
        build_contributor("A. Berg", email) + build_contributor("Wei Wang"),
        build_contributor("Ann K. Berg", ORCID) + build_contributor("Omar Haddad", email),
    ]
    desk.ingest(
        write_files(desk, *(build_article(f"10.1234/{n}", people=each) for n, each in enumerate(bylines)))
    )
    counts = desk.log["authorships"]["person_id"].value_counts()
    assert counts["0000-0001-5109-3700"] == 3 and counts.tolist() == [3, 1, 1, 1, 1]


def test_unusable_records_are_set_aside_with_their_cause(desk, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARTICLE_BYTES", 5000)
    secret = desk.folder / "secret.txt"
    secret.write_text("private")
    doctype = f'<!DOCTYPE article [<!ENTITY e SYSTEM "{secret.as_uri()}"><!ENTITY i "inner">]>'
    directory = write_files(
        desk,
        doctype + build_article(title="Peat &e;&i;"),
        build_article("10.1234/b")[:-40],
        build_article(""),
        build_article(
            "10.1234/c", history='<date date-type="received"><month>2</month><year>2021</year></date>'
        ),
        build_article("10.1234/d", history='<string-date content-type="received">March 2021</string-date>'),
        build_article("10.1234/e", title="long " * 1000),
        "<manifest/>",
    )
    (directory / "damaged.xml.gz").write_bytes(gzip.compress(build_article().encode())[:50])
    load = desk.ingest(directory)
    assert desk.column("submissions", "title") == ["Peat"]
    assert load.set_aside["reason"].tolist() == [
        "not well-formed XML",
        "no DOI",
        "no received date",
        "the received date is ambiguous or invalid",
        "a record is over the limit of 0 MiB",
        "holds no JATS or PubMed article",
        "the file cannot be read",
    ]


def test_first_load_without_a_usable_article_names_the_cause(desk):
    with pytest.raises(InputError, match="no received date"):
        desk.ingest(write_files(desk, build_article(history="")))


@pytest.mark.parametrize("archive_format", ["zip", "gztar"])
def test_archive_loads_the_latest_version_and_a_damaged_one_is_refused(desk, archive_format):
    versions = [build_article(title=f"Version {number}") for number in range(11)]
    archive = desk.folder / shutil.make_archive(
        desk.folder / "issue", archive_format, write_files(desk, *versions)
    )
    desk.ingest(archive)
    assert desk.column("submissions", "title") == ["Version 10"]
    archive.write_bytes(archive.read_bytes()[:-200])
    with pytest.raises(InputError, match="cannot be read"):
        desk.ingest(archive)


def test_crossref_dates_are_read_only_if_unambiguous(desk):
    works = [
        {
            "DOI": f"10.1234/{index}",
            "assertion": [{"name": "date_received", "value": value}],
            "author": [{"name": "Group"}],
        }
        for index, value in enumerate(["3 April 2020", "25/04/2020", "03/04/2020"])
    ]
    response = {"message-type": "work-list", "message": {"items": [*works, {"DOI": 5}]}}
    load = desk.ingest(write_files(desk, json.dumps(response), suffix=".json"))
    assert desk.cells("submissions", "submitted_at", "authors") == [
        ("2020-04-03", "Group"),
        ("2020-04-25", "Group"),
    ]
    assert len(load.set_aside) == 2


def test_tables_beside_articles_are_read_as_a_log(desk):
    directory = write_files(desk, build_article(), build_article("10.1234/b"))
    (directory / "submissions.csv").write_text("submission_id,submitted_at\nS1,2021-01-01\n")
    desk.ingest(directory)
    assert desk.column("submissions", "submission_id") == ["S1"]
