"""Selects the pairs that the mixing curves, their paraphrases and γ all use."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from doc2lora_lab.experiments.shared.candidates import (
    find_paper,
    read_papers,
    subfields_of,
    with_abstract,
)
from doc2lora_lab.experiments.shared.nodes.members import draw
from doc2lora_lab.experiments.shared.pairs.sampling import (
    EXAMPLE,
    FAR,
    NEAR,
    Pair,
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

    @classmethod
    def read(cls, path: Path) -> "Selection":
        return cls.model_validate_json(path.read_bytes())

    def write_plan(
        self, plan: Path, planned: list[Planned], used: list[Pair], template: str, **notes: Any
    ) -> None:
        """With the sources of the pairs that are `used`, which decodes are measured against."""
        chance = [[pair.stratum, pair.number, pair.chance] for pair in used]
        references = leads(sources(used), template)
        write_plan(plan, planned, references, chance=chance, not_run=self.not_run, **notes)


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
    ids = with_abstract(corpus, settings.min_abstract)
    vectors = search_vectors(reference, averages_layers) if reference else None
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

    strangers = list(draw(ids.to_numpy(), _STRANGERS, [seed, "chance"]))
    paired = [paper for pairs in drawn.values() for pair in pairs for paper in pair]
    papers = read_papers(corpus, [*strangers, *paired])

    def pair_of(stratum: str, number: int, a: str, b: str) -> Pair:
        own = leads([papers[a], papers[b]], template).values()
        rates = [copy_rate(papers[s].abstract or "", own) for s in strangers if s not in (a, b)]
        return Pair(stratum, number, papers[a], papers[b], float(np.mean(rates or [0])))

    made = {
        stratum: [pair_of(stratum, number, *pair) for number, pair in enumerate(pairs, 1)]
        for stratum, pairs in drawn.items()
    }
    example = next(iter(made[EXAMPLE]), None)
    chosen = Selection(pairs=made[NEAR] + made[FAR], example=example, not_run=not_run)
    write_text(selection, chosen.model_dump_json(indent=1))
