"""Statistics of one curve: a method's decodes for the pairs of one stratum, resampled by pair."""

from dataclasses import replace

import numpy as np
import pandas as pd

from doc2lora_lab.experiments.shared.errors import Errors, pair_names
from doc2lora_lab.stats.bootstrap import Estimate, Statistic


class Curve:
    def __init__(self, decodes: pd.DataFrame, errors: Errors) -> None:
        """`decodes` has a row for each `pair` and `weight_b` that counts. A measure may be NaN."""
        self._decodes, self._errors = decodes, errors
        self._names = pair_names(decodes.drop_duplicates("pair").sort_values("pair"))
        self._kept = self._grid("position").notna().to_numpy(float)
        self.weights = np.sort(decodes["weight_b"].unique())

    def has(self, measure: str) -> bool:
        return bool(self._decodes[measure].notna().any())

    def means(self, measure: str) -> dict[float, Estimate]:
        """The measure's mean at each weight."""
        grid = self._grid(measure)
        values, known = grid.fillna(0).to_numpy(float), grid.notna().to_numpy(float)
        return {
            weight: self._ratio(values[:, step], known[:, step])
            for step, weight in enumerate(self.weights)
            if known[:, step].any()
        }

    def mean(self, measure: str) -> Estimate:
        grid = self._grid(measure)
        return self._ratio(grid.sum(axis=1).to_numpy(float), grid.count(axis=1).to_numpy(float))

    def slope(self) -> Estimate:
        """The slope of the least-squares line of position on weight, through all decodes."""
        x, y = self._kept * self.weights, self._positions()
        sums = np.stack([part.sum(1) for part in (self._kept, x, y, x * x, x * y)], axis=1)

        def statistic(counts: np.ndarray) -> np.ndarray:
            n, sx, sy, sxx, sxy = (counts @ sums).T
            return (n * sxy - sx * sy) / (n * sxx - sx * sx)

        return self._estimate(statistic)

    def distance(self) -> Estimate:
        """The mean absolute distance of the mean curve from the diagonal."""
        y = self._positions()
        return self._estimate(
            lambda counts: np.nanmean(abs(counts @ y / (counts @ self._kept) - self.weights), 1)
        )

    def decode_distance(self) -> Estimate:
        """The same for single decodes, since switches at different weights can average out."""
        errors = abs(self._positions() - self.weights) * self._kept
        return self._ratio(errors.sum(1), self._kept.sum(1))

    def hard_switch(self) -> "Curve":
        """What this curve would be if it jumped from its one end to the other at the midpoint."""
        by_weight = self._decodes.groupby("weight_b")["position"].mean()
        side = (1 + np.sign(self.weights - 0.5)) / 2
        jump = (1 - side) * by_weight.iloc[0] + side * by_weight.iloc[-1]
        one_pair = pd.DataFrame({"pair": 1, "weight_b": self.weights, "position": jump})
        return Curve(one_pair, Errors(resamples=1))

    def _grid(self, measure: str) -> pd.DataFrame:
        return self._decodes.pivot(index="pair", columns="weight_b", values=measure)

    def _positions(self) -> np.ndarray:
        return self._grid("position").fillna(0).to_numpy(float)

    def _ratio(self, totals: np.ndarray, counted: np.ndarray) -> Estimate:
        return self._estimate(lambda counts: counts @ totals / (counts @ counted))

    def _estimate(self, statistic: Statistic) -> Estimate:
        # A resample may hold no decode that counts at some weight.
        with np.errstate(invalid="ignore", divide="ignore"):
            found = self._errors.of(statistic, self._names)
        return replace(found, units=0, clustered=None) if np.isnan(found.value) else found
