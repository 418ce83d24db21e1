"""Rules for honest customs: what they hide, what they never hide, and who may make one."""

import re
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import pseudosiamese
from db.engine import begin_read, open_database
from db.repositories.rules import read_rules
from etl.calibration.surprisal import HARD_FACT_SURPRISAL
from etl.features import run_signals
from etl.signals import SIGNALS
from pseudosiamese import InputError, rules
from pseudosiamese.cli import app as command_line
from pseudosiamese.review.policies.screening import build_rule_masks
from pseudosiamese.scoring.snapshot_loader import load_snapshot
from tests.review.publisher import Publisher

pytestmark = pytest.mark.slow

CUSTOM_IDS = {f"A-forum{number}" for number in range(6)}
CUSTOM_SIGNALS = ["accepted_without_review", "quick_acceptance", "quick_editor", "quick_section"]
RULE = {"journal": "alpha", "section": "forum", "signals": CUSTOM_SIGNALS, "reason": "Commissioned."}


@pytest.fixture(scope="module")
def forum_database(tmp_path_factory):
    """A log in which two editors accept papers unreviewed within days, one in the section Forum."""
    directory, publisher = tmp_path_factory.mktemp("forum"), Publisher()
    for number in range(60):
        publisher.add_submission(f"A-more{number}", 320 - 4 * number, decision="accept")
    for name, section in (("forum", "Forum"), ("rogue", "Methods")):
        for number in range(6):
            editor_id = publisher.add_person(f"{name}-editor")
            publisher.add_submission(
                f"A-{name}{number}", 200 - 8 * number, section=section, editor_id=editor_id
            )
            del publisher.rows["reviews"][-2:], publisher.rows["events"][-2:]
            row = publisher.rows["submissions"][-1]
            row.update(decision="accept", decided_at=row["submitted_at"] + timedelta(days=2))
    publisher.add_submission("A-fact", 90, author="fact", reviewer="fact", section="Forum")
    pseudosiamese.ingest(publisher.write_export(directory / "log"), db=directory / "forum.db")
    flagged_ids = set(pseudosiamese.score(db=directory / "forum.db").table["submission_id"])
    assert flagged_ids >= CUSTOM_IDS | {"A-rogue0", "A-fact"}
    pseudosiamese.backup(directory / "copy.db", db=directory / "forum.db")
    return directory / "copy.db", flagged_ids


@pytest.fixture
def db(forum_database, tmp_path):
    pseudosiamese.restore(forum_database[0], db=tmp_path / "forum.db")
    return tmp_path / "forum.db"


def test_rule_hides_only_its_custom_until_it_ends(db, forum_database):
    options = ["--journal", "Alpha", "--section", "Forum", "--reason", "Custom", "--db", str(db)]
    CliRunner().invoke(command_line, ["rules", "add", "--signal", *CUSTOM_SIGNALS, *options])

    screening = pseudosiamese.score(db=db, all=True)
    table = screening.table.set_index("submission_id")
    assert set(table.index[table["flagged"]]) == forum_database[1] - CUSTOM_IDS
    (rule,) = rules.list(db=db)
    assert screening.hidden_flags == len(rule.hidden) == len(CUSTOM_IDS)

    rules.remove(rule.rule_id, db=db)
    screening = pseudosiamese.score(db=db)
    assert (set(screening.table["submission_id"]), screening.hidden_flags) == (forum_database[1], 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"signals": ["quick_acceptance", "self_review"]}, "hard fact"),
        ({"signals": ["quick_acceptence"]}, "quick_acceptence"),
        ({"signals": []}, "signals is not valid"),
        ({"journal": "Gamma"}, "journal is not valid.*Alpha"),
        ({"section": "Fourm"}, "section is not valid.*Forum"),
        ({"reason": " "}, "reason is not valid"),
    ],
)
def test_add_refuses_invalid_rule(db, changes, message):
    with pytest.raises(InputError, match=message):
        rules.add(**RULE | changes, db=db)
    assert rules.list(all=True, db=db) == []


def test_administrator_makes_rule_from_case_and_lists_count_it(db, editor, create_editor):
    editor.post_verdict("A-forum0", "explained", "Forum pieces are commissioned.")
    assert "/rules/new?id=A-forum0" in editor.get("/case?id=A-forum0").text
    page = editor.get("/rules/new?id=A-forum0").text
    assert "would hide: 6" in page and "Forum pieces are commissioned." in page
    assert editor.get_json("rules") == []
    fields = {
        "journal": "Alpha",
        "section": re.search('name="section" value="(.*?)"', page)[1],
        "reason": "Custom",
    }
    signals = re.findall(r'name="signals" value="(\w+)" checked', page)
    for _ in range(2):
        assert editor.submit_form("/rules", action="add", signals=signals, **fields).status_code == 303
    assert [rule["section"] for rule in editor.get_json("rules")] == ["Forum"]
    pseudosiamese.score(db=db)

    assert editor.get_json("cases")["hidden_by_rules"] == editor.get_json("status")["hidden_by_rules"] == 6
    assert "Flags that rules hide: 6" in editor.get("/").text
    for other in (
        create_editor("beta@example.org", journals=["Beta zqx"]),
        create_editor("e@example.org", people=["forum-editor"]),
    ):
        assert other.get_json("status")["hidden_by_rules"] == 0
        assert "A-forum" not in other.get("/rules").text + other.get("/api/rules").text


def test_rule_never_covers_its_owner_or_another_journal(db, editor, create_editor):
    assert create_editor("plain@example.org").post("/api/rules", json=RULE).status_code == 403
    handling_editor = create_editor("own@example.org", people=["forum-editor"], administrator=True)
    assert "you wrote, reviewed or handled" in handling_editor.post("/api/rules", json=RULE).json()["detail"]
    outsider = create_editor("beta@example.org", journals=["Beta zqx"], administrator=True)
    assert outsider.post("/api/rules", json=RULE).status_code == 422
    rule_id = editor.post("/api/rules", json=RULE).json()["rule"]
    assert outsider.post("/api/rules/remove", json={"rule": rule_id}).status_code == 404

    pseudosiamese.accounts.change(editor.email, people=["forum-editor"], db=db)
    snapshot = load_snapshot(open_database(db))
    with begin_read(open_database(db)) as connection:
        (mask,) = build_rule_masks(connection, snapshot, read_rules(connection))
    assert snapshot.submission_ids[mask].tolist() == ["A-fact"]


def test_hidden_findings_do_not_act_by_association_and_hard_facts_stay(db):
    snapshot, signal = load_snapshot(open_database(db)), SIGNALS["accepted_against_reviews"]
    is_custom, is_rogue = (
        snapshot.submission_ids.str.startswith(f"A-{name}").to_numpy() for name in ("forum", "rogue")
    )
    is_fact = (snapshot.submission_ids == "A-fact").to_numpy()
    rows = pd.DataFrame({"surprise": np.where(is_fact, HARD_FACT_SURPRISAL, 9)})[
        is_custom | is_rogue | is_fact
    ]
    signal.cache_findings(snapshot, signal.shape_findings(rows.reset_index(names="submission")))
    excluded = SIGNALS.keys() - {signal.name, "company_of_the_editor"}

    visible = run_signals(snapshot, excluded).findings
    remaining = run_signals(snapshot, excluded, {signal.name: is_custom | is_fact}).findings
    assert is_custom[visible["company_of_the_editor"]["submission"]].any()
    assert set(remaining["company_of_the_editor"]["submission"]) == set(np.flatnonzero(is_rogue))
    assert set(remaining[signal.name]["submission"]) == set(np.flatnonzero(is_rogue | is_fact))
