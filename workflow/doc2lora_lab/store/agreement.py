"""Decides whether results that were computed again equal the stored ones, apart from rounding."""

import os
from collections.abc import Callable, Sequence

import numpy as np

FULL_PRECISION, HALF_PRECISION = 0.002, 0.05
"""How far rounding may move a vector, as a share of its length. Storing it takes 0.05%."""

ROWS = 4
"""How many vectors of a shard are computed again."""
TEXTS = 8
"""How many of a job's decodes or verdicts are computed again."""

_CHANCE = 3
"""By chance, two samples of eight texts diverge at rates this far apart one time in a hundred."""


def spread(lengths: Sequence[int], count: int) -> list[int]:
    """Positions spread from the shortest item to the longest, since an edit may affect one end."""
    order = np.argsort(lengths, kind="stable")
    ranks = np.linspace(0, len(order) - 1, min(count, len(order))).round().astype(int)
    return sorted(order[ranks].tolist())


def distance(stored: np.ndarray, again: np.ndarray) -> float:
    """The largest distance of a new row from its stored one, as a share of that row's length."""
    if again.shape != stored.shape or not np.isfinite(again).all():
        return float("inf")
    stored, again = (rows.astype(np.float64).reshape(len(rows), -1) for rows in (stored, again))
    lengths = np.linalg.norm(stored, axis=1).clip(1e-6)
    return float((np.linalg.norm(again - stored, axis=1) / lengths).max())


def same_texts(
    stored: Sequence[str], write: Callable[[Sequence[int]], list[str]], tolerance: float
) -> bool:
    """`write` gives the greedy decodes at some positions again, in one batch.

    In half precision, another batch or device flips near ties, and a text goes its own way from
    there. So the texts are also written one by one, which shows how often rounding alone does that.
    """
    together = write(range(len(stored)))
    parted, words = _partings(stored, together)
    if not parted or tolerance < HALF_PRECISION:
        return not parted
    alone = [text for position in range(len(stored)) for text in write([position])]
    by_rounding, words_alone = _partings(together, alone)
    return parted <= (len(stored) >= TEXTS) + _CHANCE * by_rounding * words / words_alone


def _partings(first: Sequence[str], second: Sequence[str]) -> tuple[int, int]:
    """How many pairs of texts differ, and how many words all pairs share before they diverge."""
    pairs = list(zip(first, second, strict=True))
    openings = (os.path.commonprefix(pair) for pair in pairs)  # noqa: RUF071 (of texts)
    words = sum(max(1, len(opening.split())) for opening in openings)
    return sum(a != b for a, b in pairs), words
