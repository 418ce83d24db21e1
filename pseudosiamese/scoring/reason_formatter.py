"""Format the ``reasons`` and ``related`` columns of the score table, from findings with stored ids."""

import json

import pandas as pd

from db.ids import strip_system_prefix, strip_system_prefixes
from etl.signals import SIGNALS

MAX_REASONS_PER_SUBMISSION = 8


def format_reasons(findings: pd.DataFrame) -> pd.Series:
    """Return, by submission id, the English sentences of its strongest findings. People appear by id."""
    rows = findings.groupby(level=0).head(MAX_REASONS_PER_SUBMISSION)
    columns = (
        rows[name].to_numpy(object, na_value="") for name in ("signal", "person_id", "other_person_id")
    )
    all_template_values = json.loads(f"[{','.join(rows['figures'].tolist())}]")
    sentences = [
        SIGNALS[signal_name].format_reason(
            template_values,
            person=strip_system_prefix(person_id),
            other_person=strip_system_prefix(other_person_id),
            other=strip_system_prefix((related_ids or [""])[0]),
        )
        for signal_name, person_id, other_person_id, related_ids, template_values in zip(
            *columns, rows["related"].tolist(), all_template_values, strict=True
        )
    ]
    return _join_by_key(rows["submission_id"], sentences, " ")


def format_related_ids(findings: pd.DataFrame) -> pd.Series:
    """Return, by submission id, the distinct related ids of its findings, joined by semicolons."""
    pairs = findings[["submission_id", "related"]].explode("related").dropna().drop_duplicates()
    related_ids = strip_system_prefixes(pairs["related"].astype("str")).tolist()
    return _join_by_key(pairs["submission_id"], related_ids, ";")


def _join_by_key(keys: pd.Series, texts: list[str], separator: str) -> pd.Series:
    groups: dict[str, list[str]] = {}
    for key, text in zip(keys.tolist(), texts, strict=True):
        groups.setdefault(key, []).append(text)
    return pd.Series(
        list(map(separator.join, groups.values())), pd.Index(list(groups), dtype="str"), dtype="str"
    )
