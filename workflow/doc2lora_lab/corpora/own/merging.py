"""One record for each paper, where several files or a reference manager hold it more than once."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.own.records import SHORTEST_OTHER_ID
from doc2lora_lab.corpora.readers.tabular import name_key

Paper = dict[str, Any]
"""A row in the shape of `records.PAPER`."""

_TELLING_TITLE = 25
"""Letters. Shorter titles, such as "Editorial", are shared by different papers."""
_ALIKE = 0.6
"""The share of words that two spellings of a title, or of an abstract, have in common at least."""
_COMPARED = 50
"""How many earlier papers of one DOI, id or title a record is compared with."""
_FILLED = ("year", "month", "doi", "authors")
"""What the record with the longest abstract may lack, and then takes from another."""


def merged(papers: Iterable[Paper], funnel: Funnel) -> Iterator[Paper]:
    """In doubt, records stay apart: a paper that comes twice does less harm than a lost one."""
    ordered = sorted(papers, key=lambda paper: (not _doi(paper), _order(paper)))
    alike = [sorted(records, key=_order) for records in _alike(ordered)]
    claimed = Counter(name for best, *_ in alike for name in {best["paper_id"], _doi(best)})
    # Two files may each number their papers from 1, and references use their own file's ids.
    in_file, anywhere = dict[tuple[str, str], str](), dict[str, str]()
    for records in alike:
        best = records[0]
        kept = best["paper_id"]
        if claimed[kept] > 1:
            has_own_doi = _doi(best) and claimed[_doi(best)] == 1
            kept = _doi(best) if has_own_doi else f"{kept}-{best['content'][:8]}"
        for record in records:
            in_file[record["path"], record["paper_id"]] = anywhere[record["paper_id"]] = kept
        best["merged_id"] = kept
    for records in alike:
        for repeat in records[1:]:
            funnel.reject("rows", "duplicate", repeat["file"], repeat["location"])
        paper = {key: next((r for r in records if r[key]), records[0])[key] for key in _FILLED}
        paper["refs"] = [
            in_file.get((record["path"], cited)) or _elsewhere(cited, anywhere)
            for record in records
            for cited in record["refs"]
        ]
        paper["refs"] = list(filter(None, paper["refs"]))
        first_with = {t["scheme"]: r for r in reversed(records) for t in r["topics"]}
        topics = [t for r in records for t in r["topics"] if first_with[t["scheme"]] is r]
        yield records[0] | paper | {"paper_id": records[0]["merged_id"], "topics": topics}


def _elsewhere(cited: str, ids: dict[str, str]) -> str:
    """A short number is a row of its own file, and says nothing of another's."""
    return "" if cited.isdigit() and len(cited) < SHORTEST_OTHER_ID else ids.get(cited, cited)


def _alike(papers: list[Paper]) -> list[list[Paper]]:
    """Those with a DOI come first, so that one without joins them whatever the files' order."""
    groups: list[list[Paper]] = []
    by_key = defaultdict[str, list[list[Paper]]](list)
    for paper in papers:
        keys = list(filter(None, [_doi(paper), *sorted(_ids(paper)), name_key(paper["title"])]))
        candidates = (group for key in keys for group in by_key[key][-_COMPARED:])
        if (group := next((g for g in candidates if _same(g[0], paper)), None)) is None:
            groups.append(group := [])
        group.append(paper)
        for key in keys:
            by_key[key].append(group)
    return groups


def _same(a: Paper, b: Paper) -> bool:
    """A DOI alone is not enough: a book's chapters or a meeting's abstracts may all have one."""
    title = name_key(a["title"])
    one_title = title == name_key(b["title"])
    if _doi(a) and _doi(b):
        if _doi(a) != _doi(b):
            return False
        if one_title or (a["abstract"] and a["abstract"] == b["abstract"]):
            return True
    elif a["year"] != b["year"] and None not in (a["year"], b["year"]):
        return False
    elif not _ids(a) & _ids(b):
        is_telling = len(title) >= _TELLING_TITLE or a["paper_id"] == b["paper_id"]
        return one_title and is_telling and not _conflict(a, b)
    return one_title or (_overlap(a["title"], b["title"]) >= _ALIKE and not _conflict(a, b))


def _conflict(a: Paper, b: Paper) -> bool:
    """Whether both have authors' names, or abstracts, and those are of different papers."""
    names = [" ".join(n for n in p["authors"] if not re.search(r"\d", n)) for p in (a, b)]
    return _overlap(*names) == 0 or _overlap(a["abstract"], b["abstract"]) < _ALIKE


def _overlap(a: str, b: str) -> float:
    """The share of the shorter text's words that the other has too."""
    first, second = (set(re.findall(r"\w\w+", text.casefold())) for text in (a, b))
    return len(first & second) / min(len(first), len(second)) if first and second else 1.0


def _doi(paper: Paper) -> str:
    """The field may also hold a remark, such as "not available"."""
    return paper["doi"] if re.search(r"10\.\d+/", paper["doi"]) else ""


def _ids(paper: Paper) -> set[str]:
    """Those that mean something outside their own file, such as a PMID."""
    ids = {paper["paper_id"], *paper["other_ids"]} - {paper["doi"]}
    return {given for given in ids if len(given) >= SHORTEST_OTHER_ID}


def _order(paper: Paper) -> tuple[int, str, str]:
    return -len(paper["abstract"]), paper["content"], paper["digest"]
