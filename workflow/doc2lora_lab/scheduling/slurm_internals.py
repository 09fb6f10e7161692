"""Snakemake's SLURM executor, changed where a busy cluster would hang it or use up its attempts.

This holds all that reaches past the executor's documented interface. Each change has a test of its
own, and pyproject.toml admits only the releases that those tests have passed on.
"""

import asyncio
import os
import re
import shlex
import subprocess
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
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
from doc2lora_lab.progress import say
from doc2lora_lab.runner import node
from doc2lora_lab.runner.run_lock import COMMAND_VARIABLE
from doc2lora_lab.scheduling import slurm, waits
from doc2lora_lab.scheduling.activity import note
from doc2lora_lab.store.files import write_json

# sbatch exits with 1 whatever is wrong, but prints SLURM's reason code. These are the codes for
# too many jobs, such as QOSMaxSubmitJobPerUserLimit and AssocGrpSubmitJobsLimit.
_QUEUE_IS_FULL = re.compile(r"\w*(Max|Grp)Submit\w*")
_PATIENCE = 20
"""After this many refusals of one job, the executor checks whether waiting can help."""
_FORGOTTEN = "FORGOTTEN"
_CAUSES = {
    "TIMEOUT": "it ran out of time. Each attempt gets twice as long, up to "
    "`cluster.max_minutes` and the cluster's own limit",
    "OUT_OF_MEMORY": "it ran out of memory. Each attempt gets twice as much, up to "
    "`cluster.max_memory_mb` and the cluster's own limit",
    "CANCELLED": "someone cancelled it",
    "NODE_FAIL": "its node failed",
    "BOOT_FAIL": "its node did not start",
    "DEADLINE": "it passed its deadline",
    "SPECIAL_EXIT": "SLURM has put it on hold",
    _FORGOTTEN: "it left the queue without having finished",
}
"""What to say for the final states in which a job may have had no chance to report an error."""
# Without cgroups, or if only a child is killed, such a job ends as FAILED.
_MEMORY_KILL = re.compile(r"Exceeded job memory limit|oom[-_]kill")
_SLOWEST_POLL_SECONDS = 60
_POLL_SHARE = 0.2
"""The pause between polls, as a share of the time since the last job was submitted."""


def install(node_job: Callable[[Any], node.NodeJob | None] = lambda job: None) -> None:
    """Call this while the rules are read, before Snakemake makes its scheduler."""
    Executor.node_job = staticmethod(node_job)
    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor
    plugin.set_gres_string = _gpu_options


def _gpu_options(job: Any) -> str:
    """Replaces the executor's function, which refuses names such as v100-32."""
    gres, count, model = map(job.resources.get, ["gres", "gpu", "gpu_model"])
    gpus = f"{model}:{count or 1}" if model else count
    options = {"--gres": gres, "--gpus": gpus}
    return "".join(f" {k}={shlex.quote(str(value))}" for k, value in options.items() if value)


class Executor(plugin.Executor):
    node_job: Callable[[Any], node.NodeJob | None]

    def __init__(self, workflow: Any, logger: Any) -> None:
        # Set before `super().__init__`, which starts the thread that polls.
        self._waiting: list[Any] = []
        """The jobs to submit again at the next poll, as the same attempt."""
        self._states: dict[str, str] = {}
        self._suspected: Counter[str] = Counter()
        self._refused: Counter[int] = Counter()
        self._told: set[str] = set()
        self._submitted_at = time.monotonic()
        self._pending: dict[str, tuple[float, str, float]] = {}
        """For each pending job: since when, its reason, and since when waiting has not helped."""
        self._hopeless: dict[str, str] = {}
        super().__init__(workflow, logger)

    def get_account_arg(self, job: Any) -> Iterator[str]:
        """sbatch knows the user's account, and checks any other. The executor's guess fails."""
        account = job.resources.get("slurm_account")
        yield f" -A {shlex.quote(str(account))}" if account else ""

    def get_job_exec_suffix(self, job: Any) -> str:
        return f"touch {shlex.quote(str(self._mark_of_success(job)))}"

    def format_job_exec(self, job: Any) -> str:
        """The executor's own command starts Snakemake twice, and each reads all the rules."""
        if not (described := self.node_job(job)):
            return super().format_job_exec(job)
        write_json(file := Path(self.tmpdir, f"{job.jobid}.json"), described._asdict())
        command = shlex.join([sys.executable, "-m", node.__name__, str(file)])
        return f"cd {shlex.quote(str(Path.cwd()))} && {command} && {self.get_job_exec_suffix(job)}"

    def report_job_submission(self, job_info: Any, register_job: bool = True) -> None:
        self._submitted_at = time.monotonic()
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
            code = re.search(r"\b(QOS|Assoc)M(ax|in)\w+", said)
            _explain(job_info.job, f"{said} {waits.advice(code[0])}." if code else said)
            super()._report_job_error_threadsafe(job_info, msg)

    def report_job_error(self, job_info: Any, msg: str | None = None, **more: Any) -> None:
        job, number = job_info.job, job_info.external_jobid
        state = self._states.get(number, "")
        if state == "PREEMPTED":
            self._wait(job, "another turn, after preemption")
            return
        said = _text_of(job_info.aux["slurm_logfile"]) if job_info.aux else ""
        if _MEMORY_KILL.search(said):
            state = "OUT_OF_MEMORY"
        reason = self._hopeless.pop(number, "")
        if reason or node.CODE_EDITED in said:
            job.attempt = job.restart_times + 1  # Another attempt would fare no better.
        if reason:
            _explain(job, f"SLURM can never start this job ({reason}). {waits.advice(reason)}.")
        elif cause := _CAUSES.get(state):
            _explain(job, f"SLURM job {number} ended as {state}: {cause}.")
        self._mark_of_success(job).unlink(missing_ok=True)
        super().report_job_error(job_info, msg, **more)

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        async def query(command: str, logger: Any) -> tuple[dict[str, str], float]:
            # This never reports a failure, upon which the executor would forget every job.
            states = await self._ask_for_states(command, active_jobs)
            return {number: _as_understood(state) for number, state in states.items()}, 0.0

        plugin.query_job_status = query
        async for job_info in super().check_active_jobs(active_jobs):
            yield job_info
        self._submit_waiting()

    async def sleep(self) -> None:
        """Pauses briefly after a submission and longer as jobs go on, or until the run ends."""
        first = self.workflow.executor_settings.init_seconds_before_status_checks
        began = time.monotonic()
        while self.wait:
            pause = min(_POLL_SHARE * (began - self._submitted_at), _SLOWEST_POLL_SECONDS)
            if time.monotonic() - began >= max(first, pause):
                return
            await asyncio.sleep(0.1)

    def cancel_jobs(self, active_jobs: list[Any]) -> None:
        """Cancels by name, since the list is empty during a poll and lacks the newest jobs."""
        self.wait = False
        self._job_submission_executor.shutdown(wait=True, cancel_futures=True)
        self.wait_thread.join()
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run(["scancel", f"--name={self.run_uuid}"], timeout=60)
        super().cancel_jobs(active_jobs if self._submitted_job_clusters else [])

    async def _ask_for_states(self, command: str, active_jobs: list[Any]) -> dict[str, str]:
        """The state of each job. The executor takes one that is left out for running."""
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
        self._watch_pending([j for j in active_jobs if known.get(j.external_jobid) == "PENDING"])
        self._states = known | dict.fromkeys(self._hopeless, "CANCELLED")
        return self._states

    def _watch_pending(self, pending: list[Any]) -> None:
        """Cancels the jobs that can never start, and says what the others have long waited for."""
        now, jobs = time.monotonic(), {info.external_jobid: info.job for info in pending}
        self._pending = {n: self._pending.get(n, (now, "", now)) for n in jobs}
        # Most jobs start at once, and are not worth a second query.
        if all(now - since < waits.SECONDS_UNTIL_SURE for since, _, _ in self._pending.values()):
            return
        with suppress(InputError):
            queue = slurm.queue()
            running = sum(queued.state != "PENDING" for queued in queue.values())
            others_run = running > (COMMAND_VARIABLE in os.environ)
            for number in [n for n in jobs if n in queue and queue[n].state == "PENDING"]:
                (since, before, stuck_since), reason = self._pending[number], queue[number].detail
                partitions = jobs[number].resources.get("slurm_partition") or ""
                patience = waits.patience(reason, others_run, "," in partitions)
                if reason != before or patience is None:
                    stuck_since = now
                self._pending[number] = since, reason, stuck_since
                if patience is not None and now - stuck_since >= patience:
                    slurm.ask("scancel", number)
                    self._hopeless[number] = reason
                elif now - since >= waits.SECONDS_UNTIL_LONG:
                    self._tell(f"Some jobs wait for {waits.awaited(reason)}.")

    def _tell(self, news: str) -> None:
        if news not in self._told:
            self._told.add(news)
            self.logger.warning(news)

    def _wait(self, job: Any, reason: str) -> None:
        self._waiting.append(job)
        note(self.logger, job.jobid, slurm_id="", waits_for=reason)
        self._tell(f"Some jobs wait for {reason}. They lose no attempt by it.")

    def _submit_waiting(self) -> None:
        """Submits them in order. Once a partition refuses a job, its others are not tried."""
        full = set()
        for job in list(self._waiting):
            place = job.resources.get("slurm_partition"), job.resources.get("needs_gpu")
            if self.wait and place not in full:
                self._waiting.remove(job)
                self.run_job(job)
                if job in self._waiting:
                    full.add(place)

    def _mark_of_success(self, job: Any) -> Path:
        """A file that shows that the job succeeded, even after squeue has forgotten it."""
        return Path(self.tmpdir, f"{job.jobid}.succeeded")


def _never_clears(limit: str) -> bool:
    """Whether the user's own limit is reached although the queue holds only the controller."""
    if "Grp" not in limit and "Account" not in limit:
        with suppress(InputError):
            return len(slurm.queue()) <= (COMMAND_VARIABLE in os.environ)
    return False


def _as_understood(state: str) -> str:
    """The executor takes any state that it does not know for running."""
    return "FAILED" if state in ("PREEMPTED", "SPECIAL_EXIT", _FORGOTTEN) else state


def _text_of(log: Path) -> str:
    with suppress(OSError):
        return log.read_text("utf-8", "replace")
    return ""


def _explain(job: Any, cause: str) -> None:
    """Adds the cause to the job's log, or prints it if a user's rule has no log."""
    if not job.log:
        say(f"Error in {job.name}: {cause}")
    for log in map(Path, job.log):
        with suppress(OSError):
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("a", encoding="utf-8") as stream:
                stream.write(f"\nError: {cause}\n")
