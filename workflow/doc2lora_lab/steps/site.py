"""Where a run takes place, and what its jobs ask for there."""

import json
import os
import shutil
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from doc2lora_lab.settings.run import Settings
from doc2lora_lab.steps.gpus import visible_gpus
from doc2lora_lab.steps.scratch import SCRATCH
from doc2lora_lab.steps.stamps import Stamps, files_of
from doc2lora_lab.steps.supervision import GPU_ONLY
from doc2lora_lab.steps.workloads import Workload, workload

Resource = int | str | None


class Site:
    def __init__(
        self, settings: Settings, cores: int = 1, on_cluster: bool = False, in_job: bool = False
    ) -> None:
        """`in_job` means on a compute node."""
        self._cluster, self._device, self._in_job = settings.cluster, settings.device, in_job
        self.cores, self.on_cluster = cores, on_cluster or in_job
        wanted = self._cluster.request_gpus
        if wanted is None:
            wanted = self._device.startswith(("auto", "cuda"))
        present = len(visible_gpus()) if wanted and not self.on_cluster else 0
        self.local_gpus = min(present, 1) if ":" in self._device else present
        self.requests_gpus = wanted and (self.on_cluster or present > 0)

    @classmethod
    def of(cls, settings: Settings, workflow: Any) -> Self:
        """The executor is not known while rules are read, but only a remote one needs --jobs."""
        options = workflow.resource_settings
        on_cluster = options.nodes is not None and shutil.which("sbatch") is not None
        cores = options.cores or options.local_cores or 1
        return cls(settings, cores, on_cluster, workflow.remote_exec)

    def threads(self, side_by_side: int) -> int:
        """Of a job that runs a model, if at least so many should fit on this machine at once."""
        if self.on_cluster:
            return self._cluster.threads
        return min(8, max(1, self.cores // max(side_by_side, self.local_gpus)))

    def environment(self) -> dict[str, str]:
        """For the steps that this process starts."""
        variables = {}
        if self.requests_gpus and (self._in_job or not self.on_cluster):
            variables[GPU_ONLY] = "1"
        if self._in_job:
            variables["HF_HUB_OFFLINE"] = "1"
            # The rules are read twice in a job, the second time without SLURM's variables.
            if self._cluster.scratch and SCRATCH not in os.environ:
                variables[SCRATCH] = os.path.expandvars(self._cluster.scratch)
        return variables

    def resources(self, load: Workload, attempt: int) -> dict[str, Resource]:
        """Memory and time double with each attempt. A job keeps what it finished before."""
        cluster, growth = self._cluster, 2 ** (attempt - 1)
        gpu = load.gpu and self.requests_gpus
        asked: dict[str, Resource] = {
            "gpu": int(gpu),
            "needs_gpu": int(gpu),
            "mem_mb": min(round(load.memory_mb * growth), cluster.max_memory_mb),
            "runtime": min(round(load.minutes * growth), cluster.max_minutes),
        }
        if not self.on_cluster:
            return asked
        asked |= {"slurm_partition": cluster.partition, "slurm_account": cluster.account}
        if gpu:
            asked["slurm_partition"] = cluster.gpu_partition or cluster.partition
            asked["constraint"] = cluster.gpu_constraint
            if cluster.gpu_request == "gpus":
                asked["gpu_model"] = cluster.gpu_model
            else:
                # With both set, the executor would send both options.
                asked |= {"gpu": 0, "gres": ":".join(filter(None, ["gpu", cluster.gpu_model, "1"]))}
        return asked

    def directive(self, stamps: Stamps, fixed: Workload | None = None) -> dict[str, Any]:
        """A rule's resources, as the functions that Snakemake evaluates for each of its jobs."""

        def resource(name: str) -> Callable:
            def evaluate(wildcards: Any, input: Any, attempt: int) -> Resource:
                load = fixed or _workload_of(stamps, wildcards, input)
                return self.resources(load, attempt).get(name)

            return evaluate

        if self._in_job:
            return _allocation()
        # What the config leaves unset is left to Snakemake's own options.
        used = self.resources(Workload(gpu=True), 1)
        return {name: resource(name) for name, value in used.items() if value is not None}


def _allocation() -> dict[str, Resource]:
    """What SLURM gave this job. Its step must ask for no more, whatever the store holds by now."""
    given = os.environ.get("SLURM_JOB_GPUS") or os.environ.get("SLURM_STEP_GPUS")
    cpus = os.environ.get("SLURM_CPUS_PER_TASK")
    return {
        "gpu": int("SLURM_GPUS" in os.environ),
        "needs_gpu": int(bool(given)),
        "cpus_per_task": int(cpus) if cpus else None,
    }


def _workload_of(stamps: Stamps, wildcards: Any, input: Any) -> Workload:
    if not (stamp := input.get("stamp")):
        return Workload()
    times = tuple(path.stat().st_mtime_ns for path in map(Path, input) if path.exists())
    return _latest(stamps.text(stamp), files_of(wildcards, input, {}), times)


@lru_cache(maxsize=1)
def _latest(stamp: str, files: str, times: tuple[int, ...]) -> Workload:
    """Each of a job's resources asks in turn, and all must hear the same."""
    return workload(json.loads(stamp), json.loads(files))
