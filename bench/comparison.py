"""What a row of the benchmark is, and how its two sides are measured."""

import ctypes
import gc
import multiprocessing
import platform
import statistics
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import psutil

Work = Callable[[], Any]


class DisagreementError(Exception):
    """The two sides did not compute the same thing, so their times mean nothing."""


@dataclass
class Measurement:
    seconds: float
    memory: int
    """The most bytes held beyond what the setup left: anonymous memory, or the GPU's."""
    output: Any


@dataclass
class Comparison(ABC):
    """`ours` and `baseline` each set up in a fresh process, and return the work to time."""

    folder: Path
    device: str = "cpu"
    quick: bool = False
    """A size that only shows that the row runs."""

    work: ClassVar[str]
    against: ClassVar[str]
    target: ClassVar[float | None]
    gpu_target: ClassVar[float | None] = None
    uses_gpu: ClassVar[bool] = False
    repeats: ClassVar[int] = 1

    def prepare(self) -> None:  # noqa: B027
        """Write the inputs that both sides read into the folder."""

    @abstractmethod
    def ours(self) -> Work: ...

    @abstractmethod
    def baseline(self) -> Work: ...

    @abstractmethod
    def agreement(self, ours: Any, baseline: Any) -> str:
        """How closely the outputs agree, or a DisagreementError."""

    def remarks(self, ours: Measurement, baseline: Measurement) -> list[str]:
        """Rates, and how the row's other targets fared."""
        return []

    def measure(self, side: str) -> Measurement:
        """The median time of the repeats."""
        work = getattr(self, side)()
        on_gpu = self.uses_gpu and self.device.startswith("cuda")
        times = []
        with _gpu_peak(self.device) if on_gpu else _anonymous_peak() as peak:
            for _ in range(1 if self.quick else self.repeats):
                start = time.perf_counter()
                output = work()
                peak.wait()
                times.append(time.perf_counter() - start)
        return Measurement(statistics.median(times), peak.bytes, output)


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that neither side inherits the other's heap, caches or threads."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def anonymous_memory(*processes: psutil.Process) -> int:
    """Resident bytes without mapped files, which the system takes back when it needs them."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            memory = process.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total


@dataclass
class _Peak:
    bytes: int = 0
    wait: Callable[[], None] = field(default=lambda: None)


@contextmanager
def _anonymous_peak() -> Iterator[_Peak]:
    peak, done, process = _Peak(), threading.Event(), psutil.Process()

    def held() -> int:
        return anonymous_memory(process, *process.children(recursive=True))

    def watch(start: int) -> None:
        while not done.wait(0.05):
            peak.bytes = max(peak.bytes, held() - start)

    # What the setup freed but the process kept would be the work's to use, unseen.
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
    watcher = threading.Thread(target=watch, args=[held()])
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


@contextmanager
def _gpu_peak(device: str) -> Iterator[_Peak]:
    import torch

    torch.cuda.reset_peak_memory_stats(device)
    peak = _Peak(wait=lambda: torch.cuda.synchronize(device))
    start = torch.cuda.memory_allocated(device)
    yield peak
    peak.bytes = torch.cuda.max_memory_allocated(device) - start
