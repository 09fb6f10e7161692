"""How well each decode picks out its source, and where the midpoints land."""

from pathlib import Path

import pandas as pd

from doc2lora_lab.experiments.actpatch import identification
from doc2lora_lab.experiments.actpatch.identification import IDENTIFY, MIDPOINT, PRIOR, SWEEP
from doc2lora_lab.experiments.shared.pairs import measures
from doc2lora_lab.experiments.shared.pairs.scores import POINT
from doc2lora_lab.experiments.shared.scores import Decodes

_RANK = ["method", "paper", "cosine", "rank", "candidates", "repeats", "empty"]
IDENTIFIED = [*_RANK, "prior"]
SWEPT = [*_RANK, *identification.VARIANT]
MIDPOINTS = [*POINT, "gamma", "empty"]


def score(
    plan: Path, generations: Path, assessment: Path, identified: Path, swept: Path, midpoints: Path
) -> None:
    own = Decodes(plan, generations, assessment)
    papers = own.notes["swept"]
    one_another = {paper: [other for other in papers if other != paper] for paper in papers}

    def identify(decodes: pd.DataFrame) -> pd.DataFrame:
        unpatched = decodes["method"].map(own.part(PRIOR).set_index("method")["text"])
        prior = measures.cosines(
            own.embed(unpatched), own.embed(decodes["paper"].map(own.references))
        )
        ranks = identification.ranked(decodes, own.notes["rivals"], own.references, own.embed)
        return ranks.assign(prior=prior)

    def rank(decodes: pd.DataFrame) -> pd.DataFrame:
        return identification.ranked(decodes, one_another, own.references, own.embed)

    def place(decodes: pd.DataFrame) -> pd.DataFrame:
        return measures.between(decodes, own.references, own.embed)

    own.write_scores(identified, IDENTIFIED, identify, IDENTIFY)
    own.write_scores(midpoints, MIDPOINTS, place, MIDPOINT)
    too_few = [] if papers else ["the sweep (actpatch.sweep.papers is 0, or no paper is left)"]
    own.write_scores(swept, SWEPT, rank, SWEEP, not_run=too_few)
