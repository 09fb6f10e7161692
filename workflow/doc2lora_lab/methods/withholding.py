"""Takes the passages that a decode repeats from a licensed text out of it."""

import re
from collections.abc import Iterable, Iterator

WORDS = 8
"""So many words in a row make a passage. Fewer are often a field's stock phrase."""
GAP = "[…]"
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, so each character counts.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+|[{_UNSPACED}]")

Passages = set[tuple[str, ...]]


def withheld(texts: Iterable[str], sources: Iterable[str]) -> dict[str, str]:
    """Each text with a gap for every passage that it copies."""
    distinct = set(texts)
    passages = copied(distinct, sources)
    return {text: without(text, passages) for text in distinct}


def copied(texts: Iterable[str], sources: Iterable[str]) -> Passages:
    """The passages that are in both. Letter case and punctuation do not count."""
    written = {run for text in texts for run in _runs(text)}
    return {run for source in sources for run in written.intersection(_runs(source))}


def without(text: str, passages: Passages) -> str:
    kept, end, words = list[str](), 0, list(_WORD.finditer(text))
    for start, run in enumerate(_runs(text)):
        if run in passages:
            first = words[start].start()
            kept += [text[end:first], GAP] if first > end or not kept else []
            end = words[start + WORDS - 1].end()
    return "".join([*kept, text[end:]])


def _runs(text: str) -> Iterator[tuple[str, ...]]:
    """Every run of `WORDS` words."""
    words = list(map(str.casefold, _WORD.findall(text)))
    return zip(*(words[start:] for start in range(WORDS)), strict=False)
