"""A run as its job records tell it: which job made each file, and from what."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from doc2lora_lab.runner.checksums import Contents, condensed
from doc2lora_lab.runner.layout import RESULTS
from doc2lora_lab.runner.provenance import files_written, read_record, record_files, runs_in
from doc2lora_lab.store.files import sha256_of
from doc2lora_lab.store.receipts import read_receipt

REPORT = "report"
PRODUCTS = ("tables", "figures", REPORT)
"""The folders of what people read."""


@dataclass(eq=False)
class Job:
    path: Path
    record: dict[str, Any]
    outputs: dict[str, Contents]
    """The record's outputs, without those that a later job has written again."""

    @property
    def step(self) -> str:
        return self.record["step"]

    @property
    def inputs(self) -> dict[str, str]:
        return self.record["inputs"]

    def named(self, name: str) -> list[str]:
        return self.record["files"].get(name, [])

    def files(self) -> dict[Path, str]:
        return files_written(self.outputs)

    def intact(self, name: str) -> Path | None:
        """A small named output, if it is as the job left it."""
        for output in self.named(name):
            if Path(output).is_file() and sha256_of(Path(output)) == self.outputs.get(output):
                return Path(output)
        return None

    @cached_property
    def receipt(self) -> dict[str, Any]:
        """The `artefacts` and `journals` of the store that it used."""
        path = self.intact("receipt")
        return {"artefacts": [], "journals": []} | (read_receipt(path) if path else {})


class Run:
    """Its paths start at the working directory, which must be the current one."""

    def __init__(self, folder: Path, copy: Path | None = None) -> None:
        """`copy` is where it really lies, if `folder` is only a link to there."""
        self.folder, self.copy = folder, copy
        self.jobs: list[Job] = []
        self.makers: dict[str, Job] = {}
        self._readers: dict[str, list[Job]] = defaultdict(list)
        found = {path: read_record(path) for path in record_files(folder)}
        records = {path: record for path, record in found.items() if record}
        self.unreadable = [path for path in found if path not in records]
        for path in sorted(records, key=lambda path: -records[path]["finished"]):
            own = {k: v for k, v in records[path]["outputs"].items() if k not in self.makers}
            if own:
                self.jobs.insert(0, job := Job(path, records[path], own))
                self.makers |= dict.fromkeys(own, job)
                for name in job.inputs:
                    self._readers[name].append(job)

    def holds(self, path: str | Path) -> bool:
        return Path(path).is_relative_to(self.folder)

    def section(self, path: str | Path) -> str:
        """The first part of a path inside the run, such as `tables`."""
        return Path(path).relative_to(self.folder).parts[0] if self.holds(path) else ""

    def products(self, jobs: Iterable[Job]) -> list[str]:
        """The names of the tables and figures that these jobs made."""
        made = (path for job in jobs for path in job.outputs if self.section(path) in PRODUCTS)
        return sorted({REPORT if self.section(p) == REPORT else Path(p).stem for p in made})

    def readers(self, path: str) -> list[Job]:
        return self._readers.get(path, [])

    def remade_inputs(self, job: Job) -> list[str]:
        """Those that their makers have since made again, differently."""
        made = {n: self.makers[n].outputs[n] for n in job.inputs if n in self.makers}
        return [name for name, now in made.items() if condensed(now) != job.inputs[name]]

    def downstream(self, jobs: Iterable[Job]) -> set[Job]:
        """These jobs and all that rest on them."""
        return _closure(jobs, lambda job: (r for path in job.outputs for r in self.readers(path)))

    def upstream(self, jobs: Iterable[Job]) -> set[Job]:
        """These jobs and all that they rest on."""
        return _closure(jobs, lambda job: filter(None, map(self.makers.get, job.inputs)))

    def beside(self) -> list["Run"]:
        """The other runs that share its store."""
        return [Run(folder) for folder in runs_in(Path(RESULTS)) if folder != self.folder]


def _closure(jobs: Iterable[Job], neighbours: Callable[[Job], Iterable[Job]]) -> set[Job]:
    found, pending = set(), list(jobs)
    while pending:
        if (job := pending.pop()) not in found:
            found.add(job)
            pending += neighbours(job)
    return found
