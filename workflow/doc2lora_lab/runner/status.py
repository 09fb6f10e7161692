"""Whether a job is current: its record must match today's settings, code, inputs and outputs.

`run` repeats the jobs that are not, and `audit` reports them. Dates play no part.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from doc2lora_lab.runner.checksums import cached_checksum, located, portable
from doc2lora_lab.runner.kept_config import differences
from doc2lora_lab.runner.provenance import FORMAT, files_written, named_files, read_record
from doc2lora_lab.runner.stamps import PlannedJob
from doc2lora_lab.store.artefacts import DamageError

CODE_CHANGED = "the code that made it has changed"
_NAMED_AT_MOST = 3
# The judges' token for asking again changes with no change of the config.
_RETRY = "retry"
_OPEN_QUESTIONS = "it left questions open"
"""A reason to run again, but no fault: the tables say which verdicts they lack."""

Checksums = Callable[[Path], str | None]
"""Of a file or folder as it is now, or None if there is none."""


class State(StrEnum):
    OK = "ok"
    MISSING = "missing"
    CORRUPT = "corrupt"
    STALE = "stale"
    ORPHANED = "orphaned"


class Change(NamedTuple):
    state: State
    detail: str
    path: str = ""
    """The input or output that has changed, if it is one."""

    def __str__(self) -> str:
        return f"{self.path}: {self.detail}" if self.path else self.detail


def changes(
    record: Mapping[str, Any], planned: PlannedJob | None, checksums: Checksums
) -> Iterator[Change]:
    """All that keeps a finished job from being current. Without `planned`, only its files count."""
    for path, sha256 in files_written(record["outputs"]).items():
        if (found := checksums(path)) is None:
            yield Change(State.MISSING, "it was deleted", path.as_posix())
        elif found != sha256:
            yield Change(State.CORRUPT, "it has changed since its job wrote it", path.as_posix())
    if planned and (detail := _other_stamp(record, planned.stamp)):
        yield Change(State.OK if detail == _OPEN_QUESTIONS else State.STALE, detail)
    if planned and planned.ignores_inputs:
        return
    if planned:
        yield from _other_inputs(record, planned)
    for name, sha256 in record["inputs"].items():
        if (found := checksums(located(name))) is None:
            yield Change(State.MISSING, "a job read it; put it back", name)
        elif found != sha256:
            made = next(iter(record["outputs"]))
            yield Change(State.STALE, f"it has changed since {made} was made from it", name)


def why_outdated(run: Path, jobs: Iterable[PlannedJob]) -> list[str]:
    """For each of a run's jobs. It is empty for one that is current."""
    checksums = cache(lambda path: cached_checksum(path) if path.exists() else None)

    def reason(job: PlannedJob) -> str:
        if (record := read_record(job.record_path(run))) is None:
            return "no finished job has made its outputs"
        found = list(changes(record, job, checksums))
        for change in found:
            # The job would find this download or scan there, and take it for sound.
            if change.state == State.CORRUPT and not Path(change.path).is_relative_to(run):
                raise DamageError(Path(change.path))
        return str(found[0]) if found else ""

    return list(map(reason, jobs))


def _other_stamp(record: Mapping[str, Any], stamp: Mapping[str, Any]) -> str:
    if json.dumps([record.get(key) for key in stamp]) == json.dumps(list(stamp.values())):
        return ""
    if record["step"] != stamp["step"]:
        is_old = record["format"] < FORMAT
        return "an earlier release made it" if is_old else "the config now makes it in another way"
    settings = differences(record["settings"], stamp["settings"])
    found = [change for key, change in settings.items() if key != _RETRY]
    found += [CODE_CHANGED] * (record["code"] != stamp["code"])
    more = len(found) - _NAMED_AT_MOST
    otherwise = _OPEN_QUESTIONS if settings else "the order of the settings has changed"
    return "; ".join(found[:_NAMED_AT_MOST] + [f"{more} more changes"] * (more > 0)) or otherwise


def _other_inputs(record: Mapping[str, Any], planned: PlannedJob) -> Iterator[Change]:
    inputs = dict.fromkeys(portable(Path(path)) for path in planned.inputs)
    if added := [name for name in inputs if name not in record["inputs"]]:
        yield Change(State.STALE, f"it is now made from {added[0]} too")
    elif dropped := [name for name in record["inputs"] if name not in inputs]:
        yield Change(State.STALE, f"it is no longer made from {dropped[0]}")
    elif record["files"] != named_files(planned.given):
        yield Change(State.STALE, "its inputs are now in another order")
