"""Vectorized random draws, and hashes that give a repeatable draw per id."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from .arrays import Array


class LogNormal(NamedTuple):
    """A log-normal distribution. `sigma` is the standard deviation of the logarithm."""

    median: float
    sigma: float

    def draw_values(self, rng: Generator, count: int, scale: Any = 1) -> Array:
        """Return `count` draws, with the median multiplied by `scale`."""
        return self.median * scale * rng.lognormal(0, self.sigma, count)


def draw_log_uniform(rng: Generator, low: float, high: float, count: int | None = None) -> Any:
    return np.exp(rng.uniform(np.log(low), np.log(high), count))


def sample_group_members(
    rng: Generator, groups: Array, queries: Array, weights: Array | None = None
) -> Array:
    """Return, per query, a weighted random index at which `groups` equals it, or any index if none does."""
    order = np.argsort(groups, kind="stable")
    edges = np.r_[0, np.cumsum(np.ones(len(groups)) if weights is None else weights[order])]
    low = edges[np.searchsorted(groups[order], queries)]
    high = edges[np.searchsorted(groups[order], queries, "right")]
    low, high = np.where(high > low, [low, high], [[0], [edges[-1]]])
    return order[np.searchsorted(edges[1:], rng.uniform(low, high), "right").clip(max=len(order) - 1)]


def sample_by_weight(rng: Generator, weights: Array, count: int) -> Array:
    """Return `count` random indices into `weights`, with replacement."""
    return sample_group_members(rng, np.zeros(len(weights)), np.zeros(count), weights)


def draw_salt(rng: Generator) -> int:
    return int(rng.integers(2**20))


def hash_to_integer(values: Array, salt: Any = 0) -> Array:
    """Hash each value and salt to an integer below 2**53 with the SplitMix64 finalizer."""
    mixed = (values + np.asarray(salt, np.int64) * 1_000_000_007).astype(np.uint64) + 0x9E3779B97F4A7C15
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB
    return ((mixed ^ (mixed >> 31)) >> 11).astype(np.int64)


def hash_to_uniform(values: Array, salt: Any = 0) -> Array:
    """Hash each value and salt to a float that is uniform on [0, 1)."""
    return hash_to_integer(values, salt) / 2**53
