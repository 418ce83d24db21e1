"""Order-preserving parallel maps that limit how many inputs are held in memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

Item = TypeVar("Item")
Result = TypeVar("Result")
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]  # The signature of ``map``.

MAX_THREADS = 8


def map_bounded(
    executor: Executor, function: Callable[[Item], Result], items: Iterable[Item], max_pending: int
) -> Iterator[Result]:
    """Like ``executor.map``, but consume ``items`` at most ``max_pending`` ahead of the yielded result."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(executor.submit(function, item))
        if len(pending) > max_pending:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map with one thread per core. Threads suffice because Arrow, NumPy and SciPy release the GIL."""
    thread_count = min(os.cpu_count() or 1, MAX_THREADS)
    with ThreadPoolExecutor(thread_count) as executor:
        yield from map_bounded(executor, function, items, thread_count)


def map_pair_batches(
    function: Callable[[np.ndarray, np.ndarray], np.ndarray],
    left: ArrayLike,
    right: ArrayLike,
    batch_size: int,
) -> np.ndarray:
    """Apply ``function`` in threads to batches of two aligned index arrays, and concatenate the results."""
    left_indices, right_indices = np.asarray(left, np.int64), np.asarray(right, np.int64)
    batches = (slice(start, start + batch_size) for start in range(0, len(left_indices), batch_size))
    results = map_in_threads(lambda batch: function(left_indices[batch], right_indices[batch]), batches)
    return np.concatenate([np.empty(0), *results])
