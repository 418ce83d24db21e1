"""Reviewers whom authors suggested, matched to the people in the log."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from etl.identity.accounts import get_personal_identifiers
from etl.identity.institutions import normalize_institutions
from etl.identity.names import normalize_names
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot


@cache_per_snapshot
def get_suggestions(snapshot: Snapshot) -> pd.DataFrame:
    """Return a row per suggestion, with the index of the log's table.

    Columns: submission, email, name and institution (the codes of ``snapshot.accounts``), person, and
    is_invited. ``person`` has the suggestion's email or ORCID; without one, it stands for the contact itself.
    """
    table, people = (snapshot.tables_without_text[name] for name in ("suggestions", "people"))
    accounts = snapshot.get_account_indices("people.person_id")
    people = people.set_axis(accounts)[(accounts != MISSING_INDEX) & (len(table) > 0)]
    identifiers, known_identifiers = get_personal_identifiers(table), get_personal_identifiers(people)
    account = pd.Series(np.nan, table.index)
    for column in ("email", "orcid"):
        known = known_identifiers[column].dropna().drop_duplicates()
        account = account.fillna(identifiers[column].map(pd.Series(known.index, known)).astype(float))
    contacts = pd.Series(snapshot.get_account_indices("suggestions.contact"), table.index)
    rows = pd.DataFrame(
        {
            "submission": pd.Index(snapshot.submission_ids).get_indexer(table["submission_id"]),
            "email": identifiers["email"],
            "name": _encode(table["name"], people["name"], snapshot.accounts["name"], normalize_names),
            "institution": _encode(
                table["affiliation"],
                people["affiliation"],
                snapshot.accounts["institution"],
                normalize_institutions,
            ),
            "person": snapshot.accounts["person"].to_numpy()[account.fillna(contacts).astype(int)],
        }
    )
    invited = snapshot.reviews["submission"] * 2**32 + snapshot.reviews["person"]
    rows["is_invited"] = (rows["submission"] * 2**32 + rows["person"]).isin(invited)
    return rows[rows["submission"].isin(snapshot.submissions["submission"])]


def _encode(
    texts: pd.Series,
    account_texts: pd.Series,
    account_codes: pd.Series,
    normalize: Callable[[pd.Series], pd.Series],
) -> pd.Series:
    """Return the code that the accounts with the same normalized text have, or ``MISSING_INDEX``."""
    codes = account_codes[account_texts.index].drop_duplicates()
    keys = normalize(pd.concat([texts, account_texts[codes.index]], ignore_index=True))
    code_by_key = pd.Series(codes.to_numpy(), keys[len(texts) :])
    code_by_key = code_by_key[code_by_key.index.notna() & ~code_by_key.index.duplicated()]
    return keys[: len(texts)].map(code_by_key).fillna(MISSING_INDEX).astype(int).set_axis(texts.index)
