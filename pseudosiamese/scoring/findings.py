"""Select the findings that editors see, and convert their snapshot indices to stored ids."""

import json
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa

from db.bulk.frames import ARROW_TEXT, to_arrow
from db.repositories.scores import Finding
from etl.calibration.surprisal import MIN_REPORTED_SURPRISAL
from etl.features import SignalResults
from etl.signals import SIGNALS, Role
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot

# Per signal and submission. One fact about many co-authors would otherwise displace the other findings.
MAX_FINDINGS_BY_ROLE = {Role.AUTHOR: 1, Role.REVIEWER: 3}
TEMPLATE_VALUE_DECIMALS = 3
_FINDING_DTYPES = {
    "submission": int,
    "signal": "str",
    "surprise": float,
    "person": int,
    "other_person": int,
    "related": object,
    "figures": "str",
}


def select_reported_findings(
    results: SignalResults, signal_names: Collection[str], is_flagged: np.ndarray
) -> pd.DataFrame:
    """Return the findings that reach ``MIN_REPORTED_SURPRISAL``, and each flagged submission's strongest.

    A signal's ``is_always_reported`` and ``superseded_by`` override that threshold.
    Rows are sorted by submission, strongest first. Columns: submission, signal, surprise, person,
    other_person, related (a list of submissions), and figures (the sentence's template values, as JSON).
    """
    parts = [pd.DataFrame(columns=_FINDING_DTYPES).astype(_FINDING_DTYPES)]
    for name in sorted(signal_names):
        signal, rows = SIGNALS[name], results.findings[name]
        submissions = rows["submission"].to_numpy()
        is_reportable = (rows["surprise"].to_numpy() >= MIN_REPORTED_SURPRISAL) | signal.is_always_reported
        is_candidate = is_reportable | is_flagged[submissions]
        for other_name in set(signal.superseded_by).intersection(signal_names):
            others = results.findings[other_name].query("surprise >= @MIN_REPORTED_SURPRISAL")
            is_candidate &= ~np.isin(submissions, others["submission"])
        candidates = np.flatnonzero(is_candidate)
        ranks = pd.Series(candidates).groupby(submissions[candidates], sort=False).cumcount()
        rows = rows.take(candidates[ranks < MAX_FINDINGS_BY_ROLE[signal.role]])
        values = rows[signal.template_fields].astype(float).round(TEMPLATE_VALUE_DECIMALS).fillna(0)
        values_json = values.to_json(orient="records", lines=True).split() if values.size else "{}"
        parts.append(rows.assign(signal=name, figures=values_json)[list(_FINDING_DTYPES)])
    rows = pd.concat(parts, ignore_index=True).astype(_FINDING_DTYPES)
    order = np.lexsort((-rows["surprise"], rows["submission"]))
    is_strongest = np.diff(rows["submission"].to_numpy()[order], prepend=MISSING_INDEX) > 0
    is_reported = (rows["surprise"] >= MIN_REPORTED_SURPRISAL) | rows["signal"].isin(
        [name for name in signal_names if SIGNALS[name].is_always_reported]
    )
    rows = rows.take(order[is_strongest | is_reported.to_numpy()[order]])
    related = pa.array(rows["related"], pa.list_(pa.int64()), from_pandas=True).fill_null([])
    return rows.assign(related=pd.arrays.ArrowExtensionArray(related)).reset_index(drop=True)


def convert_indices_to_ids(snapshot: Snapshot, findings: pd.DataFrame) -> pd.DataFrame:
    """Return reported ``findings`` with stored ids, indexed by submission index.

    Columns: submission_id, signal, surprise, person_id, other_person_id, related, figures.
    """
    submissions = findings["submission"]
    reviewer_signals = [name for name, signal in SIGNALS.items() if signal.role is Role.REVIEWER]
    is_reviewer = findings["signal"].isin(reviewer_signals).to_numpy()
    related = pa.chunked_array(pa.array(findings["related"])).combine_chunks()
    all_ids = pa.chunked_array(to_arrow(snapshot.submission_ids, ARROW_TEXT)).combine_chunks()
    related_ids = pa.ListArray.from_arrays(related.offsets, all_ids.take(related.values))
    return pd.DataFrame(
        {
            "submission_id": snapshot.submission_ids.array.take(submissions.to_numpy()),
            "signal": findings["signal"],
            "surprise": findings["surprise"],
            "person_id": get_account_ids(snapshot, submissions, findings["person"], is_reviewer),
            "other_person_id": get_account_ids(snapshot, submissions, findings["other_person"], False),
            "related": pd.arrays.ArrowExtensionArray(related_ids),
            "figures": findings["figures"],
        }
    ).set_axis(submissions.to_numpy())


def convert_to_findings(findings: pd.DataFrame) -> dict[str, list[Finding]]:
    """Return a few rows of ``convert_indices_to_ids`` as ``read_findings`` would after they were stored."""
    by_submission: dict[str, list[Finding]] = {}
    for row in pa.Table.from_pandas(findings, preserve_index=False).to_pylist():
        row["figures"] = json.loads(row["figures"])
        by_submission.setdefault(row.pop("submission_id"), []).append(Finding(**row))
    return by_submission


def get_account_ids(
    snapshot: Snapshot, submissions: pd.Series, people: pd.Series, is_reviewer: np.ndarray | bool
) -> pd.api.extensions.ExtensionArray:
    """Return the id of the account that each person used on the submission, which is what the log shows.

    The order of preference is the reviewer account (where ``is_reviewer``), the author account, the primary.
    """
    accounts = people.to_numpy(copy=True)
    has_several_accounts, authors, reviewers = _find_multi_account_rows(snapshot)
    ambiguous = np.flatnonzero(has_several_accounts[accounts])
    pairs = pd.DataFrame({"submission": submissions.to_numpy()[ambiguous], "person": accounts[ambiguous]})
    author_accounts = pairs.merge(authors, how="left")["account"]
    reviewer_accounts = pairs.merge(reviewers, how="left")["account"]
    reviewer_accounts = reviewer_accounts.where(np.broadcast_to(is_reviewer, len(accounts))[ambiguous])
    accounts[ambiguous] = reviewer_accounts.fillna(author_accounts).fillna(pairs["person"])
    return snapshot.account_ids.array.take(accounts, allow_fill=True)


@cache_per_snapshot
def _find_multi_account_rows(snapshot: Snapshot) -> tuple[np.ndarray, pd.DataFrame, pd.DataFrame]:
    """Return a mask of the people with several accounts, and their author rows and reviewer rows."""
    has_several_accounts = np.bincount(snapshot.accounts["person"], minlength=len(snapshot.accounts) + 1) > 1
    keys = ["submission", "person"]
    authors, reviewers = (
        rows.loc[has_several_accounts[rows["person"]], [*keys, "account"]].drop_duplicates(keys)
        for rows in (snapshot.authors, snapshot.reviews)
    )
    return has_several_accounts, authors, reviewers
