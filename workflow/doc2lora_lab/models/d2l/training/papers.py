"""Which papers D2L-small learns from, how often, and which it never sees."""

import re
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

_SHORTEST_ABSTRACT = 300
_RECENT = 2000
_OLD_WEIGHT, _FAVOURED_WEIGHT = 0.3, 4.0
_FAVOURED_JOURNALS = re.compile(
    "neur|brain|cereb|cortex|psychol|behav|cognit|percept|rehab|sport|movement|biomech|ergonom",
    re.IGNORECASE,
)
_BUCKETS = 40


class Paper(Protocol):
    @property
    def doi(self) -> str: ...
    @property
    def title(self) -> str: ...
    @property
    def abstract(self) -> str: ...
    @property
    def year(self) -> int: ...
    @property
    def journal(self) -> str: ...
    @property
    def keywords(self) -> Sequence[str]: ...
    @property
    def major_topics(self) -> Sequence[str]: ...


class Split(NamedTuple):
    training: list[Paper]
    validation: list[Paper]
    """For choosing a recipe."""
    test: list[Paper]
    """For reporting."""


def split_papers(
    papers: Iterable[Paper], excluded_dois: Iterable[str], excluded_titles: Iterable[str]
) -> Split:
    """Drop the excluded papers, and hold out 1 in 40 twice over by a hash of the title."""
    dois = {doi.lower() for doi in excluded_dois if doi}
    titles = {_letters(title) for title in excluded_titles}
    split = Split([], [], [])
    for paper in papers:
        title = _letters(paper.title)
        if title in titles or paper.doi.lower() in dois or len(paper.abstract) < _SHORTEST_ABSTRACT:
            continue
        bucket = zlib.crc32(title.encode()) % _BUCKETS
        {0: split.validation, 1: split.test}.get(bucket, split.training).append(paper)
    return split


def document(title: str, abstract: str) -> str:
    return f"Title: {title}\nAbstract: {abstract}"


def is_recent(paper: Paper) -> bool:
    return paper.year >= _RECENT


def is_favoured(paper: Paper) -> bool:
    """Whether its journal is named for the brain, behaviour or movement."""
    return bool(_FAVOURED_JOURNALS.search(paper.journal))


def sampling_weight(paper: Paper) -> float:
    age = 1.0 if is_recent(paper) else _OLD_WEIGHT
    return age * (_FAVOURED_WEIGHT if is_favoured(paper) else 1.0)


def _letters(title: str) -> str:
    return "".join(filter(str.isalnum, title.casefold()))
