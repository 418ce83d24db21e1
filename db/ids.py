"""Stored ids. Those of a named system are prefixed with its name, so that two systems never collide."""

import pandas as pd

SYSTEM_SEPARATOR = "\x1f"


def add_system_prefix(ids: pd.Series, system: str | None) -> pd.Series:
    """Return the stored form of a source's ``ids``."""
    return system + SYSTEM_SEPARATOR + ids if system else ids


def strip_system_prefix(stored_id: str) -> str:
    """Return an id as its source gave it."""
    return stored_id.rpartition(SYSTEM_SEPARATOR)[2]


def strip_system_prefixes(stored_ids: pd.Series) -> pd.Series:
    """Return ids as their sources gave them."""
    return stored_ids.str.replace(f"^[^{SYSTEM_SEPARATOR}]*{SYSTEM_SEPARATOR}", "", regex=True)


def extract_systems(stored_ids: pd.Series) -> pd.Series:
    """Return the system name of each id, or an empty string where it has no prefix."""
    return stored_ids.str.replace(f"{SYSTEM_SEPARATOR}?[^{SYSTEM_SEPARATOR}]*$", "", regex=True)
