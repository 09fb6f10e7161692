"""Prepares a corpus's texts for embedding, here or elsewhere."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from doc2lora_lab.corpora.buckets import write_buckets
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.corpora.texts import render
from doc2lora_lab.store.files import atomic


def split(corpus: Path, shards: int, buckets: Path, tuples: list[Path]) -> None:
    """All eligible papers, or with `tuples` only those that train g_θ."""
    only = set(pd.read_parquet(tuples[0]).to_numpy().ravel()) if tuples else None
    write_buckets(Corpus(corpus), buckets, shards, only)


def export(corpus: Path, template: str, texts: Path) -> None:
    schema = pa.schema({"paper_id": pa.string(), "text": pa.string()})
    with atomic(texts) as temporary, pq.ParquetWriter(temporary, schema) as writer:
        for batch in pq.ParquetFile(Corpus(corpus).path("papers")).iter_batches():
            papers = batch.filter(batch["eligible"]).to_pydict()
            pairs = zip(papers["title"], papers["abstract"], strict=True)
            rendered = [render(template, title, abstract) for title, abstract in pairs]
            writer.write_table(pa.table([papers["paper_id"], rendered], schema=schema))
