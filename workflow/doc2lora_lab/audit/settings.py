"""Which jobs would now be given other settings or code than they had."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from doc2lora_lab.audit.code import CHANGED
from doc2lora_lab.audit.runs import Job, Run
from doc2lora_lab.errors import InputError
from doc2lora_lab.resources import workflow_root
from doc2lora_lab.runner import kept_config
from doc2lora_lab.runner.provenance import FORMAT
from doc2lora_lab.scheduling.snakemake_internals import read_stamps
from doc2lora_lab.store.artefacts import UNREADABLE, read_versioned
from doc2lora_lab.store.files import read_json

Stamps = dict[str, dict[str, Any]]
"""By the names of their files."""

_NAMED_AT_MOST = 3
# The judges' token for asking again changes with no change of the config.
_NOT_A_SETTING = "retry"


class Config(NamedTuple):
    files: Sequence[Path]
    overrides: dict[str, Any]


def read_kept(run: Run) -> dict[str, Any]:
    path = run.folder / kept_config.KEPT_CONFIG
    try:
        return read_versioned(path, kept_config.FORMAT)
    except UNREADABLE:
        raise InputError(f"{path} is missing or damaged.") from None


def last_config(run: Run) -> Config:
    """The files that the run was last started with, as they are now."""
    kept, packaged = read_kept(run), workflow_root() / "config"
    files = [
        Path(name) if Path(name).is_file() else packaged / f"{name}.yaml" for name in kept["files"]
    ]
    for name, path in zip(kept["files"], files, strict=True):
        if not path.is_file():
            raise InputError(f"Its config file {name} is gone.")
    return Config(files, kept["overrides"])


def planned_stamps(run: Run, config: Config) -> Stamps:
    """The stamps that the workflow would ask for now."""
    asked = read_stamps(*config)
    stamps = {Path(path): json.loads(asked.text(path)) for path in asked.all()}
    if not all(map(run.holds, stamps)):
        raise InputError(
            f"The config is that of {next(iter(stamps)).parents[1]}, not {run.folder}."
        )
    return {path.name: stamp for path, stamp in stamps.items()}


def written_stamps(run: Run) -> Stamps:
    """Those that the workflow asked for when it last ran."""
    stamps = {}
    for path in (run.folder / "stamps").glob("*.json"):
        with suppress(*UNREADABLE):
            stamps[path.name] = read_json(path)
    return stamps


def outdated(run: Run, stamps: Stamps) -> Iterator[tuple[Job, str]]:
    """Each job whose stamp is not among these, and what has changed."""
    for job in run.jobs:
        record = job.record
        if "stamp" not in record or record["stamp"] in stamps:
            continue
        same = [s for s in stamps.values() if (s["step"], s["job"]) == (job.step, record["job"])]
        if not same and record["format"] < FORMAT:
            yield job, "an earlier release made it"
        elif not same:
            yield job, "the config no longer has the job that made it"
        elif changes := min((_changes(record, stamp) for stamp in same), key=len):
            more = len(changes) - _NAMED_AT_MOST
            yield job, "; ".join(changes[:_NAMED_AT_MOST] + [f"{more} more changes"] * (more > 0))


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    found = kept_config.differences(old["settings"], new["settings"])
    changes = [change for key, change in found.items() if key != _NOT_A_SETTING]
    if not found and old["code"] == new["code"]:
        return ["the order of the settings has changed"]
    return changes + [CHANGED] * (old["code"] != new["code"])
