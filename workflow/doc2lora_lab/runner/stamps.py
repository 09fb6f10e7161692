"""Stamps: what a job is to do.

A stamp is a small file that holds a step's name, its settings and a digest of its code, and is
named by their hash. All are written when the run starts. A step is given no settings but its
stamp's, so it cannot depend on one that its record lacks.
"""

import functools
import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from doc2lora_lab.resources import PACKAGE
from doc2lora_lab.runner.provenance import outputs_of, record_path
from doc2lora_lab.store.code import code_digest
from doc2lora_lab.store.files import write_text

Job = dict[str, Any]
"""The settings of one job, by the names of its step's parameters."""


class PlannedJob(NamedTuple):
    stamp: dict[str, Any]
    given: dict[str, Any]
    """As `files_of` describes it."""
    inputs: list[str]
    """Without the stamp."""
    outputs: list[str]
    ignores_inputs: bool = False
    """Whether they are all `ancient`: it waits for them, but no change in them repeats it."""

    @property
    def step(self) -> str:
        return self.stamp["step"]

    def record_path(self, run: Path) -> Path:
        return record_path(run, outputs_of(self.given))


class Stamps:
    """All the stamps of a run, collected while the rules are read."""

    def __init__(self, folder: str, prefix: str = "") -> None:
        """`prefix` is what a Snakemake module puts before its jobs' paths."""
        self._folder, self._prefix = folder, prefix
        self._texts: dict[str, str] = {}

    def once(self, step: str, /, *, track_code: bool = True, **settings: Any) -> str:
        """The stamp of a rule's only job. `step` is a function's dotted path in the package.

        Without `track_code`, an edit of the code does not rerun the job: for steps that are
        expensive and keep their results outside the store.
        """
        return self._add(step, (), settings, track_code)

    def each(
        self, step: str, by: str, jobs: Mapping[Any, Mapping[str, Any]], *, track_code: bool = True
    ) -> Callable[[Any], str]:
        """An input function. `jobs` maps the values of the wildcards in `by` to their settings."""
        keyed = {key if isinstance(key, tuple) else (key,): job for key, job in jobs.items()}
        paths = {key: self._add(step, key, job, track_code) for key, job in keyed.items()}
        return lambda wildcards: paths[tuple(wildcards[name] for name in by.split())]

    def all(self) -> list[str]:
        return list(self._texts)

    def text(self, path: str) -> str:
        return self._texts[path.removeprefix(self._prefix)]

    def holds(self, path: str) -> bool:
        return path.startswith(self._prefix) and path.removeprefix(self._prefix) in self._texts

    def unprefixed(self, paths: Any) -> Any:
        """A job's path, or a list of them, as its step knows it."""
        if isinstance(paths, str):
            return str(paths).removeprefix(self._prefix)
        return list(map(self.unprefixed, paths))

    def files_of(self, wildcards: Any, input: Any, output: Any) -> str:
        """A job's named files and its wildcards, for the step to receive as arguments."""
        named = {
            p for _, paths in input.items() for p in ([paths] if isinstance(paths, str) else paths)
        }
        files = [*input.items(), *output.items()]
        given = {
            "files": {name: self.unprefixed(paths) for name, paths in files if name != "stamp"},
            "wildcards": dict(wildcards.items()),
            # For the record.
            "outputs": list(output.keys()),
            "unnamed": self.unprefixed(path for path in input if path not in named),
        }
        return json.dumps(given)

    def write(self) -> None:
        """Leave exactly these in the folder."""
        for path in Path(self._folder).glob("*.json"):
            if path.read_bytes() != self._texts.get(path.as_posix(), "").encode():
                path.unlink()
        for name, text in self._texts.items():
            if not Path(name).exists():
                write_text(Path(name), text)

    def _add(self, step: str, job: tuple, settings: Mapping[str, Any], track_code: bool) -> str:
        _require_defined(step)
        module = f"{PACKAGE.name}.{step.rpartition('.')[0]}"
        code = code_digest(module, settings) if track_code else None
        # Without `job`, one that takes on another's settings would find its stamp already there.
        record = {"step": step, "job": job, "code": code, "settings": to_jsonable_python(settings)}
        text = json.dumps(record, indent=1)
        path = f"{self._folder}/{step}-{hashlib.sha256(text.encode()).hexdigest()[:16]}.json"
        self._texts[path] = text
        return path


@functools.cache
def _require_defined(step: str) -> None:
    """Without importing it, which could take as long as torch does."""
    module, _, function = step.rpartition(".")
    path = PACKAGE / f"{module.replace('.', '/')}.py"
    if not path.is_file() or f"\ndef {function}(" not in path.read_text("utf-8"):
        raise LookupError(f"A rule names the step {step}, but {path} defines no {function}.")
