"""Draws a corpus's evaluation units. They depend on the corpus alone, never on the methods."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from doc2lora_lab.benchmarks import collaboration, disambiguation, next_paper, topic
from doc2lora_lab.benchmarks.design import Benchmark
from doc2lora_lab.benchmarks.history import History, NotRunError
from doc2lora_lab.corpora.database import database
from doc2lora_lab.corpora.tables import Corpus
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


def papers_in(units: Path) -> set[str]:
    """Every paper whose vector a benchmark reads."""
    drawn = (table for table in read_units(units).values() if not isinstance(table, str))
    return {
        paper
        for table in drawn
        for _, column in table.filter(["paper_id", "left", "right"]).items()
        for paper in column.explode()
    }


def file_name(benchmark: Benchmark) -> str:
    return f"{benchmark.task}.{benchmark.view}.parquet"


def _papers(corpus: Corpus, sampling: Sampling, scratch: Path) -> pd.DataFrame:
    """paper_id, year, month, topic, and whether the benchmarks may use the paper's vector."""
    rule = sampling.benchmarked
    with database(scratch) as connection:
        # Streamed, because the abstracts of a large corpus are gigabytes.
        papers = connection.execute(
            """
            SELECT paper_id, year, month, eligible AND coalesce(length(abstract), 0) >= ? AS usable
            FROM read_parquet(?) ORDER BY paper_id
            """,
            [rule.min_abstract, str(corpus.path("papers"))],
        ).df()
    if rule.with_topic:
        papers["usable"] &= papers["paper_id"].isin(corpus.primary_topics(rule.with_topic).index)
    return papers.assign(topic=papers["paper_id"].map(corpus.primary_topics(sampling.topics)))


def _draw(
    benchmark: Benchmark, corpus: Corpus, papers: pd.DataFrame, sampling: Sampling
) -> pd.DataFrame:
    usable, seed = papers[papers["usable"]], sampling.seed
    if usable.empty:
        raise NotRunError("no paper is both embedded and within the corpus's `benchmarked` rules")
    if benchmark.task == "topic":
        schemes = corpus.manifest["counts"]["topics"]
        if schemes and sampling.topics not in schemes:
            raise NotRunError(
                f"the papers have no {sampling.topics}; set `topics` to one of {', '.join(schemes)}"
            )
        # Only the papers to classify need be unseen; their neighbours may be any.
        if benchmark.view == "unseen":
            usable = usable.assign(testable=usable["unseen"])
        elif benchmark.view == "by_year":
            dated = usable.dropna(subset="year")
            usable = dated.assign(test=dated["year"] > sampling.topic_split_year)
        split = sampling.topic
        return topic.sample(
            usable, seed, sampling.min_topic_size, split.max_papers, split.test_share
        )
    if benchmark.view == "unseen":
        usable = usable[usable["unseen"]]
        papers = papers.assign(usable=papers["usable"] & papers["unseen"])
    if benchmark.task == "disambiguation":
        signatures = corpus.read("signatures")
        with_vectors = signatures[signatures["paper_id"].isin(usable["paper_id"])]
        return disambiguation.sample(with_vectors, seed, sampling.tuning_share)
    history, anchors = History.of(papers, corpus.read("authorships")), sorted(set(sampling.anchors))
    if benchmark.task == "next_paper":
        return next_paper.sample(history, anchors, seed, **dict(sampling.next_paper))
    return collaboration.sample(history, anchors, seed, **dict(sampling.collaboration))
