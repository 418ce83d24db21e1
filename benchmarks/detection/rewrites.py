"""Recall of real rewrites and translations, among real abstracts in a generated log."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import DatasetFactory
from benchmarks.metrics import format_false_positive_rate
from benchmarks.reporting import ResultTable, Row, format_rate
from benchmarks.testbed.texts import REWRITE_SOURCES, read_corpus

TEAM_SIZE = 3
SUBMISSIONS_PER_TEAM = 2  # On average.
LOG_DURATION_DAYS = 1400
DECISION_LOGNORMAL = (np.log(90), 0.5)  # (mu, sigma) of the days to a decision.
SAME_TEAM_DELAY_RANGE = (
    0.05,
    0.7,
)  # From original to copy, as a fraction of the original's days to decision.
OTHER_TEAM_DELAY_RANGE = (3, 400)  # From original to copy, in days.


def measure_rewrites(factory: DatasetFactory) -> Iterator[ResultTable]:
    rows = []
    for sender, same_team in {"same team, open twice": True, "strangers, at any time": False}.items():
        tables, truth = build_rewrite_log(factory.data_directory, factory.seeds[0], same_team=same_team)
        rows.append(
            {"sent by": sender} | summarize_rewrite_recall(factory.write_dataset(tables, truth).results)
        )
    yield ResultTable(
        "Rewrites and translations",
        "The texts are real: rewrites from HPPT (Yang, Jiang and Li), translations from WMT Medline. "
        "Authors and dates are invented, and there are no titles. A copy is found if it is flagged and "
        "`related` names its original. The aim is 97% of rewrites and 85% of translations, at 1% false "
        "alarms or fewer.",
        rows,
    )


def build_rewrite_log(
    data_directory: Path, seed: int, *, same_team: bool
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """Return the input tables, and the truth (`source`, `label`, `related`) indexed by `submission_id`.

    Each rewrite is submitted after its original: by the same team before the decision if `same_team`,
    otherwise by another team. Most teams have other submissions too, some of them concurrent.
    """
    rng = np.random.default_rng(seed)
    texts = read_corpus(data_directory).texts
    honest = texts[texts["rewritten"].notna() | ~texts["is_duplicate"]]
    team_count = len(honest) // SUBMISSIONS_PER_TEAM
    honest = honest.assign(
        team=rng.integers(team_count, size=len(honest)),
        day=rng.uniform(0, LOG_DURATION_DAYS, len(honest)),
        decision_days=rng.lognormal(*DECISION_LOGNORMAL, len(honest)),
    )
    originals = honest[honest["rewritten"].notna()]
    if same_team:
        delay_days = originals["decision_days"] * rng.uniform(*SAME_TEAM_DELAY_RANGE, len(originals))
        teams = originals["team"]
    else:
        delay_days = rng.uniform(*OTHER_TEAM_DELAY_RANGE, len(originals))
        teams = (originals["team"] + rng.integers(1, team_count, len(originals))) % team_count
    copies = originals.assign(
        abstract=originals["rewritten"],
        team=teams,
        day=originals["day"] + delay_days,
        decision_days=rng.permutation(originals["decision_days"]),
        original_index=originals.index,
    )
    rows = pd.concat([honest, copies]).sort_values("day")
    rows["submission_id"] = [f"MS-{number:05d}" for number in range(1, len(rows) + 1)]
    is_copy = rows["original_index"].notna()
    submitted_at = pd.Timestamp("2020-01-01") + pd.to_timedelta(rows["day"], unit="D")
    submissions = rows[["submission_id", "abstract"]].assign(
        journal=rng.choice(["Letters", "Reports"], len(rows)),
        submitted_at=submitted_at.dt.floor("s"),
        decided_at=(submitted_at + pd.to_timedelta(rows["decision_days"], unit="D")).dt.floor("s"),
        decision=rng.choice(["accept", "reject"], len(rows)),
    )
    members = rows[["submission_id", "team"]].merge(pd.Series(range(TEAM_SIZE), name="position"), how="cross")
    authorships = members[["submission_id"]].assign(
        person_id=members["team"] * TEAM_SIZE + members["position"]
    )
    truth = rows[["submission_id", "source"]].assign(
        label=np.where(is_copy, "misconduct", "clean"),
        related=rows["original_index"].map(rows.loc[~is_copy, "submission_id"]),
    )
    return {"submissions": submissions, "authorships": authorships}, truth.set_index("submission_id")


def summarize_rewrite_recall(results: pd.DataFrame) -> Row:
    """Return the rate of copies flagged and linked to their original, by source, and the false positives."""
    copies = results[results["misconduct"]]
    predicted_ids = copies["predicted_related"].fillna("").str.split(";").explode().str.strip()
    is_linked = predicted_ids.eq(copies["related"].reindex(predicted_ids.index)).groupby(level=0).any()
    is_detected = copies["flagged"] & is_linked
    row: Row = {source: format_rate(is_detected[copies["source"] == source]) for source in REWRITE_SOURCES}
    return row | {"honest flagged": format_false_positive_rate(results)}
