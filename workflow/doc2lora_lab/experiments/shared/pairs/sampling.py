"""Near and far pairs of papers, and the requests along the line between them."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from doc2lora_lab.corpora.texts import render
from doc2lora_lab.methods.requests import Paper, Planned, RequestBuilder

if TYPE_CHECKING:
    import pandas as pd

NEAR, FAR, EXAMPLE = "near", "far", "example"
EXAMPLE_WEIGHTS = (0.25, 0.5, 0.75)

UnitVectors = Callable[[Sequence[str]], np.ndarray]
_ATTEMPTS_PER_PAIR = 50


@dataclass(frozen=True)
class Pair:
    stratum: str
    number: int
    """From 1, within its stratum."""
    a: Paper
    b: Paper
    chance: float = 0
    """The copy rate of unrelated abstracts from the same corpus."""
    keywords: dict[str, list[str]] = field(default_factory=dict)
    """Each paper's keywords, if the corpus supplies them with the pair."""

    def tags(self) -> dict[str, str | int]:
        ids = {"a": self.a.paper_id, "b": self.b.paper_id}
        return {"stratum": self.stratum, "pair": self.number, **ids}


def weights(count: int) -> list[float]:
    return [step / (count - 1) for step in range(count)]


def leads(papers: Sequence[Paper], template: str) -> dict[str, str]:
    """The texts that decodes are measured against, by paper id."""
    return {paper.paper_id: render(template, paper.title, paper.abstract) for paper in papers}


def sources(pairs: Sequence[Pair]) -> list[Paper]:
    return [paper for pair in pairs for paper in (pair.a, pair.b)]


def along(
    builder: RequestBuilder,
    pair: Pair,
    weights_b: Sequence[float],
    prompt: str = "",
    **tags: str | int,
) -> Iterator[Planned]:
    asked = replace(builder, prompt=prompt or builder.prompt)
    for weight in weights_b:
        request = asked.mixture(pair.a, pair.b, weight, pair.keywords)
        yield Planned(builder.method, request, {**tags, **pair.tags(), "weight_b": weight})


def sample_pairs(
    groups: "pd.Series", stratum: str, count: int, seed: int, vectors: UnitVectors | None = None
) -> list[tuple[str, str]]:
    """Up to `count` distinct pairs: near ones within a group, far ones across groups.

    `groups` gives each paper's group, and groups are chosen uniformly. With `vectors`, pairs are
    selected for distance twice, as the authors did: the two farthest of three papers are kept, and
    then the farther half of twice as many pairs, farthest first.
    """
    size, wanted = (3, 2 * count) if vectors else (2, count)
    pools = [np.sort(own.index.to_numpy()) for _, own in groups.groupby(groups)]
    pools = [pool for pool in pools if stratum == FAR or len(pool) >= size]
    if len(pools) < (size if stratum == FAR else 1):
        return []
    rng = np.random.default_rng([seed, stratum == FAR])
    found: dict[frozenset[str], tuple[float, tuple[str, str]]] = {}
    for _ in range(_ATTEMPTS_PER_PAIR * wanted):
        if stratum == FAR:
            drawn = [rng.choice(pools[i]) for i in rng.choice(len(pools), size, replace=False)]
        else:
            drawn = list(rng.choice(pools[rng.integers(len(pools))], size, replace=False))
        unit = vectors(drawn) if vectors else np.zeros((size, 1))
        cosine, pair = min(
            (float(unit[i] @ unit[j]), (str(drawn[i]), str(drawn[j])))
            for i, j in itertools.combinations(range(size), 2)
        )
        found.setdefault(frozenset(pair), (cosine, pair))
        if len(found) == wanted:
            break
    return [pair for _, pair in sorted(found.values(), key=lambda each: each[0])[:count]]
