"""DuckDB for joins and sorts that may not fit in memory."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from doc2lora_lab.resources import ALLOTTED_MB

MEMORY_MB = 2000
_SHARE_OF_A_JOB = 0.6
"""The rest is for Python, Snakemake, and what DuckDB does not count."""


@contextmanager
def database(
    folder: Path, memory_mb: int = MEMORY_MB, threads: int = 1
) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection that spills under `folder`, because a cluster's /tmp is often small.

    On a cluster, its memory follows the job's, so that a second attempt has more.
    """
    memory_mb = round(_SHARE_OF_A_JOB * int(os.environ.get(ALLOTTED_MB, 0))) or memory_mb
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as spill:
        config: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": f"{memory_mb}MB",
            "threads": threads,
            "temp_directory": spill,
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config=config) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection
