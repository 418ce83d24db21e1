"""The ``score`` and ``features`` commands."""

from dataclasses import dataclass, field
from datetime import date, datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sqlalchemy import Engine

from db.clock import get_utc_now
from db.engine import begin_read, open_database
from db.errors import InputError
from db.ids import extract_systems, strip_system_prefixes
from db.repositories.case_numbering import read_case_numbers
from db.repositories.review_state import lock_review_state
from db.repositories.rules import write_hidden_flags
from db.repositories.scores import read_latest_run
from etl.features import FEATURE_COLUMNS, get_role_participants, run_signals
from etl.signals import SIGNALS, Role
from etl.signals.coverage import MISSING_DECLARATION, MISSING_RETRAINING, find_unavailable_signals
from etl.signals.exemptions import count_exemptions
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE
from pseudosiamese.model.classifier import FALSE_POSITIVE_RATES, MisconductClassifier
from pseudosiamese.model.current import load_current_model
from pseudosiamese.review.cases.responsibility import sync_case_entries
from pseudosiamese.review.policies.screening import PolicyResult, apply_policies
from pseudosiamese.review.verdict_changes import record_verdict_changes
from pseudosiamese.roles import Roles
from pseudosiamese.scoring.case_summaries import CaseSummary, summarize_cases
from pseudosiamese.scoring.pipeline import ScoringResult, compute_person_deviations, compute_scores
from pseudosiamese.scoring.publishing import publish_scores
from pseudosiamese.scoring.reason_formatter import format_reasons, format_related_ids
from pseudosiamese.scoring.snapshot_loader import load_snapshot, parse_as_of


@dataclass(frozen=True)
class Screening:
    """The result of scoring a log. A higher score means a higher review priority; it is not a verdict."""

    table: pd.DataFrame  # Highest score first.
    submissions: int
    model_version: str
    threshold: float
    not_run: dict[str, list[str]]  # Signal name -> its missing inputs.
    exemptions: dict[str, int]  # Exemption name -> the number of submissions that it applies to.
    published: bool  # Whether this run became the editors' queue.
    cases: list[CaseSummary]  # The flagged cases, highest score first.
    result: ScoringResult = field(kw_only=True, repr=False)  # The pipeline's output, with stored ids.
    hidden_flags: int = 0  # Submissions that would be flagged without the rules.

    @property
    def flagged(self) -> int:
        return int(self.table["flagged"].sum())

    @property
    def coverage(self) -> float:
        """The share of the signals that could run."""
        return 1 - len(self.not_run) / len(SIGNALS.keys() | self.not_run.keys())


@dataclass(frozen=True)
class FeatureTables:
    """The networks' inputs and each person's deviation. A row with no person is the submission as a whole."""

    authors: pd.DataFrame
    reviewers: pd.DataFrame


def score(
    *,
    db: str | Path | None = None,
    all: bool = False,
    as_of: str | date | None = None,
    roles: str = "combined",
    false_alarms: float | None = None,
    scheduler: str | None = None,
) -> Screening:
    """Score the stored log, and list the flagged submissions or ``all`` of them.

    ``as_of`` uses only what the log held by the end of that day. ``false_alarms`` defaults to the rate of the
    editors' queue, which ``nightly`` sets. Only a run at that rate, on both roles and without ``as_of``, is
    published as the queue. ``scheduler`` is the URL of a Dask scheduler to run the work on.
    """
    if roles not in list(Roles):
        raise InputError(f"roles='{roles}' is not valid. Use author, reviewer or combined.")
    if false_alarms is not None:
        _check_false_positive_rate(false_alarms)
    started_at, engine = get_utc_now(), open_database(db, create=False)
    snapshot = load_snapshot(engine, as_of, repair_cache=as_of is None and roles == Roles.COMBINED)
    if scheduler:
        from pseudosiamese.commands.cluster import connect_cluster

        with connect_cluster(scheduler) as cluster:
            cluster.compute_signals(snapshot, engine, as_of)
    return score_snapshot(
        snapshot,
        engine,
        all=all,
        roles=Roles(roles),
        false_positive_rate=false_alarms,
        started_at=started_at,
        as_of=None if as_of is None else parse_as_of(as_of),
    )


def publish_queue(engine: Engine, false_positive_rate: float) -> Screening:
    """Score the whole log and publish it as the queue, whose rate becomes ``false_positive_rate``."""
    _check_false_positive_rate(false_positive_rate)
    started_at, snapshot = get_utc_now(), load_snapshot(engine, repair_cache=True)
    return score_snapshot(
        snapshot,
        engine,
        all=False,
        false_positive_rate=false_positive_rate,
        changes_queue_rate=True,
        started_at=started_at,
    )


def _check_false_positive_rate(rate: float) -> None:
    min_rate, max_rate = FALSE_POSITIVE_RATES[0], FALSE_POSITIVE_RATES[-1]
    if not min_rate <= rate <= max_rate:
        raise InputError(
            f"false_alarms={rate} is out of range. Give a rate from {min_rate:g} to {max_rate:g}."
        )


def score_snapshot(
    snapshot: Snapshot,
    engine: Engine,
    *,
    all: bool,
    roles: Roles = Roles.COMBINED,
    false_positive_rate: float | None = None,
    changes_queue_rate: bool = False,
    started_at: datetime | None = None,
    as_of: date | None = None,
    submission_ids: pd.Series | None = None,
) -> Screening:
    """Score with the current model, and publish a result on the whole log and both roles as the queue.

    ``false_positive_rate`` defaults to the queue's. Another rate is published only if ``changes_queue_rate``.
    ``as_of`` is the day of a past snapshot, whose rules and watch list apply. With ``submission_ids``, the
    result is of those stored ids, flagged or not.
    """
    model, queue_rate = _load_model(engine), _read_queue_rate(engine)
    false_positive_rate = false_positive_rate or queue_rate
    is_published = snapshot.sketch_cache.is_current and roles is Roles.COMBINED
    is_published &= changes_queue_rate or false_positive_rate == queue_rate
    if is_published:
        with lock_review_state(engine) as connection:
            sync_case_entries(connection)
    scorer = partial(compute_scores, snapshot, model, roles, false_positive_rate)
    screened = apply_policies(engine, snapshot, scorer, as_of)
    result = screened.stored_result
    unavailable_signals = find_unavailable_signals(snapshot.populated_columns) | _find_undeclared_signals(
        engine
    )
    unavailable_signals = {name: [MISSING_RETRAINING] for name in model.left_out} | unavailable_signals
    if is_published:
        publish_scores(engine, snapshot, model, result, unavailable_signals, started_at or get_utc_now())
        with lock_review_state(engine) as connection:
            write_hidden_flags(connection, screened.hidden_flags)
        record_verdict_changes(engine)
    if submission_ids is not None:
        screened, all = screened.select_submissions(submission_ids), True
        result = screened.stored_result
    with begin_read(engine) as connection:
        case_numbers = read_case_numbers(connection)
    # Cases are kept for the present log only.
    case_numbers = (
        case_numbers if snapshot.sketch_cache.is_current or submission_ids is not None else case_numbers[:0]
    )
    table = _build_score_table(screened, case_numbers, include_unflagged=all)
    exemptions = count_exemptions(result.scores["exemptions"])
    return Screening(
        table,
        len(result.scores),
        model.version,
        result.threshold,
        unavailable_signals,
        exemptions,
        is_published,
        summarize_cases(
            snapshot, result.scores, screened.result.findings, case_numbers, screened.match_sentences
        ),
        len(screened.hidden_flags),
        result=result,
    )


def features(*, db: str | Path | None = None, as_of: str | date | None = None) -> FeatureTables:
    """Return the author and reviewer feature tables of the stored log."""
    engine = open_database(db, create=False)
    snapshot, model = load_snapshot(engine, as_of), _load_model(engine)
    results, tables = run_signals(snapshot, model.left_out), []
    references, weighted = model.build_features(results).references, model.weight_results(results)
    for role in Role:
        inputs = weighted.build_feature_table(role, get_role_participants(snapshot, role))
        inputs = inputs.sort_values(["submission", "person"], ignore_index=True)
        table = compute_person_deviations(snapshot, model, role, inputs, references).reset_index(drop=True)
        table = table.join(inputs)[["submission_id", "person_id", *FEATURE_COLUMNS[role], "deviation"]]
        tables.append(_split_system_prefixes(table, "submission_id", "person_id"))
    return FeatureTables(*tables)


def _find_undeclared_signals(engine: Engine) -> dict[str, list[str]]:
    """Return the last run's custom signals that this process has not declared, as ``not_run`` entries."""
    with begin_read(engine) as connection:
        run = read_latest_run(connection)
    return {name: [MISSING_DECLARATION] for name in (run and run.added) or () if name not in SIGNALS}


def _read_queue_rate(engine: Engine) -> float:
    with begin_read(engine) as connection:
        run = read_latest_run(connection)
    return run.false_alarms if run else DEFAULT_FALSE_POSITIVE_RATE


def _load_model(engine: Engine) -> MisconductClassifier:
    with begin_read(engine) as connection:
        return load_current_model(connection)


def _build_score_table(
    screened: PolicyResult, case_numbers: pd.Series, include_unflagged: bool
) -> pd.DataFrame:
    """Return ``Screening.table``: the scores in descending order, with reasons and related ids."""
    scores, findings = screened.result.scores, screened.result.findings
    if not include_unflagged:
        is_flagged = scores["flagged"].to_numpy()
        scores, findings = scores[is_flagged], findings[is_flagged[findings.index]]
    table = scores.iloc[np.argsort(-scores["score"].to_numpy(), kind="stable")].reset_index(drop=True)
    for name, format_column in (("reasons", format_reasons), ("related", format_related_ids)):
        texts = format_column(findings).reindex(table["submission_id"], fill_value="")
        table.insert(table.columns.get_loc("case_id"), name, texts.array)
    matches = screened.match_sentences.reindex(table["submission_id"], fill_value="")
    table["reasons"] = (matches.array + " " + table["reasons"]).str.strip()
    numbers = case_numbers.reindex(table["submission_id"]).array
    table = table.fillna({"kind": "", "case_id": "", "exemptions": ""})
    return _split_system_prefixes(table, "submission_id", "case_id").assign(case_number=numbers)


def _split_system_prefixes(table: pd.DataFrame, *id_columns: str) -> pd.DataFrame:
    """Strip the system prefix from ``id_columns``, and add a ``system`` column if any id had one."""
    systems = extract_systems(table["submission_id"])
    table = table.assign(**{column: strip_system_prefixes(table[column]) for column in id_columns})
    return table.assign(system=systems) if (systems != "").any() else table
