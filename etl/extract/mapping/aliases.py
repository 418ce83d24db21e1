"""Separation of the people whom an export gives one email address under unlike names."""

from collections.abc import Sequence

import pandas as pd

from etl.identity.names import are_names_compatible


def separate_aliases(authors: Sequence[pd.DataFrame], others: Sequence[pd.DataFrame]) -> None:
    """Give each of ``others`` who has an author's id under an unlike name the id "name <email>", in place.

    The frames have ``name`` and ``person_id``, which is the email where there is one. With one id, the two
    would be stored as one person, and one of the names would be lost.
    """
    if not authors:
        return
    author_names = pd.concat(rows[["person_id", "name"]] for rows in authors).dropna().drop_duplicates()
    for rows in others:
        pairs = rows[["person_id", "name"]].dropna().drop_duplicates()
        pairs = pairs.merge(author_names, on="person_id", suffixes=("", "_author"))
        is_compatible = pairs["name"] == pairs["name_author"]
        if is_compatible.all():
            continue
        unequal = pairs[~is_compatible]
        is_compatible[unequal.index] = are_names_compatible(
            unequal["name"], unequal["name_author"], default=True
        )
        alias_ids = _build_alias_ids(pairs)
        alias_ids = alias_ids[~is_compatible.groupby(alias_ids).transform("any")]
        candidate_ids = _build_alias_ids(rows)
        rows["person_id"] = rows["person_id"].mask(candidate_ids.isin(alias_ids), candidate_ids)


def _build_alias_ids(rows: pd.DataFrame) -> pd.Series:
    return rows["name"] + " <" + rows["person_id"] + ">"
