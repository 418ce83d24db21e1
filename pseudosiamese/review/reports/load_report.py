"""The text report of a load, in English or Chinese."""

import re
from collections.abc import Iterable, Iterator
from textwrap import shorten, wrap

import pandas as pd
from rich.cells import cell_len

from etl.load.advice import describe_columns, describe_missing_columns
from etl.load.loader import Load
from etl.messages import localize_message
from pseudosiamese.review.i18n import N_, get_signal_title, get_translations

LINE_WIDTH = 100
MAX_UNUSED_HEADERS = 30  # Listed per file.
MAX_EXAMPLES = 3  # Rows listed per kind of problem.
MAX_EXAMPLE_CHARACTERS = 120
# The values of ``Load.problems["reason"]`` that have a translation.
PROBLEM_REASONS = (
    *(N_("not a usable id"), N_("not a whole number"), N_("not an email address"), N_("not a DOI")),
    *(N_("not an ORCID"), N_("not an IP address"), N_("not a date"), N_("not a known word")),
    *(N_("too long ago to be true"), N_("in the future"), N_("the file ends in the middle of this row")),
)


def format_load(load: Load, language: str = "en") -> str:
    """Return the report for the terminal. Control characters from the source are replaced with spaces."""
    _ = get_translations(language).gettext
    repairs = (f"{localize_message(repair, language)} ({count:,})" for repair, count in load.repairs.items())
    available_signals = _list_signals(load.can_run, language) if load.dry_run else []
    sections = {
        _("Check first"): (localize_message(text, language) for text in load.overlooked),
        _("Columns"): _format_columns(load, language),
        _("Would load (dry run: nothing was stored)") if load.dry_run else _("Loaded"): _format_counts(
            load, language
        ),
        _("Repaired"): repairs,
        _("Cells blanked") + f": {len(load.blanked):,}": _format_problems(load, load.blanked, language),
        _("Rows set aside") + f": {len(load.set_aside):,}": _format_problems(load, load.set_aside, language),
        _("Checks that can run") + f": {len(load.can_run)}": available_signals,
        _("Checks that cannot run") + f": {len(load.not_run)}": _format_unavailable_signals(load, language),
        _("Warnings"): _format_warnings(load, language),
    }
    sanitized = {
        title: [re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in lines]
        for title, lines in sections.items()
    }
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in sanitized.items() if lines)


def _format_columns(load: Load, language: str) -> Iterator[str]:
    _ = get_translations(language).gettext
    for file, mapping in load.columns.items():
        for header, target in mapping.items():
            if target and (load.dry_run or target.partition(".")[2] != header):
                yield f"{file}: '{header}' -> {target}"
        if unused := [f"'{header}'" for header, target in mapping.items() if not target]:
            ellipsis = ", ..." * (len(unused) > MAX_UNUSED_HEADERS)
            yield ": ".join((file, _("not used"), ", ".join(unused[:MAX_UNUSED_HEADERS]) + ellipsis))


def _format_counts(load: Load, language: str) -> Iterator[str]:
    _ = get_translations(language).gettext
    headers = _("added"), _("updated"), _("unchanged")
    yield " " * 12 + "".join(" " * (12 - cell_len(header)) + header for header in headers)
    for table, counts in load.counts.items():
        yield f"{table:<12}{counts.added:>12,}{counts.updated:>12,}{counts.unchanged:>12,}"
    if load.newest:
        yield _("The newest time in the source is %(at)s UTC.") % {"at": f"{load.newest:%Y-%m-%d %H:%M}"}


def _format_problems(load: Load, problems: pd.DataFrame, language: str) -> Iterator[str]:
    _ = get_translations(language).gettext
    groups = problems.fillna("").groupby(["file", "table", "column", "reason"])
    for (file, table, column, reason), rows in groups:
        mapping = load.columns.get(file, {})
        headers = [header for header, target in mapping.items() if target == f"{table}.{column}"]
        quoted_headers = " / ".join(f"'{header}'" for header in headers or [column])
        examples = [
            _("row %(number)d") % {"number": row}
            + (f" ({shorten(cells, MAX_EXAMPLE_CHARACTERS, placeholder=' ...')})" if cells else "")
            for row, cells in rows[["row", "cells"]].head(MAX_EXAMPLES).itertuples(index=False)
        ]
        remainder = " " + _("and %(count)d more") % {"count": len(rows) - MAX_EXAMPLES}
        location = (
            _("%(file)s, column %(headers)s") % {"file": file, "headers": quoted_headers} if column else file
        )
        yield f"{location}: {_(reason)}: {', '.join(examples)}{remainder * (len(rows) > MAX_EXAMPLES)}"


def _format_unavailable_signals(load: Load, language: str) -> Iterator[str]:
    _ = get_translations(language).gettext

    def join_descriptions(descriptions: list[str]) -> dict[str, str]:
        return {"columns": "; ".join(_(localize_message(text, language)) for text in descriptions)}

    if load.dry_run:
        for signal, missing_columns in load.not_run.items():
            needs = _("needs %(columns)s") % join_descriptions(describe_columns(missing_columns))
            yield f"{_list_signals([signal], language)[0]}: {needs}"
    elif load.not_run:
        yield from _list_signals(load.not_run, language)
        descriptions = join_descriptions(describe_missing_columns(load.filled, load.columns))
        yield from wrap(_("They need: %(columns)s.") % descriptions, LINE_WIDTH)
    for addition, signals in load.advice[:1]:
        yield _("Adding %(addition)s would help most: it serves %(count)d of the checks.") % {
            "addition": localize_message(addition, language),
            "count": len(signals),
        }


def _list_signals(names: Iterable[str], language: str) -> list[str]:
    """Return wrapped lines of the signals' names, which are English, or else of their titles."""
    return wrap(
        ", ".join(name if language == "en" else get_signal_title(name, language) for name in names),
        LINE_WIDTH,
    )


def _format_warnings(load: Load, language: str) -> Iterator[str]:
    _ = get_translations(language).gettext
    yield from (localize_message(text, language) for text in load.warnings[len(load.overlooked) :])
    if load.draft:
        yield _(
            "To explain unused headers or unknown words, correct %(path)s and give it with --mapping."
        ) % {"path": load.draft}
    elif (load.problems["reason"] == "not a known word").any():
        yield _("To explain the unknown words, run again with --dry-run: it writes a mapping to correct.")
