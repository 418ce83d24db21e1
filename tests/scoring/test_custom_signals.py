"""Custom signals, and the validation of their declarations and findings."""

import numpy as np
import pandas as pd
import pytest

import pseudosiamese
from pseudosiamese import Kind, PseudosiameseError, Statistic
from pseudosiamese.scoring.custom_signals import get_custom_signal_names
from tests.scoring.journal import create_database

pytestmark = pytest.mark.slow

DECLARATION = {
    "statistic": Statistic.TEAM,
    "kind": Kind.MILL,
    "needs": "submissions.submitted_at",
    "title": "A rule",
    "sentence": "Broke it {times:.0f} times, like {other}.",
    "innocent": "It is new.",
}
FINDINGS = pd.DataFrame({"submission": [1], "surprise": 16, "times": 3, "related": [[0]]})


@pytest.fixture
def db(tmp_path):
    submissions = pd.DataFrame({"submission_id": ["A", "B"], "submitted_at": ["2024-01-02", "2024-02-03"]})
    yield create_database(tmp_path, {"submissions": submissions})
    for name in get_custom_signal_names():
        pseudosiamese.remove_signal(name)


def register_rule(result, **overrides):
    @pseudosiamese.signal(**DECLARATION | overrides)
    def detect_violations(snapshot):
        return result


@pytest.mark.parametrize("related", [[0], 0, 0.0, np.array([0]), {0}], ids=repr)
def test_custom_signal_flags_and_explains_until_removed(db, related):
    register_rule(FINDINGS.assign(related=[related]))
    flagged = pseudosiamese.score(db=db).table
    assert flagged[["submission_id", "reasons"]].to_numpy().tolist() == [["B", "Broke it 3 times, like A."]]
    pseudosiamese.remove_signal("detect_violations")
    assert pseudosiamese.score(db=db).table.empty


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "returned NoneType"),
        (FINDINGS.drop(columns="times"), "no column 'times'"),
        (FINDINGS.rename(columns={"surprise": "suprise"}), "no column 'surprise'"),
        (FINDINGS.assign(times=np.nan), "left 'times' blank"),
        (FINDINGS.assign(times="three"), "numbers in 'times'"),
        (FINDINGS.assign(submission="B"), "numbers in 'submission'"),
        (FINDINGS.assign(submission=-1), "not numbered"),
        (FINDINGS.assign(related="A"), "not numbered"),
        (FINDINGS.assign(person=5), "not numbered"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_score_names_the_error_in_invalid_findings(db, result, message):
    register_rule(result)
    with pytest.raises(PseudosiameseError, match=f"detect_violations .*{message}"):
        pseudosiamese.score(db=db)


@pytest.mark.parametrize(
    "overrides",
    [{"needs": ["reviews.txt"]}, {"statistic": "team"}, {"sentence": "{n"}, {"sentence": "{related}"}],
    ids=str,
)
def test_signal_rejects_invalid_declaration(overrides):
    with pytest.raises(PseudosiameseError):
        register_rule(FINDINGS, **overrides)


def test_signal_rejects_built_in_name():
    def detect_duplicates(snapshot):
        return FINDINGS

    detect_duplicates.__name__ = "open_twice"
    with pytest.raises(PseudosiameseError, match="built-in"):
        pseudosiamese.signal(**DECLARATION)(detect_duplicates)


def test_cli_loads_signal_file_and_score_reports_it_missing(db, cli, tmp_path, monkeypatch):
    (tmp_path / "ours.py").write_text(
        "from pseudosiamese import Kind, Statistic, signal\n"
        "@signal(statistic=Statistic.TEAM, kind=Kind.MILL, needs=[],\n"
        "        title='T', sentence='Ours.', innocent='I')\n"
        "def detect_violations(snapshot):\n"
        "    return snapshot.submissions.assign(surprise=16)\n"
    )
    monkeypatch.setenv("PSEUDOSIAMESE_SIGNALS", "ours.py")
    assert "Ours." in cli("score", "--db", db).stdout
    assert "detect_violations" in pseudosiamese.score(db=db).not_run
