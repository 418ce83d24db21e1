"""Read OJS's ``*_settings`` tables, which have one row per entity, setting name and locale."""

import pandas as pd

from etl.extract.systems.assembly import lookup_values, strip_text
from etl.extract.systems.database import SourceDatabase


def read_settings(database: SourceDatabase, entity: str, locales: pd.Series, *names: str) -> pd.DataFrame:
    """Return one column per setting in ``names`` from ``{entity}_settings``, indexed like ``locales``.

    ``locales`` maps each entity's id to its preferred locale. English is the fallback, then any other.
    """
    key = f"{entity}_id"
    rows = database.read_table(
        f"{entity}_settings", key, "locale", "setting_name", "setting_value", setting_name=names
    )
    rows = rows.assign(
        setting_value=strip_text(rows["setting_value"]),
        not_preferred=rows["locale"].ne(lookup_values(rows[key], locales)),
        not_english=~rows["locale"].str.startswith("en"),
    )
    selected = (
        rows.dropna(subset="setting_value")
        .sort_values(["not_preferred", "not_english", "locale"])
        .drop_duplicates([key, "setting_name"])
    )
    wide = selected.pivot(index=key, columns="setting_name", values="setting_value")
    return wide.reindex(index=locales.index, columns=list(names)).astype("str")
