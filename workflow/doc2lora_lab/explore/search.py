"""What is done with all the papers' vectors, a block at a time: ranking them, and saving them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from doc2lora_lab.corpora.tables import SCHEMAS
from doc2lora_lab.errors import InputError
from doc2lora_lab.explore.encoder import Encoder
from doc2lora_lab.explore.papers import Papers
from doc2lora_lab.explore.words import word_scores
from doc2lora_lab.methods.requests import batched
from doc2lora_lab.stats.vectors import SearchVectors
from doc2lora_lab.store.files import atomic

WORDS = 0.5
_SCORES_AT_ONCE = 10_000_000
COPIES = 8
"""Blocks are this much smaller than a benchmark's, since g_θ and Parquet each copy them."""


def ranked(
    encoder: Encoder, papers: Papers, queries: Sequence[str], top: int, words: float = WORDS
) -> pd.DataFrame:
    """Each query's best papers. `words` is the share of word matching. Ties go by id."""
    if not queries or not all(isinstance(query, str) and query.strip() for query in queries):
        raise InputError("Give at least one query, and text in each.")
    if top < 1:
        raise InputError(f"--top must be at least 1, not {top}.")
    if not 0 <= words <= 1:
        raise InputError(f"--words must be from 0 to 1, not {words:g}.")
    encoder.choice.require("queries")
    vectors, table = encoder.vectors(papers), papers.table.reset_index().astype({"year": "Int64"})
    found = []
    for batch in batched(queries, max(1, _SCORES_AT_ONCE // len(table))):
        asked, blocks = encoder.queries(batch), vectors.blocks(len(table), COPIES)
        cosines = np.hstack([asked @ vectors(papers.ids[block]).T for block in blocks])
        scores = blended(cosines, word_scores(papers, batch), words) if words else cosines
        scores = scores.astype(float).round(6)
        best = np.argsort(-scores, kind="stable")[:, :top]
        found.append(
            table.iloc[best.ravel()].assign(
                query=np.repeat(np.array(batch, object), best.shape[1]),
                rank=np.tile(np.arange(1, best.shape[1] + 1), len(batch)),
                score=np.take_along_axis(scores, best, 1).ravel(),
            )
        )
    columns = ["query", "rank", "score", "paper_id", "year", "title"]
    return pd.concat(found, ignore_index=True)[columns]


def blended(cosines: np.ndarray, matches: np.ndarray, words: float) -> np.ndarray:
    """Cosines are stretched from 0 to 1 for each query, since each space has a range of its own."""
    low, span = cosines.min(1, keepdims=True), np.ptp(cosines, axis=1, keepdims=True)
    return (1 - words) * (cosines - low) / np.where(span > 0, span, 1) + words * matches


def write_vectors(path: Path, ids: np.ndarray, vectors: SearchVectors) -> None:
    """In the form that a `vectors` space reads."""
    schema = SCHEMAS["vectors"]
    with atomic(path) as temporary, pq.ParquetWriter(temporary, schema) as writer:
        for block in vectors.blocks(len(ids), COPIES):
            rows = pa.FixedSizeListArray.from_arrays(vectors(ids[block]).ravel(), vectors.width)
            writer.write_table(pa.table([ids[block], rows], names=schema.names).cast(schema))
