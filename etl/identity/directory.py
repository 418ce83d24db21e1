"""Every place where the stored log names a person, for access control and erasure to search."""

from collections.abc import Collection
from functools import cached_property

import pandas as pd
from sqlalchemy import Connection

from db.ids import strip_system_prefixes
from db.repositories.records import read_bylines, read_person_directory
from etl.identity.accounts import get_personal_identifiers, link_accounts
from etl.identity.names import NameIndex, normalize_names, split_bylines

# An id made from a name may end in a submission id or an institution.
_QUALIFIER_PATTERN = r" \(.*\)$"


def is_known_by_name_only(people: pd.DataFrame) -> pd.Series:
    """Return a mask of the ``people`` rows whose id was made from the name, for want of an id or email."""
    ids = strip_system_prefixes(people["person_id"]).str.replace(_QUALIFIER_PATTERN, "", regex=True)
    candidates = ids[people["email"].isna() & ids.str.contains("[^!-~]")]  # With a space, or not ASCII.
    is_spelling = normalize_names(candidates) == normalize_names(people["name"][candidates.index])
    return (ids == people["name"]) & people["email"].isna() | is_spelling.reindex(
        people.index, fill_value=False
    )


class PersonDirectory:
    """``accounts`` has a row per person id in the log, and ``bylines`` a row per name in a byline."""

    def __init__(self, connection: Connection) -> None:
        accounts = read_person_directory(connection).sort_values("person_id", ignore_index=True)
        source_ids = strip_system_prefixes(accounts["person_id"])
        # An id that has no ``people`` row may itself be an email or a name.
        is_email = source_ids.str.fullmatch(r"[^@\s]+@[^@\s]+")
        is_name = source_ids.str.contains("[^!-~]") & ~source_ids.str.contains(r"[\d@]")
        self.accounts = accounts.assign(
            source_id=source_ids,
            email=accounts["email"].fillna(source_ids.where(is_email)).str.lower(),
            name=accounts["name"].fillna(source_ids.where(is_name)),
        )
        bylines = read_bylines(connection).set_index("submission_id")["authors"]
        self.bylines = split_bylines(bylines).rename("name").reset_index()

    @cached_property
    def links(self) -> pd.DataFrame:
        """The result of ``link_accounts``, with the index of ``accounts``."""
        return link_accounts(self.accounts)

    @cached_property
    def identifiers(self) -> pd.DataFrame:
        """The emails and ORCIDs that are not placeholders, with the index of ``accounts``."""
        return get_personal_identifiers(self.accounts)

    @cached_property
    def account_names(self) -> NameIndex:
        return NameIndex(self.accounts["name"])

    @cached_property
    def byline_names(self) -> NameIndex:
        return NameIndex(self.bylines["name"])

    def match_accounts(self, values: Collection[str]) -> pd.Series:
        """Return a mask of the accounts whose stored id, source id or email is in ``values``."""
        return (
            self.accounts["person_id"].isin(values)
            | self.accounts["source_id"].isin(values)
            | self.accounts["email"].isin([value.lower() for value in values])
        )

    def expand_accounts(self, is_selected: pd.Series, link: str) -> pd.Series:
        """Return a mask of the accounts in a group of ``links[link]`` with a selected account."""
        return self.links[link].isin(self.links[link][is_selected])
