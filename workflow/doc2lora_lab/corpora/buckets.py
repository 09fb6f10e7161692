"""A corpus's texts, split by a hash of the paper id, so that one new paper changes one shard."""

import hashlib
import json
from collections.abc import Iterator, Set
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from doc2lora_lab.corpora.bucket_index import write_digests
from doc2lora_lab.corpora.tables import SCHEMAS, Corpus

_COLUMNS = ["paper_id", "title", "abstract"]
_SCHEMA = pa.schema([*map(SCHEMAS["papers"].field, _COLUMNS), pa.field("bucket", pa.int32())])


def papers_to_embed(corpus: Corpus, only: Set[str] | None) -> Iterator[list[dict[str, Any]]]:
    """The eligible papers, or `only` some, a batch at a time in the order of their ids."""
    with pq.ParquetFile(corpus.path("papers"), pre_buffer=False) as file:
        for batch in file.iter_batches(8192, columns=[*_COLUMNS, "eligible"], use_threads=False):
            papers = batch.filter(batch["eligible"]).select(_COLUMNS)
            if only is not None:
                wanted = [paper in only for paper in papers["paper_id"].to_pylist()]
                papers = papers.filter(pa.array(wanted, pa.bool_()))
            yield papers.to_pylist()


def write_buckets(corpus: Corpus, folder: Path, count: int, only: Set[str] | None) -> None:
    """Split the papers to embed, and index each bucket by a digest of its text."""
    digests: dict[int, Any] = {}
    total = 0

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal total
        # Papers come sorted by id, so the digests do not depend on the order of the raw rows.
        for papers in papers_to_embed(corpus, only):
            total += len(papers)
            for paper in papers:
                text = json.dumps(list(paper.values())).encode()
                paper["bucket"] = _bucket_of(paper["paper_id"], count)
                digests.setdefault(paper["bucket"], hashlib.sha256()).update(text)
            yield pa.RecordBatch.from_pylist(papers, _SCHEMA)

    ds.write_dataset(
        batches(),
        folder,
        schema=_SCHEMA,
        format="parquet",
        partitioning=["bucket"],
        max_partitions=count,
        min_rows_per_group=512,
    )
    write_digests(folder, {str(b): digests[b].hexdigest() for b in sorted(digests)}, total)


def read_bucket(folder: Path, bucket: str) -> list[dict[str, Any]]:
    """A bucket's papers, sorted by id."""
    return pq.read_table(folder / bucket, columns=_COLUMNS).sort_by("paper_id").to_pylist()


def bucket_ids(folder: Path, bucket: str) -> list[str]:
    """The sorted ids of a bucket's papers, without reading their texts."""
    tables = (
        pq.ParquetFile(file).read(["paper_id"]) for file in (folder / bucket).glob("*.parquet")
    )
    return sorted(paper for table in tables for paper in table["paper_id"].to_pylist())


def _bucket_of(paper_id: str, count: int) -> int:
    return int.from_bytes(hashlib.sha256(paper_id.encode()).digest()[:8]) % count
