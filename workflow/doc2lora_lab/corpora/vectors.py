"""Vectors made elsewhere: a Parquet file with a `paper_id` and a `vector` column."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from doc2lora_lab.errors import InputError

_ROWS_PER_BATCH = 1024


def read_vectors(path: Path, ids: Sequence[str], scratch: Path | None = None) -> np.ndarray:
    """The float16 vectors [len(ids), 1, width] of some papers, whatever their order in the file.

    The file is read once, into an array that lies in a nameless file under `scratch`.
    """
    wanted, counts = {paper: row for row, paper in enumerate(ids)}, np.zeros(len(ids), int)
    widths: set[int] = set()
    with tempfile.TemporaryFile(dir=scratch) as file:
        for papers, vectors in _batches(path):
            rows = np.array([wanted.get(paper, -1) for paper in papers], int)
            kept = (rows >= 0) & vectors.is_valid().to_numpy(zero_copy_only=False)
            rows, vectors = rows[kept], vectors.filter(kept)
            widths |= set(pc.unique(pc.list_value_length(vectors)).to_pylist())
            if len(widths) > 1 or 0 in widths:
                raise InputError(
                    f"The vectors in {path} have lengths {sorted(widths)[:5]}; give one."
                )
            np.add.at(counts, rows, 1)
            # A value too large becomes infinite, which the store refuses by its paper's name.
            with np.errstate(over="ignore"):
                values = vectors.flatten().to_numpy(zero_copy_only=False).astype(np.float16)
            # Written through a map, a full disk would kill the job without a word.
            for row, vector in zip(
                rows, values.reshape(len(rows), max(widths or [0])), strict=True
            ):
                file.seek(row * vector.nbytes)
                file.write(vector.data)
        _require_one_each(path, ids, counts)
        file.flush()
        return np.memmap(file, np.float16, "r", shape=(len(ids), 1, *widths))


def _require_one_each(path: Path, ids: Sequence[str], counts: np.ndarray) -> None:
    if not counts.all():
        raise InputError(
            f"{path} has no vector for paper {ids[int(counts.argmin())]!r}. It needs one for "
            "every paper that the `texts` target exports, with the ids kept as text."
        )
    if (counts > 1).any():
        raise InputError(f"{path} gives paper {ids[int(counts.argmax())]!r} more than one vector.")


def _batches(path: Path) -> Iterator[tuple[list[str], pa.Array]]:
    try:
        # Unbuffered, a whole row group is read at once, and pandas writes a million rows as one.
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=2**20) as file:
            names = {name.lower(): name for name in file.schema_arrow.names}
            ids, vectors = columns = [names["paper_id"], names["vector"]]
            for batch in file.iter_batches(_ROWS_PER_BATCH, columns=columns, use_threads=False):
                yield (
                    batch[ids].cast(pa.string()).to_pylist(),
                    batch[vectors].cast(pa.large_list(pa.float32())),
                )
    except (KeyError, pa.ArrowException) as error:
        raise InputError(
            f"{path} must be a Parquet file with the columns paper_id and vector, a list of "
            f"numbers ({type(error).__name__}: {error})."
        ) from error
