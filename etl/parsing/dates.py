"""Date parsing. The order of day, month and year is inferred per column, never per cell."""

from dataclasses import dataclass
from functools import cached_property
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from db.bulk.frames import ARROW_TEXT, to_arrow
from db.errors import InputError

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = DATE_ORDERS = ("day-first", "month-first", "year-first")

_MONTHS = """jan january|feb february|mar march|apr april|may|jun june|jul july|aug august|sep sept september
    |oct october|nov november|dec december"""
_MONTH_NUMBERS = {
    name: number for number, names in enumerate(_MONTHS.split("|"), 1) for name in names.split()
}
# CST, IST and BST each name several zones, so such times are parsed in the user's time zone.
_UTC_OFFSET_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "kst": 9}
_UTC_OFFSET_HOURS |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "hkt": 8}
_NORMALIZATION_RULES = (
    (r"^'|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?|(星期|周)[一二三四五六日天]|\(.*\)|\b(at|of)\b|秒", " "),
    (r"(\d)(st|nd|rd|th)\b", r"\1"),
    (r"[年月\x{2010}-\x{2015}]", "-"),
    (r"[时点分]", ":"),
    (r"上午|a\.m\.", " am "),
    (r"下午|晚上|p\.m\.", " pm "),
    (r"(:\d\d),(\d)", r"\1.\2"),
    (r"[日号,\s]+", " "),
    (r"^ |[ :]+$", ""),
    (r"^(\d{4})(\d\d)(\d\d)[t ]?(\d\d):?(\d\d):?(\d\d)", r"\1-\2-\3 \4:\5:\6"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)(\.0)?$", r"\1-\2-\3"),
    (r"^(\d\d?)([a-z]{3})(\d)", r"\1 \2 \3"),
    (r"^([a-z]+ \d+) (\d+:.*) (\d{4})$", r"\1 \3 \2"),
)
_DATE = (
    r"^(?P<field1>\d{1,4}|[a-z]{3,9})[-/. ]+(?P<field2>\d\d?|[a-z]{3,9})"
    r"[-/. ]+(?P<field3>\d{4}|\d\d?)\.?"
    r"(?:[ t]+(?P<am_pm_before>am|pm)? ?(?P<hour>\d\d?)"
    r"(?:[:.](?P<minute>\d\d?)(?:[:.](?P<second>\d\d?(?:\.\d+)?))?)?"
    r" ?(?P<am_pm_after>am|pm)?)? ?(?P<zone>z|[a-z]{3,4})?"
    r" ?(?:(?P<offset_hours>[+-]\d\d?):?(?P<offset_minutes>\d\d)?)?$"
)
_ISO = r"^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([ T]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,6})?)?"
_ISO_OFFSET = r"(Z|[+-](0\d|1[0-4])(:?[0-5]\d)?)"
# Days that may not exist. Arrow would fail the whole column on one, so the regex parser takes them.
_SUSPECT_ISO_DAY = r"^\d{4}-(02-(29|3)|(0[469]|11)-31)"
_EXCEL_DAYS_BEFORE_1970 = 25_569
# Ranges in which a bare number is a timestamp: days from 1900 in Excel, and time from 1970 in Unix.
_EXCEL_DAY_RANGE = (10_000, 99_999)
_UNIX_SECOND_RANGE = (1e8, 1e10)
_UNIX_MILLISECOND_RANGE = (1e11, 1e13)
_SECONDS_PER_DAY = 86_400
_MAX_UTC_OFFSET_MINUTES = 14 * 60
_CENTURY_PIVOT = 70  # Two-digit years below this are 20xx; the others are 19xx.
_YEAR_FIRST_MARGIN_DIVISOR = 50  # Year-first must give more past dates than other orders, by 1 value in 50.
_ORDER_OUTLIER_DIVISOR = 20  # One value in 20 may contradict the column's order and count as a typo.
_MIN_SWAP_SAMPLE_SIZE = 10  # Text dates, and ISO dates, needed to detect a spreadsheet's day-month swap.
_TIME_DTYPE = "datetime64[us]"


def resolve_time_zone(name: str | None) -> str | None:
    """Return the IANA name for ``name``, which may be only the city, as in an OJS 3.3 configuration."""
    try:
        pd.Timestamp(0).tz_localize(name)
    except (KeyError, ValueError, OSError):
        suffix = "/" + str(name).strip().replace(" ", "_").lower()
        matches = sorted(zone for zone in available_timezones() if f"/{zone.lower()}".endswith(suffix))
        if len(matches) != 1:
            examples = " or ".join(matches or ["Asia/Shanghai", "UTC"])
            raise InputError(f"There is no time zone '{name}'. Give a name such as {examples}.") from None
        return matches[0]
    return name


@dataclass(frozen=True)
class DateOrderEvidence:
    """The date order that a column's own values imply."""

    order: str | None  # None if the values imply no order, or contradict each other.
    ambiguity: str | None  # Why the column cannot be parsed without an explicit order.
    is_mixed: bool = False


class DateColumn:
    """A column of date strings, tokenized once and then converted in a given date order."""

    def __init__(self, cells: pd.Series) -> None:
        self.cells = cells
        # Nearly all of a large log is ISO 8601, which Arrow parses a hundred times faster than the regex.
        is_candidate = cells.notna() & ~cells.str.match(_SUSPECT_ISO_DAY)
        self._is_naive_iso = is_candidate & cells.str.match(_ISO + ")?$")
        self._is_aware_iso = is_candidate & ~self._is_naive_iso
        self._is_aware_iso[self._is_aware_iso] = cells[self._is_aware_iso].str.match(f"{_ISO}){_ISO_OFFSET}$")
        self._is_non_iso = cells.notna() & ~self._is_naive_iso & ~self._is_aware_iso
        self._codes, self._unique_non_iso = cells[self._is_non_iso].factorize()

    @cached_property
    def _fields(self) -> pd.DataFrame:
        return _parse_fields(pd.Series(self._unique_non_iso, dtype="str"))

    @cached_property
    def evidence(self) -> DateOrderEvidence:
        if self._unique_non_iso.empty:
            return DateOrderEvidence(None, None)
        fields = self._fields[self._fields["needs_order"]]
        dates_by_order = {order: _build_dates(fields, order) for order in DATE_ORDERS}
        day_first, month_first = dates_by_order[DAY_FIRST], dates_by_order[MONTH_FIRST]
        only_day_first = day_first.notna() & month_first.isna()
        only_month_first = month_first.notna() & day_first.isna()
        past_counts = {order: (dates <= pd.Timestamp.now()).sum() for order, dates in dates_by_order.items()}
        margin = len(fields) / _YEAR_FIRST_MARGIN_DIVISOR
        if past_counts[YEAR_FIRST] > max(past_counts[DAY_FIRST], past_counts[MONTH_FIRST]) + margin:
            return DateOrderEvidence(YEAR_FIRST, None)
        is_ambiguous = day_first.notna() & month_first.notna() & day_first.ne(month_first)
        minority, majority = sorted([only_day_first.sum(), only_month_first.sum()])
        if minority == majority > 0 or minority > max(1, majority / _ORDER_OUTLIER_DIVISOR):
            reason = (
                f"{self._format_example(only_day_first)} has the day first,"
                f" but {self._format_example(only_month_first)} the month"
            )
            return DateOrderEvidence(None, reason, is_mixed=True)
        if majority >= _MIN_SWAP_SAMPLE_SIZE and not is_ambiguous.any() and self._has_swapped_iso_dates():
            reason = (
                "a spreadsheet seems to have swapped day and month wherever it could, and left the rest"
                f" as text, such as {self._format_example(only_day_first | only_month_first)}"
            )
            return DateOrderEvidence(None, reason, is_mixed=True)
        if majority:
            return DateOrderEvidence(DAY_FIRST if only_day_first.sum() == majority else MONTH_FIRST, None)
        if is_ambiguous.any():
            index = is_ambiguous.idxmax()
            options = " or ".join(f"{date.day} {date:%B}" for date in (day_first[index], month_first[index]))
            reason = f"no value shows whether {self._format_example(is_ambiguous)} is {options}"
            return DateOrderEvidence(None, reason)
        return DateOrderEvidence(None, None)

    def parse(self, order: str | None, time_zone: str | None) -> pd.Series:
        """Return naive UTC timestamps, NaT where invalid. A date without a time is midnight in any zone."""
        times = np.full(len(self.cells), np.datetime64("NaT"), _TIME_DTYPE)
        naive = to_arrow(self.cells[self._is_naive_iso], ARROW_TEXT).cast(pa.timestamp("us"))
        times[self._is_naive_iso] = naive.to_numpy(False)
        aware = to_arrow(self.cells[self._is_aware_iso], ARROW_TEXT).cast(pa.timestamp("us", "UTC"))
        times[self._is_aware_iso] = aware.to_numpy(False)
        is_local_time = (self._is_naive_iso & (self.cells.str.len() > len("YYYY-MM-DD"))).to_numpy(copy=True)
        if len(self._unique_non_iso):
            fields = self._fields
            seconds = fields["seconds"].fillna(0) - fields["offset_seconds"].fillna(0)
            time_of_day = pd.to_timedelta((seconds * 1e6).round(), unit="us")
            parsed = (_build_dates(fields, order or DAY_FIRST) + time_of_day).fillna(fields["numeric_time"])
            times[self._is_non_iso] = parsed.to_numpy(_TIME_DTYPE)[self._codes]
            lacks_offset = fields["seconds"].notna() & fields["offset_seconds"].isna()
            is_local_time[self._is_non_iso] = lacks_offset.to_numpy()[self._codes]
        if time_zone:
            local_times = pd.DatetimeIndex(times[is_local_time])
            # Spreadsheets and Parquet store a date-only column as midnights, which must not be shifted.
            if (local_times.dropna() != local_times.dropna().normalize()).any():
                is_dst = np.ones(len(local_times), bool)
                localized = local_times.tz_localize(time_zone, ambiguous=is_dst, nonexistent="shift_forward")
                times[is_local_time] = localized.tz_convert(None).to_numpy(_TIME_DTYPE)
        return pd.Series(times, self.cells.index)

    def _format_example(self, mask: pd.Series) -> str:
        """Return the text and row number of the first non-ISO value that ``mask`` selects."""
        row = self.cells.index[self._is_non_iso][np.argmax(self._codes == mask.idxmax())]
        return f"'{self.cells[row]}' (row {row})"

    def _has_swapped_iso_dates(self) -> bool:
        """Return whether the day of every ISO date could be a month."""
        days = self.cells[self._is_naive_iso].str.slice(8, 10)
        return len(days) >= _MIN_SWAP_SAMPLE_SIZE and days.max() <= "12"


def _parse_numbers(cells: pd.Series) -> pd.Series:
    return cells.where(cells.str.fullmatch(r"[+-]?\d+(\.\d+)?")).astype("float64[pyarrow]").astype(float)


def _parse_fields(cells: pd.Series) -> pd.DataFrame:
    """Tokenize date strings.

    Returns the columns ``field1`` to ``field3`` (the date's numbers as written), ``order`` (where a month
    name or a long year fixes it), ``needs_order``, ``seconds`` (since midnight), ``offset_seconds`` (from
    UTC) and ``numeric_time`` (the timestamp, for an Excel or Unix number).
    """
    text = cells.str.normalize("NFKC").str.lower()
    number = _parse_numbers(text.str.replace(",", "."))
    normalized = to_arrow(text, ARROW_TEXT)
    for pattern, replacement in _NORMALIZATION_RULES:
        normalized = pc.replace_substring_regex(normalized, pattern, replacement)
    groups = pa.Table.from_struct_array(pc.extract_regex(normalized, _DATE)).to_pandas()
    month1, month2 = (groups[name].map(_MONTH_NUMBERS).astype(float) for name in ("field1", "field2"))
    field1 = _parse_numbers(groups["field1"]).fillna(month1)
    hour, minute, second = (_parse_numbers(groups[name]) for name in ("hour", "minute", "second"))
    am_pm = groups["am_pm_before"] + groups["am_pm_after"]
    hour = hour.mask(am_pm.eq("am") & hour.eq(12), 0).mask(am_pm.eq("pm") & (hour < 12), hour + 12)
    offset_sign = np.where(groups["offset_hours"].str.startswith("-"), -1, 1)
    offset_minutes = (
        _parse_numbers(groups["offset_hours"]) * 60
        + _parse_numbers(groups["offset_minutes"]).fillna(0) * offset_sign
    ).fillna(groups["zone"].map(_UTC_OFFSET_HOURS).astype(float) * 60)
    order = pd.Series(None, field1.index, "str").mask(month2.notna(), DAY_FIRST)
    order = order.mask(month1.notna(), MONTH_FIRST)
    order = order.mask(groups["field1"].str.fullmatch(r"\d{3,4}") | text.str.contains("年"), YEAR_FIRST)
    # Excel's day numbers are precise only to about a millisecond, so they are rounded to seconds.
    excel_days = number.where(number.between(*_EXCEL_DAY_RANGE))
    excel_seconds = ((excel_days - _EXCEL_DAYS_BEFORE_1970) * _SECONDS_PER_DAY).round()
    unix_seconds = number.where(number.between(*_UNIX_SECOND_RANGE)).fillna(
        number.where(number.between(*_UNIX_MILLISECOND_RANGE)) / 1000
    )
    seconds = hour * 3600 + minute.fillna(0) * 60 + second.fillna(0)
    is_invalid = (
        (hour > 24) | (minute > 59) | (second >= 61) | (offset_minutes.abs() > _MAX_UTC_OFFSET_MINUTES)
    )
    return pd.DataFrame(
        {
            "field1": field1.mask(is_invalid),
            "field2": _parse_numbers(groups["field2"]).fillna(month2),
            "field3": _parse_numbers(groups["field3"]),
            "order": order,
            "needs_order": order.isna() & field1.notna(),
            "seconds": seconds.fillna((excel_seconds % _SECONDS_PER_DAY).replace(0, np.nan)),
            "offset_seconds": offset_minutes.where(hour.notna()) * 60,
            "numeric_time": pd.to_datetime((excel_seconds.fillna(unix_seconds) * 1e6).round(), unit="us"),
        }
    )


def _build_dates(fields: pd.DataFrame, default_order: str) -> pd.Series:
    """Return the date of each row of ``_parse_fields``, or NaT if that date does not exist."""
    orders = fields["order"].fillna(default_order)
    field1, field2, field3 = fields["field1"], fields["field2"], fields["field3"]
    year = field3.mask(orders == YEAR_FIRST, field1)
    year = year.mask(year < _CENTURY_PIVOT, year + 2000).mask(year.between(_CENTURY_PIVOT, 99), year + 1900)
    month = field2.mask(orders == MONTH_FIRST, field1)
    day = field1.mask(orders == MONTH_FIRST, field2).mask(orders == YEAR_FIRST, field3)
    is_valid = year.notna() & month.between(1, 12) & day.between(1, 31)
    months = ((year - 1970) * 12 + month - 1).where(is_valid, 0).to_numpy(np.int64).astype("datetime64[M]")
    dates = months.astype("datetime64[D]") + day.where(is_valid, 1).to_numpy(np.int64) - 1
    is_valid &= dates.astype("datetime64[M]") == months
    return pd.Series(dates.astype(_TIME_DTYPE), fields.index).where(is_valid)
