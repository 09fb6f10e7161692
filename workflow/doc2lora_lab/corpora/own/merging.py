"""One record for each paper, where several files or a reference manager hold it more than once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.readers.tabular import name_key

Paper = dict[str, Any]
"""A row in the shape of `records.PAPER`."""

_TELLING_TITLE = 25
"""Letters. Shorter titles, such as "Editorial", are shared by different papers."""
_FILLED = ("year", "month", "doi", "authors")
"""What the record with the longest abstract may lack, and then takes from another."""


def merged(papers: Iterable[Paper], funnel: Funnel) -> Iterator[Paper]:
    """Records are one paper if they share a DOI, or a title and year without differing in DOI."""
    alike = _alike(sorted(papers, key=lambda p: (not p["doi"], -len(p["abstract"]), p["digest"])))
    claimed: dict[str, int] = defaultdict(int)
    for records in alike:
        records.sort(key=lambda paper: (-len(paper["abstract"]), paper["digest"]))
        claimed[records[0]["paper_id"]] += 1
    # Two files may each number their papers from 1, and references use their own file's ids.
    in_file, anywhere = dict[tuple[str, str], str](), dict[str, str]()
    for records in alike:
        best = records[0]
        kept = best["paper_id"]
        if claimed[kept] > 1:
            kept = best["doi"] or f"{kept}-{best['digest'][:8]}"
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
    return "" if cited.isdigit() and len(cited) < 6 else ids.get(cited, cited)


def _alike(papers: list[Paper]) -> list[list[Paper]]:
    """Those with a DOI come first, so that one without joins them whatever the files' order."""
    groups: list[list[Paper]] = []
    by_doi, by_title = dict[str, list[Paper]](), defaultdict[str, list[list[Paper]]](list)
    for paper in papers:
        title = name_key(paper["title"])
        group = by_doi.get(paper["doi"]) or next(
            (g for g in by_title[title][-50:] if _same(g[0], paper, len(title))), None
        )
        if group is None:
            groups.append(group := [])
        group.append(paper)
        by_title[title].append(group)
        if paper["doi"]:
            by_doi[paper["doi"]] = group
    return groups


def _same(a: Paper, b: Paper, title_length: int) -> bool:
    """Of two records with one title."""
    if a["doi"] and b["doi"]:
        return False
    same_year = a["year"] == b["year"] or None in (a["year"], b["year"])
    return a["paper_id"] == b["paper_id"] or (same_year and title_length >= _TELLING_TITLE)
