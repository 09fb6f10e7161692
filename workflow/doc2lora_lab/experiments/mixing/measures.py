"""Where a decode lands between its two sources, and how much paraphrased prompts move it."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from doc2lora_lab.experiments.words import copy_rate, words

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


def consistency(decodes: pd.DataFrame, point: Sequence[str], embed: Embed) -> pd.DataFrame:
    """One row per point, on how alike its decodes are across the `paraphrase`s.

    `null` is its mean cosine to the other points, all under the first paraphrase.
    """
    texts = decodes.pivot(index=list(point), columns="paraphrase", values="text")
    firsts = embed(texts.iloc[:, 0]).astype(np.float64)
    to_others = firsts @ firsts.sum(0) - cosines(firsts, firsts)
    rows = []
    for answers in texts.to_numpy():
        unit = embed(answers).astype(np.float64)
        gram = unit @ unit.T
        pairwise = gram[np.triu_indices(len(answers), 1)]
        folded = [answer.strip().casefold() for answer in answers]
        rows.append(
            {
                "mean_cosine": pairwise.mean(),
                "min_cosine": pairwise.min(),
                "to_first": gram[0, 1:].mean(),
                "identical": np.mean([x == y for x, y in itertools.combinations(folded, 2)]),
                "distinct": len(set(folded)),
                "commonest": max(Counter(folded).values()) / len(folded),
                "empty": folded.count(""),
                "prompts": len(folded),
            }
        )
    null = to_others / (len(texts) - 1) if len(texts) > 1 else np.nan
    return pd.DataFrame(rows, index=texts.index).assign(null=null).reset_index()
