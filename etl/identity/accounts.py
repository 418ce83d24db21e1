"""Determine which accounts belong to the same person."""

import numpy as np
import pandas as pd

from etl.grouping import build_edges_by_key, label_connected_components
from etl.identity.names import are_names_compatible, normalize_names

# An email or ORCID used under more distinct names than this is a placeholder or an office's, not a person's.
MAX_NAMES_PER_IDENTIFIER = 3
# An address whose mailbox the source system has hidden, such as ****@example.org or j***n@example.org.
MASKED_EMAIL_PATTERN = r"(?:[^@]*(?:\*\*|••|…)[^@]*|\*)@"
_PLACEHOLDER_EMAIL_PATTERN = (
    r"(no-?_?(reply|e?-?mail|ne|body|one)|do-?not-?reply|unknown|null|n/?a|test|dummy|anon(ymous)?|placeholder"
    r"|missing|e?mail|tb[ad]|x+|deleted|removed|admin|info|office|editor(ial)?|authors?|reviewer)@|[^@]*$"
    f"|{MASKED_EMAIL_PATTERN}"
)
# All zeros, one repeated digit, or the fictitious researcher whose iD is the example on ORCID's forms.
_PLACEHOLDER_ORCID_PATTERN = (
    r"(0000-0000-0000-000.|0000-0002-1825-0097|(1{4}-){3}1111|(9{4}-){3}9999|1234-.*)"
)

Edges = tuple[np.ndarray, np.ndarray]


def remove_masked_emails(emails: pd.Series) -> pd.Series:
    return emails.mask(emails.str.match(MASKED_EMAIL_PATTERN, na=False))


def build_contact_ids(suggestions: pd.DataFrame) -> pd.Series:
    """Return the ids that findings give suggested reviewers: the email, or a name within one submission."""
    names = suggestions["name"].fillna(suggestions["orcid"]).astype("str")
    return (
        suggestions["email"]
        .astype("str")
        .fillna(names + " (" + suggestions["submission_id"].astype("str") + ")")
    )


def get_personal_identifiers(accounts: pd.DataFrame) -> pd.DataFrame:
    """Return the ``email`` and ``orcid`` columns with placeholders blanked."""
    emails, orcids = accounts["email"], accounts["orcid"]
    return pd.DataFrame(
        {
            "email": emails.mask(emails.str.match(_PLACEHOLDER_EMAIL_PATTERN, na=False)),
            "orcid": orcids.mask(orcids.str.fullmatch(_PLACEHOLDER_ORCID_PATTERN, na=False)),
        }
    )


def link_accounts(accounts: pd.DataFrame) -> pd.DataFrame:
    """Return two labels per account, each the row index of the earliest registered account of its group.

    ``identifier_group`` joins the accounts that share an email or ORCID. ``person`` joins them only if their
    names are compatible or they share both, because people type each other's. A name alone joins nothing.
    ``accounts`` has the columns of the ``people`` table and a range index.
    """
    identifiers = get_personal_identifiers(accounts)
    group_edges, person_edges = [], []
    for column in identifiers:
        rows = _select_sharing_accounts(accounts, identifiers[column], identifiers["orcid"])
        group_edges.append(build_edges_by_key(rows, "index", ["group"]))
        person_edges += _build_same_person_edges(rows)
        person_edges.append(
            build_edges_by_key(rows.dropna(subset=list(identifiers)), "index", ["group", *identifiers])
        )
    registered_at = accounts["registered_at"]
    return pd.DataFrame(
        {
            "person": _label_by_earliest_account(registered_at, person_edges),
            "identifier_group": _label_by_earliest_account(registered_at, group_edges),
        }
    )


def _select_sharing_accounts(
    accounts: pd.DataFrame, identifiers: pd.Series, orcids: pd.Series
) -> pd.DataFrame:
    """Return the accounts whose identifier is repeated, with ``index``, ``name_key`` and ``group``."""
    codes = identifiers.factorize()[0] + 1
    is_repeated = (codes > 0) & (np.bincount(codes)[codes] > 1)
    rows = (
        accounts[is_repeated].assign(identifier=codes[is_repeated], orcid=orcids[is_repeated]).reset_index()
    )
    rows["name_key"] = normalize_names(rows["name"])
    rows["distinct_name"] = rows["name_key"].fillna(rows["person_id"])
    by_identifier = rows.groupby("identifier")
    # Two ORCIDs with one email are two people. A communal identifier links only accounts of equal name.
    is_communal = (by_identifier["distinct_name"].transform("nunique") > MAX_NAMES_PER_IDENTIFIER) | (
        by_identifier["orcid"].transform("nunique") > 1
    )
    rows["group"] = rows.groupby(["identifier", rows["distinct_name"].where(is_communal, "")]).ngroup()
    return rows.sort_values("name_key", kind="stable")


def _build_same_person_edges(rows: pd.DataFrame) -> list[Edges]:
    """Connect the accounts of each ``group`` whose names are compatible.

    A nameless account is connected to one other only, so that it never joins two people.
    """
    is_nameless = rows["name_key"].isna().to_numpy()
    sources, first_accounts = build_edges_by_key(rows, "index", ["group"])
    named = rows.loc[~is_nameless, ["index", "group", "name", "name_key"]]
    spellings = named.drop_duplicates(["group", "name_key"])
    pairs = spellings.merge(spellings, on="group").query("index_x < index_y")
    pairs = pairs[are_names_compatible(pairs["name_x"], pairs["name_y"], default=True)]
    return [
        (sources[is_nameless], first_accounts[is_nameless]),
        build_edges_by_key(named, "index", ["group", "name_key"]),
        (pairs["index_x"].to_numpy(), pairs["index_y"].to_numpy()),
    ]


def _label_by_earliest_account(registered_at: pd.Series, edges: list[Edges]) -> np.ndarray:
    """Return, per account, the row index of the earliest registered account in its connected component."""
    linked_rows, edge_nodes = np.unique(np.concatenate(edges, axis=1).astype(np.int64), return_inverse=True)
    # Nodes are numbered in order of registration, so that a component's label is its oldest account.
    order = registered_at.take(linked_rows).reset_index(drop=True).sort_values(kind="stable").index
    ranks = np.argsort(order)
    oldest_ranks = label_connected_components(len(linked_rows), *ranks[edge_nodes.reshape(2, -1)])[ranks]
    labels = np.arange(len(registered_at))
    labels[linked_rows] = linked_rows[order[oldest_ranks]]
    return labels
