"""Vectors made elsewhere: a Parquet file with a `paper_id` and a `vector` column."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from doc2lora_lab.errors import InputError


def read_vectors(path: Path, ids: Sequence[str]) -> np.ndarray:
    """The vectors [len(ids), 1, width] of some papers, whatever their order in the file."""
    try:
        dataset = ds.dataset(path, format="parquet")
        names = {name.lower(): name for name in dataset.schema.names}
        columns = {
            "paper_id": ds.field(names["paper_id"]).cast(pa.string()),
            "vector": ds.field(names["vector"]).cast(pa.large_list(pa.float32())),
        }
        table = dataset.to_table(columns=columns, filter=columns["paper_id"].isin(ids))
    except (KeyError, pa.ArrowException) as error:
        raise InputError(
            f"{path} must be a Parquet file with the columns paper_id and vector, a list of "
            f"numbers ({type(error).__name__}: {error})."
        ) from error

    vectors = table["vector"].take(pc.index_in(pa.array(ids), table["paper_id"].combine_chunks()))
    if vectors.null_count:
        absent = ids[pc.index(vectors.is_null(), True).as_py()]
        raise InputError(
            f"{path} has no vector for paper {absent!r}. It needs one for every paper that the "
            "`texts` target exports, with the ids kept as text."
        )
    if len(table) > len(ids):
        raise InputError(f"{path} gives some papers more than one vector.")
    if len(widths := pc.unique(pc.list_value_length(vectors)).to_pylist()) > 1 or widths == [0]:
        raise InputError(f"The vectors in {path} have lengths {sorted(widths)[:5]}; give one.")
    return pc.list_flatten(vectors).to_numpy().reshape(len(ids), 1, -1)
