"""Extraction of the people whom a sheet describes by name, email and so on, instead of by id.

``cells`` is a sheet under its targets, and a role is a target prefix such as "reviews.reviewer_".
"""

import pandas as pd

from etl.extract.mapping.columns import CONTACT_ATTRIBUTES, EDITOR, PERSON_ATTRIBUTES, REVIEWER
from etl.identity.names import HAN_RANGE
from etl.parsing.cells import clean_emails, mask_placeholders
from etl.parsing.chinese_names import remove_name_padding
from etl.parsing.person_lists import (
    count_entries,
    has_supervising_role,
    parse_people,
    split_names,
    split_values,
)

PEOPLE_COLUMNS = ["name", *CONTACT_ATTRIBUTES, "person_id"]
_LIST_SEPARATOR = "[;；、]"


def get_column(cells: pd.DataFrame, target: str) -> pd.Series:
    """Return the column, or an all-NaN column if it is absent."""
    return cells[target] if target in cells else pd.Series(None, cells.index, "str")


def has_person_columns(cells: pd.DataFrame, role: str) -> bool:
    return any(role + attribute in cells for attribute in PERSON_ATTRIBUTES)


def build_full_names(cells: pd.DataFrame, role: str) -> pd.Series:
    """Return the role's names, with blanks filled from its given and family names."""
    given, family = (
        get_column(cells, role + attribute).fillna("") for attribute in ("given_name", "family_name")
    )
    is_chinese = (family + given).str.fullmatch(f"[{HAN_RANGE}]+")
    joined = (given + " " + family).mask(is_chinese, family + given).str.strip()
    return remove_name_padding(get_column(cells, role + "name")).fillna(joined.mask(joined == ""))


def extract_people(cells: pd.DataFrame, role: str, submission_ids: pd.Series) -> pd.DataFrame:
    """Return the role's person in each row, with ``PEOPLE_COLUMNS``. Of several, the first is taken."""
    names = build_full_names(cells, role)
    attributes = pd.DataFrame({name: get_column(cells, role + name) for name in CONTACT_ATTRIBUTES})
    is_list = names.str.contains(_LIST_SEPARATOR)
    people = _describe_people(names.mask(is_list), attributes)
    if is_list.any():
        listed = split_people(names[is_list], attributes[is_list])
        # The handling editor, rather than the editor-in-chief, is the one who chose the reviewers.
        listed = listed.sort_values("is_supervisor", kind="stable").droplevel(1)
        people.loc[is_list] = listed[~listed.index.duplicated()].reindex(people.index[is_list])[list(people)]
    id_target = role + ("id" if role.endswith("_") else "person_id")
    if id_target in cells:
        return people.assign(person_id=mask_placeholders(cells[id_target], "person"))[PEOPLE_COLUMNS]
    names = people["label"] if role in (REVIEWER, EDITOR) else build_local_ids(people["name"], submission_ids)
    return people.assign(person_id=clean_emails(people["email"]).fillna(names))[PEOPLE_COLUMNS]


def build_local_ids(names: pd.Series, submission_ids: pd.Series) -> pd.Series:
    """Return ids that hold within one submission. Many authors share a name, so it links no two of them."""
    return names + " (" + submission_ids + ")"


def split_people(names: pd.Series, attributes: pd.DataFrame) -> pd.DataFrame:
    """Return one row per person in the lists ``names``, indexed by row label and position from 1.

    A list in ``attributes`` is paired with the names only if it is as long. Otherwise emails stand for the
    people instead of the names, and the other attributes are omitted.
    """
    entries = split_names(names)
    lists = {attribute: split_values(cells, attribute) for attribute, cells in attributes.items()}
    emails = lists.get("email", entries[:0])
    email_counts = count_entries(emails)
    unpaired_rows = email_counts.index[email_counts != count_entries(entries).reindex(email_counts.index)]
    entries = pd.concat(
        [
            entries[~entries.index.isin(unpaired_rows, level=0)],
            emails[emails.index.isin(unpaired_rows, level=0)].dropna(),
        ]
    ).sort_index()
    counts = count_entries(entries)
    paired = pd.DataFrame(None, entries.index, list(CONTACT_ATTRIBUTES), "str")
    for attribute, values in lists.items():
        is_aligned = count_entries(values).reindex(counts.index).eq(counts) & ~counts.index.isin(
            unpaired_rows
        )
        paired[attribute] = values[values.index.isin(counts.index[is_aligned], level=0)].reindex(
            entries.index
        )
    return _describe_people(entries, paired).assign(is_supervisor=has_supervising_role(entries))


def _describe_people(entries: pd.Series, attributes: pd.DataFrame) -> pd.DataFrame:
    """Return ``attributes`` with ``name`` and ``label``, and with blanks filled from the name's cell."""
    parsed = parse_people(entries)
    filled = {name: attributes[name].fillna(parsed[name]) for name in ("email", "affiliation")}
    return attributes.assign(**filled, name=parsed["name"], label=parsed["label"])
