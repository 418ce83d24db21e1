"""Plain per-role counts: the inputs of the baselines that the model is compared with."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

_TEXT, _TIME, _FLAG = "str", "datetime64[us]", "float64"
_COLUMNS = {
    "submissions": {
        "submission_id": _TEXT,
        "submitter_id": _TEXT,
        "authors": _TEXT,
        "submitted_at": _TIME,
        "decided_at": _TIME,
    },
    "people": {"person_id": _TEXT, "registered_at": _TIME},
    "authorships": {"submission_id": _TEXT, "person_id": _TEXT},
    "reviews": {
        "submission_id": _TEXT,
        "reviewer_id": _TEXT,
        "recommendation": _TEXT,
        "text": _TEXT,
        "round": _FLAG,
        "suggested_by_author": _FLAG,
        "invited_at": _TIME,
        "completed_at": _TIME,
    },
    "events": {"person_id": _TEXT, "action": _TEXT, "submission_id": _TEXT, "ip": _TEXT},
}


def compute_count_features(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return eight `author_*` and eight `reviewer_*` columns, indexed by submission_id.

    A submission takes the value of its most suspect author or reviewer. No cell is blank: an unknown
    value is its column's median, and a column that the log cannot supply is zero.
    """
    log = {name: _select_typed_columns(tables.get(name), columns) for name, columns in _COLUMNS.items()}
    submissions = log["submissions"].set_index("submission_id")
    accounts = _count_account_activity(log["people"], log["events"])
    columns = _compute_author_counts(submissions, log["authorships"], log["events"], accounts)
    columns |= _compute_reviewer_counts(submissions, log["reviews"], accounts)
    counts = pd.DataFrame(
        {name: values.astype(float).reindex(submissions.index) for name, values in columns.items()}
    )
    return counts.fillna(counts.median()).fillna(0.0)


def _select_typed_columns(table: pd.DataFrame | None, columns: Mapping[str, str]) -> pd.DataFrame:
    """Return ``columns`` cast to their dtypes, null where ``table`` lacks them."""
    rows = pd.DataFrame() if table is None else table.reset_index(drop=True)
    present = rows.filter(list(columns)).dropna(axis="columns", how="all")
    return pd.DataFrame(
        {name: present[name] if name in present else pd.Series(np.nan, index=rows.index) for name in columns}
    ).astype(dict(columns))


def _compute_days_between(start: pd.Series, end: pd.Series) -> pd.Series:
    return (end - start) / pd.Timedelta(days=1)


def _look_up_rows(keys: pd.Series, table: pd.DataFrame) -> pd.DataFrame:
    return table.reindex(keys).set_axis(keys.index)


def _count_account_activity(people: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """Return, per person: logins, ip_count, accounts_per_ip (the maximum) and registered_at."""
    accounts_per_ip = events.groupby("ip")["person_id"].transform("nunique")
    return pd.DataFrame(
        {
            "logins": events["action"].eq("login").groupby(events["person_id"]).sum(),
            "ip_count": events.groupby("person_id")["ip"].nunique(),
            "accounts_per_ip": accounts_per_ip.groupby(events["person_id"]).max(),
            "registered_at": people.groupby("person_id")["registered_at"].min(),
        }
    )


def _compute_author_counts(
    submissions: pd.DataFrame, authorships: pd.DataFrame, events: pd.DataFrame, accounts: pd.DataFrame
) -> dict[str, pd.Series]:
    if authorships.empty:
        names = submissions["authors"].dropna().str.split(";").explode().astype(_TEXT).str.strip()
        authorships = names.rename("person_id").reset_index()
    submitters = submissions["submitter_id"].rename("person_id").reset_index()
    team = pd.concat([authorships, submitters]).dropna().drop_duplicates(ignore_index=True)
    team = team.join(_look_up_rows(team["person_id"], accounts))
    team["submissions"] = team.groupby("person_id")["submission_id"].transform("size")
    submitted = _look_up_rows(team["submission_id"], submissions)["submitted_at"]
    team["age"] = _compute_days_between(team["registered_at"], submitted)
    by_submission = team.groupby("submission_id")
    edits = events["action"].eq("edit").groupby(events["submission_id"]).sum()
    return {
        "author_logins": by_submission["logins"].max(),
        "author_addresses": by_submission["ip_count"].max(),
        "author_accounts_per_address": by_submission["accounts_per_ip"].max(),
        "author_edits": edits.reindex(submissions.index, fill_value=0),
        "author_submissions": by_submission["submissions"].max(),
        "author_team_size": by_submission.size(),
        "author_account_days": by_submission["age"].median(),
        "author_days_to_decision": _compute_days_between(
            submissions["submitted_at"], submissions["decided_at"]
        ),
    }


def _compute_reviewer_counts(
    submissions: pd.DataFrame, reviews: pd.DataFrame, accounts: pd.DataFrame
) -> dict[str, pd.Series]:
    returned = reviews[["completed_at", "recommendation", "text"]].notna().any(axis="columns")
    # Later rounds are fast and favourable for everyone, and would dominate the first.
    reports = reviews[returned & ~(reviews["round"] > 1)]
    reports = reports.join(_look_up_rows(reports["reviewer_id"], accounts))
    submitted = _look_up_rows(reports["submission_id"], submissions)["submitted_at"]
    invited_at = reports["invited_at"].fillna(submitted)
    reports = reports.assign(
        days=_compute_days_between(invited_at, reports["completed_at"]),
        age=_compute_days_between(reports["registered_at"], invited_at),
        accepts=reports["recommendation"].eq("accept").astype(float).where(reports["recommendation"].notna()),
        length=reports["text"].str.len(),
    )
    by_reviewer = reports.groupby("reviewer_id")
    reports = reports.assign(
        reviews=by_reviewer["submission_id"].transform("nunique"),
        accepts=by_reviewer["accepts"].transform("mean").fillna(reports["accepts"]),
    )
    by_submission = reports.groupby("submission_id")
    return {
        "reviewer_reviews": by_submission["reviews"].max(),
        "reviewer_days_to_report": by_submission["days"].min(),
        "reviewer_accept_share": by_submission["accepts"].max(),
        "reviewer_suggested_share": by_submission["suggested_by_author"].mean(),
        "reviewer_report_length": by_submission["length"].min(),
        "reviewer_logins": by_submission["logins"].max(),
        "reviewer_accounts_per_address": by_submission["accounts_per_ip"].max(),
        "reviewer_account_days": by_submission["age"].min(),
    }
