"""The threads, priority and resources of every rule, as functions that Snakemake calls per job."""

import json
import os
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from doc2lora_lab.runner.stamps import Stamps
from doc2lora_lab.scheduling.limits import no_limits, read_limits
from doc2lora_lab.scheduling.resources import LOCAL_GPU, JobResources, Resource
from doc2lora_lab.scheduling.snakemake_internals import command_line, submits_jobs
from doc2lora_lab.scheduling.snakemake_module import Prefix
from doc2lora_lab.scheduling.workloads import Workload, workload
from doc2lora_lab.settings.run import Settings

# Table 2 should not wait for the decoding experiments, and embedding takes longest.
_PRIORITIES = {
    3: ("stages.embed.", "stages.render."),
    2: (
        *("stages.corpus", "stages.downloads.", "stages.openalex.", "stages.models."),
        *("stages.texts.", "stages.tuples.", "stages.fit.", "experiments.retrieval."),
    ),
}
_POOLING = "experiments.retrieval.pooling."


class Directives:
    def __init__(self, settings: Settings, stamps: Stamps, prefix: Prefix, workflow: Any) -> None:
        self._settings, self._stamps, self._workflow = settings, stamps, workflow
        self._given, self._prefix = command_line(workflow), prefix
        self.early: set[str] = set()
        """The experiments whose decodes a long job waits for, such as a judge."""

    @cached_property
    def job_resources(self) -> JobResources:
        """Use it only after the rules are read, when the executor is known, or inside a job."""
        given = self._given
        on_cluster = given.in_job or submits_jobs(self._workflow)
        submits = on_cluster and not given.in_job and not self._workflow.dryrun
        limits = read_limits if submits else no_limits
        return JobResources(self._settings, given.cores, on_cluster, given.in_job, limits)

    def threads(self, side_by_side: int) -> Callable[[Any], int]:
        return lambda wildcards: self.job_resources.threads(side_by_side)

    def priority(self) -> Callable[[Any, Any], int]:
        def evaluate(wildcards: Any, input: Any) -> int:
            step = json.loads(self._stamps.text(input.stamp))["step"]
            # Decodes that a judge waits for go first, or the judge would end up running alone.
            if step == "stages.generate.generate" and wildcards.experiment not in self.early:
                return 0
            if step.startswith(_POOLING) or self._is_side_transform(wildcards):
                return 1
            return next((rank for rank, steps in _PRIORITIES.items() if step.startswith(steps)), 1)

        return evaluate

    def _is_side_transform(self, wildcards: Any) -> bool:
        """Whether the job trains or scores a g_θ other than that of Table 2."""
        main = self._settings.benchmarks.main or next(iter(self._settings.spaces))
        variant = wildcards.get("variant", "")
        is_rivals = variant.startswith("adapted") and wildcards.get("space") != main
        return is_rivals or variant.startswith("early")

    def resources(self, runs_model: bool = False) -> dict[str, Any]:
        def resource(name: str) -> Callable[[Any, Any, int], Resource]:
            def evaluate(wildcards: Any, input: Any, attempt: int) -> Resource:
                load = self._workload(wildcards, input, runs_model)
                return self.job_resources.resources(load, attempt).get(name)

            return evaluate

        if self._given.in_job:
            return _allocation()
        # What the config leaves unset is left to Snakemake's own options.
        used = JobResources(self._settings, on_cluster=True).resources(Workload(gpu=True), 1)
        names = [LOCAL_GPU, *(name for name, value in used.items() if value is not None)]
        return {name: resource(name) for name in names}

    def _workload(self, wildcards: Any, input: Any, runs_model: bool) -> Workload:
        times = tuple(path.stat().st_mtime_ns for path in map(Path, input) if path.exists())
        stamp, files = self._stamps.text(input.stamp), self._stamps.files_of(wildcards, input, {})
        return _latest(self._prefix, stamp, files, runs_model, times)


def _allocation() -> dict[str, Resource]:
    """What SLURM gave this job. A new estimate could ask for more, if the store has changed."""
    given = os.environ.get("SLURM_JOB_GPUS") or os.environ.get("SLURM_STEP_GPUS")
    cpus = os.environ.get("SLURM_CPUS_PER_TASK")
    return {
        "gpu": int("SLURM_GPUS" in os.environ),
        "needs_gpu": int(bool(given)),
        "cpus_per_task": int(cpus) if cpus else None,
    }


@lru_cache(maxsize=1)
def _latest(
    prefix: Prefix, stamp: str, files: str, runs_model: bool, times: tuple[int, ...]
) -> Workload:
    """Cached, because Snakemake asks once for each of a job's resources and they must agree."""
    job = json.loads(stamp)
    if runs_model != ("device" in job["settings"]):
        raise LookupError(
            f"If {job['step']} runs a model, make its rule from `model_step` and give it the "
            "setting `device`. If not, do neither."
        )
    return prefix.call(workload, job, json.loads(files))
