"""What a run was last started with, and the jobs that its config has now."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from doc2lora_lab.errors import InputError
from doc2lora_lab.resources import workflow_root
from doc2lora_lab.runner import kept_config
from doc2lora_lab.runner.runs import Run
from doc2lora_lab.runner.stamps import PlannedJob
from doc2lora_lab.scheduling.snakemake_internals import planned_steps
from doc2lora_lab.store.artefacts import UNREADABLE, read_versioned
from doc2lora_lab.store.files import read_json

Plan = dict[Path, PlannedJob]
"""A config's jobs, by the paths of their records."""


def read_kept(run: Run) -> dict[str, Any]:
    path = run.folder / kept_config.KEPT_CONFIG
    try:
        return read_versioned(path, kept_config.FORMAT)
    except UNREADABLE:
        raise InputError(f"{path} is missing or damaged.") from None


def last_plan(run: Run) -> Plan:
    """By the config files that the run was last started with, as they are now."""
    kept, packaged = read_kept(run), workflow_root() / "config"
    files = [
        Path(name) if Path(name).is_file() else packaged / f"{name}.yaml" for name in kept["files"]
    ]
    for name, path in zip(kept["files"], files, strict=True):
        if not path.is_file():
            raise InputError(f"Its config file {name} is gone.")
    return plan(run, files, kept["overrides"])


def plan(run: Run, files: Sequence[Path], overrides: Mapping[str, Any]) -> Plan:
    jobs = planned_steps(files, overrides)
    if other := next((job.outputs[0] for job in jobs if not run.holds(job.outputs[0])), None):
        raise InputError(f"The config is that of {Path(*Path(other).parts[:2])}, not {run.folder}.")
    return {job.record_path(run.folder): job for job in jobs}


def written_stamps(run: Run) -> dict[str, dict[str, Any]]:
    """The stamps of the run's last start, by file name. Empty if one is damaged."""
    try:
        return {path.name: read_json(path) for path in (run.folder / "stamps").glob("*.json")}
    except UNREADABLE:
        return {}
