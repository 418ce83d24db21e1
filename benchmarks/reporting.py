"""Format benchmark results as Markdown tables."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

Row = dict[str, object]  # Column heading to cell.


@dataclass(frozen=True)
class ResultTable:
    title: str
    caption: str
    rows: list[Row]

    def to_markdown(self) -> str:
        cells = pd.DataFrame(self.rows, dtype=object).fillna("")
        return f"## {self.title}\n\n{self.caption}\n\n{cells.to_markdown(index=False, disable_numparse=True)}"


def print_tables(tables: Iterable[ResultTable]) -> None:
    for table in tables:
        print(table.to_markdown(), end="\n\n", flush=True)


def format_rate(mask: pd.Series) -> str:
    """Return the fraction of true values with its counts, such as "50.0% (1/2)", or "none" if empty."""
    return f"{mask.mean():.1%} ({mask.sum():,}/{len(mask):,})" if len(mask) else "none"
