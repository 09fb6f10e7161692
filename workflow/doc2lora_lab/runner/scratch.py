"""Copies of artefacts on a compute node's own disk, for jobs that read them at random."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import psutil

from doc2lora_lab.progress import say
from doc2lora_lab.store.artefacts import Artefact

SCRATCH = "DOC2LORA_LAB_SCRATCH"
"""Set in every job on a cluster. It is empty if the node has no such disk."""
_LOCAL_FILE_SYSTEMS = ("ext3", "ext4", "xfs", "btrfs", "zfs")
_TOO_LARGE_TO_CACHE = 32e9


def node_disk() -> str:
    """The temporary folder, unless it is in memory, on the network, or on the store's own disk."""
    folder = Path(os.environ.get("SLURM_TMPDIR") or tempfile.gettempdir()).resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    kind = max(mounts, key=lambda mount: len(mount.mountpoint)).fstype if mounts else ""
    is_own = kind in _LOCAL_FILE_SYSTEMS and folder.is_dir()
    return str(folder) if is_own and folder.stat().st_dev != Path().stat().st_dev else ""


@contextmanager
def staged(artefacts: Sequence[Artefact]) -> Iterator[Sequence[Artefact]]:
    """The copies, or the artefacts themselves where there is no scratch folder with room."""
    scratch = os.environ.get(SCRATCH)
    size = sum(file.stat().st_size for artefact in artefacts for file in artefact.folder.iterdir())
    if not (scratch and Path(scratch).is_dir() and shutil.disk_usage(scratch).free > size):
        if scratch is not None and size > _TOO_LARGE_TO_CACHE:
            say(
                f"Warning: this job reads {size / 1e9:.0f} GB at random from the shared file "
                "system, many times over. Set `cluster.scratch` to a large disk of the node's own."
            )
        elif scratch:
            say(f"{scratch} is not a folder with {size / 1e9:.1f} GB free; reading from the store.")
        yield artefacts
        return
    say(f"Copying {size / 1e9:.1f} GB to {scratch}.")
    with tempfile.TemporaryDirectory(prefix="doc2lora-lab-", dir=scratch) as folder:
        yield [replace(a, folder=shutil.copytree(a.folder, Path(folder, a.key))) for a in artefacts]
