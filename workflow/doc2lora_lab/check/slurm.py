"""Whether the cluster would take the run's jobs."""

import os
import re
import shutil
from collections.abc import Iterator

from doc2lora_lab.check.findings import Finding, ok, problem, warning
from doc2lora_lab.errors import InputError
from doc2lora_lab.scheduling.slurm import ask
from doc2lora_lab.settings.cluster import ClusterSettings


def require_slurm() -> None:
    if not shutil.which("sbatch"):
        raise InputError("There is no sbatch here. Run this on the cluster's submit host.")


def check_slurm(cluster: ClusterSettings, requests_gpus: bool) -> Iterator[Finding]:
    try:
        require_slurm()
        nodes = ask("sinfo", "--noheader", "--exact", "--format=%P|%l|%m|%c|%G")
    except InputError as error:
        yield problem(str(error))
        return
    if "SLURM_CONF" in os.environ:
        yield warning(
            "SLURM_CONF is set, and the executor drops it inside jobs. If they cannot find their "
            "configuration, put an srun wrapper on PATH: see docs/cluster.md."
        )
    rows = [line.split("|") for line in nodes.splitlines()]
    yield from _partition("partition", cluster.partition, rows, cluster, gpus=False)
    if requests_gpus:
        name = cluster.gpu_partition or cluster.partition
        yield from _partition("gpu_partition", name, rows, cluster, gpus=True)


def _partition(
    key: str, name: str | None, rows: list[list[str]], cluster: ClusterSettings, gpus: bool
) -> Iterator[Finding]:
    """`rows` are sinfo's: one for each kind of node in each partition."""
    names = list(dict.fromkeys(row[0].rstrip("*") for row in rows))
    chosen = name.split(",") if name else [row[0][:-1] for row in rows if row[0].endswith("*")][:1]
    if not chosen or not set(chosen) <= set(names):
        fault = f"There is no partition {name}" if name else "There is no default partition"
        yield problem(f"{fault}. Set `cluster.{key}` to one of: {', '.join(names)}.")
        return
    name, nodes = ",".join(chosen), [row for row in rows if row[0].rstrip("*") in chosen]
    if gpus:
        wanted = f"gpu:{cluster.gpu_model}:" if cluster.gpu_model else "gpu:"
        if not (fitting := [row for row in nodes if wanted in row[4]]):
            has = ", ".join(dict.fromkeys(row[4] for row in nodes)).replace("(null)", "none")
            kind = f"{cluster.gpu_model} GPUs" if cluster.gpu_model else "GPUs"
            yield problem(
                f"{name} has no {kind} (it has: {has}). "
                "Set `cluster.gpu_partition` and `cluster.gpu_model`."
            )
            return
        nodes = fitting
    yield ok(f"{'GPU' if gpus else 'CPU'} jobs go to {name}.")
    minutes = max(_minutes(row[1]) for row in nodes)
    memory, cpus = (max(int(row[column].rstrip("+")) for row in nodes) for column in (2, 3))
    for setting, limit in {"max_minutes": minutes, "max_memory_mb": memory}.items():
        if getattr(cluster, setting) > limit:
            yield warning(f"Larger jobs may not fit {name}. Set `cluster.{setting}: {limit}`.")
    if cluster.threads > cpus:
        yield problem(f"No node of {name} has {cluster.threads} CPUs. Lower `cluster.threads`.")


def _minutes(limit: str) -> float:
    """From sinfo's `[days-][hours:]minutes:seconds`."""
    if not (found := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)):
        return float("inf")
    days, hours, minutes = (int(part or 0) for part in found.groups())
    return (24 * days + hours) * 60 + minutes
