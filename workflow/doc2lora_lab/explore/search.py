"""What is done with all the papers' vectors, a block at a time: ranking them, and saving them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from doc2lora_lab.corpora.tables import SCHEMAS
from doc2lora_lab.explore.papers import Papers
from doc2lora_lab.stats.vectors import SearchVectors
from doc2lora_lab.store.files import atomic

COPIES = 8
"""Blocks are this much smaller than a benchmark's, since g_θ and Parquet each copy them."""


def ranked(papers: Papers, vectors: SearchVectors, query: np.ndarray, top: int) -> pd.DataFrame:
    """The papers of the highest cosine with a unit vector. Ties go by id."""
    blocks = vectors.blocks(len(papers.ids), COPIES)
    cosines = np.concatenate([vectors(papers.ids[block]) @ query for block in blocks]).round(6)
    best = np.argsort(-cosines, kind="stable")[:top]
    found = papers.table.iloc[best].reset_index().astype({"year": "Int64"})
    found = found.assign(rank=range(1, len(best) + 1), score=cosines[best].astype(float).round(6))
    return found[["rank", "score", "paper_id", "year", "title"]]


def write_vectors(path: Path, ids: np.ndarray, vectors: SearchVectors) -> None:
    """In the form that a `vectors` space reads."""
    schema = SCHEMAS["vectors"]
    with atomic(path) as temporary, pq.ParquetWriter(temporary, schema) as writer:
        for block in vectors.blocks(len(ids), COPIES):
            rows = pa.FixedSizeListArray.from_arrays(vectors(ids[block]).ravel(), vectors.width)
            writer.write_table(pa.table([ids[block], rows], names=schema.names).cast(schema))
