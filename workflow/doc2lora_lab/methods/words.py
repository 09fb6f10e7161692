"""Measures on the words of a text."""

import re
from collections import Counter
from collections.abc import Iterable

_WORD = re.compile(r"[a-z][a-z-]{2,}")
# The authors' own list is not published. This one has function words and the filler of abstracts.
_FILLER = """about above after also among based been before being between both could does during
    each find found from have here however into more most only other over paper present result
    results same should show shown shows some studied studies study such than that their them then
    there these they this those through thus under used using very well were what when where whether
    which while with within without would"""
_NOT_KEYWORDS = frozenset(_FILLER.split())


def words(text: str) -> list[str]:
    """Lower-case runs of three or more letters. A hyphen stays inside its word."""
    return _WORD.findall(text.lower())


def keywords(text: str, count: int) -> list[str]:
    """The first distinct content words of four or more characters."""
    content = [word for word in words(text) if len(word) >= 4 and word not in _NOT_KEYWORDS]
    return list(dict.fromkeys(content))[:count]


def copy_rate(text: str, sources: Iterable[str]) -> float:
    """The share of a text's words, repeats counted, that occur in a source; 0 for no words."""
    known = {word for source in sources for word in words(source)}
    own = words(text)
    return sum(word in known for word in own) / max(len(own), 1)


def is_degenerate(text: str) -> bool:
    """Too short to judge, or stuck in a loop."""
    tokens = re.findall(r"[a-z0-9]+", text.lower())
    if len(tokens) < 8:
        return True
    grams = Counter(zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False))
    return max(grams.values()) > 0.3 * grams.total() or len(set(tokens)) < 0.35 * len(tokens)
