"""The errors of the decoding experiments, which resample branches of nodes, pairs or papers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from doc2lora_lab.corpora.hierarchy import ROOT, Hierarchy
from doc2lora_lab.stats.bootstrap import (
    MIN_UNITS,
    Estimate,
    Statistic,
    bootstrap,
    bootstrap_mean,
    cluster_bootstrap,
)

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Errors:
    resamples: int = 1000
    seed: int = 0
    published: bool = False
    """Whether an estimate is the paper's plain bootstrap, with the clustered one beside it."""

    def of(self, statistic: Statistic, names: ArrayLike) -> Estimate:
        """Units of one name are drawn together. Equal names pair two estimates, across runs too."""
        clustered = cluster_bootstrap(statistic, names, self.resamples, self.seed)
        if not self.published:
            return clustered
        plain = bootstrap(statistic, len(np.asarray(names)), self.resamples, self.seed)
        return replace(plain, clustered=clustered)

    def mean(self, values: ArrayLike, names: ArrayLike) -> Estimate:
        scores = np.asarray(values, dtype=np.float64)
        return self.of(lambda counts: counts @ scores / counts.sum(axis=1), names)

    def over_nodes(self, values: "pd.Series", hierarchy: Hierarchy) -> Estimate:
        """The mean of values indexed by node. One above several branches is shared among them."""
        of_node = branches(hierarchy, values.index)
        counts = np.array([len(of_node[node]) for node in values.index])
        scores, shares = values.to_numpy(float).repeat(counts), (1 / counts).repeat(counts)
        clustered = cluster_bootstrap(
            lambda drawn: drawn @ (scores * shares) / (drawn @ shares),
            [branch for node in values.index for branch in of_node[node]],
            self.resamples,
            self.seed,
        )
        if not self.published:
            return clustered
        return replace(bootstrap_mean(values, self.resamples, self.seed), clustered=clustered)


def branches(hierarchy: Hierarchy, nodes: Iterable[str]) -> dict[str, list[str]]:
    """For each of these nodes, the branches that it shares papers with.

    A branch is a node with all its descendants. The tree is cut at the highest level that gives
    enough of them to decide a claim, or else at its leaves. So PACS has its eight divisions.
    """
    paths: dict[str, tuple[str, ...]] = {ROOT: ()}
    for node in hierarchy.nodes:
        if node.parent is not None:
            paths[node.code] = (*paths[node.parent], node.code)
    own = {node: paths.get(node, (node,)) for node in nodes}
    inner = {path[:depth] for path in own.values() for depth in range(len(path))}
    leaves = set(own.values()) - inner
    cuts = ({leaf[:depth] for leaf in leaves} for depth in range(1, max(map(len, leaves)) + 1))
    tops = next((cut for cut in cuts if len(cut) >= MIN_UNITS), leaves)
    below: dict[tuple[str, ...], list[str]] = {}
    for top in sorted(tops):
        for depth in range(len(top) + 1):
            below.setdefault(top[:depth], []).append(top[-1] if top else ROOT)
    deepest = max(map(len, tops))
    return {node: below[path[:deepest]] for node, path in own.items()}


def pair_names(decodes: "pd.DataFrame") -> "pd.Series":
    """Names that hold each pair's papers, so that two runs are paired only on the same pairs."""
    known_by = decodes.reindex(columns=["stratum", "pair", "a", "b"])
    return known_by.apply(lambda row: " ".join(map(str, row)), axis=1)
