"""Link authors who are known only by name, where the name is rare enough to mean one person.

A link is never evidence. Signals use it only to count repeated patterns, and compute their expected counts
from all submissions under the name, so that a namesake raises the expectation as much as the count.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from db.bulk.frames import ARROW_TEXT, to_arrow
from etl.identity.names import HAN_RANGE, normalize_names, split_bylines
from etl.relations.teams import MAX_TEAM_SIZE, get_team_members
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot

# Namesakes expected in the log if its given and family names were combined at random. They are not
# independent, so the true number is several times higher.
MAX_EXPECTED_NAMESAKES = 0.4


def get_identities(snapshot: Snapshot, people: pd.Series) -> np.ndarray:
    """Return, for each of ``people``, the person whom they are linked to by name, or else themselves."""
    return np.append(_link_names(snapshot)[0], MISSING_INDEX)[people.to_numpy()]


@cache_per_snapshot
def get_linked_team_members(snapshot: Snapshot) -> pd.DataFrame:
    """Return ``submission``, ``person`` (see ``get_identities``) and ``by_name`` for each team member.

    A name in ``submissions.authors`` has a row only if it is linked to an account.
    """
    members = get_team_members(snapshot)
    identities = get_identities(snapshot, members["person"])
    rows = members[["submission"]].assign(person=identities, by_name=identities != members["person"])
    rows = pd.concat([rows, _link_names(snapshot)[1].assign(by_name=True)], ignore_index=True)
    return rows.drop_duplicates(["submission", "person"])


@cache_per_snapshot
def _link_names(snapshot: Snapshot) -> tuple[np.ndarray, pd.DataFrame]:
    """Return the linked person of each account, and ``submission`` and ``person`` of linked byline names."""
    accounts, people = snapshot.accounts, snapshot.tables_without_text["people"]
    people = people.set_axis(snapshot.get_account_indices("people.person_id")).drop(
        MISSING_INDEX, errors="ignore"
    )
    has_identifier = people[["email", "orcid"]].notna().any(axis=1).reindex(accounts.index, fill_value=False)
    bylines = snapshot.tables_without_text["submissions"]["authors"]
    listed = split_bylines(bylines[bylines.index.difference(snapshot.all_authors["submission"].unique())])
    identities = accounts["person"].to_numpy().copy()
    has_namesake = accounts["name"].duplicated(keep=False) & (accounts["name"] != MISSING_INDEX)
    if listed.empty and not (has_namesake & ~has_identifier).any():
        return identities, pd.DataFrame({"submission": [], "person": []}, dtype=int)

    names = pd.concat([people["name"].reindex(accounts.index), listed], ignore_index=True)
    codes = normalize_names(names).factorize()[0] if len(listed) else accounts["name"].to_numpy()
    codes = np.where(_find_rare_names(names, codes), codes, MISSING_INDEX)
    rows = accounts[["person", "institution"]].assign(
        name=codes[: len(accounts)], has_identifier=has_identifier
    )
    if listed.empty:
        rows = rows[has_namesake]
    rows = rows.query("name >= 0").sort_values("has_identifier", ascending=False, kind="stable")
    # Two identifiers or two institutions under one name are two people.
    distinguishing = pd.DataFrame(
        {
            "person": rows["person"].where(rows["has_identifier"]),
            "institution": rows["institution"].where(rows["institution"] != MISSING_INDEX),
        }
    )
    rows = rows[distinguishing.groupby(rows["name"]).transform("nunique").max(axis=1) <= 1]
    bearers = rows.groupby("name")["person"].first()
    unidentified = rows[~rows["has_identifier"]]
    identities[unidentified.index] = unidentified["name"].map(bearers)
    authors = pd.DataFrame(
        {"submission": listed.index, "person": bearers.reindex(codes[len(accounts) :]).array}
    )
    is_team = authors.groupby("submission")["submission"].transform("size") <= MAX_TEAM_SIZE
    authors = authors[is_team & authors["submission"].isin(snapshot.submissions["submission"])]
    return identities, authors.dropna().astype(int)


def _find_rare_names(names: pd.Series, codes: np.ndarray) -> np.ndarray:
    """Return a mask of the ``names`` whose two rarest words, initials aside, are rare among all names.

    ``codes`` are equal for equal names, and numbered from zero.
    """
    distinct_codes, first_rows = np.unique(codes, return_index=True)
    texts = names.take(first_rows[distinct_codes != MISSING_INDEX]).str.lower()
    # The first Han character is the family name. The underscores keep single characters from being initials.
    texts = texts.str.replace(f"^([{HAN_RANGE}]) ?(.+)", r"\1_ _\2", regex=True)
    texts = texts.str.replace(",", " ").str.replace(".", " ").str.replace("-", "")
    word_lists = pc.utf8_split_whitespace(pa.chunked_array(to_arrow(texts, ARROW_TEXT)).combine_chunks())
    is_word = np.asarray(pc.utf8_length(word_lists.flatten())) > 1
    owners = pc.list_parent_indices(word_lists).to_numpy()[is_word]
    words = word_lists.flatten().dictionary_encode().indices.to_numpy()[is_word]
    other_counts = np.bincount(words)[words] - 1
    other_counts = other_counts[np.lexsort((other_counts, owners))]
    word_counts = np.bincount(owners, minlength=len(texts))
    starts = (word_counts.cumsum() - word_counts)[word_counts > 1]
    is_rare = np.zeros(len(texts) + 1, bool)  # MISSING_INDEX addresses the extra element.
    is_rare[owners[starts]] = other_counts[starts] * other_counts[starts + 1] <= MAX_EXPECTED_NAMESAKES * len(
        texts
    )
    return is_rare[codes]
