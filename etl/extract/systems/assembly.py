"""Operations that all readers use to turn a system's records into the input tables."""

import pandas as pd

Tables = dict[str, pd.DataFrame]

# A null in these columns overwrites a stored value: a reopened submission, an invitation sent again.
_KEPT_WHEN_NULL = ["decision", "decided_at", "responded_at", "completed_at"]
PEOPLE_COLUMNS = ["person_id", "name", "email", "affiliation", "country", "orcid", "registered_at"]
# An IP address that a larger fraction of all accounts use is the site's reverse proxy.
_PROXY_ACCOUNT_FRACTION = 0.5


def finalize_tables(**tables: pd.DataFrame) -> Tables:
    """Return ``tables`` without the empty ones, and without all-null columns other than _KEPT_WHEN_NULL."""
    return {
        name: table.loc[:, table.notna().any() | table.columns.isin(_KEPT_WHEN_NULL)].reset_index(drop=True)
        for name, table in tables.items()
        if len(table)
    }


def lookup_values(keys: pd.Series, values: pd.Series) -> pd.Series:
    """Return ``values[keys]``, indexed like ``keys``. An absent key gives null, a repeated one its first."""
    values = values[values.index.notna() & ~values.index.duplicated()]
    return values.reindex(keys).set_axis(keys.index)


def match_rows(rows: pd.DataFrame, candidates: pd.DataFrame) -> pd.Series:
    """Return a mask of the ``rows`` that occur in ``candidates``. Columns are compared by position."""
    return pd.Series(pd.MultiIndex.from_frame(rows).isin(pd.MultiIndex.from_frame(candidates)), rows.index)


def format_ids(numbers: pd.Series) -> pd.Series:
    """Return numeric primary keys as strings with no decimal point."""
    return numbers.astype("Int64").astype("str")


def strip_text(cells: pd.Series) -> pd.Series:
    """Return ``cells`` as stripped strings, with null for empty ones."""
    cells = cells.astype("str").str.strip()
    return cells.mask(cells == "")


def join_words(*parts: pd.Series) -> pd.Series:
    """Join the non-null ``parts`` of each row, such as given and family name, with single spaces."""
    first, *others = (strip_text(part) for part in parts)
    return strip_text(first.str.cat(others, sep=" ", na_rep="").str.replace(r"\s+", " ", regex=True))


def normalize_emails(emails: pd.Series) -> pd.Series:
    """Return stripped, lower-case emails, which are the person ids in systems that have no others."""
    return strip_text(emails).str.lower()


def extract_surnames(names: pd.Series) -> pd.Series:
    """Return each name's last word, normalized. It does not change with initials and middle names."""
    return names.str.replace(r"^.* ", "", regex=True).str.normalize("NFKC").str.lower()


def build_author_ids(authors: pd.DataFrame) -> pd.Series:
    """Return person ids for authors with no account, from their ``email``, ``name`` and ``submission_id``.

    Submitters and staff often enter one email for many authors, so the id includes the surname.
    An author with no email gets an id that is local to the submission.
    """
    emails, names = normalize_emails(authors["email"]), authors["name"]
    person_ids = (extract_surnames(names) + " (" + emails + ")").fillna(emails)
    return person_ids.fillna(names + " (" + authors["submission_id"] + ")")


def build_authorships(authors: pd.DataFrame) -> pd.DataFrame:
    """Return ``submission_id``, ``person_id`` and 1-based ``position`` for ``authors`` in byline order."""
    authorships = authors[["submission_id", "person_id"]].dropna().drop_duplicates()
    return authorships.assign(position=authorships.groupby("submission_id").cumcount() + 1)


def build_people(*sources: pd.DataFrame) -> pd.DataFrame:
    """Return one row per ``person_id``, with the first non-null value in ``sources`` for each column."""
    rows = pd.concat([source.filter(PEOPLE_COLUMNS) for source in sources], ignore_index=True)
    return rows.groupby("person_id", as_index=False).first()


def join_report_parts(parts: pd.Series) -> pd.Series:
    """Return one text per index value: its distinct non-empty ``parts``, in order, as paragraphs."""
    rows = strip_text(parts).dropna().rename_axis("report").rename("part").reset_index().drop_duplicates()
    return rows.groupby("report")["part"].agg("\n\n".join).astype("str")


def find_staff_addresses(uses: pd.DataFrame, by_staff: pd.Series) -> pd.Series:
    """Return a mask of the ``uses`` (account, IP address) at the address of another account that is staff."""
    staff_uses = uses[by_staff].dropna().drop_duplicates()
    staff_counts = lookup_values(uses.iloc[:, 1], staff_uses.iloc[:, 1].value_counts())
    return staff_counts > match_rows(uses, staff_uses).astype(int)


def mask_proxy_ip_addresses(events: pd.DataFrame) -> pd.DataFrame:
    """Return ``events`` with a null ``ip`` where it is the site's reverse proxy, which identifies nobody."""
    pairs = events.dropna(subset=["ip", "person_id"]).drop_duplicates(["ip", "person_id"])
    account_counts = pairs["ip"].value_counts()
    threshold = max(1, pairs["person_id"].nunique() * _PROXY_ACCOUNT_FRACTION)
    proxies = account_counts.index[account_counts > threshold]
    return events.assign(ip=events["ip"].mask(events["ip"].isin(proxies)))
