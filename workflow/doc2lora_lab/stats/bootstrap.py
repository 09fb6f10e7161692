"""The bootstrap behind every ± and interval.

A statistic is a function of how often each unit is drawn, so it sorts or tabulates once and then
only reweights. Equal seeds draw equal resamples, which makes differences between methods paired.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

Statistic = Callable[[np.ndarray], np.ndarray]
"""From counts [resamples, units] to values [resamples]."""

MIN_UNITS = 10
"""With fewer, a percentile interval is far too narrow to decide anything."""

_COUNTS_AT_ONCE = 250_000


@dataclass(frozen=True)
class Estimate:
    value: float
    replicates: np.ndarray
    """NaN where a resample leaves the statistic undefined, as an AUC is without positives."""
    units: int

    @property
    def sd(self) -> float:
        return float(np.nanstd(self.replicates))

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% percentile interval."""
        low, high = np.nanpercentile(self.replicates, [2.5, 97.5])
        return float(low), float(high)

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference of two estimates made on the same units with the same seed."""
        return Estimate(self.value - other.value, self.replicates - other.replicates, self.units)


def bootstrap(
    statistic: Statistic,
    units: int,
    resamples: int = 1000,
    seed: int = 0,
    strata: ArrayLike | None = None,
) -> Estimate:
    """Resample units with replacement; with `strata`, each within its own stratum."""
    replicates = [statistic(counts) for counts in _draw(units, resamples, seed, strata)]
    value = statistic(np.ones((1, units), np.int64))[0]
    return Estimate(float(value), np.concatenate(replicates), units)


def bootstrap_mean(values: ArrayLike, resamples: int = 1000, seed: int = 0) -> Estimate:
    """The mean of one value per unit."""
    scores = np.asarray(values, dtype=np.float64)
    return bootstrap(lambda counts: counts @ scores / len(scores), len(scores), resamples, seed)


def _draw(units: int, resamples: int, seed: int, strata: ArrayLike | None) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(seed)
    if strata is not None:
        _, stratum, sizes = np.unique(np.asarray(strata), return_inverse=True, return_counts=True)
        members = np.argsort(stratum, kind="stable")
        first, size = (np.cumsum(sizes) - sizes)[stratum], sizes[stratum]
    step = max(1, _COUNTS_AT_ONCE // units)
    for start in range(0, resamples, step):
        counts = np.empty((min(step, resamples - start), units), np.int32)
        # One resample at a time stays in the processor's cache.
        for row in counts:
            if strata is None:
                drawn = rng.integers(0, units, units)
            else:
                drawn = members[first + rng.integers(0, size)]
            row[:] = np.bincount(drawn, minlength=units)
        yield counts
