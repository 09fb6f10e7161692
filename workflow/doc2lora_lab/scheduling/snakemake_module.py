"""What another Snakefile's `module` needs beyond Snakemake's documented interface."""

import contextlib
import multiprocessing
import os
import shlex
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


class Prefix:
    """A module's `prefix:`, which is this workflow's working directory, as `--workdir` is.

    Snakemake puts it before the rules' paths. Steps, records and the config know nothing of it.
    """

    def __init__(self, workflow: Any) -> None:
        modifier = workflow.modifier.path_modifier
        modified = modifier.replace_prefix
        self.path: str = modified("")
        """Empty, or with a slash at its end."""
        while modifier:
            if modifier.modifies_prefixes:
                raise SystemExit("Error: Use `prefix:` for this module, not `replace_prefix:`.")
            modifier = modifier.inner_modifier
        # Snakemake would leave ../papers.csv as it is, and look for another file than the step.
        workflow.modifier.path_modifier.replace_prefix = lambda path, property=None: (
            self.path + path if self.path and path.startswith("..") else modified(path, property)
        )
        self._outside, self.folder = Path.cwd(), Path(self.path).absolute()

    def enter(self) -> None:
        """Only while the rules are read. Later, a change of folder would affect jobs' threads."""
        self.folder.mkdir(parents=True, exist_ok=True)
        os.chdir(self.folder)

    def leave(self) -> None:
        os.chdir(self._outside)

    def entered(self) -> contextlib.AbstractContextManager[None]:
        """For what is done before the first job."""
        return contextlib.chdir(self.folder)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Calls the function in the folder. A worker process does it, so this is always safe."""
        if not self.path:
            return function(*arguments)
        return self._worker.submit(function, *arguments).result()

    def python(self) -> str:
        """The shell command that starts this Python in the folder."""
        start = shlex.quote(sys.executable)
        return f"cd {shlex.quote(self.path)} && {start}" if self.path else start

    @cached_property
    def _worker(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), _work_in, (self.folder,)
        )


def _work_in(folder: Path) -> None:
    def end_with(parent: Any) -> None:
        parent.join()
        os._exit(0)

    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with, args=[multiprocessing.parent_process()], daemon=True).start()


def add_handlers(workflow: Any, begin: Callable[[], None], end: Callable[[Any], None]) -> None:
    """Adds to the main Snakefile's handlers, since Snakemake ignores a module's `onstart`."""

    def preceded(handler: Callable[[Any], None], own: Callable[[], None]) -> Callable[[Any], None]:
        def both(log: Any) -> None:
            own()
            handler(log)

        return both

    workflow._onstart = preceded(workflow._onstart, begin)
    workflow._onsuccess = preceded(workflow._onsuccess, lambda: end("finished"))
    workflow._onerror = preceded(workflow._onerror, lambda: end("failed"))
