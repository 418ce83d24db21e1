import io
import logging
import re

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import average_precision_score
from sqlalchemy import Engine, event, select

import pseudosiamese
from db.engine import begin_read, begin_write, open_database
from db.repositories.columnar_cache import invalidate_cache
from db.tables import results
from etl.text import encoder, nearest_neighbors, similarity, sketches
from etl.text.corpus import Corpus
from pseudosiamese import ConfigurationError, InputError
from tests.scoring.journal import create_database, load_and_score, score_database

pytestmark = pytest.mark.slow

EXPECTED_COLUMNS = [
    "score",
    "flagged",
    "kind",
    "author_deviation",
    "reviewer_deviation",
    "reasons",
    "related",
]


def simulate_export(tables, day):
    """Return what an export at the end of ``day`` would have held, independently of ``truncate_log``."""
    end, truncated = day + pd.Timedelta(days=1), {name: rows.copy() for name, rows in tables.items()}
    start_columns = {
        "submissions": "submitted_at",
        "people": "registered_at",
        "authorships": "added_at",
        "reviews": "invited_at",
        "events": "at",
    }
    truncated = {
        name: truncated[name][~(truncated[name][column] >= end)] for name, column in start_columns.items()
    }
    for name, columns in (
        ("submissions", ["decided_at", "decision"]),
        ("submissions", ["published_at"]),
        ("authorships", ["removed_at"]),
        ("reviews", ["completed_at", "recommendation", "text"]),
        ("reviews", ["responded_at", "declined"]),
    ):
        is_later = truncated[name][columns[0]] >= end
        truncated[name] = truncated[name].assign(
            **{column: truncated[name][column].mask(is_later) for column in columns}
        )
    for name in ("authorships", "reviews"):
        truncated[name] = truncated[name][
            truncated[name]["submission_id"].isin(truncated["submissions"]["submission_id"])
        ]
    return truncated


def test_score_ranks_every_submission_with_misconduct_first(publisher, baseline_scores):
    assert list(baseline_scores.columns[:7]) == EXPECTED_COLUMNS
    assert baseline_scores["score"].is_monotonic_decreasing and baseline_scores["score"].between(0, 1).all()
    is_misconduct = publisher.truth.set_index("submission_id")["label"][baseline_scores.index] == "misconduct"
    assert len(is_misconduct) == len(publisher.truth)
    assert average_precision_score(is_misconduct, baseline_scores["score"]) > 0.85
    assert baseline_scores["flagged"][~is_misconduct].mean() < 0.02
    flagged = baseline_scores[baseline_scores["flagged"]]
    assert (flagged[["reasons", "kind", "case_id"]] != "").all(axis=None)
    assert flagged["case_id"].nunique() < len(flagged) / 2


def test_score_is_deterministic(database, baseline_scores):
    assert_frame_equal(score_database(database), baseline_scores, check_exact=True)


@pytest.mark.parametrize("quantile", [0.3, 0.8])
def test_score_as_of_equals_score_of_export_on_that_day(publisher, database, tmp_path, quantile):
    day = publisher.tables["submissions"]["submitted_at"].quantile(quantile).floor("D")
    truncated = load_and_score(tmp_path, simulate_export(publisher.tables, day))
    assert_frame_equal(score_database(database, as_of=day.date()), truncated, check_exact=True)


@pytest.mark.parametrize("min_ivf_text_count", [10_000, 256], ids=["exact search", "index"])
def test_incremental_scoring_equals_full_scoring(publisher, tmp_path, monkeypatch, min_ivf_text_count):
    monkeypatch.setattr(nearest_neighbors, "MIN_IVF_TEXT_COUNT", min_ivf_text_count)
    monkeypatch.setattr(nearest_neighbors, "BLOCK_SIZE", 64)
    monkeypatch.setattr(similarity, "CHUNK_SIZE", 128)
    db, full_db = tmp_path / "nights.db", tmp_path / "scratch.db"
    for quantile in (0.5, 0.97, 0.99):
        day = publisher.tables["submissions"]["submitted_at"].quantile(quantile).floor("D")
        score_database(create_database(tmp_path, simulate_export(publisher.tables, day), db))
    incremental_scores, full_scores = (
        score_database(create_database(tmp_path, publisher.tables, target_db)) for target_db in (db, full_db)
    )
    assert_frame_equal(incremental_scores, full_scores, check_exact=True)
    assert read_stored_results(db) == read_stored_results(full_db)


def read_stored_results(db):
    with begin_read(open_database(db)) as connection:
        tables = results.scores, results.deviations, results.findings
        return [sorted(map(repr, connection.execute(select(table)))) for table in tables]


def test_incremental_scoring_encodes_and_compares_only_new_texts(publisher, tmp_path, monkeypatch):
    monkeypatch.setattr(nearest_neighbors, "BLOCK_SIZE", 32)
    monkeypatch.setattr(similarity, "CHUNK_SIZE", 32)
    submissions = publisher.tables["submissions"].sort_values("submitted_at")[
        ["submission_id", "submitted_at", "submitter_id", "abstract"]
    ]
    db = create_database(tmp_path, {"submissions": submissions})
    score_database(db)
    new_submission = submissions.tail(1).assign(
        submission_id="new",
        submitter_id="stranger",
        abstract=submissions["abstract"].dropna().iloc[-40] + " Again.",
    )
    encoded, compared = [], []
    segment_texts, compute_overlap = sketches.segment_texts, Corpus.compute_phrase_overlap
    monkeypatch.setattr(
        sketches, "segment_texts", lambda texts: encoded.append(len(texts)) or segment_texts(texts)
    )
    monkeypatch.setattr(
        Corpus,
        "compute_phrase_overlap",
        lambda self, left, right: compared.extend(left) or compute_overlap(self, left, right),
    )
    assert (
        "matches"
        in score_database(create_database(tmp_path, {"submissions": new_submission}, db)).loc[
            "new", "reasons"
        ]
    )
    assert encoded == [1] and 0 < len(set(compared)) <= 32


def test_score_uses_only_signals_of_requested_role(journal):
    journal.add_submission("X", 400, authors=["a", "b"], reviewers=["a"])
    assert journal.compute_scores(roles="reviewer").loc["X", "flagged"]
    by_authors = journal.compute_scores(roles="author").loc["X"]
    assert not by_authors["flagged"] and "Reviewer" not in by_authors["reasons"]


def test_honest_reviewers_do_not_dilute_suspicious_reviewer(journal):
    journal.add_submission("X", 400, authors=["a", "b"], reviewers=["a", *"klmnopq"])
    assert journal.compute_scores().query("flagged").index.tolist() == ["X"]


def test_lower_false_alarm_rate_flags_a_subset(database):
    strict, lenient = (pseudosiamese.score(db=database, false_alarms=rate).table for rate in (0.0005, 0.1))
    assert set(strict["submission_id"]) < set(lenient["submission_id"])


def test_features_returns_sixteen_nonzero_inputs_and_deviations(database, baseline_scores):
    tables = pseudosiamese.features(db=database)
    for table, role in ((tables.authors, "author"), (tables.reviewers, "reviewer")):
        surprisals = table.drop(columns=["submission_id", "person_id", "deviation"])
        assert surprisals.shape[1] == 8 and (surprisals.max() > 0).all()
        max_deviations = table.groupby("submission_id")["deviation"].max()[baseline_scores.index]
        assert max_deviations.tolist() == pytest.approx(baseline_scores[f"{role}_deviation"].tolist())


@pytest.mark.parametrize("size", [1, 2, 5])
def test_score_accepts_very_small_logs(publisher, tmp_path, size):
    first = publisher.tables["submissions"].nsmallest(size, "submitted_at")
    related_tables = {
        name: publisher.tables[name].merge(first[["submission_id"]])
        for name in ("submissions", "authorships", "reviews", "events")
    }
    for tables in (
        related_tables,
        {"submissions": first},
        {"submissions": first[["submission_id", "submitted_at"]]},
    ):
        table = load_and_score(tmp_path, tables)
        assert len(table) == size and table["score"].notna().all()


def test_score_command_prints_table_and_unavailable_signals(cli, database, baseline_scores):
    process = cli("score", "--db", database, "--all")
    table = pd.read_csv(io.StringIO(process.stdout), dtype={"submission_id": str})
    assert table["score"].tolist() == pytest.approx(baseline_scores["score"].tolist(), rel=1e-12)
    assert table["submission_id"].tolist() == baseline_scores.index.tolist()
    assert "tortured_phrases" in process.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"as_of": "31/03/2024"}, "year-month-day"),
        ({"as_of": "1990-01-01"}, "before the first submission"),
        ({"roles": "editor"}, "author, reviewer or combined"),
        ({"false_alarms": 5}, "out of range"),
    ],
)
def test_score_rejects_invalid_option(database, options, message):
    with pytest.raises(InputError, match=message):
        pseudosiamese.score(db=database, **options)


def test_score_fails_without_encoder(database, tmp_path, monkeypatch):
    monkeypatch.setenv("PSEUDOSIAMESE_ENCODER", str(tmp_path))
    with pytest.raises(ConfigurationError, match="PSEUDOSIAMESE_ENCODER"):
        pseudosiamese.score(db=database)


def test_default_encoder_is_downloaded_at_pinned_revision(monkeypatch, tmp_path):
    revisions = []

    def record_download(_, revision, **options):
        revisions.append(revision)
        return tmp_path

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **options: None)
    monkeypatch.setattr("huggingface_hub.snapshot_download", record_download)
    for model_name in (encoder.DEFAULT_ENCODER, "other/model"):
        encoder._fetch_from_hub(model_name)
    assert revisions == [encoder.DEFAULT_ENCODER_REVISION, None]


def test_unpublished_runs_take_no_write_lock(journal):
    db = create_database(journal.directory, journal.rows)
    with begin_write(open_database(db)) as connection:
        invalidate_cache(connection, "submissions")
    statements = []

    def record_statement(connection, cursor, statement, *_):
        statements.append(statement)

    def list_writes():
        return [text for text in statements if re.match("BEGIN IMMEDIATE|INSERT|UPDATE|DELETE", text)]

    event.listen(Engine, "before_cursor_execute", record_statement)
    try:
        pseudosiamese.features(db=db)
        pseudosiamese.score(db=db, roles="author")
        pseudosiamese.score(db=db, as_of="2023-01-01")
        assert not list_writes()
        pseudosiamese.score(db=db)
        assert list_writes()
    finally:
        event.remove(Engine, "before_cursor_execute", record_statement)


def test_score_logs_stages_and_signal_durations(journal, caplog):
    with caplog.at_level(logging.DEBUG):
        journal.compute_scores()
    for level, pattern in (
        (logging.INFO, r"Read the log in [\d.]+ s, .*submissions=120"),
        (logging.DEBUG, r"Ran signal self_review in [\d.]+ s, findings=0"),
        (logging.INFO, r"Applied model .* flagged=0"),
        (logging.INFO, r"Published the run in [\d.]+ s, scores=120"),
    ):
        assert [record.levelno for record in caplog.records if re.match(pattern, record.message)] == [level]
