"""How benchmarks see a method: as unit vectors by paper id, read a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

_NUMBERS_AT_ONCE = 40_000_000
_RANDOM_WIDTH = 64


@dataclass(frozen=True)
class SearchVectors:
    read: Callable[[np.ndarray], np.ndarray]
    """From paper ids to arrays whose first axis is the paper."""
    width: int

    def __call__(self, ids: Sequence[str] | np.ndarray | pd.Series | pd.Index) -> np.ndarray:
        ids = np.asarray(ids, dtype=object)
        vectors = np.empty((len(ids), self.width), np.float32)
        for block in self.blocks(len(ids)):
            vectors[block] = self.read(ids[block]).reshape(-1, self.width)
        return normalise(vectors)

    def blocks(self, count: int, vectors_each: float = 1) -> Iterator[slice]:
        """Slices of `count` items, small enough for their vectors to fit in memory."""
        step = max(1, int(_NUMBERS_AT_ONCE / self.width / vectors_each))
        return (slice(start, start + step) for start in range(0, count, step))


def random_vectors(ids: pd.Index, seed: int) -> SearchVectors:
    """The vectors of the control "Chance"."""
    table = np.random.default_rng(seed).standard_normal((len(ids), _RANDOM_WIDTH), np.float32)
    return SearchVectors(lambda wanted: table[ids.get_indexer(wanted)], _RANDOM_WIDTH)


def normalise(vectors: np.ndarray) -> np.ndarray:
    """Scale rows to unit length in place. A zero row stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths > 0, lengths, 1)[:, None]
    return vectors


def group_cosines(left: pd.Series, right: pd.Series, vectors: SearchVectors) -> np.ndarray:
    """The cosine of each pair of groups of papers. A group's vector is its mean unit vector."""
    cosines = np.empty(len(left))
    papers_each = (left.map(len) + right.map(len)).mean()
    for block in vectors.blocks(len(left), papers_each):
        groups = [*left.iloc[block], *right.iloc[block]]
        members, ids = pd.factorize(np.concatenate(groups))
        starts = np.cumsum([0, *map(len, groups)])
        membership = sparse.csr_array((np.ones(len(members), np.float32), members, starts))
        ours, theirs = np.split(normalise(membership @ vectors(ids)), 2)
        cosines[block] = np.einsum("ij,ij->i", ours, theirs)
    # Equal vectors must tie, whatever the rounding in their blocks.
    return cosines.round(6)
