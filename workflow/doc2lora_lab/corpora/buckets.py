"""A corpus's texts, split by a hash of the paper id, so that one new paper changes one shard."""

import hashlib
import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from doc2lora_lab.corpora.bucket_index import write_digests
from doc2lora_lab.corpora.tables import SCHEMAS, Corpus

_COLUMNS = ["paper_id", "title", "abstract"]
_SCHEMA = pa.schema([*map(SCHEMAS["papers"].field, _COLUMNS), pa.field("bucket", pa.int32())])


def write_buckets(corpus: Corpus, folder: Path, count: int, only: Collection[str] | None) -> None:
    """Split the eligible papers, or `only` some, and index each bucket by a digest of its text."""
    digests: dict[int, Any] = {}

    def batches() -> Iterator[pa.RecordBatch]:
        # Papers come sorted by id, so the digests do not depend on the order of the raw rows.
        for batch in pq.ParquetFile(corpus.path("papers")).iter_batches(8192):
            papers = batch.filter(batch["eligible"]).select(_COLUMNS).to_pylist()
            papers = [paper for paper in papers if only is None or paper["paper_id"] in only]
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
    write_digests(folder, {str(b): digests[b].hexdigest() for b in sorted(digests)})


def read_bucket(folder: Path, bucket: str) -> list[dict[str, Any]]:
    """A bucket's papers, sorted by id."""
    return pq.read_table(folder / bucket, columns=_COLUMNS).sort_by("paper_id").to_pylist()


def _bucket_of(paper_id: str, count: int) -> int:
    return int.from_bytes(hashlib.sha256(paper_id.encode()).digest()[:8]) % count
