"""What a run's controller has done with each job, kept for `doc2lora-lab status`."""

import json
import logging
import platform
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from snakemake_interface_logger_plugins.common import LogEvent

from doc2lora_lab.runner.run_lock import state_folder

_FILE = "activity.jsonl"
_NOTE = "activity"


@dataclass
class Job:
    rule: str = ""
    wildcards: dict[str, str] = field(default_factory=dict)
    logs: list[str] = field(default_factory=list)
    state: Literal["started", "done", "failed"] = "started"
    failures: int = 0
    slurm_id: str = ""
    waits_for: str = ""
    """Why it is not in SLURM's queue yet."""

    @property
    def name(self) -> str:
        return f"{self.rule} ({', '.join(self.wildcards.values())})".removesuffix(" ()")


@dataclass
class Activity:
    """What happened in the last command that had jobs to run."""

    host: str
    began: float
    planned: dict[str, int]
    """The number of jobs of each rule."""
    outcome: Literal["", "finished", "failed"] = ""
    jobs: dict[int, Job] = field(default_factory=dict)


def note(logger: Any, job: int, **changes: Any) -> None:
    """Lets the executor record what Snakemake's events lack, such as a job's SLURM id."""
    logger.info(f"Job {job}: {changes}", extra={_NOTE: {"job": job, **changes}})


class Recorder(logging.Handler):
    """Appends a line for each change, so that a kill loses nothing."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._path = state_folder(name).absolute() / _FILE

    def begin(self, planned: Mapping[str, int]) -> None:
        self._path.unlink(missing_ok=True)
        self._append({"host": platform.node(), "began": time.time(), "planned": dict(planned)})

    def emit(self, record: logging.LogRecord) -> None:
        given = vars(record)
        match given.get("event"):
            case LogEvent.JOB_INFO:
                job = {"rule": given["rule_name"], "wildcards": given["wildcards"]}
                job |= {"logs": given["log"], "state": "started", "slurm_id": ""}
                self._append({"job": given["jobid"], **job})
            case LogEvent.JOB_FINISHED:
                self._append({"job": given["job_id"], "state": "done"})
            case LogEvent.JOB_ERROR:
                self._append({"job": given["jobid"], "state": "failed", "logs": given["log"]})
            case _ if _NOTE in given:
                self._append(given[_NOTE])

    def end(self, outcome: Literal["finished", "failed"]) -> None:
        self._append({"outcome": outcome})

    def _append(self, line: Mapping[str, Any]) -> None:
        # A full disk is for the jobs to report.
        with suppress(OSError), self._path.open("a", encoding="utf-8") as stream:
            stream.write(json.dumps(line, default=str) + "\n")


def read_activity(name: str) -> Activity | None:
    lines = []
    with suppress(FileNotFoundError):
        for text in (state_folder(name) / _FILE).read_bytes().splitlines():
            with suppress(ValueError):  # It is being written, or was cut short.
                lines.append(json.loads(text))
    if not lines or "began" not in lines[0]:
        return None
    activity = Activity(**lines[0])
    for line in lines[1:]:
        if "job" not in line:
            activity.outcome = line["outcome"]
            continue
        job = activity.jobs.setdefault(line.pop("job"), Job())
        # Snakemake repeats each error at the end, also of a job that has since succeeded.
        if line.get("state") == "failed":
            if job.state != "started":
                continue
            job.failures += 1
        vars(job).update(line)
    return activity


def slurm_jobs_left(name: str) -> list[str]:
    """The ids of the SLURM jobs that the last controller submitted and did not see end."""
    jobs = activity.jobs.values() if (activity := read_activity(name)) else ()
    return [job.slurm_id for job in jobs if job.slurm_id and job.state == "started"]


def controller_log(run: Path) -> Path:
    """What the controller prints while it is a job itself."""
    return run / "logs" / "controller.log"
