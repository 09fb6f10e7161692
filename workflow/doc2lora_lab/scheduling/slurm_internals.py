"""Snakemake's SLURM executor, changed where a busy cluster would hang it or use up its attempts.

This holds all that reaches past the executor's documented interface. Each change has a test of its
own, and pyproject.toml admits only the releases that those tests have passed on.
"""

import asyncio
import os
import re
import shlex
import subprocess
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as plugin
from snakemake_executor_plugin_slurm.job_status_query import (
    query_job_status,
    query_job_status_squeue,
)
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from doc2lora_lab.errors import InputError
from doc2lora_lab.runner.run_lock import COMMAND_VARIABLE
from doc2lora_lab.scheduling import slurm
from doc2lora_lab.scheduling.activity import note

# sbatch exits with 1 whatever is wrong, but prints SLURM's reason code. These are the codes for
# too many jobs, such as QOSMaxSubmitJobPerUserLimit and AssocGrpSubmitJobsLimit.
_QUEUE_IS_FULL = re.compile(r"\w*(Max|Grp)Submit\w*")
_PATIENCE = 20
"""After so many refusals of one job, it is checked that waiting can help."""
_FORGOTTEN = "FORGOTTEN"
_CAUSES = {
    "TIMEOUT": "it ran out of time. Each attempt gets twice as long, up to `cluster.max_minutes`",
    "OUT_OF_MEMORY": "each attempt gets twice the memory, up to `cluster.max_memory_mb`",
    "CANCELLED": "someone cancelled it",
    "NODE_FAIL": "its node failed",
    "BOOT_FAIL": "its node did not start",
    "DEADLINE": "it passed its deadline",
    "SPECIAL_EXIT": "SLURM has put it on hold",
    _FORGOTTEN: "it left the queue without having finished",
}
"""For the final states in which a job may have had no chance to say what went wrong."""
_SLOWEST_POLL = 4
"""Times the first interval."""


def install() -> None:
    """Before the scheduler is made, which happens after the rules are read."""
    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor
    plugin.set_gres_string = _gpu_options


def _gpu_options(job: Any) -> str:
    """The executor's own refuses names such as v100-32."""
    gres, count, model = map(job.resources.get, ["gres", "gpu", "gpu_model"])
    gpus = f"{model}:{count or 1}" if model else count
    options = {"--gres": gres, "--gpus": gpus}
    return "".join(f" {k}={shlex.quote(str(value))}" for k, value in options.items() if value)


class Executor(plugin.Executor):
    def __init__(self, workflow: Any, logger: Any) -> None:
        # First, because the thread that polls starts in there.
        self._waiting: list[Any] = []
        """The jobs to submit again at the next poll, as the same attempt."""
        self._states: dict[str, str] = {}
        self._suspected: Counter[str] = Counter()
        self._refused: Counter[int] = Counter()
        self._told: set[str] = set()
        super().__init__(workflow, logger)

    def get_account_arg(self, job: Any) -> Iterator[str]:
        """sbatch knows the user's account, and checks any other. The executor's guess fails."""
        account = job.resources.get("slurm_account")
        yield f" -A {shlex.quote(str(account))}" if account else ""

    def get_job_exec_suffix(self, job: Any) -> str:
        return f"touch {shlex.quote(str(self._mark_of_success(job)))}"

    def report_job_submission(self, job_info: Any, register_job: bool = True) -> None:
        note(self.logger, job_info.job.jobid, slurm_id=job_info.external_jobid, waits_for="")
        super().report_job_submission(job_info, register_job)

    def _report_job_error_threadsafe(self, job_info: Any, msg: str) -> None:
        """Called when sbatch has refused a job."""
        said = " ".join(msg.partition("sbatch call:")[0].split())
        self._refused[job_info.job.jobid] += 1
        is_due = self._refused[job_info.job.jobid] % _PATIENCE == 0
        if (limit := _QUEUE_IS_FULL.search(said)) and not (is_due and _never_clears(limit[0])):
            self._wait(job_info.job, f"room in the queue ({limit[0]})")
        elif not slurm.answers():
            self._wait(job_info.job, "SLURM to answer again")
        else:
            _explain(job_info.job, said)
            super()._report_job_error_threadsafe(job_info, msg)

    def report_job_error(self, job_info: Any, msg: str | None = None, **more: Any) -> None:
        job, number = job_info.job, job_info.external_jobid
        state = self._states.get(number, "")
        if state == "PREEMPTED":
            self._wait(job, "another turn, after preemption")
            return
        if cause := _CAUSES.get(state):
            _explain(job, f"SLURM job {number} ended as {state}: {cause}.")
        self._mark_of_success(job).unlink(missing_ok=True)
        super().report_job_error(job_info, msg, **more)

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        async def query(command: str, logger: Any) -> tuple[dict[str, str], float]:
            # Told that its query failed, the executor would forget every job.
            states = await self._ask_for_states(command, active_jobs)
            return {number: _as_understood(state) for number, state in states.items()}, 0.0

        plugin.query_job_status = query
        async for job_info in super().check_active_jobs(active_jobs):
            yield job_info
        self._submit_waiting()

    async def sleep(self) -> None:
        """Unlike the executor's, it ends when the run does."""
        first = self.workflow.executor_settings.init_seconds_before_status_checks
        for _ in range(
            round(4 * min(self.next_seconds_between_status_checks, _SLOWEST_POLL * first))
        ):
            if self.wait:
                await asyncio.sleep(0.25)

    def cancel_jobs(self, active_jobs: list[Any]) -> None:
        """By name, since the list is empty during a poll and lacks the jobs being submitted."""
        self.wait = False
        self._job_submission_executor.shutdown(wait=True, cancel_futures=True)
        self.wait_thread.join()
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run(["scancel", f"--name={self.run_uuid}"], timeout=60)
        super().cancel_jobs(active_jobs if self._submitted_job_clusters else [])

    async def _ask_for_states(self, command: str, active_jobs: list[Any]) -> dict[str, str]:
        """A job that is left out counts as running."""
        states, _ = await query_job_status(command, self.logger)
        queue = states
        if (squeue := query_job_status_squeue(self.run_uuid)) != command:
            queue, _ = await query_job_status(squeue, self.logger)
        # sacct writes "CANCELLED by 1000".
        known = {
            n: state.partition(" ")[0] for n, state in ((states or {}) | (queue or {})).items()
        }
        if queue is None and not known:
            return {}
        for job_info in active_jobs:
            number = job_info.external_jobid
            is_listed = number in known or number.partition("_")[0] in known
            if not (is_listed or queue is None or self._submitted_job_clusters):
                succeeded = self._mark_of_success(job_info.job).exists()
                known[number] = "COMPLETED" if succeeded else _FORGOTTEN
            # A site that requeues shows PREEMPTED for a moment, and a file may be slow to appear.
            if known.get(number) in ("PREEMPTED", _FORGOTTEN):
                self._suspected[number] += 1
                if self._suspected[number] < 3:
                    del known[number]
            else:
                self._suspected.pop(number, None)
        self._states = known
        return known

    def _wait(self, job: Any, reason: str) -> None:
        self._waiting.append(job)
        note(self.logger, job.jobid, slurm_id="", waits_for=reason)
        if reason not in self._told:
            self._told.add(reason)
            self.logger.warning(f"Some jobs wait for {reason}. They lose no attempt by it.")

    def _submit_waiting(self) -> None:
        """In order. Once one of a partition's jobs is refused, the others are not tried."""
        full = set()
        for job in list(self._waiting):
            place = job.resources.get("slurm_partition"), job.resources.get("needs_gpu")
            if self.wait and place not in full:
                self._waiting.remove(job)
                self.run_job(job)
                if job in self._waiting:
                    full.add(place)

    def _mark_of_success(self, job: Any) -> Path:
        """It tells how a job ended after squeue has forgotten it."""
        return Path(self.tmpdir, f"{job.jobid}.succeeded")


def _never_clears(limit: str) -> bool:
    """Whether a limit on the user's own jobs is met with none in the queue but the controller."""
    if "Grp" not in limit and "Account" not in limit:
        with suppress(InputError):
            return len(slurm.queue()) <= (COMMAND_VARIABLE in os.environ)
    return False


def _as_understood(state: str) -> str:
    """The executor takes any state that it does not know for running."""
    return "FAILED" if state in ("PREEMPTED", "SPECIAL_EXIT", _FORGOTTEN) else state


def _explain(job: Any, cause: str) -> None:
    """In the job's own log, where its other errors are."""
    for log in map(Path, job.log):
        with suppress(OSError):
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("a", encoding="utf-8") as stream:
                stream.write(f"\nError: {cause}\n")
