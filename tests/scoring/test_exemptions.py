"""An exemption needs positive evidence, covers only what it explains, and is reported."""

import numpy as np
import pandas as pd
import pytest

import pseudosiamese
from etl.signals import SIGNALS
from etl.signals.exemptions import list_exemptions
from pseudosiamese.cli.score import print_summary
from tests.scoring.journal import Journal, create_database, get_timestamp

SECOND = 1 / 86400


@pytest.fixture
def journal(tmp_path):
    return Journal(tmp_path, size=30)


def get_exemptions(snapshot):
    return list_exemptions(snapshot).set_axis(snapshot.submission_ids).dropna().to_dict()


def get_hard_facts(snapshot, signal_name):
    findings = SIGNALS[signal_name].compute_findings(snapshot).query("surprise > 9")
    return set(snapshot.submission_ids[findings["submission"]])


def add_batch(journal, count, **columns):
    for number in range(count):
        at = 100 + 20 * SECOND * number
        defaults = {"reviewers": [], "submitter_id": "staff", "published_at": get_timestamp(at)}
        journal.add_submission(f"I{number}", at, days=SECOND, **defaults | columns)


@pytest.mark.parametrize("published_at", [None, get_timestamp(100), get_timestamp(70)])
def test_instant_acceptance_of_own_submission_is_not_an_import(journal, published_at):
    journal.add_submission(
        "X", 100, authors=["E1"], reviewers=[], days=30 * SECOND, editor_id="E1", published_at=published_at
    )
    snapshot = journal.build_snapshot()
    assert get_exemptions(snapshot) == {} and get_hard_facts(snapshot, "own_paper") == {"X"}


def test_batch_of_one_author_is_not_an_import(journal):
    add_batch(journal, 6, authors=["a"], submitter_id="a")
    assert get_exemptions(journal.build_snapshot()) == {}


def test_small_batch_that_was_only_accepted_on_entry_is_not_an_import(journal):
    add_batch(journal, 6, published_at=None)
    assert get_exemptions(journal.build_snapshot()) == {}


def test_bulk_entry_covers_neither_self_review_nor_self_handling(journal):
    add_batch(journal, 7)
    journal.add_review("I0", "I0a", 100, SECOND)
    journal.rows["submissions"][-1]["editor_id"] = "I6a"
    snapshot = journal.build_snapshot()
    assert get_exemptions(snapshot) == {f"I{number}": "bulk_entry" for number in range(1, 6)}
    assert get_hard_facts(snapshot, "self_review") == {"I0"}
    assert get_hard_facts(snapshot, "own_paper") == {"I6"}


def test_wrong_decision_date_covers_speed_but_not_self_review(journal):
    journal.add_submission("X", 100, authors=["a"], reviewers=["a"], days=SECOND)
    snapshot = journal.build_snapshot()
    assert get_exemptions(snapshot) == {"X": "wrong_decision_date"}
    assert get_hard_facts(snapshot, "self_review") == {"X"}
    assert SIGNALS["quick_acceptance"].compute_findings(snapshot)["surprise"].max() < 2.5


def test_file_of_back_issues_loads_and_exemptions_are_reported(tmp_path, capsys):
    submissions = pd.DataFrame({"submission_id": [f"I{number}" for number in range(12)]}).assign(
        submitted_at="2024-03-01", decided_at="2011-02-01", published_at="2011-05-01"
    )
    authorships = pd.DataFrame({"submission_id": submissions["submission_id"][1:], "person_id": "a"})
    db = create_database(tmp_path, {"submissions": submissions, "authorships": authorships})
    screening = pseudosiamese.score(db=db, all=True)
    assert screening.exemptions == {"back_issue": 12, "no_authors": 1} and not screening.flagged
    assert screening.table.set_index("submission_id").loc["I0", "exemptions"] == "back_issue;no_authors"
    assert "back issue" in pseudosiamese.explain("I1", db=db).exemptions[0]
    print_summary(screening)
    assert "12 back_issue" in capsys.readouterr().err


def test_titles_of_editorials_and_notices_are_told_from_research(journal):
    exempt = [
        *("Éditorial", "Presentación", "От редакции", "Editörden", "巻頭言", "كلمة العدد", "Vorwort"),
        *("Correction to: Soil carbon", "Correction for Smith et al., Soil carbon", "Erratum to Soil carbon"),
    ]
    research = [
        *("Correction for attenuation in surveys", "Corrections to scaling in spin glasses"),
        *("News on the move: how phones change reading", "Retraction of the eyelid", "更正错误的编码方法"),
    ]
    for title in exempt + research:
        journal.add_submission(title, 100, title=title)
    assert set(get_exemptions(journal.build_snapshot())) == set(exempt)


def test_article_type_overrides_title(journal):
    journal.add_submission("A", 100, title="Ten years on", article_type="Editorial Material")
    journal.add_submission("B", 100, title="Correction: a new method", article_type="Research Article")
    assert get_exemptions(journal.build_snapshot()) == {"A": "non_research"}


def test_editors_column_is_exempt_in_unlisted_language(journal):
    for number, title in enumerate(["Ritstjórnarpistill 1", "Ritstjórnarpistill 2", "Soil carbon", None]):
        journal.add_submission(f"X{number}", 100, ["E1"], [], days=2, editor_id="E1", title=title)
    assert get_exemptions(journal.build_snapshot()) == {"X0": "non_research", "X1": "non_research"}


def test_declined_review_with_completion_date_is_not_completed(journal):
    journal.add_submission("X", 100, authors=["a"], reviewers=[])
    journal.add_review("X", "a", 101, 0.1, declined=True, recommendation=None, text="No time.")
    snapshot = journal.build_snapshot()
    assert np.flatnonzero(snapshot.submission_ids == "X")[0] not in set(snapshot.reviews["submission"])
