"""Draws a corpus's evaluation units. They depend on the corpus alone, never on the methods."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from doc2lora_lab.corpora.database import database
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.experiments.retrieval.suite import Benchmark
from doc2lora_lab.experiments.retrieval.tasks import (
    TASKS,
)
from doc2lora_lab.experiments.retrieval.tasks.task import NotRunError, Population
from doc2lora_lab.settings.benchmarks import Sampling
from doc2lora_lab.store.artefacts import read_versioned
from doc2lora_lab.store.files import write_json

FORMAT = 1
_INDEX = "units.json"


def sample(
    benchmarks: list[Benchmark],
    sampling: Sampling,
    corpus: Path,
    units: Path,
    tuples: Sequence[Path] = (),
) -> None:
    source = Corpus(corpus)
    units.mkdir(parents=True, exist_ok=True)
    papers = _papers(source, sampling, units)
    seen = {paper for path in tuples for paper in pd.read_parquet(path).to_numpy().ravel()}
    papers["unseen"] = ~papers["paper_id"].isin(seen)
    index: list[dict[str, object]] = []
    for benchmark in benchmarks:
        try:
            drawn = _draw(benchmark, source, papers, sampling)
        except NotRunError as reason:
            index.append({"benchmark": benchmark, "not_run": str(reason)})
        else:
            drawn.to_parquet(units / file_name(benchmark), index=False)
            index.append({"benchmark": benchmark})
    write_json(units / _INDEX, {"format": FORMAT, "benchmarks": index})


def read_units(units: Path) -> dict[Benchmark, pd.DataFrame | str]:
    """Each benchmark's units, or the reason why it has none."""
    index = read_versioned(units / _INDEX, FORMAT)["benchmarks"]
    reasons = {Benchmark(*entry["benchmark"]): entry.get("not_run") for entry in index}
    return {b: reason or pd.read_parquet(units / file_name(b)) for b, reason in reasons.items()}


def file_name(benchmark: Benchmark) -> str:
    return f"{benchmark.task}.{benchmark.view}.parquet"


def _papers(corpus: Corpus, sampling: Sampling, scratch: Path) -> pd.DataFrame:
    """paper_id, year, month, topic, and whether the benchmarks may use the paper's vector."""
    rule = sampling.benchmarked
    with database(scratch) as connection:
        # Streamed, because the abstracts of a large corpus are gigabytes.
        papers = connection.execute(
            """
            SELECT paper_id, year, month,
                eligible AND coalesce(length(abstract), 0) >= ? AS benchmarked
            FROM read_parquet(?) ORDER BY paper_id
            """,
            [rule.min_abstract, str(corpus.path("papers"))],
        ).df()
    if rule.with_topic:
        classified = corpus.primary_topics(rule.with_topic).index
        papers["benchmarked"] &= papers["paper_id"].isin(classified)
    return papers.assign(topic=papers["paper_id"].map(corpus.primary_topics(sampling.topics)))


def _draw(
    benchmark: Benchmark, corpus: Corpus, papers: pd.DataFrame, sampling: Sampling
) -> pd.DataFrame:
    if not papers["benchmarked"].any():
        raise NotRunError("no paper is both embedded and within the corpus's `benchmarked` rules")
    in_view = papers["unseen"] if benchmark.view == "unseen" else True
    papers = papers.assign(usable=papers["benchmarked"] & in_view)
    return TASKS[benchmark.task].sample(Population(corpus, papers, benchmark.view, sampling))
