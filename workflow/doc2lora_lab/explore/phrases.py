"""The phrases of titles and abstracts that could name a group of papers."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from math import log
from typing import NamedTuple

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

_LONGEST = 4
_WORD = r"[^\W_](?:[\w+=/-]*[\w+])?(?:['’]s\b)?"
_TOKEN = re.compile(rf"\$[^$]{{0,80}}\$|\\[A-Za-z]+|({_WORD})|\S")
# What abstracts of any field say, and what no name of a topic starts or ends with.
_FILLER = """
    abstract aim aims al analysed analyzed applied approach article assess assessed associated
    background based called case cases certain compared conclusion conclusions consider considered
    corresponding demonstrate demonstrated derive derived described determine determined developed
    did different discuss discussed does effect effects et evaluate evaluated examine examined
    existing explicit explicitly findings following given gives higher important including
    increased indicate introduce introduced investigate investigated known method
    methods new novel objective observed obtain obtained paper particular performed possible present
    presented presents previous propose proposed prove provide provides purpose recent recently
    related reported respectively result results revealed review role showed shown shows significant
    significantly similar simple studied studies study suggest suggests total use used uses using
    various versus vs work
"""
_CONTENT = {"system", "fire", "interest", "thin", "back", "side", "front", "empty", "mill", "bill"}
_STOP_WORDS = (ENGLISH_STOP_WORDS | set(_FILLER.split())) - _CONTENT
_VAGUE = re.compile(
    "analysis|cell|change|data|dynamic|equation|field|function|group|level|model|number|participant"
    "|patient|problem|process|response|solution|state|structure|system|task|theory|time|type"
)
_ADJECTIVE = re.compile(r"\w{3}(?:[ciu]al|ical|ive|lar|ous|able|ed|dent|ly)$")
_RARE = 0.03
"""A phrase gains little by being used in fewer than this share of the other papers."""


class Candidate(NamedTuple):
    key: str
    """The same for spellings that differ in case, hyphens or number."""
    text: str
    """Its commonest spelling."""
    share: float
    """The share of the group's papers that use it."""
    elsewhere: float
    """The share of the other papers that use it."""
    weight: float
    """How common it is in the group, and how much more so than elsewhere."""


class Text:
    """A paper's title and abstract, as runs of words between punctuation."""

    def __init__(self, title: str, abstract: str) -> None:
        self.title, self.abstract = _runs(title), _runs(abstract)
        self.is_in_sentence_case = 2 * len(re.findall(" [A-Z]", title)) < title.count(" ")
        runs = (" ".join(map(_folded, run)) for run in (*self.title, *self.abstract))
        self._folded = f" {' | '.join(runs)} "

    def uses(self, key: str) -> bool:
        return f" {key} " in self._folded

    def keys(self) -> set[str]:
        return {key for key, _ in _phrases([*self.title, *self.abstract])}


def candidates(
    group: Sequence[Text], elsewhere: Callable[[str], float], count: int
) -> list[Candidate]:
    """The weightiest phrases. `elsewhere` gives the share of the other papers that use a key."""
    used, titled = Counter[str](), Counter[str]()
    spellings = defaultdict[str, Counter[str]](Counter)
    in_a_title: dict[str, str] = {}
    for text in group:
        in_title, in_abstract = dict(_phrases(text.title)), dict(_phrases(text.abstract))
        titled.update(in_title.keys())
        used.update(in_title.keys() | in_abstract.keys())
        in_a_title |= in_title
        for key, spelling in in_abstract.items():
            spellings[key][spelling] += 1
        for key, spelling in in_title.items():
            # Capitals say nothing of how a word is written in a title that has them throughout.
            if text.is_in_sentence_case:
                spellings[key][spelling] += 1

    def spelled(key: str) -> str:
        lowered = re.sub(r"\b[A-Z][a-z]+\b", lambda word: word[0].lower(), in_a_title.get(key, ""))
        return spellings[key].most_common(1)[0][0] if spellings[key] else lowered

    fewest, found = min(2, max(used.values(), default=0)), []
    for key in (key for key, papers in used.items() if papers >= fewest):
        share, others = used[key] / len(group), elsewhere(key)
        weight = (share + titled[key] / len(group)) * log(1 + share / (others + _RARE))
        found.append(Candidate(key, "", share, others, weight * _fitness(key)))
    best = sorted(found, key=lambda c: (-c.weight, -len(c.key), c.key))[: 3 * count]
    whole = [c for c in best if not any(_is_fragment(c, other) for other in best)]
    return [c._replace(text=spelled(c.key)) for c in whole[:count]]


def _fitness(key: str) -> float:
    """Several words name a topic better than one, and a noun better than an adjective."""
    if _VAGUE.fullmatch(key):
        return 0.1
    return (2 if " " in key else 1) * (0.5 if _ADJECTIVE.search(key) else 1)


def _is_fragment(part: Candidate, whole: Candidate) -> bool:
    """Whether `part` seldom occurs outside `whole`, like "black" and "black hole"."""
    inside = part is not whole and f" {part.key} " in f" {whole.key} "
    return inside and whole.share >= 0.75 * part.share


def _runs(text: str) -> list[list[str]]:
    runs: list[list[str]] = [[]]
    for word in _TOKEN.findall(text):
        if word:
            runs[-1].append(word)
        elif runs[-1]:
            runs.append([])
    return runs


def _phrases(runs: Iterable[list[str]]) -> Iterator[tuple[str, str]]:
    """Keys and spellings of up to four words, with no stop word but an inner "of"."""
    for run in runs:
        keys, stops = list(map(_folded, run)), list(map(_is_stop_word, run))
        for start in range(len(run)):
            for end in range(start + 1, min(start + _LONGEST, len(run)) + 1):
                if stops[end - 1] and (end == start + 1 or keys[end - 1] != "of"):
                    break
                if not stops[end - 1] and len(key := " ".join(keys[start:end])) > 2:
                    yield key, " ".join(run[start:end])


@lru_cache(maxsize=200_000)
def _is_stop_word(word: str) -> bool:
    return word.lower() in _STOP_WORDS or not any(map(str.isalpha, word))


@lru_cache(maxsize=200_000)
def _folded(word: str) -> str:
    word = re.sub(r"['’]s$", "", word.lower())
    word = re.sub(r"(?<=\w\w)ies$", "y", word)
    return re.sub(r"(?<=\w\w[^isu])s$|(?<=ss)es$", "", word).replace("-", " ")
