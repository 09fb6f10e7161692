"""Selects the pairs that the mixing curves, their paraphrases and γ all use."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.experiments.shared.candidates import (
    find_paper,
    read_papers,
    subfields_of,
    with_abstract,
)
from doc2lora_lab.experiments.shared.chosen import PAIRS, Chosen
from doc2lora_lab.experiments.shared.nodes.members import draw
from doc2lora_lab.experiments.shared.pairs.sampling import (
    EXAMPLE,
    EXAMPLE_WEIGHTS,
    FAR,
    NEAR,
    Pair,
    UnitVectors,
    leads,
    sample_pairs,
    sources,
)
from doc2lora_lab.methods.plans import write_plan
from doc2lora_lab.methods.requests import Planned
from doc2lora_lab.methods.words import copy_rate
from doc2lora_lab.settings.experiments import PairSettings
from doc2lora_lab.stages.search_vectors import search_vectors
from doc2lora_lab.store.files import write_text

_STRANGERS = 200
"""How many random abstracts measure the copy rate that needs no copying."""


class Selection(BaseModel):
    pairs: list[Pair]
    example: Pair | None
    not_run: list[str]
    example_weights: list[float] = list(EXAMPLE_WEIGHTS)
    licensed: bool = False
    public_titles: dict[str, str] = {}

    @classmethod
    def read(cls, path: Path) -> "Selection":
        return cls.model_validate_json(path.read_bytes())

    def titles(self) -> dict[str, str]:
        """The titles that may be shown, by paper id."""
        papers = sources([*self.pairs, *filter(None, [self.example])])
        return self.public_titles if self.licensed else {p.paper_id: p.title for p in papers}

    def write_plan(
        self, plan: Path, planned: list[Planned], used: list[Pair], template: str, **notes: Any
    ) -> None:
        """Write the plan, with the `used` pairs' texts, which decodes are measured against."""
        chance = [[pair.stratum, pair.number, pair.chance] for pair in used]
        references = leads(sources(used), template)
        notes |= {"chance": chance, "not_run": self.not_run, "licensed": self.licensed}
        write_plan(plan, planned, references, **notes)


def select(
    settings: PairSettings,
    scheme: str,
    template: str,
    seed: int,
    corpus: Path,
    selection: Path,
    reference: Sequence[Path] = (),
    averages_layers: bool = False,
) -> None:
    """With the embedding receipts of a `reference` space, pairs are selected for distance."""
    ids, given = with_abstract(corpus, settings.min_abstract), Chosen.of(corpus)
    if given:
        drawn, not_run = _given(given, settings.count)
    else:
        vectors = search_vectors(reference, averages_layers)[0] if reference else None
        drawn, not_run = _drawn(settings, scheme, seed, corpus, ids, vectors)
    strangers = list(draw(ids.to_numpy(), _STRANGERS, [seed, "chance"]))
    papers = read_papers(
        corpus, [*strangers, *(paper for ends in drawn.values() for paper in ends)]
    )
    keywords = {(p.stratum, p.number): p.keywords for p in given.pairs} if given else {}

    def pair_of(stratum: str, number: int, a: str, b: str) -> Pair:
        own = leads([papers[a], papers[b]], template).values()
        rates = [copy_rate(papers[s].abstract or "", own) for s in strangers if s not in (a, b)]
        chance, known = float(np.mean(rates or [0])), keywords.get((stratum, number), {})
        return Pair(stratum, number, papers[a], papers[b], chance, known)

    made = [pair_of(*place, *ends) for place, ends in drawn.items()]
    example = next((pair for pair in made if pair.stratum == EXAMPLE), None)
    printed = {paper.paper_id: paper.title for paper in sources([example] if example else [])}
    chosen = Selection(
        pairs=[pair for pair in made if pair.stratum != EXAMPLE],
        example=example,
        not_run=not_run,
        example_weights=given.example_weights if given else list(EXAMPLE_WEIGHTS),
        licensed=Corpus(corpus).licensed,
        public_titles=given.public_titles if given else printed,
    )
    write_text(selection, chosen.model_dump_json(indent=1))


_Drawn = tuple[dict[tuple[str, int], Sequence[str]], list[str]]
"""The ids of each pair by its stratum and number, and what is lacking."""


def _drawn(
    settings: PairSettings,
    scheme: str,
    seed: int,
    corpus: Path,
    ids: pd.Index,
    vectors: UnitVectors | None,
) -> _Drawn:
    prefixes = {NEAR: settings.prefix, FAR: settings.far_prefix or settings.prefix}
    drawn, not_run = {}, []
    for stratum, prefix in prefixes.items():
        groups = subfields_of(corpus, ids, scheme, prefix)
        drawn[stratum] = sample_pairs(groups, stratum, settings.count, seed, vectors)
        if missing := settings.count - len(drawn[stratum]):
            not_run.append(
                f"{missing:,} of {settings.count:,} {stratum} pairs (too few papers have a topic "
                f"under {scheme} and an abstract of {settings.min_abstract:,} characters)"
            )
    named = [find_paper(corpus, name, "mixing.pairs.example") for name in settings.example or ()]
    drawn[EXAMPLE] = [(named[0], named[1])] if named else drawn[NEAR][:1]
    return {(s, n): pair for s, own in drawn.items() for n, pair in enumerate(own, 1)}, not_run


def _given(given: Chosen, count: int) -> _Drawn:
    drawn: dict[tuple[str, int], Sequence[str]] = {
        (pair.stratum, pair.number): list(pair.keywords)
        for pair in given.pairs
        if pair.number <= count
    }
    not_run = []
    for stratum in (NEAR, FAR, EXAMPLE):
        parts = (f"{PAIRS}.{stratum}.{number}" for number in range(1, count + 1))
        if reasons := [reason for part in parts for reason in given.gaps.get(part, [])]:
            more = f" and {len(reasons) - 1} more" if reasons[1:] else ""
            what = "Table 1's pair" if stratum == EXAMPLE else f"one {stratum} pair{more}"
            not_run.append(f"{what} ({reasons[0]})")
    return drawn, not_run
