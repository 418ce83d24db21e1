"""Person ids for the contributors of published articles."""

import pandas as pd

from etl.extract.mapping.inline_people import build_local_ids
from etl.identity.accounts import get_personal_identifiers, link_accounts
from etl.parsing.cells import clean_emails, clean_orcids, mask_placeholders

PERSON_COLUMNS = ["name", "email", "orcid", "affiliation", "country"]


def assign_person_ids(mentions: pd.DataFrame) -> pd.Series:
    """Return an id per row of ``mentions``, which has ``submission_id``, ``role`` and ``PERSON_COLUMNS``.

    The id is the person's ORCID or email. Without either, an author's id holds within one article, and an
    editor's or reviewer's id is the name, as in a spreadsheet. An anonymous reviewer has none.
    """
    names = mask_placeholders(mentions["name"], "person")
    is_author = mentions["role"] == "author"
    local_ids = build_local_ids(mentions["name"], mentions["submission_id"])
    ids = _find_global_ids(mentions[mentions[["email", "orcid"]].notna().any(axis=1)]).reindex(mentions.index)
    ids = ids.fillna(local_ids.where(is_author, names))
    # Namesakes on one byline are different people.
    is_repeated = is_author & mentions[["submission_id", "role"]].assign(person_id=ids).duplicated()
    numbered_names = mentions["name"][is_repeated] + " #" + mentions["position"][is_repeated].astype("str")
    return ids.mask(is_repeated, build_local_ids(numbered_names, mentions["submission_id"][is_repeated]))


def _find_global_ids(mentions: pd.DataFrame) -> pd.Series:
    """Return the ORCID or email of each person, with the name appended if unlike names share it."""
    if mentions.empty:
        return mentions["name"]
    cleaned = mentions[["name"]].assign(
        email=clean_emails(mentions["email"]), orcid=clean_orcids(mentions["orcid"])
    )
    codes = cleaned.groupby(list(cleaned), dropna=False, sort=False).ngroup().to_numpy()
    accounts = cleaned.drop_duplicates(ignore_index=True)
    accounts = accounts.assign(person_id=accounts["name"], registered_at=pd.NaT)
    persons = link_accounts(accounts)["person"]
    identifiers = get_personal_identifiers(accounts).assign(name=accounts["name"])
    first = identifiers.sort_values(["orcid", "email", "name"]).groupby(persons).first()
    ids = first["orcid"].fillna(first["email"])
    ids = ids.mask(ids.duplicated(keep=False), ids + " " + first["name"])
    return ids.loc[persons.to_numpy()[codes]].set_axis(mentions.index)
