"""SLURM's own commands, for what is not one of the workflow's jobs."""

import getpass
import shlex
import subprocess
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from doc2lora_lab.errors import InputError
from doc2lora_lab.progress import say
from doc2lora_lab.runner import run_lock
from doc2lora_lab.scheduling.limits import Limits, read_limits
from doc2lora_lab.scheduling.resources import Resource
from doc2lora_lab.settings.cluster import ClusterSettings

_SECONDS_BETWEEN_QUERIES = 15
_OPTIONS = {
    "slurm_partition": "partition",
    "slurm_account": "account",
    "mem_mb": "mem",
    "runtime": "time",
    **{name: name for name in ("qos", "constraint", "gres")},
}
# Shortly before its time is up, SLURM sends USR1. The controller then leaves its jobs running, and
# goes back into the queue. If it is cancelled, it cancels them, as after Ctrl-C.
_CONTROLLER_SCRIPT = """#!/bin/bash
set -m
trap 'kill -KILL -- -$!; scontrol requeue $SLURM_JOB_ID; sleep 60' USR1
trap 'kill -INT -- -$!; wait' TERM
(
    # The workflow's jobs would inherit this job's SLURM variables.
    unset $(compgen -e SLURM_ | grep -vx SLURM_CONF)
    export {variable}={command_id}
    exec {command}
) &
wait $!
"""


class Queued(NamedTuple):
    state: str
    detail: str
    """Its node, or why it waits."""


def ask(*command: str, script: str | None = None, timeout: float | None = 60) -> str:
    try:
        return subprocess.run(
            command, input=script, capture_output=True, text=True, timeout=timeout, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError) as error:
        said = " ".join(str(getattr(error, "stderr", None) or error).split())
        raise InputError(f"SLURM's `{command[0]}` failed: {said}") from error


def answers() -> bool:
    with suppress(InputError):
        ask("sinfo", "--noheader", "--summarize")
        return True
    return False


def queue() -> dict[str, Queued]:
    """The user's jobs that have not ended, by their ids."""
    lines = ask("squeue", "--noheader", f"--user={getpass.getuser()}", "--format=%i|%T|%R")
    rows = (line.split("|", 2) for line in lines.splitlines())
    return {number: Queued(state, detail.strip("()")) for number, state, detail in rows}


def cancel_pending(numbers: Iterable[str]) -> None:
    """A failure does no harm, since such a job stops by itself once it starts."""
    if numbers := list(numbers):
        with suppress(InputError):
            ask("scancel", "--state=PENDING", *numbers)


def outwait(numbers: Iterable[str]) -> None:
    """Waits until none of these jobs is in the queue. A query that fails is repeated."""
    left = set(numbers)
    if left:
        say("Waiting for the jobs that this run's last controller submitted.")
    while left:
        with suppress(InputError):
            left &= queue().keys()
        time.sleep(_SECONDS_BETWEEN_QUERIES if left else 0)


def options_for(resources: Mapping[str, Resource]) -> list[str]:
    """The options with which sbatch asks for these resources, as the executor would."""
    options = [f"--{option}={resources[k]}" for k, option in _OPTIONS.items() if resources.get(k)]
    if resources.get("gpu"):
        options.append(
            f"--gpus={':'.join(map(str, filter(None, [resources.get('gpu_model'), 1])))}"
        )
    return options


def controller_job(name: str) -> tuple[str, Queued] | None:
    """The job that `submit_controller` last made for a run in this folder, unless it has ended."""
    file = _id_file(name)
    if file.exists() and (queued := queue().get(number := file.read_text())):
        return number, queued
    return None


def submitted_at(name: str) -> float:
    """When `submit_controller` last made a job for the run, or 0."""
    file = _id_file(name)
    return file.stat().st_mtime if file.exists() else 0


def controller_limits(cluster: ClusterSettings) -> Limits:
    return read_limits(
        cluster.controller_partition or cluster.partition, cluster.account, cluster.qos
    )


def no_room_beside_controller(cluster: ClusterSettings, requests_gpus: bool) -> str:
    """Why `run --as-job` would wait for good, if it would."""
    own = controller_limits(cluster).jobs
    if own.most < 2 and own in [
        read_limits(*cluster.place(g)).jobs for g in {False, requests_gpus}
    ]:
        return (
            f"You may have only one job at a time under {own.source}, and with `run --as-job` the "
            "controller would be that job. Use `run --slurm`, or choose another `cluster.qos` or "
            "`cluster.account`."
        )
    return ""


def submit_controller(
    name: str, cluster: ClusterSettings, command: Sequence[str], started_in: Path, log: Path
) -> str:
    """Has `command` run as a job, for as many of the cluster's time limits as it takes."""
    if (earlier := controller_job(name)) or run_lock.has_controller(name):
        how = f" as SLURM job {earlier[0]}" if earlier else ""
        raise InputError(f"The run {name!r} is already at work{how}. See `doc2lora-lab status`.")
    limits = controller_limits(cluster)
    minutes = int(min(cluster.controller_minutes or cluster.max_minutes, limits.minutes.most))
    resources: dict[str, Resource] = {
        "slurm_partition": cluster.controller_partition or cluster.partition,
        "slurm_account": cluster.account,
        "qos": cluster.qos,
        "mem_mb": int(min(8000, cluster.max_memory_mb, limits.memory_mb.most)),
        "runtime": minutes,
    }
    script = _CONTROLLER_SCRIPT.format(
        variable=run_lock.COMMAND_VARIABLE, command_id=uuid.uuid4().hex, command=shlex.join(command)
    )
    for folder in (log.parent, run_lock.state_folder(name)):
        folder.mkdir(parents=True, exist_ok=True)
    answer = ask(
        *("sbatch", "--parsable", f"--job-name=doc2lora-lab-{name}", "--export=ALL"),
        *("--requeue", f"--signal=B:USR1@{min(120, 20 * minutes)}", "--open-mode=append"),
        f"--output={str(log.absolute()).replace('%', '%%')}",
        f"--chdir={started_in}",
        f"--cpus-per-task={min(2, cluster.threads, limits.cpus.most)}",
        *options_for(resources),
        script=script,
    )
    number = answer.strip().partition(";")[0]
    _id_file(name).write_text(number)
    return number


def _id_file(name: str) -> Path:
    return run_lock.state_folder(name) / "controller-job"
