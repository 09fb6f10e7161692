"""The bootstrap behind every ± and interval.

A statistic is a function of how often each unit is drawn, so it sorts or tabulates once and then
only reweights. Equal seeds draw equal resamples, which makes differences between methods paired.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Statistic = Callable[[np.ndarray], np.ndarray]
"""From counts [resamples, units] to values [resamples]."""

MIN_UNITS = 5
"""The fewest units that can decide a claim. Fewer all agree by chance more than once in twenty."""

_COUNTS_AT_ONCE = 250_000


@dataclass(frozen=True)
class Estimate:
    value: float
    replicates: np.ndarray
    """NaN where a resample leaves the statistic undefined, as an AUC is without positives."""
    units: int
    """How many units were resampled, or how many clusters if they were clustered."""
    draws: str = ""
    """Two estimates are paired if they share it. It is empty where the units have no names."""
    by_seed: tuple[float, ...] = ()
    """The value under each seed, if there were several."""
    clustered: "Estimate | None" = None
    """If this is the paper's estimate, which takes all units for independent, the clustered one."""

    @property
    def honest(self) -> "Estimate":
        return self.clustered or self

    @property
    def sd(self) -> float:
        return float(np.nanstd(self.replicates)) if self.units > 1 else np.nan

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% percentile interval. One unit has none."""
        low, high = np.nanpercentile(self.replicates, [2.5, 97.5])
        return (float(low), float(high)) if self.units > 1 else (np.nan, np.nan)

    @property
    def survival(self) -> str:
        """Whether a difference that is clear by the paper's error is so by the clustered one."""
        printed, clustered = (np.prod(each.interval) > 0 for each in (self, self.honest))
        return "survives" if clustered else "does not survive" if printed else "was never clear"

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The paired difference of two estimates made on the same units with the same seed."""
        return Estimate(
            self.value - other.value,
            self.replicates - other.replicates,
            self.units,
            self.draws,
            tuple(a - b for a, b in zip(self.by_seed, other.by_seed, strict=False)),
            self.honest - other.honest if self.clustered else None,
        )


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


def cluster_bootstrap(
    statistic: Statistic, clusters: ArrayLike, resamples: int = 1000, seed: int = 0
) -> Estimate:
    """Resample the clusters, by their names: one for each unit, or [units, 2] for pairs.

    A pair weighs the mean of how often its two members are drawn. That halves its deviations, so
    they are doubled. The product, as in the pigeonhole bootstrap, would err far on the wide side.
    """
    names = np.asarray(clusters).reshape(len(np.asarray(clusters)), -1)
    codes, found = pd.factorize(names.ravel(), sort=True)
    members, step = codes.reshape(names.shape).T, max(1, _COUNTS_AT_ONCE // len(names))

    def of_clusters(counts: np.ndarray) -> np.ndarray:
        parts = (counts[start : start + step] for start in range(0, len(counts), step))
        return np.concatenate([statistic(reduce(add, (p[:, m] for m in members))) for p in parts])

    estimate = bootstrap(of_clusters, len(found), resamples, seed)
    sizes = np.bincount(codes)
    draws = name_draws(found, sizes, resamples, seed)
    return replace(widened(estimate, sizes, len(members)), draws=draws)


def bootstrap_mean(
    values: ArrayLike, resamples: int = 1000, seed: int = 0, clusters: ArrayLike | None = None
) -> Estimate:
    """The mean of one value per unit. Without `clusters`, it is the paper's plain bootstrap."""
    scores = np.asarray(values, dtype=np.float64)

    def mean(counts: np.ndarray) -> np.ndarray:
        return counts @ scores / counts.sum(axis=1)

    if clusters is None:
        return bootstrap(mean, len(scores), resamples, seed)
    return cluster_bootstrap(mean, clusters, resamples, seed)


def widened(estimate: Estimate, sizes: np.ndarray, factor: float = 1) -> Estimate:
    """Widen the replicates to Student's t. With few or unequal clusters, they are too narrow."""
    effective = max(2, sizes.sum() ** 2 / (sizes.astype(float) ** 2).sum())
    factor *= _student(effective) * np.sqrt(effective / (effective - 1))
    deviations = estimate.replicates - estimate.value
    return replace(estimate, replicates=estimate.value + factor * deviations)


def over_seeds(estimates: Sequence[Estimate], resamples: int, seed: int) -> Estimate:
    """The mean of the seeds' estimates, which together need `resamples` replicates or more.

    All seeds sample one corpus, so the error is that of one seed plus the spread between seeds.
    """
    if (count := len(estimates)) == 1:
        return estimates[0]
    values = np.array([estimate.value for estimate in estimates])
    within = np.concatenate([estimate.replicates - estimate.value for estimate in estimates])
    weights = np.random.default_rng(seed).standard_normal((resamples, count))
    between = weights @ (values - values.mean()) * _student(count) / np.sqrt(count * (count - 1))
    clustered = [estimate.clustered for estimate in estimates if estimate.clustered]
    return Estimate(
        float(values.mean()),
        values.mean() + within[:resamples] + between,
        min(estimate.units for estimate in estimates),
        name_draws([e.draws for e in estimates]) if estimates[0].draws else "",
        tuple(values.tolist()),
        over_seeds(clustered, resamples, seed) if clustered else None,
    )


def name_draws(*decided_by: ArrayLike) -> str:
    text = repr([np.asarray(each).tolist() for each in decided_by])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _student(units: float) -> float:
    """How much wider a 95% interval is if its spread is estimated from so many units."""
    from scipy.special import stdtrit

    return float(stdtrit(units - 1, 0.975)) / NormalDist().inv_cdf(0.975)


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
