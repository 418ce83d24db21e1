"""The signals on offenders who share no address and reuse no text, each beside its honest look-alike."""

import pandas as pd
import pytest

import pseudosiamese
from etl.calibration.surprisal import MIN_REPORTED_SURPRISAL
from etl.signals import SIGNALS
from etl.text import sketch_cache
from tests.scoring.careful_journal import DEMANDED_DOIS, DOI_REQUESTS, build_careful_snapshot
from tests.scoring.evidence import assert_counts_equal_evidence
from tests.scoring.journal import Journal, create_database, score_database

FLAGGING_SURPRISAL = 9


def get_findings(signal_name, id_pattern):
    """Return the findings on the submissions whose id matches, and the number of those submissions."""
    snapshot = build_careful_snapshot()
    submissions = snapshot.submission_ids.index[snapshot.submission_ids.str.fullmatch(id_pattern)]
    findings = SIGNALS[signal_name].compute_findings(snapshot)
    assert len(submissions)
    return findings[findings["submission"].isin(submissions)], len(submissions)


def format_sentence(signal_name, finding):
    values = finding[SIGNALS[signal_name].template_fields].to_dict()
    english, chinese = (
        SIGNALS[signal_name].format_reason(values, person="P", other_person="Q", other="S", language=language)
        for language in ("en", "zh")
    )
    assert "{" not in english + chinese and "nan" not in chinese
    return english


@pytest.mark.parametrize(
    ("signal_name", "id_pattern", "expected_text"),
    [
        ("author_suspect_domain", "author-(imitation|subdomain|misspelling)", "but is not, the one used by"),
        ("author_suspect_domain", "author-disposable", "disposable mailbox"),
        ("author_suspect_domain", "author-suffix", "spells an academic suffix"),
        ("reviewer_suspect_domain", "reviewer-(imitation|misspelling)", "domain of reviewer P resembles"),
        ("suggested_suspect_domain", "suggests-disposable", "suggested reviewer P is at a disposable"),
        ("suggested_suspect_domain", "suggests-imitation", "suggested reviewer P resembles"),
        ("suggested_by_strangers", r"puppet\d", "5 teams with no author in common"),
        ("same_dois_demanded", r"demand\d", "3 of a set of 3 DOIs that recurs in the reports on 4 different"),
        (
            "editors_accept_each_other",
            r"editors-pair\d+",
            "2 editors who accept each other's work: 8 of the 8",
        ),
        ("editors_accept_each_other", r"editors-cycle\d+", "4 editors who accept each other's work: 16 of"),
        ("editors_accept_each_other", r"rare-name\d", "known only by a name"),
        ("review_ring", r"ring-pair\d+", "2 people who review each other: 8 of their 8"),
        ("review_ring", r"ring-cycle\d+", "4 people who review each other: 16 of their 16"),
        ("recurring_added_author", r"buyer\d", "5 unrelated teams"),
        ("strangers_added", "sold", "3 authors from 3 other institutions"),
        ("strangers_added", "takeover", "3 authors were added, one of them as first author"),
        ("out_of_scope", r"foreign\d", "Of the 11 research submissions in its section or issue, 10,"),
        ("out_of_scope", r"smuggled\d", "had 10 regular research submissions in twelve months, of which 10"),
    ],
)
def test_scheme_is_strong_enough_to_flag(signal_name, id_pattern, expected_text):
    findings, submission_count = get_findings(signal_name, id_pattern)
    assert len(findings) == submission_count and (findings["surprise"] > FLAGGING_SURPRISAL).all()
    assert all(expected_text in format_sentence(signal_name, row) for _, row in findings.iterrows())
    assert_counts_equal_evidence(SIGNALS[signal_name], build_careful_snapshot())
    if r"\d" in id_pattern:
        group = set(findings["submission"])
        assert all(related and set(related) <= group for related in findings["related"])


@pytest.mark.parametrize(
    ("signal_name", "id_pattern", "expected_text"),
    [
        ("author_suspect_domain", "author-typo", "resembles"),
        ("suggested_coauthor", "suggests-coauthor", "who is a co-author of Q on S"),
        ("suggested_coauthor", "suggests-own", "has the email or ORCID of Q"),
        ("suggested_borrowed_name", "suggests-borrowed", "under the name and institution of the account Q"),
        ("suggested_by_strangers", r"specialist\d", "5 teams"),
        ("recurring_added_author", r"(statistician|consultant)\d", "5 unrelated teams"),
        ("out_of_scope", r"announced\d", "vocabulary"),
    ],
)
def test_ambiguous_pattern_is_reported_but_too_weak_to_flag(signal_name, id_pattern, expected_text):
    findings, submission_count = get_findings(signal_name, id_pattern)
    assert len(findings) == submission_count
    assert findings["surprise"].between(MIN_REPORTED_SURPRISAL, FLAGGING_SURPRISAL - 1).all()
    assert expected_text in format_sentence(signal_name, findings.iloc[0])


@pytest.mark.parametrize(
    ("signal_name", "id_pattern"),
    [
        ("author_suspect_domain", "author-(department|hospital|alumni|employer|free)|by-.*"),
        ("reviewer_suspect_domain", "reviewer-(department|hospital|alumni|employer|free)"),
        ("suggested_suspect_domain", "suggests-(borrowed|genuine|second)"),
        ("suggested_coauthor", "suggests-stranger"),
        ("suggested_borrowed_name", "suggests-(genuine|second)"),
        ("suggested_by_strangers", r"(expert|favorite)\d"),
        ("same_dois_demanded", r"(guideline|relevant)\d|agreed"),
        ("editors_accept_each_other", r"(editors-speciality|one-way|common-name)\d+"),
        ("review_ring", r"(ring-speciality|rivals)\d+"),
        ("recurring_added_author", r"facility\d"),
        ("strangers_added", "laboratory|collaborators|unknown"),
        ("out_of_scope", r"(themed|spanish|new-section)\d|fitting"),
    ],
)
def test_look_alike_is_not_reported(signal_name, id_pattern):
    findings, _ = get_findings(signal_name, rf"{id_pattern}|S\d+")
    assert (findings["surprise"] < MIN_REPORTED_SURPRISAL).all()


@pytest.mark.slow
def test_score_names_suggested_reviewer_reads_reports_once_and_erase_removes_the_name(tmp_path, monkeypatch):
    journal = Journal(tmp_path, size=40)
    for row, request in zip(journal.rows["reviews"][::2], DOI_REQUESTS, strict=False):
        row["text"] = request.format(*DEMANDED_DOIS)
    suggestions = [{"submission_id": "S9", "name": "Paul Meyer", "email": "pmeyer@mailinator.com"}]
    tables = journal.rows | {"people": list(journal.people.values()), "suggestions": suggestions}
    db = create_database(tmp_path, tables)
    scores = score_database(db)
    assert "suggested reviewer pmeyer@mailinator.com" in scores.loc["S9", "reasons"]
    demands = scores.loc[["S0", "S1", "S2", "S3"]]
    assert demands["flagged"].all() and demands["case_id"].nunique() == 1

    monkeypatch.setattr(
        sketch_cache, "compute_doi_records", lambda _: pytest.fail("A report was read again.")
    )
    pd.testing.assert_series_equal(score_database(db)["score"], scores["score"])
    pseudosiamese.erase("pmeyer@mailinator.com", db=db)
    assert b"pmeyer" not in db.read_bytes()
