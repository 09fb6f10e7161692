"""Takes the passages that a decode repeats from a licensed text out of it."""

import re
from collections.abc import Iterable, Iterator

WORDS = 8
"""So many words in a row make a passage. Fewer are often a field's stock phrase."""
GAP = "[…]"
_WORD = re.compile(r"[^\W_]+")

Passages = set[tuple[str, ...]]


def withheld(texts: Iterable[str], sources: Iterable[str]) -> dict[str, str]:
    """Each text with a gap for every passage that it copies."""
    distinct = set(texts)
    passages = copied(distinct, sources)
    return {text: without(text, passages) for text in distinct}


def copied(texts: Iterable[str], sources: Iterable[str]) -> Passages:
    """The passages that are in both. Letter case and punctuation do not count."""
    written = {run for text in texts for run, _ in _runs(text)}
    return {run for source in sources for run, _ in _runs(source) if run in written}


def without(text: str, passages: Passages) -> str:
    kept, end = list[str](), 0
    for run, (first, last) in _runs(text):
        if run in passages:
            kept += [text[end:first], GAP] if first > end or not kept else []
            end = last
    return "".join([*kept, text[end:]])


def _runs(text: str) -> Iterator[tuple[tuple[str, ...], tuple[int, int]]]:
    """Every run of `WORDS` words, with where it starts and ends."""
    found = list(_WORD.finditer(text))
    words = [word[0].casefold() for word in found]
    for start in range(len(words) - WORDS + 1):
        span = found[start].start(), found[start + WORDS - 1].end()
        yield tuple(words[start : start + WORDS]), span
