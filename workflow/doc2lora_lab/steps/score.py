"""Scores one method on one corpus's benchmarks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from doc2lora_lab.benchmarks.design import CHANCE, Benchmark, Method
from doc2lora_lab.benchmarks.results import write_estimates
from doc2lora_lab.benchmarks.scoring import Scoring
from doc2lora_lab.benchmarks.vectors import SearchVectors, random_vectors
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.errors import InputError
from doc2lora_lab.stats.bootstrap import Estimate
from doc2lora_lab.steps.layout import STORE
from doc2lora_lab.steps.models import description
from doc2lora_lab.steps.units import file_name, read_units
from doc2lora_lab.store.receipts import read_receipt, redeem
from doc2lora_lab.store.shards import Embeddings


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


def search_vectors(
    embeddings: Sequence[Path], averages_layers: bool = False, transform: Path | None = None
) -> SearchVectors:
    """A space's vectors from its receipts, raw or through the g_θ of another receipt."""
    shards = redeem(STORE, embeddings)
    stored = Embeddings(shards)
    layers, channels = stored.shape
    width = channels if averages_layers else layers * channels
    if transform is None:
        return SearchVectors(lambda ids: stored.take(ids)[:, : width // channels], width)

    import torch

    from doc2lora_lab.steps.fit import read_transform

    fitted = read_transform(transform)
    assert fitted is not None
    channel_map = fitted.channel_map()
    if len(channel_map) != channels:
        raise InputError(
            f"The vectors of {embeddings[0].parent} have {channels:,} channels, but those that "
            f"trained its g_θ have {len(channel_map):,}. All of a space's vectors must come from "
            "one model: check its `files` and `prefer_corpus_vectors`."
        )
    checksum = read_receipt(transform)["artefacts"][0]["checksum"]

    def adapted(ids: np.ndarray) -> np.ndarray:
        pooled = torch.from_numpy(stored.take(ids)).float()
        if averages_layers:
            weighted = pooled[:, 1 + shards[0].parts["averaged_with"].index(checksum)]
        else:
            weighted = fitted.weigh_layers(pooled, average=False)
        return (weighted @ channel_map).numpy()

    return SearchVectors(adapted, width)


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
        scores = scoring.score(benchmark.task, units, vectors)
        scores.to_parquet(folder / file_name(benchmark), index=False)
        estimates[benchmark] = scoring.estimate(benchmark.task, scores)
        notes[benchmark] = units.attrs.get("skipped", [])
    write_estimates(folder, method, model, estimates, notes)
