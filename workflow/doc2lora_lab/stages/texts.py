"""Prepares a corpus's texts for embedding, here or elsewhere."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from doc2lora_lab.corpora.buckets import papers_to_embed, write_buckets
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.corpora.texts import render
from doc2lora_lab.store.files import atomic


def split(
    corpus: Path,
    shards: int,
    buckets: Path,
    tuples: Sequence[Path] = (),
    units: Sequence[Path] = (),
) -> None:
    write_buckets(Corpus(corpus), buckets, shards, _named_in(tuples, units))


def export(
    corpus: Path,
    template: str,
    embed: str,
    texts: Path,
    tuples: Sequence[Path] = (),
    units: Sequence[Path] = (),
) -> None:
    only = _named_in(tuples, units) if embed == "used" else None
    schema = pa.schema({"paper_id": pa.string(), "text": pa.string()})
    with atomic(texts) as temporary, pq.ParquetWriter(temporary, schema) as writer:
        for papers in papers_to_embed(Corpus(corpus), only):
            rows = [p | {"text": render(template, p["title"], p["abstract"])} for p in papers]
            writer.write_table(pa.Table.from_pylist(rows, schema))


def _named_in(tuples: Sequence[Path], units: Sequence[Path]) -> set[str] | None:
    """The papers of g_θ's tuples and the benchmarks' units. Given neither, None stands for all."""
    if not tuples and not units:
        return None
    trained_on = (pd.read_parquet(path).to_numpy().ravel() for path in tuples)
    return set().union(*trained_on, *map(_papers_in, units))


def _papers_in(units: Path) -> set[str]:
    """Every paper whose vector a benchmark reads."""
    return {
        paper
        for table in map(pd.read_parquet, units.glob("*.parquet"))
        for _, column in table.filter(["paper_id", "left", "right"]).items()
        for paper in column.explode()
    }
