"""Embedding shards: float16 vectors read through memory maps, never loaded whole."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from doc2lora_lab.errors import InputError
from doc2lora_lab.store.agreement import ROWS, distance, spread
from doc2lora_lab.store.artefacts import Artefact
from doc2lora_lab.store.files import read_json, write_json
from doc2lora_lab.store.rechecks import Tolerance

T = TypeVar("T")

IDS = "ids.json"
VECTORS = "vectors.npy"


def write_shard(shard: Artefact, ids: Sequence[str], vectors: np.ndarray, **notes: Any) -> None:
    """Stores vectors [papers, layers, channels]. All must be finite in float16."""
    if len(vectors) != len(ids):
        raise InputError(f"The encoder returned {len(vectors)} vectors for {len(ids)} papers.")
    with np.errstate(over="ignore"):
        stored = vectors.astype(np.float16, copy=False)
    finite = np.isfinite(stored).all(axis=(1, 2))
    if not finite.all():
        raise InputError(
            f"The vector of paper {ids[int(finite.argmin())]!r} is not finite, or exceeds float16 "
            f"({(~finite).sum()} such in this shard). For a model, try `dtype: float32`."
        )
    with shard.create(rows=len(ids), shape=stored.shape, **notes) as folder:
        np.save(folder / VECTORS, stored)
        write_json(folder / IDS, list(ids))


def distances(
    samples: Sequence[tuple[Path, Sequence[int], Sequence[T]]],
    encode: Callable[[list[T]], np.ndarray],
) -> list[float]:
    """How far shards are from what `encode` gives now. A sample is a folder, rows and items."""
    with np.errstate(over="ignore"):
        again = encode([item for _, _, items in samples for item in items]).astype(np.float16)
    shares = np.split(again, np.cumsum([len(rows) for _, rows, _ in samples])[:-1])
    return [
        distance(np.load(folder / VECTORS, mmap_mode="r")[list(rows)], share)
        for (folder, rows, _), share in zip(samples, shares, strict=True)
    ]


def shards_agree(
    shards: Sequence[Artefact],
    items_of: Callable[[Artefact], Sequence[T]],
    encode: Callable[[list[T]], np.ndarray],
    tolerance: Tolerance,
) -> bool:
    """Whether a few rows of every shard come out the same. Each row has an item to encode."""
    samples = []
    for shard in shards:
        shard.require_sound()
        items = items_of(shard)
        rows = spread([len(str(item)) for item in items], ROWS)
        samples.append((shard.folder, rows, [items[row] for row in rows]))
    found = zip(shards, distances(samples, encode), strict=True)
    return all(apart <= tolerance(shard.manifest()) for shard, apart in found)


class Embeddings:
    """The vectors of several shards, by paper id."""

    def __init__(self, shards: Sequence[Artefact]) -> None:
        self._arrays = [np.load(shard.folder / VECTORS, mmap_mode="r") for shard in shards]
        self._starts = np.cumsum([0, *map(len, self._arrays)])
        self.ids = pd.Index([paper for shard in shards for paper in read_json(shard.folder / IDS)])
        self.shape: tuple[int, int] = self._arrays[0].shape[1:]

    def positions(self, ids: Sequence[str] | np.ndarray) -> np.ndarray:
        positions = self.ids.get_indexer(pd.Index(ids))
        if (positions < 0).any():
            raise InputError(f"Paper {ids[int(positions.argmin())]!r} has no vector.")
        return positions

    def at(self, positions: np.ndarray) -> np.ndarray:
        """Vectors [len(positions), layers, channels], as stored."""
        vectors = np.empty((len(positions), *self.shape), np.float16)
        shards = np.searchsorted(self._starts, positions, side="right") - 1
        for shard in np.unique(shards):
            wanted = shards == shard
            vectors[wanted] = self._arrays[shard][positions[wanted] - self._starts[shard]]
        return vectors

    def take(self, ids: Sequence[str] | np.ndarray) -> np.ndarray:
        return self.at(self.positions(ids))
