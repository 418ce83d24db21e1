"""Conversion of integer codes and day numbers to exported values."""

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.sampling import hash_to_uniform
from ..core.schema import SECONDS_PER_DAY

# First octets that include no private or reserved range.
PUBLIC_OCTETS = [octet for octet in range(1, 224) if octet not in (10, 100, 127, 169, 172, 192, 198, 203)]
BROWSERS = (
    "Chrome/{} Windows",
    "Chrome/{} macOS",
    "Edge/{} Windows",
    "Safari/{} macOS",
    "Firefox/{} Windows",
    "Chrome/{} Android",
)
BROWSER_SKEW = 2.5  # Exponent that favours the first browsers.
VERSION_ZERO_DAY, DAYS_PER_VERSION, VERSION_COUNT = 14_000, 50, 200
MAX_VERSION_LAG, VERSION_LAG_SKEW = 6, 4  # The exponent keeps most devices near the newest version.


def decode_categories(categories: pd.Series | tuple[str, ...] | list[str], codes: Array) -> pd.Series:
    """Return `categories[codes]`, with null for -1."""
    return pd.Series(pd.Series(categories, dtype="str").array.take(codes, allow_fill=True))


def to_timestamps(days: Array, end_day: float = np.inf) -> pd.Series:
    """Return timestamps rounded to the second, with null from `end_day` on."""
    seconds = np.round(np.where(days < end_day, days, np.nan) * SECONDS_PER_DAY)
    return pd.Series(seconds.astype("datetime64[s]").astype("datetime64[us]"))


def format_ip_addresses(codes: Array) -> pd.Series:
    """Return a public IPv4 address per code."""
    unique, inverse = np.unique(codes, return_inverse=True)
    ip_addresses = [
        f"{PUBLIC_OCTETS[(c >> 24) * 5 % len(PUBLIC_OCTETS)]}.{c >> 16 & 255}.{c >> 8 & 255}.{c & 255}"
        for c in unique.tolist()
    ]
    return decode_categories(ip_addresses, inverse)


def format_fingerprints(codes: Array) -> pd.Series:
    """Return a 48-bit hexadecimal device fingerprint per code."""
    unique, inverse = np.unique(codes, return_inverse=True)
    return decode_categories([f"{code * 0x9E3779B97F4B % 2**48:012x}" for code in unique.tolist()], inverse)


def format_user_agents(codes: Array, days: Array) -> pd.Series:
    """Return a user-agent string per device code, with a browser version that was recent on that day."""
    browser = (hash_to_uniform(codes, salt=3) ** BROWSER_SKEW * len(BROWSERS)).astype(int)
    lag = MAX_VERSION_LAG * hash_to_uniform(codes, salt=4) ** VERSION_LAG_SKEW
    version = ((days - VERSION_ZERO_DAY) / DAYS_PER_VERSION - lag).astype(int).clip(0, VERSION_COUNT - 1)
    user_agents = [f"Mozilla/5.0 {name.format(n)}" for name in BROWSERS for n in range(VERSION_COUNT)]
    return decode_categories(user_agents, browser * VERSION_COUNT + version)
