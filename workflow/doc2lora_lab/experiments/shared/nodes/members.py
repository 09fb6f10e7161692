"""Which papers belong to a node, and which of them a method is given."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from doc2lora_lab.corpora.hierarchy import Hierarchy, Node
from doc2lora_lab.store.files import digest_of

Vectors = Callable[[np.ndarray], np.ndarray]
"""From paper ids to one row each."""

_ROWS_AT_ONCE = 1024


class Membership:
    def __init__(self, hierarchy: Hierarchy, topics: pd.DataFrame) -> None:
        """`topics` has the columns `paper_id` and `topic`, for the eligible papers."""
        self.hierarchy = hierarchy
        self._papers = topics["paper_id"]
        self._topics = topics["topic"].map(_folded).astype("category")
        self._members: dict[Node, np.ndarray] = {}

    def of(self, node: Node) -> np.ndarray:
        """The ids of its papers, sorted."""
        if node not in self._members:
            self._members[node] = self._under(node.topics) if node.parent else _sorted(self._papers)
        return self._members[node]

    def groups(self, depth: int, min_papers: int) -> dict[str, np.ndarray]:
        """The nodes of a level by code, and in a scheme of codes their unlisted siblings too."""
        nodes = self.hierarchy.at(depth)
        groups = {node.code: self.of(node) for node in nodes}
        listed = tuple(topic for node in nodes for topic in node.topics)
        if self.hierarchy.by_prefix and listed:
            width = min(map(len, listed))
            others = {t[:width] for t in self._topics.cat.categories if not t.startswith(listed)}
            for prefix in sorted(others):
                if len(prefix) == width and len(ids := self._under((prefix,))) >= min_papers:
                    groups[f"{prefix}…"] = ids
        return {code: ids for code, ids in groups.items() if len(ids)}

    def incoherent(self, node: Node, size: int, seed: object) -> np.ndarray:
        """Papers in equal shares from the top-level nodes that `node` is not part of.

        The root is part of them all, and draws on them all.
        """
        tops, own = self.hierarchy.at(1), set(self.of(node))
        others = [self.of(top) for top in tops if not set(node.topics) <= set(top.topics)]
        pools = [np.array([paper for paper in ids if paper not in own], object) for ids in others]
        turns = itertools.zip_longest(
            *(draw(pool, size, seed) for pool in pools or map(self.of, tops))
        )
        taken = dict.fromkeys(paper for turn in turns for paper in turn if paper is not None)
        return np.array(list(taken)[:size], dtype=object)

    def _under(self, topics: tuple[str, ...]) -> np.ndarray:
        if self.hierarchy.by_prefix:
            topics = tuple(t for t in self._topics.cat.categories if t.startswith(topics))
        return _sorted(self._papers[self._topics.isin(topics)])


def draw(ids: np.ndarray, size: int, seed: object) -> np.ndarray:
    """A uniform sample in random order.

    Each paper draws its own lot, so a smaller sample is the start of a larger one, and one new
    paper displaces at most one other.
    """
    lots = pd.util.hash_array(ids.astype(object), hash_key=digest_of(seed)[:16], categorize=False)
    return ids[np.argsort(lots, kind="stable")[:size]]


def most_central(ids: np.ndarray, size: int, vectors: Vectors) -> np.ndarray:
    """The papers nearest the centroid of their unit vectors, nearest first."""
    centroid = sum(_unit(rows).sum(0) for rows in _in_chunks(ids, vectors))
    cosines = np.concatenate([_unit(rows) @ centroid for rows in _in_chunks(ids, vectors)])
    return ids[np.argsort(-cosines, kind="stable")[:size]]


def length_and_scatter(ids: np.ndarray, vectors: Vectors) -> tuple[float, float]:
    """The norm of the mean vector, and one minus the members' mean cosine to it."""
    mean = np.sum([rows.sum(0) for rows in _in_chunks(ids, vectors)], axis=0) / len(ids)
    length = float(np.linalg.norm(mean))
    along = sum((_unit(rows) @ mean).sum() for rows in _in_chunks(ids, vectors))
    return length, 1 - along / len(ids) / max(length, 1e-12)


def _in_chunks(ids: np.ndarray, vectors: Vectors) -> Iterator[np.ndarray]:
    for start in range(0, len(ids), _ROWS_AT_ONCE):
        rows = vectors(ids[start : start + _ROWS_AT_ONCE])
        yield rows.reshape(len(rows), -1).astype(np.float64)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def _sorted(ids: pd.Series) -> np.ndarray:
    return np.array(sorted(set(ids.tolist())), dtype=object)


def _folded(topic: str) -> str:
    return " ".join(topic.split()).casefold()
