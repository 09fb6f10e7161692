"""Scores one method on one corpus's benchmarks."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.experiments.retrieval.results import write_estimates
from doc2lora_lab.experiments.retrieval.scoring import estimate, score_units
from doc2lora_lab.experiments.retrieval.suite import CHANCE, Benchmark, Method
from doc2lora_lab.experiments.retrieval.units import file_name, read_units
from doc2lora_lab.settings.benchmarks import Scoring
from doc2lora_lab.stages.models import description
from doc2lora_lab.stages.search_vectors import search_vectors
from doc2lora_lab.stats.bootstrap import Estimate
from doc2lora_lab.stats.vectors import SearchVectors, random_vectors
from doc2lora_lab.store.receipts import read_receipt


def score(
    space: str,
    variant: str,
    scoring: Scoring,
    averages_layers: bool,
    units: Path,
    model: Path,
    embeddings: list[Path],
    scores: Path,
    transform: Sequence[Path] = (),
) -> None:
    method, benchmarks = Method(space, variant), read_units(units)
    if transform and (reason := read_receipt(transform[0]).get("not_run")):
        # A benchmark that has no units keeps its own reason.
        benchmarks = {b: own if isinstance(own, str) else reason for b, own in benchmarks.items()}
    vectors = None
    if not all(isinstance(own, str) for own in benchmarks.values()):
        vectors = search_vectors(embeddings, averages_layers, *transform)
    _write_scores(method, description(model), benchmarks, vectors, scoring, scores)


def score_control(control: str, scoring: Scoring, corpus: Path, units: Path, scores: Path) -> None:
    method, vectors = Method(control), None
    if method == CHANCE:
        ids = pd.Index(Corpus(corpus).read("papers", ["paper_id"])["paper_id"])
        vectors = random_vectors(ids, scoring.seed)
    _write_scores(method, "", read_units(units), vectors, scoring, scores)


def _write_scores(
    method: Method,
    model: str,
    benchmarks: dict[Benchmark, pd.DataFrame | str],
    vectors: SearchVectors | None,
    scoring: Scoring,
    folder: Path,
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    estimates: dict[Benchmark, dict[str, Estimate] | str] = {}
    notes = {}
    for benchmark, units in benchmarks.items():
        if isinstance(units, str):
            estimates[benchmark] = units
            continue
        scores = score_units(benchmark.task, units, vectors, scoring)
        scores.to_parquet(folder / file_name(benchmark), index=False)
        if benchmark.view != "all" and (count := scores["unit"].nunique()) < scoring.min_units:
            estimates[benchmark] = f"too few units: {count:,} of the {scoring.min_units:,} needed"
            continue
        estimates[benchmark] = estimate(benchmark.task, scores, scoring)
        notes[benchmark] = units.attrs.get("skipped", [])
    write_estimates(folder, method, model, estimates, notes)
