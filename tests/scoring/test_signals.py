"""The contract that every built-in signal meets, and the registry."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pseudosiamese
from db.repositories.editorial_log import LOG_COLUMNS, cast_log
from etl.calibration.surprisal import MIN_REPORTED_SURPRISAL
from etl.relations.teams import get_current_authors
from etl.signals import SIGNALS, Signal, Statistic
from etl.signals.registry import SignalRegistry
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.simulation.publisher import draw_publisher
from tests.scoring.careful_journal import build_careful_snapshot
from tests.scoring.evidence import assert_counts_equal_evidence
from tests.scoring.journal import Journal, build_title_log, get_timestamp

pytestmark = pytest.mark.slow

parametrize_signals = pytest.mark.parametrize("signal", SIGNALS.values(), ids=SIGNALS)


def build_tables(journal):
    tables = {name: pd.DataFrame(rows) for name, rows in journal.rows.items()}
    return tables | {"people": pd.DataFrame(journal.people.values())}


@pytest.fixture(scope="module")
def misconduct_snapshots():
    publishers = (draw_publisher(1500, seed, misconduct=0.18, complete=True) for seed in (2002, 2003, 2005))
    logs = [cast_log(publisher.tables) for publisher in publishers]
    # Some signals need what no complete simulated log has: no invitation dates, and rare coincidences.
    journal = Journal(None)
    journal.add_submission("X", 400, authors=["a"], reviewers=[])
    journal.add_review("X", "fake", 400.1, 0.2, recommendation="accept")
    for account in ("a", "fake"):
        journal.add_person(account, email=f"{account}@papers-now.example")
    journal.add_submission("Y", 500, authors=["b"], reviewers=["alias"])
    journal.add_person("alias", email=journal.people["b"]["email"])
    tables = build_tables(journal)
    logs.append(cast_log(tables | {"reviews": tables["reviews"].drop(columns="invited_at")}))
    journal.add_review("X", "a", 401, 1, completed_at=None, recommendation=None)
    logs.append(cast_log(build_tables(journal)))
    # The signals for names and for waves need a log that has bylines and titles only.
    submissions, member_ids = build_title_log(seed=0, quick_days=20)
    submissions.loc[member_ids.index[-12:], "authors"] = "Ada Oke; Bo Lind"
    submissions["authors"] = submissions["authors"].fillna("Author " + submissions["title"])
    logs.append(cast_log({"submissions": submissions}))
    return [*(Snapshot(log, tortured_phrases=["results"]) for log in logs), build_careful_snapshot()]


@pytest.fixture(scope="module")
def honest_snapshot():
    """A log without misconduct that has the required columns of every signal."""
    tables, rng = build_tables(Journal(None)), np.random.default_rng(0)

    def generate_texts(rows, word_count):
        letters = rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (len(rows), word_count, 7))
        return [" ".join(map("".join, words)) for words in letters]

    submissions, reviews, authorships = (tables[name] for name in ("submissions", "reviews", "authorships"))
    submissions["title"], submissions["abstract"] = (
        generate_texts(submissions, 8),
        generate_texts(submissions, 60),
    )
    submissions["section"], submissions["authors"] = "Articles", generate_texts(submissions, 2)
    submissions["published_at"] = submissions["decided_at"] + pd.Timedelta(days=30)
    reviews["text"] = generate_texts(reviews, 60)
    reviews["responded_at"] = reviews["invited_at"] + pd.Timedelta(days=2)
    reviews.loc[::4, "suggested_by_author"] = True
    authorships["added_at"] = authorships["submission_id"].map(
        submissions.set_index("submission_id")["submitted_at"]
    )
    people = tables["people"]
    tables["suggestions"] = (
        reviews[["submission_id", "reviewer_id"]][::4].merge(
            people, left_on="reviewer_id", right_on="person_id"
        )
    )[["submission_id", "name", "email", "affiliation"]]
    return Snapshot(cast_log(tables), tortured_phrases=["profound learning"])


@parametrize_signals
def test_signal_returns_findings_that_format_in_both_languages(signal, misconduct_snapshots):
    findings = pd.concat(
        signal.compute_findings(snapshot).assign(log=index)
        for index, snapshot in enumerate(misconduct_snapshots)
    )
    assert len(findings)
    assert np.isfinite(findings["surprise"]).all() and findings["surprise"].between(0, 40).all()
    assert not findings.duplicated(["log", "submission", "person"]).any()
    reported = findings[findings["surprise"] >= min(MIN_REPORTED_SURPRISAL, findings["surprise"].max())]
    assert np.isfinite(reported[signal.template_fields].astype(float)).all(axis=None)
    template_values = reported[signal.template_fields].iloc[0].to_dict()
    english, chinese = (
        signal.format_reason(template_values, person="P1", other_person="P2", other="S1", language=language)
        for language in ("en", "zh")
    )
    assert english.endswith(".") and chinese.endswith("。")
    assert all(text.en != text.zh for text in (signal.title, signal.innocent))


@parametrize_signals
def test_counts_in_sentence_equal_evidence_rows(signal, misconduct_snapshots):
    for snapshot in misconduct_snapshots:
        assert_counts_equal_evidence(signal, snapshot)


@parametrize_signals
def test_signal_runs_and_reports_nothing_on_honest_log(signal, honest_snapshot):
    assert not signal.get_missing_columns(honest_snapshot.populated_columns)
    assert (signal.compute_findings(honest_snapshot)["surprise"] < MIN_REPORTED_SURPRISAL).all()


@parametrize_signals
def test_signal_requires_existing_columns_and_is_skipped_without_them(signal):
    log_columns = {f"{table}.{column}" for table, columns in LOG_COLUMNS.items() for column in columns}
    required = {column for entry in signal.required_columns for column in entry.split("|") if "." in column}
    assert required and required <= log_columns - {"people.country"}
    submissions = pd.DataFrame(
        {"submission_id": ["1", "2"], "submitted_at": [get_timestamp(0), get_timestamp(1)]}
    )
    failing_signal = replace(signal, detector=lambda _: pytest.fail("The detector ran without its columns."))
    assert failing_signal.compute_findings(Snapshot(cast_log({"submissions": submissions}))).empty


@parametrize_signals
def test_depends_on_lists_the_signals_that_detector_reads(signal, honest_snapshot, monkeypatch):
    read_names, compute_findings = set(), Signal.compute_findings

    def record_read(dependency, snapshot):
        read_names.add(dependency.name)
        return compute_findings(dependency, snapshot)

    monkeypatch.setattr(Signal, "compute_findings", record_read)
    signal.detector(honest_snapshot)
    assert read_names == {dependency.name for dependency in SIGNALS.resolve_dependencies(signal.depends_on)}


def test_selectors_exclude_only_registered_names():
    selectors = [
        entry for signal in SIGNALS.values() for entry in signal.depends_on if not isinstance(entry, str)
    ]
    assert {name for selector in selectors for name in selector.excluded_names} <= set(SIGNALS)


def test_selector_includes_custom_signals_of_its_statistics():
    registry = SignalRegistry()
    registry.add_signal(replace(SIGNALS["late_edits"], name="house_rule", is_custom=True))
    dependencies = registry.resolve_dependencies(SIGNALS["company_of_an_author"].depends_on)
    assert [signal.name for signal in dependencies] == ["house_rule"]


def test_registry_keeps_stored_names_in_order():
    """Names are stored with findings and verdicts, and their order breaks ties between findings."""
    assert list(SIGNALS) == Path(__file__).with_name("signal_names.txt").read_text().split()


def test_every_statistic_has_a_signal():
    assert {signal.statistic for signal in SIGNALS.values()} == set(Statistic)


def test_current_authors_omit_submission_without_byline():
    journal = Journal(None, size=2)
    tables = build_tables(journal)
    tables["authorships"] = tables["authorships"].query("submission_id == 'S0'")
    assert set(get_current_authors(Snapshot(cast_log(tables)))["submission"]) == {0}


def test_custom_signal_flags_and_explains_submission(journal):
    @pseudosiamese.signal(
        statistic=pseudosiamese.Statistic.TEAM,
        kind=pseudosiamese.Kind.MILL,
        needs=["authorships.person_id"],
        title="A long byline",
        sentence="It has {size:.0f} authors.",
        innocent="Consortia are large.",
    )
    def detect_long_bylines(snapshot):
        return snapshot.authors.query("size > 5")[["submission", "size"]].assign(surprise=16)

    journal.add_submission("X", 300, authors=list("abcdefg"))
    try:
        flagged = journal.compute_scores().query("flagged")
    finally:
        pseudosiamese.remove_signal("detect_long_bylines")
    assert flagged.index.tolist() == ["X"] and "It has 7 authors." in flagged.loc["X", "reasons"]
