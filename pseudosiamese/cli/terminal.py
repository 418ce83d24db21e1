"""Print flagged cases for a person to read, a few lines each."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from etl.progress import console

if TYPE_CHECKING:
    from pseudosiamese.commands.score import Screening
    from pseudosiamese.scoring.case_summaries import CaseSummary

MAX_PRINTED_CASES = 20  # A file or a pipe gets every row.
MAX_PRINTED_UNFLAGGED = 20
PIPE_WIDTH = 120  # Characters per line when standard output is not a terminal.
INDENT = 2


def remove_control_characters(text: str) -> str:
    """Replace the characters of a log's text that a terminal would interpret, except line feeds."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)


def print_cases(screening: Screening) -> None:
    """Print the first cases, then the highest unflagged scores if ``screening.table`` has any."""
    output = Console(width=None if sys.stdout.isatty() else PIPE_WIDTH)
    for case in screening.cases[:MAX_PRINTED_CASES]:
        _print_case(output, case)
    if len(screening.cases) > MAX_PRINTED_CASES:
        console.print(
            f"The first {MAX_PRINTED_CASES} of {len(screening.cases):,} cases. `--out FILE` writes all."
        )
    unflagged = screening.table[~screening.table["flagged"]]
    if len(unflagged):
        output.print(Text(f"Not flagged: {len(unflagged):,}", "bold"))
    for row in unflagged.head(MAX_PRINTED_UNFLAGGED).itertuples():
        _print_line(output, f"{row.submission_id}  {row.score:.3f}  {row.reasons}")
    if len(unflagged) > MAX_PRINTED_UNFLAGGED:
        console.print(f"The {MAX_PRINTED_UNFLAGGED} highest scores are listed. `--out FILE` writes all.")


def _print_case(output: Console, case: CaseSummary) -> None:
    count = case.submission_count
    journals = ", ".join(dict.fromkeys(row.journal for row in case.submissions if row.journal))
    heading = (
        f"Case {case.case_number}" if case.case_number else "Case",
        case.kind,
        f"score {case.score:.3f}",
        f"{count:,} submission{'s' * (count > 1)}",
        journals if count == len(case.submissions) else "",
    )
    output.print(_build_text(" · ".join(filter(None, heading)), "bold"))
    for row in case.submissions:
        line = _build_text(f"{row.id}  {row.title}")
        if row.authors:
            line.truncate(output.width * 2 // 3, overflow="ellipsis")
            line.append(_build_text(f"  by {row.authors}", "dim"))
        _print_line(output, line)
    if count > len(case.submissions):
        _print_line(output, f"and {count - len(case.submissions):,} more")
    for reason in case.reasons:
        others = f" and {reason.submission_count - 1:,} more" * (reason.submission_count > 1)
        line = _build_text(f"- {reason.sentence}")
        line.append(_build_text(f" ({reason.submission_id}{others})" * (count > 1), "dim"))
        output.print(Padding.indent(line, INDENT))
    output.print()


def _print_line(output: Console, text: str | Text) -> None:
    """Print ``text`` indented, truncated to one line."""
    line = Text(" " * INDENT) + (_build_text(text) if isinstance(text, str) else text)
    output.print(line, no_wrap=True, overflow="ellipsis")


def _build_text(text: str, style: str = "") -> Text:
    return Text(remove_control_characters(text).replace("\n", " "), style)
