"""Generated papers, written as the raw files that OpenAlex and S2AND distribute.

Papers come in communities of a fixed size, so a larger corpus has more of the same structure.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from isal import igzip

JOURNALS = [f"{1000 + number}-0000" for number in range(200)]
"""Their ISSNs."""
YEARS = range(1995, 2021)

_URL = "https://openalex.org"
_COMMUNITY_PAPERS, _COMMUNITY_AUTHORS, _FIELDS = 500, 250, 20
_LARGEST_TEAM, _REFERENCES = 12, 12
_FIRST_ID = 2_000_000_000
_WORKS_PER_PART = 10_000
_DISTINCT_TEXTS = 2000
_WIDTH = 32


class Words:
    """Made-up words with Zipf's frequencies, which compress about as English does."""

    def __init__(self, rng: np.random.Generator, size: int = 20_000) -> None:
        letters = np.array(list("etaoinshrdlcumwfgypb"))
        lengths = 2 + np.log2(np.arange(1, size + 1)).astype(int) * 2 // 3
        self._words = np.array(["".join(rng.choice(letters, length)) for length in lengths])
        self._rng = rng

    def __call__(self, count: int) -> str:
        return " ".join(self._words[(len(self._words) ** self._rng.random(count)).astype(int) - 1])


class Works:
    """Three authors a paper, a few of them very productive, and a tenth from other communities."""

    def __init__(self, count: int, seed: int = 0) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self.ids = _FIRST_ID + rng.permutation(count)
        self.community, place = np.divmod(np.arange(count), _COMMUNITY_PAPERS)
        self.years = YEARS.start + place * len(YEARS) // _COMMUNITY_PAPERS

        shape, home = (count, _LARGEST_TEAM), self.community[:, None]
        origins = np.where(rng.random(shape) < 0.1, rng.integers(0, home.max() + 1, shape), home)
        self.authors = origins * _COMMUNITY_AUTHORS + (
            _COMMUNITY_AUTHORS * rng.random(shape) ** 3
        ).astype(int)
        self.team_sizes = 1 + rng.poisson(2, count)

        shape = (count, _REFERENCES)
        earlier = home * _COMMUNITY_PAPERS + (rng.random(shape) * place[:, None]).astype(int)
        outside = rng.integers(1, _FIRST_ID, shape)
        self.references = np.where(rng.random(shape) < 1 / 3, outside, self.ids[earlier])

    def write_snapshot(self, root: Path, whole_records: bool = False) -> None:
        """`whole_records` adds the fields that no corpus reads, which are most of a real one."""
        words = Words(self._rng)
        texts = [
            f"{_unread_fields(words, self._rng) if whole_records else ''}"
            f'"abstract_inverted_index": {_inverted(words(length))[:-1]}'
            for length in (int(self._rng.integers(30, 300)) for _ in self.ids[:_DISTINCT_TEXTS])
        ]
        titles = [words(10) for _ in texts]
        byline = _UNREAD_OF_AN_AUTHORSHIP if whole_records else ""
        folder = root / "data/jsonl/works/updated_date=2026-01-15"
        folder.mkdir(parents=True)
        order = self._rng.permutation(len(self.ids))
        for number, start in enumerate(range(0, len(order), _WORKS_PER_PART)):
            lines = self._lines(order[start : start + _WORKS_PER_PART], titles, texts, byline)
            data = "".join(lines).encode()
            (folder / f"part_{number:04}.gz").write_bytes(igzip.compress(data, 2))
        files = [
            {
                "url": part.relative_to(root).as_posix(),
                "meta": {"content_length": part.stat().st_size},
            }
            for part in sorted(folder.iterdir())
        ]
        (folder.parent / "manifest.json").write_text(json.dumps({"files": files}))

    def write_vectors(self, path: Path) -> None:
        centres = self._rng.standard_normal((self.community[-1] + 1, _WIDTH))
        vectors = noisy(centres[self.community] + centres[self.community % _FIELDS], self._rng)
        _write_vectors(path, [f"W{work}" for work in self.ids.tolist()], vectors)

    def _lines(
        self, rows: np.ndarray, titles: list[str], texts: list[str], byline: str
    ) -> Iterator[str]:
        columns = self.ids, self.community, self.years, self.authors, self.team_sizes
        for work, community, year, authors, size, references in zip(
            *(column[rows].tolist() for column in (*columns, self.references)), strict=True
        ):
            issn, field = JOURNALS[work % len(JOURNALS)], community % _FIELDS
            team = ", ".join(
                f'{{{byline}"author": {{"id": "{_URL}/A{5_000_000_000 + author}"}}}}'
                for author in authors[:size]
            )
            cited = ", ".join(f'"{_URL}/W{other}"' for other in references)
            # The last word makes each abstract distinct, or columnar formats would store it once.
            yield (
                f'{{"id": "{_URL}/W{work}", "doi": "https://doi.org/10.5555/{work}", '
                f'"title": "{titles[work % len(titles)]} {work}", "type": "article", '
                f'"publication_year": {year}, "publication_date": "{year}-{work % 12 + 1:02}-01", '
                f'"is_xpac": false, "authorships": [{team}], "referenced_works": [{cited}], '
                f'"primary_location": {{"source": {{"display_name": "Journal {issn}", '
                f'"issn_l": "{issn}", "issn": ["{issn}"]}}}}, '
                f'"primary_topic": {{"field": {{"display_name": "Field {field}"}}, '
                f'"subfield": {{"display_name": "Subfield {community % 100}"}}}}, '
                f'{texts[work % len(texts)]}, "{work}": [300]}}}}\n'
            )


def noisy(centres: np.ndarray, rng: np.random.Generator, noise: float = 2) -> np.ndarray:
    return (centres + noise * rng.standard_normal(centres.shape, np.float32)).astype(np.float32)


def signatures(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each one's name block and person. Blocks have 20 on average, and up to some hundreds."""
    sizes = np.ceil(rng.lognormal(2.3, 1.2, count).clip(1, 1000)).astype(int)
    blocks = np.repeat(np.arange(count), sizes)[:count]
    people = (np.sqrt(sizes[blocks]) * rng.random(count) ** 2).astype(int)
    return blocks, np.unique(blocks * 1000 + people, return_inverse=True)[1]


def write_s2and(folder: Path, vectors: Path, count: int, seed: int = 0) -> None:
    """A subset with one paper for each signature."""
    rng = np.random.default_rng(seed)
    words, (blocks, people) = Words(rng), signatures(count, rng)
    clusters: dict[int, Any] = {}
    for signature, person in enumerate(people.tolist()):
        clusters.setdefault(person, {"signature_ids": []})["signature_ids"].append(str(signature))
    files = {
        "papers": {n: {"title": words(10), "abstract": words(150)} for n in range(count)},
        "signatures": {
            n: {"paper_id": n, "author_info": {"block": f"name {block}"}}
            for n, block in enumerate(blocks)
        },
        "clusters": clusters,
    }
    folder.mkdir(parents=True)
    for name, records in files.items():
        (folder / f"{name}.json").write_text(json.dumps(records))
    centres = rng.standard_normal((len(clusters), _WIDTH))
    _write_vectors(vectors, list(map(str, range(count))), noisy(centres[people], rng, 1))


def _write_vectors(path: Path, ids: list[str], vectors: np.ndarray) -> None:
    lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    pq.write_table(pa.table({"paper_id": ids, "vector": lists}), path)


def _inverted(text: str) -> str:
    positions: dict[str, list[int]] = {}
    for position, word in enumerate(text.split()):
        positions.setdefault(word, []).append(position)
    return json.dumps(positions)


_UNREAD_OF_AN_AUTHORSHIP = (
    '"author_position": "middle", "is_corresponding": false, "raw_author_name": "Given Family", '
    f'"institutions": [{{"id": "{_URL}/I1", "display_name": "University of a City", '
    f'"ror": "https://ror.org/0", "country_code": "US", "type": "education", '
    f'"lineage": ["{_URL}/I1"]}}], "countries": ["US"], '
    '"raw_affiliation_strings": ["Department of a Subject, University of a City, Country"], '
    '"affiliations": [{"raw_affiliation_string": "Department of a Subject, University of a City", '
    f'"institution_ids": ["{_URL}/I1"]}}], '
)


def _unread_fields(words: Words, rng: np.random.Generator) -> str:
    """In the numbers that works of 2026 have, which makes a record of about 16 kB."""

    def entity(kind: str) -> dict[str, Any]:
        return {"id": f"{_URL}/{kind}{rng.integers(10**9)}", "display_name": words(3)}

    def scored(kind: str) -> dict[str, Any]:
        return entity(kind) | {"score": rng.random()}

    def location() -> dict[str, Any]:
        flags = ["is_oa", "is_accepted", "is_published", "is_in_doaj", "is_core"]
        blanks = ["pdf_url", "license", "license_id", "version", "raw_type", "host_organization"]
        return {
            "landing_page_url": f"https://doi.org/10.5555/{rng.integers(10**9)}",
            "raw_source_name": words(6),
            "source": entity("S") | {"lineage": [entity("P"), entity("P")]},
            **dict.fromkeys(flags, False),
            **dict.fromkeys(blanks),
        }

    levels = ["subfield", "field", "domain"]
    fields = {
        "concepts": [
            scored("C") | {"wikidata": f"https://www.wikidata.org/wiki/Q{q}", "level": 2}
            for q in rng.integers(10**7, size=15)
        ],
        "keywords": [scored("keywords/") for _ in range(13)],
        "topics": [scored("T") | {level: entity(level) for level in levels} for _ in range(4)],
        "locations": [location() for _ in range(4)],
        "related_works": [f"{_URL}/W{work}" for work in rng.integers(10**10, size=13)],
        "counts_by_year": [{"year": year, "cited_by_count": year % 7} for year in YEARS[-7:]],
        "mesh": [entity("D") | {"is_major_topic": False} for _ in range(2)],
        **{f"field_{number}": words(2) for number in range(40)},
    }
    return f"{json.dumps(fields)[1:-1]}, "
