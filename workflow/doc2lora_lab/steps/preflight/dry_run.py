"""The jobs that Snakemake would run, even while some raw files are missing."""

import contextlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from snakemake.api import SnakemakeApi
from snakemake.settings.enums import Quietness
from snakemake.settings.types import (
    ConfigSettings,
    DAGSettings,
    OutputSettings,
    ResourceSettings,
)

from doc2lora_lab.errors import InputError
from doc2lora_lab.resources import workflow_root
from doc2lora_lab.settings.run import Settings
from doc2lora_lab.steps.stamps import files_of


class Job(NamedTuple):
    stamp: dict[str, Any]
    given: dict[str, Any]
    """As `files_of` describes it."""
    inputs: list[str]
    """Without the stamp."""
    outputs: list[str]

    @property
    def step(self) -> str:
        return self.stamp["step"]


def planned_jobs(config: Mapping[str, Any], settings: Settings, scratch: Path) -> list[Job]:
    """In the current folder. Empty files in `scratch` stand in for the missing ones."""
    missing = {Path(path) for paths in settings.missing_inputs().values() for path in paths}
    stand_ins = {path: scratch / f"missing-{number}" for number, path in enumerate(missing)}
    for file in stand_ins.values():
        file.touch()
    merged = scratch / "config.json"
    merged.write_text(json.dumps(_replaced(config, stand_ins), default=str))

    silent = OutputSettings(dryrun=True, quiet={Quietness.ALL})
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
        SnakemakeApi(silent) as api,
    ):
        try:
            workflow = api.workflow(
                ResourceSettings(cores=1),
                ConfigSettings(configfiles=[merged]),
                snakefile=workflow_root() / "Snakefile",
            )
            workflow.dag(DAGSettings(force_incomplete=True)).execute_workflow(executor="dryrun")
        except (Exception, SystemExit) as error:
            reason = " ".join(str(error).removeprefix("Error: ").split())
            raise InputError(f"The run cannot be planned: {reason}") from error
        # The API offers the jobs only as printed text.
        planned, stamps = workflow._workflow.dag, workflow._workflow.globals["stamps"]
        return [
            Job(
                json.loads(stamps.text(job.input.stamp)),
                json.loads(files_of(job.wildcards, job.input, job.output)),
                [str(path) for path in job.input if path != job.input.stamp],
                list(map(str, job.output)),
            )
            for job in planned.needrun_jobs(exclude_finished=False)
            if job.input.get("stamp")
        ]


def _replaced(value: Any, paths: Mapping[Path, Path]) -> Any:
    if isinstance(value, Mapping):
        return {key: _replaced(item, paths) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, paths) for item in value]
    if isinstance(value, str) and paths:
        with contextlib.suppress(RuntimeError):  # Text that merely starts with a tilde.
            return paths.get(Path(value).expanduser(), value)
    return value
