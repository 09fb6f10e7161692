"""Where a run takes place, and what its jobs ask for there."""

from collections.abc import Callable

from doc2lora_lab.runner.gpus import visible_gpus
from doc2lora_lab.runner.node import node_variables
from doc2lora_lab.runner.supervision import GPU_ONLY
from doc2lora_lab.scheduling.limits import Limits, no_limits
from doc2lora_lab.scheduling.workloads import Workload
from doc2lora_lab.settings.run import Settings

Resource = int | str | None
LOCAL_GPU = "local_gpu"
"""The resource that keeps a local run to as many GPU jobs as this machine has GPUs."""


class JobResources:
    def __init__(
        self,
        settings: Settings,
        cores: int = 1,
        on_cluster: bool = False,
        in_job: bool = False,
        limits: Callable[[str | None, str | None, str | None], Limits] = no_limits,
    ) -> None:
        """`in_job` means on a compute node. `limits` takes a partition, an account and a QOS."""
        self._limits = limits
        self._cluster, self._device, self._in_job = settings.cluster, settings.device, in_job
        self.cores, self.on_cluster = cores, on_cluster or in_job
        wanted = self._cluster.request_gpus
        if wanted is None:
            wanted = self._device.startswith(("auto", "cuda"))
        present = len(visible_gpus()) if wanted and not self.on_cluster else 0
        self.local_gpus = min(present, 1) if ":" in self._device else present
        self.requests_gpus = wanted and (self.on_cluster or present > 0)

    def threads(self, side_by_side: int) -> int:
        """The threads of a job that runs a model, so that `side_by_side` such jobs fit at once."""
        if self.on_cluster:
            places = {self._cluster.place(gpu) for gpu in (False, self.requests_gpus)}
            return int(min(self._cluster.threads, *(self._limits(*p).cpus.most for p in places)))
        return min(8, max(1, self.cores // max(side_by_side, self.local_gpus)))

    def environment(self) -> dict[str, str]:
        """The variables for the steps that this process starts."""
        variables = node_variables(self._cluster.scratch) if self._in_job else {}
        if self.requests_gpus and (self._in_job or not self.on_cluster):
            variables[GPU_ONLY] = "1"
        return variables

    def resources(self, load: Workload, attempt: int) -> dict[str, Resource]:
        """Memory and time double with each attempt. A job keeps what it finished before."""
        cluster, growth = self._cluster, 2 ** (attempt - 1)
        gpu = load.gpu and self.requests_gpus
        limits = self._limits(*cluster.place(gpu))
        asked: dict[str, Resource] = {
            "gpu": int(gpu),
            "needs_gpu": int(gpu),
            "mem_mb": round(
                min(load.memory_mb * growth, cluster.max_memory_mb, limits.memory_mb.most)
            ),
            "runtime": round(min(load.minutes * growth, cluster.max_minutes, limits.minutes.most)),
        }
        if not self.on_cluster:
            return asked | {LOCAL_GPU: int(gpu)}
        asked["slurm_partition"], asked["slurm_account"], asked["qos"] = cluster.place(gpu)
        if gpu:
            asked["constraint"] = cluster.gpu_constraint
            if cluster.gpu_request == "gpus":
                asked["gpu_model"] = cluster.gpu_model
            else:
                # With both set, the executor would send both options.
                asked |= {"gpu": 0, "gres": ":".join(filter(None, ["gpu", cluster.gpu_model, "1"]))}
        return asked
