"""Select the log rows behind reported findings, and convert them to stored keys."""

import json

import pandas as pd

from db.repositories.evidence import ROW_KEY_COLUMNS
from etl.features import SignalResults
from etl.signals import SIGNALS, Role
from etl.signals.evidence import iter_evidence_rows
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.scoring.findings import get_account_ids

MAX_STORED_ROWS = 200  # Per finding and set: those nearest to the finding's submission.
_DTYPES = {
    **dict.fromkeys(("submission_id", "signal", "person_id", "name", "table_name", "row_keys"), "str"),
    "row_count": "int64",
}


def collect_evidence_rows(snapshot: Snapshot, results: SignalResults, reported: pd.DataFrame) -> pd.DataFrame:
    """Return rows of the table ``finding_evidence`` for the ``reported`` findings, which hold indices."""
    parts = [pd.DataFrame(columns=_DTYPES)]
    for signal_name, keys in reported.groupby("signal")[["submission", "person"]]:
        findings = results.findings[str(signal_name)].dropna(subset="evidence_source")
        if findings.empty:
            continue
        findings = findings.merge(keys, on=["submission", "person"])
        is_reviewer = SIGNALS[str(signal_name)].role is Role.REVIEWER
        ids = pd.DataFrame(
            {
                "submission_id": snapshot.submission_ids.array.take(findings["submission"].to_numpy()),
                "person_id": get_account_ids(
                    snapshot, findings["submission"], findings["person"], is_reviewer
                ),
            }
        )
        for name, table_name, pairs in iter_evidence_rows(findings):
            if len(pairs):
                row_sets = _serialize_row_sets(snapshot, table_name, pairs, findings["submission"])
                parts.append(row_sets.join(ids).assign(signal=signal_name, name=name, table_name=table_name))
    return pd.concat(parts, ignore_index=True).astype(_DTYPES)


def _serialize_row_sets(
    snapshot: Snapshot, table_name: str, pairs: pd.DataFrame, submissions: pd.Series
) -> pd.DataFrame:
    """Return ``row_count`` and ``row_keys`` (JSON text), indexed by the ``finding`` of ``pairs``."""
    row_counts = pairs.groupby("finding").size()
    if table_name == "submissions" and row_counts.max() > MAX_STORED_ROWS:
        pairs = pairs.take(
            (pairs["row_id"] - pairs["finding"].map(submissions)).abs().to_numpy().argsort(kind="stable")
        )
    pairs = pairs.groupby("finding").head(MAX_STORED_ROWS).sort_values(["finding", "row_id"])
    if table_name == "people":
        keys = snapshot.account_ids.take(pairs["row_id"]).to_frame()
    else:
        keys = snapshot.tables_without_text[table_name][ROW_KEY_COLUMNS[table_name]].loc[pairs["row_id"]]
    values = keys.to_json(orient="values", date_format="iso", date_unit="s")
    row_keys = pd.Series(json.loads(values), pairs["finding"].to_numpy(), object).groupby(level=0).agg(list)
    return pd.DataFrame({"row_count": row_counts, "row_keys": row_keys.map(json.dumps)})
