"""One record for each paper, where several files or a reference manager hold it more than once."""

import pickle
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.own.duplicates import Clues, clues, keys, same_paper
from doc2lora_lab.corpora.own.records import SHORTEST_OTHER_ID
from doc2lora_lab.store.files import digest_of

Paper = dict[str, Any]
"""A row in the shape of `records.PAPER`."""

_COMPARED = 50
"""How many earlier papers of one DOI, id or title a record is compared with."""
_FILLED = ("year", "month", "doi", "authors")
"""What the record with the longest abstract may lack, and then takes from another."""


def merged(papers: Iterable[Paper], funnel: Funnel, scratch: Path) -> Iterator[Paper]:
    """Records wait in a file. Only those that share a key with another are held in memory."""
    # Two files may each number their papers from 1, and references use their own file's ids.
    in_file, anywhere = dict[tuple[Path, str], str](), dict[str, str]()
    first_with, shared, offsets = dict[int, int](), set[int](), list[int]()

    def cited(record: Paper, given: str) -> str:
        elsewhere = f"{given} of {record['file']}" if _is_row(given) else anywhere.get(given, given)
        return in_file.get((record["path"], given), elsewhere)

    def load(offset: int) -> Paper:
        spool.seek(offset)
        return pickle.load(spool)

    with tempfile.TemporaryFile(dir=scratch) as spool:
        for paper in papers:
            offsets.append(offset := spool.tell())
            pickle.dump(paper, spool)
            for key in map(hash, keys(paper)):
                if (first := first_with.setdefault(key, offset)) != offset:
                    shared |= {first, offset}
            if _is_row(paper["paper_id"]):
                in_file[paper["path"], paper["paper_id"]] = paper["paper_id"]
        groups = _groups(map(load, sorted(shared)))
        for kept, records in groups.items():
            for record in records:
                in_file[record["path"], record["paper_id"]] = anywhere[record["paper_id"]] = kept
        for paper in (load(offset) for offset in offsets if offset not in shared):
            yield paper | {"refs": [cited(paper, given) for given in paper["refs"]]}
    for kept, records in groups.items():
        for repeat in records[1:]:
            funnel.reject("rows", "duplicate", repeat["file"], repeat["location"])
        paper = {key: next((r for r in records if r[key]), records[0])[key] for key in _FILLED}
        paper["refs"] = [cited(record, given) for record in records for given in record["refs"]]
        # A table of citations may use the id of any of them.
        paper["other_ids"] = [i for r in records for i in (r["paper_id"], *r["other_ids"])]
        source = {t["scheme"]: r for r in reversed(records) for t in r["topics"]}
        topics = [t for r in records for t in r["topics"] if source[t["scheme"]] is r]
        yield records[0] | paper | {"paper_id": kept, "topics": topics}


def _is_row(given: str) -> bool:
    """A short number is a row of its own file, and says nothing of another's."""
    return len(given) < SHORTEST_OTHER_ID and given.isdigit()


def _groups(papers: Iterable[Paper]) -> dict[str, list[Paper]]:
    """The records of each paper under its id, the one with the longest abstract first."""
    groups, known = list[list[Paper]](), list[Clues]()
    by_key = defaultdict[str, list[int]](list)
    # Those with a DOI come first, so that one without joins them whatever the files' order.
    for paper in sorted(papers, key=lambda paper: (not paper["doi"], _order(paper))):
        own, found = sorted(keys(paper), key=lambda key: (key != paper["doi"], key)), clues(paper)
        candidates = dict.fromkeys(n for key in own for n in by_key[key][-_COMPARED:])
        number = next((n for n in candidates if same_paper(known[n], found)), len(groups))
        if number == len(groups):
            groups.append([])
            known.append(found)
        groups[number].append(paper)
        # So that a record without a journal does not join those of two journals.
        known[number] = Clues._make(a or b for a, b in zip(known[number], found, strict=True))
        for key in own:
            by_key[key].append(number)
    ordered = [sorted(records, key=_order) for records in groups]
    claimed = Counter(name for best, *_ in ordered for name in {best["paper_id"], best["doi"]})
    by_id: dict[str, list[Paper]] = {}
    for records in ordered:
        kept, doi = records[0]["paper_id"], records[0]["doi"]
        if claimed[kept] > 1:
            kept = doi if doi and claimed[doi] == 1 else f"{kept}-{records[0]['content'][:8]}"
        while kept in by_id:  # They differ only in where they appeared.
            place = [records[0][key] for key in ("journal", "volume", "pages")]
            kept += f"-{digest_of(place)[:8]}"
        by_id[kept] = records
    return by_id


def _order(paper: Paper) -> tuple[int, str, str]:
    return -len(paper["abstract"]), paper["content"], paper["digest"]
