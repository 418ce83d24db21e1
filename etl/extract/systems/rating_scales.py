"""Map the labels of conference rating scales to a journal's four recommendations."""

from collections.abc import Sequence

import pandas as pd

_WEAK_PREFIX = r"(?:weak(?:ly)?|lean(?:ing)?|borderline)\W+(?:to(?:wards?)? )?"
# The first pattern that matches wins. The last four are for stock scales that avoid "accept" and "reject":
# HotCRP's "identify the champion" and percentile scales, OpenReview's default, and ACL Rolling Review's.
_LABEL_PATTERNS = [
    ("major revision", rf"{_WEAK_PREFIX}reject|marginally below|major revision"),
    ("minor revision", rf"{_WEAK_PREFIX}accept|marginally above|minor revision"),
    ("reject", r"\breject"),
    ("accept", r"\baccept\b"),
    ("reject", r"\bbottom \d+%|trivial or wrong|do not resubmit"),
    ("major revision", r"^weak paper|^top 50% but not|borderline findings|resubmit (?:after )?next cycle"),
    ("minor revision", r"will not champion|^top 25% but not|borderline conference|= findings"),
    ("accept", r"will champion|\btop (?:5|10)%|\baward\b|= conference"),
]
_ABSTENTION_PATTERN = r"(?i)\bn/a\b|not applicable|abstain|no opinion|cannot|unable"


def map_rating_labels(labels: pd.Series) -> pd.Series:
    """Return the recommendation for each label. A bare number gives null: every venue has its own scale."""
    labels = labels.astype("str").str.lower()
    cases = [(labels.str.contains(pattern), value) for value, pattern in _LABEL_PATTERNS]
    return pd.Series(index=labels.index, dtype="str").case_when(cases)


def map_rating_scale(symbols: Sequence[object], labels: Sequence[str]) -> dict[str, str]:
    """Return the recommendation by ``format_rating(symbol)``, for a scale in ascending or descending order.

    An unrecognized label takes the value that its position implies: that of two equal neighbors, or
    accept or reject beyond the last label with that value. Otherwise its symbol is omitted.
    """
    keyed = pd.Series(dict(zip(map(format_rating, symbols), labels, strict=False)), dtype="str")
    values = map_rating_labels(keyed)
    previous, following = values.ffill(), values.bfill()
    inferred = previous.where(previous == following)
    if values.nunique() > 1:
        nearest = previous.where(following.isna()).fillna(following.where(previous.isna()))
        inferred = inferred.fillna(nearest.where(nearest.isin(["accept", "reject"])))
    return values.fillna(inferred.mask(keyed.str.contains(_ABSTENTION_PATTERN))).dropna().to_dict()


def format_rating(rating: object) -> str:
    """Return a key under which 4, 4.0 and "4" are equal."""
    return str(rating).strip().removesuffix(".0")
