"""Where a run takes place, and what its jobs ask for there."""

import os

from doc2lora_lab.resources import ALLOTTED_MB
from doc2lora_lab.runner.gpus import visible_gpus
from doc2lora_lab.runner.scratch import SCRATCH, node_disk
from doc2lora_lab.runner.supervision import GPU_ONLY
from doc2lora_lab.scheduling.workloads import Workload
from doc2lora_lab.settings.run import Settings

Resource = int | str | None
LOCAL_GPU = "local_gpu"
"""The resource that keeps a local run to as many GPU jobs as this machine has GPUs."""


class JobResources:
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
            if SCRATCH not in os.environ:
                variables[SCRATCH] = os.path.expandvars(self._cluster.scratch or "") or node_disk()
            if megabytes := os.environ.get("SLURM_MEM_PER_NODE"):
                variables[ALLOTTED_MB] = megabytes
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
            return asked | {LOCAL_GPU: int(gpu)}
        asked |= {"slurm_partition": cluster.partition, "slurm_account": cluster.account}
        asked["qos"] = cluster.qos
        if gpu:
            asked["slurm_account"] = cluster.gpu_account or cluster.account
            asked["qos"] = cluster.gpu_qos or cluster.qos
            asked["slurm_partition"] = cluster.gpu_partition or cluster.partition
            asked["constraint"] = cluster.gpu_constraint
            if cluster.gpu_request == "gpus":
                asked["gpu_model"] = cluster.gpu_model
            else:
                # With both set, the executor would send both options.
                asked |= {"gpu": 0, "gres": ":".join(filter(None, ["gpu", cluster.gpu_model, "1"]))}
        return asked
