"""Draws a corpus's evaluation units. They never depend on the methods."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from doc2lora_lab.corpora.database import database
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.experiments.retrieval.suite import Benchmark
from doc2lora_lab.experiments.retrieval.tasks import TASKS
from doc2lora_lab.experiments.retrieval.tasks.task import NotRunError, Population
from doc2lora_lab.settings.benchmarks import Sampling
from doc2lora_lab.stages.jobs import reseeded
from doc2lora_lab.store.artefacts import read_versioned
from doc2lora_lab.store.files import write_json

FORMAT = 1
_INDEX = "units.json"
_WITHOUT_SEEN = ", once g_θ's papers are left out; see `transform.held_out`"


def sample(
    benchmarks: list[Benchmark],
    sampling: Sampling,
    corpus: Path,
    units: Path,
    tuples: Sequence[Path] = (),
    seeds: int = 1,
    held_out: bool = False,
) -> None:
    """`tuples` are g_θ's, for each seed. With `held_out`, no view has a paper of theirs."""
    source = Corpus(corpus)
    units.mkdir(parents=True, exist_ok=True)
    papers, reasons = _papers(source, sampling, units), dict[Benchmark, str]()
    for offset in range(seeds):
        seen = pd.read_parquet(tuples[offset]).to_numpy().ravel() if tuples else []
        unseen = papers["benchmarked"] & ~papers["paper_id"].isin(set(seen))
        for benchmark in benchmarks:
            usable = unseen if held_out or benchmark.view == "unseen" else papers["benchmarked"]
            reseeded = sampling.reseeded(offset)
            try:
                drawn = _draw(benchmark, source, papers.assign(usable=usable), reseeded)
            except NotRunError as reason:
                if benchmark not in reasons:
                    is_split = held_out and len(seen) > 0
                    blamed = is_split and _all_would_do(benchmark, source, papers, reseeded)
                    reasons[benchmark] = f"{reason}{_WITHOUT_SEEN * blamed}"
            else:
                drawn.to_parquet(units / file_name(benchmark, offset), index=False)
    index = [{"benchmark": b, "not_run": reasons.get(b)} for b in benchmarks]
    write_json(units / _INDEX, {"format": FORMAT, "seeds": seeds, "benchmarks": index})


def read_units(units: Path) -> dict[Benchmark, list[pd.DataFrame] | str]:
    """Each benchmark's units for each seed, or the reason why some seed has none."""
    index = read_versioned(units / _INDEX, FORMAT)
    reasons = {
        Benchmark(*entry["benchmark"]): entry.get("not_run") for entry in index["benchmarks"]
    }
    offsets = range(index.get("seeds", 1))
    return {
        benchmark: reason or [pd.read_parquet(units / file_name(benchmark, k)) for k in offsets]
        for benchmark, reason in reasons.items()
    }


def file_name(benchmark: Benchmark, offset: int = 0) -> str:
    return f"{benchmark.task}.{reseeded(benchmark.view, offset)}.parquet"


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


def _all_would_do(
    benchmark: Benchmark, corpus: Corpus, papers: pd.DataFrame, sampling: Sampling
) -> bool:
    """Whether the benchmark could be drawn if g_θ's papers were not left out."""
    try:
        _draw(benchmark, corpus, papers.assign(usable=papers["benchmarked"]), sampling)
    except NotRunError:
        return False
    return True


def _draw(
    benchmark: Benchmark, corpus: Corpus, papers: pd.DataFrame, sampling: Sampling
) -> pd.DataFrame:
    if not papers["benchmarked"].any():
        raise NotRunError("no paper is both embedded and within the corpus's `benchmarked` rules")
    return TASKS[benchmark.task].sample(Population(corpus, papers, benchmark.view, sampling))
