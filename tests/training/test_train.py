from datetime import datetime

import pandas as pd
import pytest

import pseudosiamese
from db.engine import begin_read, begin_write, open_database
from db.repositories.case_history import HistoryEntry, Status, append_history
from db.repositories.editorial_log import read_log
from db.repositories.models import read_models, write_model
from pseudosiamese.model.current import load_starter_model
from tests.training.publisher import get_unlabelled_publisher

pytestmark = pytest.mark.slow


@pytest.fixture
def publisher(tmp_path_factory, tmp_path):
    return get_unlabelled_publisher(tmp_path_factory).copy(tmp_path)


@pytest.fixture
def register_custom_signal():
    """Declares a signal that takes a custom of the journal for misconduct, on the submissions given."""

    def register_signal(ids):
        @pseudosiamese.signal(
            statistic=pseudosiamese.Statistic.EDITS,
            kind=pseudosiamese.Kind.MILL,
            needs=[],
            title="A local custom",
            sentence="Follows a local custom.",
            innocent="It is the custom.",
        )
        def local_custom(snapshot):
            return pd.DataFrame(
                {"submission": pd.Index(snapshot.submission_ids).get_indexer(ids), "surprise": 12}
            )

    yield register_signal
    pseudosiamese.remove_signal("local_custom")


def test_no_labels_is_refused_with_the_way_to_get_some(publisher):
    with pytest.raises(pseudosiamese.PseudosiameseError, match=r"no labels.*labels\.csv"):
        pseudosiamese.train(db=publisher.db)


def test_verdicts_discount_a_custom_in_their_journal_only_and_can_be_reverted(
    publisher, register_custom_signal
):
    with begin_read(open_database(publisher.db)) as connection:
        journals = publisher.truth.merge(read_log(connection)["submissions"], on="submission_id")["journal"]
    is_honest, in_main_journal = ~publisher.truth["misconduct"], journals == journals.mode()[0]
    honest, elsewhere = (publisher.truth[is_honest & mask] for mask in (in_main_journal, ~in_main_journal))
    honest, elsewhere = honest.head(60), elsewhere.head(10)
    register_custom_signal(pd.concat([honest, elsewhere])["submission_id"])
    before = publisher.compute_scores()
    assert before["flagged"][honest.index].all()
    judged = pd.concat([honest.iloc[::2], before[before["misconduct"] & before["flagged"]].iloc[::3]])
    status = {"clean": Status.EXPLAINED, "misconduct": Status.CONFIRMED}
    with begin_write(open_database(publisher.db)) as connection:
        entries = [
            HistoryEntry(
                key, key, 1, datetime(2027, 1, 1), status=status[label], judged_at=datetime(2027, 1, 1)
            )
            for key, label in zip(judged["submission_id"], judged["label"], strict=True)
        ]
        append_history(connection, entries)

    training = pseudosiamese.train(db=publisher.db)
    assert training.adopted
    assert "local_custom" in training.left_out
    assert training.comparison.new.false_alarms < training.comparison.current.false_alarms
    assert "fewer mistakes" in training.why
    after = publisher.compute_scores()
    assert set(after["model_version"]) == {training.new_version}
    assert after["flagged"][honest.index[1::2]].mean() < 0.1
    assert after["flagged"][elsewhere.index].tolist() == [True] * 10
    assert training.signals.loc["local_custom", "lowered_in"].startswith(journals.mode()[0].lower())
    assert after["flagged"][after["misconduct"]].mean() > 0.9 * before["flagged"][before["misconduct"]].mean()
    with begin_read(open_database(publisher.db)) as connection:
        assert not any(key in str(read_models(connection)) for key in judged["submission_id"])

    again = pseudosiamese.train(db=publisher.db)
    assert (again.adopted, again.new_version, again.model_version) == (False, None, training.new_version)

    versions = pseudosiamese.models(db=publisher.db, use="starter")
    assert versions["version"].tolist() == [training.previous_version, training.new_version]
    assert versions["in_use"].tolist() == [True, False]
    assert publisher.compute_scores()["score"].equals(before["score"])
    with pytest.raises(pseudosiamese.PseudosiameseError, match=training.new_version):
        pseudosiamese.models(db=publisher.db, use="trained-nothing")


def test_signals_that_a_stored_model_leaves_out_are_listed_until_it_is_retrained(publisher):
    model = load_starter_model()
    model.version, model.left_out = "trained-outdated", ["quick_acceptance"]
    report = {"labels": [], "left_out": model.left_out, "compared_with": "starter", "why": ""}
    with begin_write(open_database(publisher.db)) as connection:
        write_model(connection, model.version, datetime(2027, 1, 1), model.to_bytes(), report)
    pseudosiamese.models(db=publisher.db, use=model.version)
    assert "retrained" in pseudosiamese.score(db=publisher.db).not_run["quick_acceptance"][0]
    assert pseudosiamese.train(db=publisher.load_labels(publisher.truth.head(1)).db).adopted
    assert "quick_acceptance" not in pseudosiamese.score(db=publisher.db).not_run


def test_one_label_changes_nothing(publisher):
    training = pseudosiamese.train(db=publisher.load_labels(publisher.truth.head(1)).db)
    assert (training.adopted, training.new_version) == (False, None)
    assert len(pseudosiamese.models(db=publisher.db)) == 1


def test_the_command_says_which_model_it_keeps_and_why(publisher, cli, tmp_path):
    publisher.load_labels(publisher.truth.iloc[::3])
    process = cli("train", "--db", publisher.db, "--out", "signals.csv")
    assert process.returncode == 0, process.stderr
    versions = pseudosiamese.models(db=publisher.db)
    in_use = versions.loc[versions["in_use"], "version"].item()
    assert f"Now using {in_use}" in process.stdout or f"Keeping {in_use}" in process.stdout
    assert "held-back labels" in process.stdout
    signals = pd.read_csv(tmp_path / "signals.csv")
    assert signals["influence"].is_monotonic_decreasing
    assert signals["confirmed"][0] > signals["cleared"][0]
    assert f"* {in_use}" in cli("models", "--db", publisher.db).stdout
