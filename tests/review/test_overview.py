"""The overview's rankings, figures, report and access rules."""

import html
import re
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import pseudosiamese
from etl.snapshot.editorial_log import EditorialLog
from tests.review.publisher import BETA_MARKER, BETA_SELF_REVIEWED, DUPLICATES, SELF_REVIEWED

pytestmark = pytest.mark.slow


def build_rows(rng, section, editor, count, days, acceptance_rate):
    submitted_at = pd.Series(datetime(2023, 1, 1) + pd.to_timedelta(rng.integers(0, 700, count), "D"))
    return pd.DataFrame(
        {
            "submission_id": [f"{section}-{number}" for number in range(count)],
            "journal": "Alpha",
            "section": section,
            "editor_id": editor,
            "submitted_at": submitted_at,
            "decided_at": submitted_at + pd.to_timedelta((days * rng.lognormal(0, 0.5, count)).round(), "D"),
            "decision": np.where(rng.random(count) < acceptance_rate, "accept", "reject"),
        }
    )


def test_rankings_lead_with_the_lenient_issue_and_not_with_small_groups(tmp_path):
    rng, db = np.random.default_rng(3), tmp_path / "log.db"
    rows = [build_rows(rng, f"Usual {index}", f"usual{index}", 30, 90, 0.4) for index in range(15)]
    rows += [build_rows(rng, f"Tiny {index}", f"tiny{index}", 3, 2, 1) for index in range(5)]
    rows += [
        build_rows(rng, "Issue", "guestname", 25, 25, 1),
        build_rows(rng, "Strict", "slow", 40, 250, 0.1),
    ]
    pd.concat(rows).to_csv(tmp_path / "submissions.csv", index=False)
    pseudosiamese.ingest(tmp_path / "submissions.csv", db=db)
    result = pseudosiamese.overview(tmp_path / "out", db=db, link="https://desk.example.org")

    sections = pd.read_csv(tmp_path / "out/sections.csv").set_index("section")
    assert (sections.index[0], result.editors["editor_id"][0]) == ("Issue", "guestname")
    assert sections["departure"].iloc[1] < sections["departure"].iloc[0] / 4
    assert not sections["departure"].filter(regex="Tiny|Strict").any()
    issue = sections.loc["Issue"]
    assert issue["days_observed"] < issue["days_estimate"] < issue["days_high"] < issue["days_peers"]
    assert issue["acceptance_peers"] < issue["acceptance_low"] < issue["acceptance_observed"] == 1
    assert result.months["submissions"].sum() == result.totals.submissions == 530
    assert result.reviewers.empty and (tmp_path / "out/reviewers.csv").exists()

    report = (tmp_path / "out/overview.html").read_text()
    assert "Issue" in report and "https://desk.example.org/overview/submissions" in report
    assert not re.search(r"guestname|usual\d", report)
    pseudosiamese.overview(tmp_path / "out", db=db, names=True, language="zh")
    assert re.search("责任编辑.*guestname", (tmp_path / "out/overview.html").read_text(), re.S)
    assert pseudosiamese.overview(tmp_path / "out", db=db, since="2030-01-01").totals.submissions == 0
    with pytest.raises(pseudosiamese.InputError, match="Alpha"):
        pseudosiamese.overview(db=db, journal="Gamma")


def test_figures_open_the_submissions_that_they_count(editor, monkeypatch):
    editor.post_verdict(SELF_REVIEWED, "confirmed")
    editor.post_verdict(BETA_SELF_REVIEWED, "explained")
    figures = editor.get_json("overview")
    monkeypatch.delattr(EditorialLog, "load_from_database")  # Later requests must use the cache.
    totals = figures["totals"]
    assert (totals["judged_flags"], totals["precision"], totals["flagged"]) == (2, 0.5, 5)
    assert (totals["cases"], totals["cases_caught_before_decision"]) == (3, 1)

    def get_ids(**query):
        return {row["paper"]["id"] for row in editor.get_json("overview/submissions", **query)["submissions"]}

    assert get_ids(subset="caught") == set(DUPLICATES)
    assert get_ids(subset="judged") == {SELF_REVIEWED, BETA_SELF_REVIEWED}
    assert len(get_ids(month=figures["months"][2]["month"])) == figures["months"][2]["submissions"]
    for group in (ranking["groups"][0] for ranking in figures["rankings"] if ranking["groups"]):
        query = {"type": group["type"], "group": group["key"]}
        assert len(get_ids(**query)) == group["submissions"]
        assert len(get_ids(**query, subset="days")) == group["days"]["count"]
    urls = re.findall(r'href="(/overview/[^"]*)"', editor.get("/overview?journal=Alpha").text)
    assert {editor.get(html.unescape(url)).status_code for url in urls[::9]} == {200}
    for query in ({"month": "0000-13"}, {"journal": "Gamma"}, {"page": 0}):
        assert editor.get("/overview/submissions", params=query).status_code == 422


def test_overview_hides_other_journals_and_figures_about_oneself(db, publisher, create_editor, tmp_path):
    own = create_editor("a-editor@a-editor.example.org", journals=["Alpha"])
    other = create_editor("other@example.org", journals=["Alpha"])
    for row in publisher.rows["submissions"][:30]:
        row["editor_id"] = "A-colleague"
    for number in range(25):
        publisher.add_submission(f"A-quick{number}", 100 + number, section="Own issue", decision="accept")
        row = publisher.rows["submissions"][-1]
        row["decided_at"] = row["submitted_at"] + timedelta(days=34)
    pseudosiamese.ingest(publisher.write_export(tmp_path / "log"), db=db)

    # Alpha has no peers but Beta, whose figures must not reach these accounts.
    (journal,) = other.get_json("overview")["rankings"][0]["groups"]
    assert journal["days"]["count"] and journal["days"]["peers"] is None
    for client, is_shown in ((other, True), (own, False)):
        texts = [
            client.get(url).text for url in ("/overview", "/api/overview", "/overview/report?names=true")
        ]
        exports = [
            client.get("/overview/export", params={"type": name}).text for name in ("editor", "section")
        ]
        for text in (*texts, "".join(exports)):
            assert ("A-editor" in text.replace("a-editor", ""), "Own issue" in text) == (is_shown, is_shown)
            assert BETA_MARKER not in text
        for key, status_code in (("A-editor", 200 if is_shown else 404), (f"{BETA_MARKER}-editor", 404)):
            query = {"type": "editor", "group": key}
            assert client.get("/api/overview/submissions", params=query).status_code == status_code
    assert "A-editor" not in other.get("/overview/report").text
    assert own.get("/overview", params={"journal": f"Beta {BETA_MARKER}"}).status_code == 422
