"""Progress reporting: bars on standard error when it is a terminal, and log records with durations."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def track_progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Iterate over ``items`` with a progress bar that is removed at the end."""
    if not console.is_terminal:
        return items
    return track(items, description, total=total, console=console, transient=True)


@contextmanager
def log_duration(logger: logging.Logger, message: str, level: int = logging.INFO) -> Iterator[dict[str, int]]:
    """Log ``message`` when the block succeeds, with its seconds and the counts put in the yielded dict."""
    counts: dict[str, int] = {}
    start_time = time.perf_counter()
    yield counts
    details = "".join(f", {name}={count}" for name, count in counts.items())
    logger.log(level, "%s in %.2f s%s", message, time.perf_counter() - start_time, details)
