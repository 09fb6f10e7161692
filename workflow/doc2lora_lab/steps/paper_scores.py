"""The summaries about the paper that are made from per-unit scores: a run's, or the authors'.

`data` is the digest of the published values, which only the stamp needs.
"""

from pathlib import Path

import pandas as pd

from doc2lora_lab.benchmarks.design import Design
from doc2lora_lab.benchmarks.results import Results
from doc2lora_lab.experiments.labeling.nodes import Hierarchy
from doc2lora_lab.experiments.labeling.study import Study
from doc2lora_lab.reporting.paper import rescoring, verdicts
from doc2lora_lab.reporting.paper.corpora import sized
from doc2lora_lab.reporting.paper.decoding_claims import DecodingClaims
from doc2lora_lab.reporting.paper.search_claims import search_claims
from doc2lora_lab.reporting.paper.setup import Players, Setup
from doc2lora_lab.stats.summary import Summary


def rescore(
    pacs: Hierarchy,
    data: str,
    published_labels: Path,
    published_lead: Path,
    published_judges: Path,
) -> None:
    rescoring.labels(pacs).write(published_labels)
    rescoring.lead(pacs).write(published_lead)
    rescoring.judges(pacs).write(published_judges)


def check_claims(
    setup: Setup,
    data: str,
    design: Design,
    players: Players,
    study: Study,
    pair_resamples: int,
    corpora: Path,
    benchmarks: list[Path],
    decodes: list[Path],
    summary: Path,
) -> None:
    counts, results = Summary.read(corpora), Results(design, *design.grids()["gains"], benchmarks)
    scores = {f"{path.parent.name}/{path.stem}": pd.read_parquet(path) for path in decodes}
    claims = [
        *search_claims(results, players.spaces),
        *DecodingClaims(study, players, scores, pair_resamples),
    ]
    table = verdicts.table(claims, sized(setup, counts))
    table.corpora = counts.corpora
    table.models = [
        *results.summary("", "", [], "").models,
        *(model for each in scores.values() for model in each.attrs.get("models", [])),
    ]
    table.write(summary)
