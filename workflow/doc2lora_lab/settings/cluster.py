"""What a site's SLURM cluster is called and allows. No result depends on any of it."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from doc2lora_lab.settings.base import Section

_Word = Annotated[str, Field(pattern=r"^\S+$")]


class ClusterSettings(Section):
    partition: _Word | None = None
    """The default is the cluster's own."""
    gpu_partition: _Word | None = None
    """The default is `partition`."""
    account: _Word | None = None
    gpu_model: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_.]+$")
    gpu_constraint: _Word | None = None
    gpu_request: Literal["gpus", "gres"] = "gpus"
    """Which option of sbatch asks for the GPU."""
    request_gpus: bool | None = None
    """The default follows `device`. True with `device: cpu` rehearses the scheduling."""
    threads: PositiveInt = 4
    """Of a job that runs a model."""
    max_memory_mb: int = Field(default=128_000, ge=1000)
    max_minutes: PositiveInt = 1440
    scratch: str | None = None
    """A folder on each node's own disk. Variables in it are expanded there."""
