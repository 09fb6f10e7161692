"""Reads many files side by side. Hashing and numpy both let other threads run."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from doc2lora_lab.progress import Progress

T = TypeVar("T")
R = TypeVar("R")

_THREADS = min(8, 2 * (os.cpu_count() or 1))
_WORTH_REPORTING = 10**9


def in_parallel(task: str, function: Callable[[T], R], sizes: dict[T, int]) -> dict[T, R]:
    """Starts with the largest files, so that the threads finish together."""
    order, results = sorted(sizes, key=lambda each: -sizes[each]), {}
    progress = Progress(f"{task}, bytes", total := sum(sizes.values()))
    pool = ThreadPoolExecutor(_THREADS)
    try:
        for each, result in zip(order, pool.map(function, order), strict=True):
            results[each] = result
            if total > _WORTH_REPORTING and sizes[each]:
                progress.advance(sizes[each])
    finally:
        pool.shutdown(cancel_futures=True)
    return {each: results[each] for each in sizes}


def size_of(paths: Iterable[Path]) -> int:
    """The bytes in these files and folders. What is absent has none."""
    return sum(
        size_of(path.iterdir()) if path.is_dir() else path.stat().st_size if path.exists() else 0
        for path in paths
    )
