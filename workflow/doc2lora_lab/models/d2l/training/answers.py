"""What D2L-small should say about a paper. Every answer is cut by rule from the paper's record."""

import random
import re
from collections import Counter
from collections.abc import Sequence

from doc2lora_lab.models.d2l.training.papers import Article

_WORD = re.compile(r"[^\W\d_]+")
_SENTENCE_END = re.compile(r"(?<=[a-z)][.?])\s+(?=[A-Z])")
_PLAIN_SENTENCE = re.compile(r"(?!To )[A-Z][^\s()]*( [^\s()]+){7,}\.")
_AFTER_MODAL = re.compile(r" (?:may|can|could|might) ([a-z]+)")
# A word in -s that no preposition follows, so hardly a plural noun.
_THIRD_PERSON = re.compile(
    r" ([a-z]+)s (?!(?:of|in|on|for|and|or|to|with|from|by|at|as|among|during|after|between) )"
)
_AUXILIARY = re.compile(r" (is|are|can|may|do|does|has|have) ")
_NEEDS_ARTICLE = re.compile(r"[a-z]+ (of|between) ")
_LONGEST_LABEL = 4
_TITLE_BONUS = 10
_VERB_COUNT = 8


class Answers:
    """Answers by task. The papers given here supply the word statistics."""

    def __init__(self, papers: Sequence[Article]) -> None:
        self._spellings = Counter(
            word for paper in papers for word in _WORD.findall(paper.abstract)
        )
        verbs = Counter(word for paper in papers for word in _AFTER_MODAL.findall(paper.abstract))
        self._verbs = {verb for verb, count in verbs.items() if count >= _VERB_COUNT}

    def label(self, paper: Article, rng: random.Random) -> str | None:
        """A keyword or major MeSH term, most likely one that the title also has."""
        labels = topics(paper)
        if not labels:
            return None
        title = _stems(paper.title)
        weights = [_TITLE_BONUS if _stems(label) <= title else 1 for label in labels]
        return _capitalised(self._lower(rng.choices(labels, weights)[0]))

    def title(self, paper: Article) -> str:
        return _capitalised(self._lower(paper.title))

    def sentence(self, paper: Article) -> str:
        """The title as a sentence, so that the content comes within the first few tokens."""
        title = self._lower(paper.title)
        if "?" in title:
            return f"This study asks: {title.partition('?')[0]}?"
        if self._is_claim(title.partition(":")[0]):
            return f"This study shows that {title}."
        return f"This study examines {'the ' if _NEEDS_ARTICLE.match(title) else ''}{title}."

    def abstract(self, paper: Article) -> str:
        """The title as a sentence, then the abstract's two shortest plain sentences."""
        plain = list(filter(_PLAIN_SENTENCE.fullmatch, _SENTENCE_END.split(paper.abstract)))
        return " ".join(
            [self.sentence(paper), *sorted(sorted(plain, key=len)[:2], key=plain.index)]
        )

    def _is_claim(self, title: str) -> bool:
        return bool(_AUXILIARY.search(title) or self._verbs & set(_THIRD_PERSON.findall(title)))

    def _lower(self, text: str) -> str:
        """Undo title case, keeping the capitals of names and abbreviations."""

        def spell(match: re.Match[str]) -> str:
            word = match[0]
            common = self._spellings[word.lower()] * 4 >= self._spellings[word]
            return word.lower() if word.istitle() and len(word) > 1 and common else word

        return _WORD.sub(spell, re.sub(r"(^|: )A ", r"\1a ", text))


def topics(paper: Article) -> list[str]:
    """Its short keywords and major MeSH terms, with "Leukemia, Myeloid" in reading order."""
    headings = [" ".join(reversed(term.split(", "))) for term in paper.major_topics]
    return [
        label
        for label in [*paper.keywords, *headings]
        if len(label.split()) <= _LONGEST_LABEL and _stems(label) and "(" not in label
    ]


def _stems(text: str) -> set[str]:
    return {word[:5] for word in _WORD.findall(text.lower())}


def _capitalised(text: str) -> str:
    # "mRNA" and "p53" keep their first letter.
    return text[0].upper() + text[1:] if re.match(r"[a-z]+(?![^\W_])", text) else text
