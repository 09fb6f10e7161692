"""Whether two records are of one paper. In doubt they are not, since a wrong merge loses one."""

import re
import unicodedata
from typing import Any, NamedTuple

from rapidfuzz import fuzz

from doc2lora_lab.corpora.own.records import SHORTEST_OTHER_ID

_TELLING_TITLE = 25
"""Letters. Shorter titles, such as "Editorial", are shared by different papers."""
_ALIKE, _SAME = 0.6, 0.9
"""The shares of words that two spellings of a text have in common, at least and as a rule."""

# Databases end a title with [Review], [12 refs], [German] or the original title. [Fe(CN)6] is none.
_TAGS = re.compile(
    r"(?:(?<=[ .\]])\[(?:\d\d?|(?:\d+ )?[^\W\d]{2,}(?:[ .,:;'’][^\[\]]*)?)\][ .]*)+$"
)
# These say that an erratum or a comment exists, or only give the type of publication.
_ON_THE_ORIGINAL = re.compile(r"\[[^\[\]]*(?:appears? in|comment)[^\[\]]*\]")
_ABOUT_ANOTHER = re.compile(
    r"\b(?:errat|corrigend|correction|retraction|addend|repl[yi]|respon[ds]|rejoinder|comment"
    r"|re:|vol \d+, pg|part \w+)"
)
_NUMBER = re.compile(r"\d+|\b[ivx]{1,4}\b")
_BRITISH = re.compile(r"[ao](?=e)|(?<=o)u(?=r)")
_UMLAUT = re.compile(r"(?<=[aou])e")
_GREEK = {c: unicodedata.name(chr(c)).split()[-1].lower() for c in range(ord("α"), ord("ω") + 1)}
_LETTERS = _GREEK | dict.fromkeys(range(0x300, 0x370)) | {ord("&"): " and ", ord("z"): "s"}
_PAGES = re.compile(r"[A-Za-z]{0,2}(\d{1,9})(?: ?[-–‐+,;]+ ?[A-Za-z]?\d.*)?")
_MINOR_WORD = re.compile("the|of|and|for|[io]n|an|del?|la|y|et?|fur|und|der")
# A preprint is the same paper as its later version, and Google Scholar cuts names short.
_NO_VENUE = re.compile(r"rxiv|^corr$|preprint|ssrn|…|\.\.\.", re.I)


class Clues(NamedTuple):
    """What is compared of a record. What it lacks is empty."""

    source: tuple[Any, str]  # Its file and its id there.
    doi: str
    ids: set[str]  # Those that mean something outside their own file, such as a PMID.
    title: list[str]
    kind: set[str]  # Words such as "erratum" and "reply".
    year: int | None
    authors: set[str]
    abstract: str
    journal: str
    volume: int
    page: int


def keys(paper: dict[str, Any]) -> set[str]:
    """Records of one paper share at least one of these."""
    title, page = "".join(_title(paper)), _first_page(paper)
    found = {paper["paper_id"], paper["doi"], *paper["other_ids"], title}
    return (found | {f"{page} {title[:8]}"} if page else found) - {""}


def clues(paper: dict[str, Any]) -> Clues:
    ids = {paper["given_id"], *paper["other_ids"]} - {paper["doi"]}
    names = [name for name in paper["authors"] if " " in name or not re.search(r"\d", name)]
    volume = re.match(r"\d{1,3}\b", paper["volume"])
    return Clues(
        (paper["path"], paper["paper_id"]),
        paper["doi"],
        {given for given in ids if len(given) >= SHORTEST_OTHER_ID},
        _title(paper),
        set(_ABOUT_ANOTHER.findall(_ON_THE_ORIGINAL.sub("", paper["title"].lower()))),
        paper["year"],
        {_UMLAUT.sub("", w) for w in _words(" ".join(names)) if len(w) > 1 and not w.isdigit()},
        paper["abstract"],
        "" if _NO_VENUE.search(paper["journal"]) else paper["journal"],
        int(volume[0]) if volume else 0,
        _first_page(paper),
    )


def same_paper(a: Clues, b: Clues) -> bool:
    if _differ(a.doi, b.doi):
        return False
    one_title = "".join(a.title) == "".join(b.title)
    one_doi, one_id = bool(a.doi and b.doi), bool(a.ids & b.ids)
    # One database's "Erratum" is another's "Correction".
    one_kind = bool(a.kind) == bool(b.kind) if one_doi else a.kind == b.kind
    if not one_kind or (not one_title and _numbered_apart(a, b)):
        return False
    # A DOI alone is not enough: a book's chapters or a meeting's abstracts may all have one.
    if one_doi and (one_title or (a.abstract and a.abstract == b.abstract)):
        return True
    one_page = bool(a.volume and a.page) and (a.volume, a.page) == (b.volume, b.page)
    if not (one_title or one_doi or one_id or one_page):
        return False
    abstracts = _overlap(*({*re.findall(r"\w\w+", c.abstract.lower())} for c in (a, b)))
    one_text = min(len(a.abstract), len(b.abstract)) > 100 and abstracts >= _SAME
    # A paper may be online in the year before its issue.
    if not one_doi and a.year and b.year and a.year != b.year:
        first, last = (a, b) if a.year < b.year else (b, a)
        complete = a.journal and b.journal and a.authors and b.authors
        ahead = complete and (one_text or (last.volume and not first.volume))
        if abs(a.year - b.year) > 1 or not (one_id or one_page or ahead):
            return False
    if one_id and one_title:
        return True
    if not _overlap(a.authors, b.authors) or (abstracts < _ALIKE and not (one_page and one_title)):
        return False
    if one_doi or one_id:
        return _overlap({*a.title}, {*b.title}) >= _ALIKE
    if one_page and (
        (a.authors and b.authors)
        or (a.journal and b.journal and _one_journal(a.journal, b.journal))
    ):
        return one_title or _respelled(a.title, b.title)
    if a.source[1] != b.source[1]:
        if len("".join(a.title)) < _TELLING_TITLE and not one_text:
            return False
        if a.source[0] == b.source[0] and not any(
            c.year or c.authors or c.abstract for c in (a, b)
        ):
            return False
    return one_title and not _two_venues(a, b, one_text)


def _two_venues(a: Clues, b: Clues, one_text: bool) -> bool:
    """As for a meeting's abstract and the article that came of it."""
    if a.page and a.page == b.page:
        return _differ(a.volume, b.volume) and not _one_journal(a.journal, b.journal)
    if _differ(a.volume, b.volume) or (_differ(a.page, b.page) and not one_text):
        return True
    return not (a.volume and b.volume) and not _one_journal(a.journal, b.journal)


def _one_journal(a: str, b: str) -> bool:
    """Either may be missing, abbreviated, an acronym, or have a subtitle."""

    def names(journal: str) -> list[list[str]]:
        main = re.split(r"[:;(=\[]| [-/] |\. Conference", journal)[0]
        return [[w for w in _words(n) if not _MINOR_WORD.fullmatch(w)] for n in (journal, main)]

    def alike(short: list[str], long: list[str]) -> bool:
        initials = "".join(word[0] for word in long)
        if len(short) == 1 < len(long):
            return len(short[0]) > 2 and (short[0] == long[-1] == initials or short[0] in initials)
        matched = sum(any(_abbreviates(word, other) for other in long) for word in short)
        return matched == len(long) or matched >= max(4, 0.75 * len(short))

    pairs = (sorted([x, y], key=len) for x in names(a) for y in names(b))
    return not (a and b) or any(alike(*pair) for pair in pairs)


def _abbreviates(a: str, b: str) -> bool:
    """An abbreviation is a word's start, and perhaps its last letter: Natl."""
    short, long = sorted([a, b], key=len)
    return long.startswith(short) or (long.startswith(short[:-1]) and short[1:][-1:] == long[-1])


def _respelled(a: list[str], b: list[str]) -> bool:
    """One title lacks some of the other's words, or has them with a letter or two changed."""
    only = ["".join(word for word in x if word not in y) for x, y in ((a, b), (b, a))]
    return _overlap({*a}, {*b}) >= _ALIKE and (not all(only) or fuzz.ratio(*only) >= 85)


def _numbered_apart(a: Clues, b: Clues) -> bool:
    first, second = ({*_NUMBER.findall(" ".join(c.title))} for c in (a, b))
    return bool(first - second and second - first)


def _title(paper: dict[str, Any]) -> list[str]:
    title = paper["title"][:1000]
    title = (_TAGS.sub("", title) or title) if "[" in title else title
    return _words(_BRITISH.sub("", title.lower()))


def _words(text: str) -> list[str]:
    """Without what databases spell differently: case, accents and Greek letters."""
    text = unicodedata.normalize("NFKD", text).casefold().translate(_LETTERS)
    return re.findall(r"[^\W_]+", text)


def _first_page(paper: dict[str, Any]) -> int:
    """Page 1 tells nothing, since a paper that is only online starts there."""
    found = _PAGES.fullmatch(paper["pages"])
    return int(found[1]) if found and int(found[1]) > 1 else 0


def _differ(a: object, b: object) -> bool:
    return bool(a and b and a != b)


def _overlap(a: set[str], b: set[str]) -> float:
    """The share of the smaller set that the other has too."""
    return len(a & b) / min(len(a), len(b)) if a and b else 1.0
