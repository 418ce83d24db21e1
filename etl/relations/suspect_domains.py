"""Email domains that are disposable, or that imitate the domain of the user's institution."""

import numpy as np
import pandas as pd
from disposable_email_domains import blocklist as disposable_domains
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from etl.relations.email_domains import describe_email_hosts
from etl.relations.suggested_reviewers import get_suggestions
from etl.relations.teams import get_editors
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot

MIN_MISSPELLED_LENGTH = 5  # Of a label. Shorter ones are acronyms, which differ in one letter by chance.
# A restricted suffix spelled inside a name that anyone can register: "ox-ac-uk.org", "mit.edu.mailbox.net".
_FALSE_SUFFIX_PATTERN = r"[a-z0-9](?:-(?:edu|(?:edu|ac)-[a-z]{2})\.|\.(?:edu|ac\.[a-z]{2})\.[a-z-]{3,})"
MAX_FALSE_SUFFIX_USERS = 2  # Of one institution. With more, such a domain may be that institution's own.
# Words that make a name look academic or official. Hospitals, alumni and departments use others.
_AFFIX = r"(?:edu|ac|uni|univ[a-z]*|e?mail|webmail|staff|faculty|campus|official|online|web)"
_AFFIX_PATTERN = rf"^(?:{_AFFIX}-|e?mail|webmail)+|(?:-{_AFFIX}|edu|e?mail|univ[a-z]*)+(?:-[a-z]{{2}})?$"
_GENERIC_SUFFIXES = ("com", "org", "net", "info", "co")
# Pairs that look alike in print -> the form in which labels are compared.
_CONFUSABLES = {"rn": "m", "vv": "w", "0": "o", "[1i]": "l", "-": ""}


@cache_per_snapshot
def find_suspect_emails(snapshot: Snapshot) -> pd.DataFrame:
    """Return the accounts and suggestions with a disposable or look-alike domain.

    Columns: ``account`` or ``suggestion`` (the index of ``get_suggestions``; the other is ``MISSING_INDEX``),
    ``institution``, ``domain``, and ``pattern``, which is one of:

    - "disposable": a throwaway mailbox service.
    - "imitation": the institution's domain with an academic suffix or word added.
    - "misspelling": one edit from the institution's domain, and open to registration.
    - "false_suffix": an academic suffix inside an open domain, with no genuine domain to compare.
    - "typo": a misspelling under a suffix that only institutions can register.
    - "other_suffix": the institution's domain under another suffix.

    For a look-alike, ``genuine_domain`` is what it resembles; see ``get_institution_emails``.
    """
    emails = _get_emails(snapshot)
    disposable = emails[emails["is_disposable"]].assign(pattern="disposable")
    look_alikes = emails.merge(_find_look_alike_domains(snapshot))
    false_suffixes = emails[emails["has_false_suffix"]]
    user_counts = false_suffixes.groupby(["domain", "institution"])["person"].transform("nunique")
    false_suffixes = false_suffixes[user_counts <= MAX_FALSE_SUFFIX_USERS].assign(pattern="false_suffix")
    rows = pd.concat([disposable, look_alikes, false_suffixes], ignore_index=True)
    rows = rows.drop_duplicates(["account", "suggestion"])
    return rows[["account", "suggestion", "institution", "domain", "pattern", "genuine_domain"]]


def count_email_users(snapshot: Snapshot) -> int:
    """Return the number of people, suggested ones included, who have an email."""
    return _get_emails(snapshot)["person"].nunique()


@cache_per_snapshot
def get_institution_emails(snapshot: Snapshot) -> pd.DataFrame:
    """Return a row per ``person``, ``institution`` and ``domain`` that is no public provider's."""
    emails = _get_emails(snapshot).query("account >= 0 and institution >= 0")
    return emails[~emails["is_provider"] & ~emails["is_disposable"]].drop_duplicates(
        ["person", "institution", "domain"]
    )


@cache_per_snapshot
def find_verified_suggestions(snapshot: Snapshot) -> np.ndarray:
    """Return the suggestions whose domain only institutions can register, or is their institution's."""
    emails = _get_emails(snapshot).query("suggestion >= 0")
    emails = emails[~emails["suggestion"].isin(find_suspect_emails(snapshot)["suggestion"])]
    users = get_institution_emails(snapshot)[["institution", "domain", "person"]]
    shared = emails.merge(users, on=["institution", "domain"]).query("person_x != person_y")
    return np.union1d(emails["suggestion"][emails["is_restricted"]], shared["suggestion"])


@cache_per_snapshot
def _get_emails(snapshot: Snapshot) -> pd.DataFrame:
    """Return the emails of accounts and suggestions, with the columns of ``describe_email_hosts``."""
    columns = ["email", "person", "institution"]
    parts = [snapshot.accounts[columns].reset_index(names="account").assign(suggestion=MISSING_INDEX)]
    if snapshot.has_columns("suggestions.email"):
        parts.append(
            get_suggestions(snapshot)[columns].reset_index(names="suggestion").assign(account=MISSING_INDEX)
        )
    rows = pd.concat(parts).dropna(subset="email")
    codes, hosts = rows["email"].str.replace("^.*@", "", regex=True).factorize()
    descriptions = describe_email_hosts(hosts).assign(host=hosts)
    is_listed = descriptions[["host", "domain"]].map(disposable_domains.__contains__).any(axis=1)
    is_open = ~descriptions["is_major_provider"] & ~descriptions["is_restricted"]
    descriptions["is_disposable"] = is_open & is_listed.astype(bool)
    descriptions["has_false_suffix"] = is_open & descriptions["host"].str.contains(_FALSE_SUFFIX_PATTERN)
    return rows.reset_index(drop=True).join(descriptions.take(codes).reset_index(drop=True))


def _find_look_alike_domains(snapshot: Snapshot) -> pd.DataFrame:
    """Return ``institution``, ``host``, ``genuine_domain`` and ``pattern`` of each look-alike."""
    users = get_institution_emails(snapshot)
    user_counts = users.groupby(["institution", "domain"]).size().rename("user_count")
    genuine = users.drop_duplicates(["institution", "domain"]).join(user_counts, on=["institution", "domain"])
    genuine = genuine[~genuine["has_false_suffix"]]
    emails = _get_emails(snapshot)
    editor_domains = emails["domain"][emails["person"].isin(get_editors(snapshot))]
    candidates = emails[~emails["is_provider"] & (emails["institution"] != MISSING_INDEX)]
    candidates = candidates.drop_duplicates(["institution", "host"]).join(
        user_counts, on=["institution", "domain"]
    )
    columns = ["institution", "domain", "is_restricted", "user_count"]
    pairs = candidates[[*columns, "host"]].merge(
        genuine[columns], on="institution", suffixes=("", "_genuine")
    )
    pairs = pairs[pairs["domain"] != pairs["domain_genuine"]].fillna({"user_count": 0})
    columns = ["institution", "host", "genuine_domain", "pattern"]
    if pairs.empty:
        return pairs.assign(genuine_domain=pairs["domain_genuine"], pattern="")[columns]
    label, genuine_label = (
        pairs[name].str.replace(r"\..*", "", regex=True) for name in ("domain", "domain_genuine")
    )
    suffix = pairs["domain"].str.replace(r"^[^.]*\.", "", regex=True)
    is_open = ~pairs["is_restricted"]
    is_minority = (pairs["user_count"] < pairs["user_count_genuine"]) & ~pairs["domain"].isin(editor_domains)
    is_outranked = is_open & (is_minority | pairs["is_restricted_genuine"])

    stem, genuine_stem = (each.str.replace(_AFFIX_PATTERN, "", regex=True) for each in (label, genuine_label))
    # The genuine name may also be a subdomain, as in "mit.edu.mailbox.net", or lose its dots.
    dashed_host, dashed_genuine = (
        "-" + pairs[name].str.replace(".", "-") for name in ("host", "domain_genuine")
    )
    has_genuine_name = np.char.find(dashed_host.to_numpy(str), (dashed_genuine + "-").to_numpy(str)) >= 0
    has_affix = (stem != label) & (label != genuine_label) & _is_same_stem(stem, genuine_stem)
    # Names such as "uni-x.de" and "universite-x.fr" are customary in the institution's own country.
    is_same_country = (suffix.str.len() == 2) & (suffix == pairs["domain_genuine"].str[-2:])
    is_customary = is_same_country & label.str.match("uni(?:v[a-z]*)?-")
    is_misspelled = (
        (label != genuine_label)
        & (genuine_label.str.len() >= MIN_MISSPELLED_LENGTH)
        & ((_compute_edit_distances(label, genuine_label) == 1) | _are_confusable(label, genuine_label))
    )
    is_respelled = _normalize_spelling(label) == _normalize_spelling(genuine_label)
    patterns = {
        "imitation": is_outranked & (has_genuine_name | (has_affix & ~is_customary)),
        "misspelling": is_outranked & is_misspelled & ~(is_respelled & ~suffix.isin(_GENERIC_SUFFIXES)),
        "typo": is_minority & is_misspelled & ~is_respelled,
        "other_suffix": is_outranked & is_minority & (label == genuine_label),
    }
    pairs["rank"] = np.select(list(patterns.values()), range(len(patterns)), len(patterns))
    pairs = pairs[pairs["rank"] < len(patterns)].sort_values(
        ["rank", "user_count_genuine", "domain_genuine"], ascending=[True, False, True]
    )
    pairs = pairs.assign(
        pattern=np.array(list(patterns))[pairs["rank"]], genuine_domain=pairs["domain_genuine"]
    )
    return pairs.drop_duplicates(["institution", "host"])[columns]


def _is_same_stem(stems: pd.Series, genuine_stems: pd.Series) -> pd.Series:
    """Return a mask of the pairs that are equal without hyphens, or of which one begins with the other."""
    left, right = (each.str.replace("-", "").to_numpy(str) for each in (stems, genuine_stems))
    is_long = np.minimum(np.char.str_len(left), np.char.str_len(right)) >= MIN_MISSPELLED_LENGTH - 1
    is_prefix = np.char.startswith(left, right) | np.char.startswith(right, left)
    return pd.Series((left == right) | (is_long & is_prefix), stems.index)


def _compute_edit_distances(left: pd.Series, right: pd.Series) -> np.ndarray:
    """Return the edit distance of each pair, in which swapping two adjacent letters is one edit."""
    return cpdist(left.tolist(), right.tolist(), scorer=OSA.distance).ravel()


def _are_confusable(left: pd.Series, right: pd.Series) -> pd.Series:
    for pattern, replacement in _CONFUSABLES.items():
        left, right = (each.str.replace(pattern, replacement, regex=True) for each in (left, right))
    return left == right


def _normalize_spelling(labels: pd.Series) -> pd.Series:
    """Remove hyphens and the "e" of an umlaut, in which an institution's own domains differ."""
    return labels.str.replace("-", "").str.replace("([aou])e", r"\1", regex=True)
