"""Render the signal reference: ``python -m etl.signals.reference > docs/signals.md``."""

import re
from collections.abc import Iterator

from etl.signals.definition import Signal, Statistic
from etl.signals.registry import SIGNALS

_INTRODUCTION = """# Signals

This page is generated from the declarations in `etl/signals/` by `python -m etl.signals.reference`.

Each signal feeds one of the networks' sixteen inputs, and runs only if the log holds the columns that it
needs. The rows of those columns' tables are its evidence on the case page. [The model](model.md) explains how
signals become a score, and how to add your own."""


def render_reference() -> str:
    return "\n\n".join([_INTRODUCTION, *_render_sections()]) + "\n"


def _render_sections() -> Iterator[str]:
    for statistic in Statistic:
        yield f"## {statistic.role.title()}: {statistic.column}"
        yield from (_render_signal(signal) for signal in SIGNALS.values() if signal.statistic is statistic)


def _render_signal(signal: Signal) -> str:
    columns = "; ".join(
        re.sub(r"\w+\.\w+", r"`\g<0>`", entry).replace("|", " or ") for entry in signal.required_columns
    )
    templates = "\n>\n> Or: ".join(text.en for text in (signal.sentence, *signal.variants.values()))
    sentence = re.sub(r"\{(\w+)[^}]*\}", lambda field: f"*{field[1].replace('_', ' ')}*", templates)
    return (
        f"### {signal.title.en}\n\n`{signal.name}` points to `{signal.kind}`. It needs {columns}.\n\n"
        f"> {sentence}\n\nInnocent explanation: {signal.innocent.en}"
    )


if __name__ == "__main__":
    print(render_reference(), end="")
