"""Where a decode lands between its two sources."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from doc2lora_lab.methods.words import copy_rate, words

Embed = Callable[[Iterable[str]], np.ndarray]
"""From texts to the scorer's unit vectors."""


def cosines(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Row by row."""
    return (left.astype(np.float64) * right).sum(-1)


def position(decodes: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """t, unclipped: 0 at A and 1 at B. Between two equal sources it is 0."""
    axis = b - a
    return cosines(decodes - a, axis) / np.maximum(cosines(axis, axis), 1e-12)


def gamma(decodes: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """How much closer a decode is to the farther source than the sources are to each other."""
    return np.minimum(cosines(decodes, a), cosines(decodes, b)) - cosines(a, b)


def between(decodes: pd.DataFrame, leads: Mapping[str, str], embed: Embed) -> pd.DataFrame:
    """Each decode's measures against the sources in its columns `a` and `b`."""
    texts, a, b = decodes["text"], decodes["a"].map(leads), decodes["b"].map(leads)
    vectors = embed(texts), embed(a), embed(b)
    return decodes.assign(
        position=position(*vectors),
        gamma=gamma(*vectors),
        copy_rate=[copy_rate(text, own) for text, *own in zip(texts, a, b, strict=True)],
        words=[len(words(text)) for text in texts],
        empty=texts.str.strip() == "",
    )
