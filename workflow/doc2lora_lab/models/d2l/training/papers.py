"""Which papers D2L-small learns from, how often, and which it never sees."""

import re
import zlib
from collections.abc import Iterable
from typing import NamedTuple

_SHORTEST_ABSTRACT = 300
_RECENT = 2000
_OLD_WEIGHT, _FAVOURED_WEIGHT = 0.3, 4.0
_FAVOURED_JOURNALS = re.compile(
    "neur|brain|cereb|cortex|psychol|behav|cognit|percept|rehab|sport|movement|biomech|ergonom",
    re.IGNORECASE,
)
_BUCKETS = 40


class Article(NamedTuple):
    pmid: str
    doi: str
    title: str
    abstract: str
    year: int
    journal: str
    keywords: list[str]
    """The authors' own, in their order."""
    major_topics: list[str]
    """The MeSH descriptors that the indexers marked as a main subject."""


class Split(NamedTuple):
    training: list[Article]
    validation: list[Article]
    """For choosing a recipe."""
    test: list[Article]
    """For reporting."""


def split_papers(
    papers: Iterable[Article], excluded_dois: Iterable[str], excluded_titles: Iterable[str]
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


def is_recent(paper: Article) -> bool:
    return paper.year >= _RECENT


def is_favoured(paper: Article) -> bool:
    """Whether its journal is named for the brain, behaviour or movement."""
    return bool(_FAVOURED_JOURNALS.search(paper.journal))


def sampling_weight(paper: Article) -> float:
    age = 1.0 if is_recent(paper) else _OLD_WEIGHT
    return age * (_FAVOURED_WEIGHT if is_favoured(paper) else 1.0)


def _letters(title: str) -> str:
    return "".join(filter(str.isalnum, title.casefold()))
