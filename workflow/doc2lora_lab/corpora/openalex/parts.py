"""The records of one part of a snapshot, as numbered JSON texts whatever the part's format."""

import io
import re
from collections.abc import Iterator, Set
from functools import partial
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from isal import igzip, isal_zlib

from doc2lora_lab.corpora.openalex.works import FIELDS
from doc2lora_lab.corpora.readers.records import MAX_RECORD_BYTES, check_size
from doc2lora_lab.errors import InputError

_LIST_LEVELS = re.compile(r"\.(list\.(element|item)|key_value\..*)")
_ROWS_PER_BATCH = 2048
_BUFFER_BYTES = 2**18


def read_part(path: Path, only: Set[int] | None = None) -> Iterator[tuple[int, bytes]]:
    """Each record, or `only` some, with its line or row counted from 1."""
    read = _parquet_rows if path.suffix == ".parquet" else _lines
    try:
        yield from read(path, only)
    except (OSError, EOFError, isal_zlib.error, pa.ArrowException) as error:  # type: ignore[misc]
        raise InputError(f"{path} cannot be read ({error}). Download it again.") from error


def _lines(path: Path, only: Set[int] | None) -> Iterator[tuple[int, bytes]]:
    limit = MAX_RECORD_BYTES
    if not path.stat().st_size:
        raise EOFError("the file is empty")
    # Its own buffer is smaller than a record, and reading then takes half as long again.
    with io.BufferedReader(igzip.open(path), _BUFFER_BYTES) as stream:
        for number, line in enumerate(iter(partial(stream.readline, limit + 1), b""), 1):
            if len(line) > limit:
                check_size(len(line), f"Line {number} of {path}")
            if not line.isspace() and (only is None or number in only):
                yield number, line


def _parquet_rows(path: Path, only: Set[int] | None) -> Iterator[tuple[int, bytes]]:
    with pq.ParquetFile(path, pre_buffer=False, buffer_size=2**20) as file:
        leaves = [column.path for column in file.schema]
        columns = [leaf for leaf in leaves if _LIST_LEVELS.sub("", leaf) in FIELDS]
        first = 1
        for batch in file.iter_batches(_ROWS_PER_BATCH, columns=columns, use_threads=False):
            chosen = [row for row in range(len(batch)) if only is None or first + row in only]
            rows = batch.take(pa.array(chosen, pa.int32())).to_pylist(maps_as_pydicts="lossy")
            for row, fields in zip(chosen, rows, strict=True):
                record = msgspec.json.encode(fields)
                if len(record) > MAX_RECORD_BYTES:
                    check_size(len(record), f"Row {first + row} of {path}")
                yield first + row, record
            first += len(batch)
