"""Names for groups, chosen from their papers' own phrases.

A phrase scores by how many of the group's papers use it, by how few others do, and by how near its
vector is to what sets the group's mean apart from the mean of all papers.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from doc2lora_lab.experiments.shared.nodes.members import draw
from doc2lora_lab.explore.phrases import Candidate, Text, candidates
from doc2lora_lab.progress import Progress
from doc2lora_lab.stats.vectors import SearchVectors, normalise

_SEED = 0
_READ_OF_A_GROUP, _READ_OF_ALL = 200, 2000
_CANDIDATES, _ALTERNATIVES = 20, 3
_MEAN_REMOVED = 0.9
"""The share of the overall mean to subtract. With 1, a group of all papers would be zero."""
_COUNTS = 0.2
"""What the log of a phrase's weight adds to its cosine."""
_COHESIVE = 0.03
"""The mean cosine among a group's centred vectors, which is 0 for papers drawn at random."""


class Name(NamedTuple):
    label: str
    alternatives: list[str]
    supporters: np.ndarray
    """The papers that use a phrase of the label."""
    is_mixed: bool


class Namer:
    """`texts` has the title and abstract of all papers, and `embed` gives phrases' vectors."""

    def __init__(
        self, texts: pd.DataFrame, vectors: SearchVectors, embed: Callable[[list[str]], np.ndarray]
    ) -> None:
        self._vectors, self._embed, texts = vectors, embed, texts.fillna("")
        self._text = lru_cache(2 * _READ_OF_ALL)(lambda paper: Text(*texts.loc[paper]))
        sample = draw(texts.index.to_numpy(object), _READ_OF_ALL, _SEED)
        self._keys = {paper: self._text(paper).keys() for paper in sample}
        self._used = Counter(key for keys in self._keys.values() for key in keys)
        self._mean, self._papers = vectors(sample).mean(0), len(texts)

    def candidates(self, ids: np.ndarray) -> list[Candidate]:
        """The group's phrases, ranked by their counts alone."""
        sampled = [self._keys[paper] for paper in ids if paper in self._keys]
        own, others = (
            Counter(key for keys in sampled for key in keys),
            len(self._keys) - len(sampled),
        )
        read = [self._text(paper) for paper in draw(ids, _READ_OF_A_GROUP, _SEED)]
        return candidates(read, lambda k: (self._used[k] - own[k]) / max(others, 1), _CANDIDATES)

    def ranked(self, ids: np.ndarray) -> list[Candidate]:
        if not (found := self.candidates(ids)):
            return []
        apart = self._sampled(ids).mean(0, keepdims=True) - _MEAN_REMOVED * self._mean
        cosines = self._embed([c.text for c in found]) @ normalise(apart)[0]
        scores = cosines + _COUNTS * np.log([c.weight for c in found])
        return [found[row] for row in np.argsort(-scores.round(5), kind="stable")]

    def names(
        self,
        groups: Sequence[np.ndarray],
        rank: Callable[[np.ndarray], list[Candidate]] | None = None,
    ) -> list[Name]:
        """No two are the same while there are phrases left. Earlier groups choose first."""
        progress, rankings = Progress("Naming groups", len(groups)), []
        for ids in groups:
            rankings.append((rank or self.ranked)(ids))
            progress.advance()
        leads = Counter(ranking[0].key for ranking in rankings if ranking)
        taken, names = set[frozenset[str]](), []
        for ids, ranking in zip(groups, rankings, strict=True):
            chosen = _chosen(ranking, leads, taken)
            taken.add(frozenset(phrase.key for phrase in chosen))
            names.append(self._name(ids, chosen, ranking))
        return names

    def _name(self, ids: np.ndarray, chosen: list[Candidate], ranking: list[Candidate]) -> Name:
        supporters = ids[[any(self._text(p).uses(c.key) for c in chosen) for p in ids]]
        # Most of a corpus cannot stand out from the whole of it.
        stands_out = 2 * len(ids) > self._papers or any(c.share >= 2 * c.elsewhere for c in chosen)
        is_true = stands_out and 2 * len(supporters) > len(ids)
        is_mixed = not (chosen and (is_true or self._cohesion(ids) >= _COHESIVE))
        label = _as_label(", ".join(phrase.text for phrase in chosen))
        if is_mixed:
            label = f"Mixed: {', '.join(phrase.text for phrase in chosen)}".removesuffix(": ")
        others = [phrase.text for phrase in ranking if phrase not in chosen]
        return Name(label, others[:_ALTERNATIVES], supporters, is_mixed)

    def _cohesion(self, ids: np.ndarray) -> float:
        centred = normalise(self._sampled(ids) - self._mean)
        between = np.square(centred.sum(0)).sum() - np.square(centred).sum()
        return between / (len(centred) * (len(centred) - 1)) if len(centred) > 1 else 1.0

    def _sampled(self, ids: np.ndarray) -> np.ndarray:
        return self._vectors(draw(ids, _READ_OF_A_GROUP, _SEED))


def _chosen(
    ranking: list[Candidate], leads: Counter[str], taken: set[frozenset[str]]
) -> list[Candidate]:
    """One phrase if most of the group uses it and few others do, and else two."""
    if not ranking:
        return []
    best = ranking[0]
    if best.share >= max(0.5, 3 * best.elsewhere) and leads[best.key] == 1:
        return [best]
    options = [
        [first, second]
        for place, first in enumerate(ranking)
        for second in ranking[place + 1 :]
        if not _overlap(first, second)
    ]
    options += [[phrase] for phrase in ranking]
    return next((o for o in options if frozenset(c.key for c in o) not in taken), [best])


def _overlap(a: Candidate, b: Candidate) -> bool:
    """Whether they share a word's stem, or the one abbreviates the other."""
    stems_a, stems_b = ({word[:4] for word in c.key.split()} for c in (a, b))
    initials_a, initials_b = ("".join(word[0] for word in c.key.split()) for c in (a, b))
    return bool(stems_a & stems_b) or initials_a == b.text.lower() or initials_b == a.text.lower()


def _as_label(text: str) -> str:
    """Capitalise the text, unless its first word is one like fMRI or p-adic."""
    first = text.partition(" ")[0].partition("-")[0]
    return text[0].upper() + text[1:] if first.islower() and first.isascii() and first[1:] else text
