"""The GPUs of this machine, and how a job gets one to itself. Snakemake only counts them."""

import itertools
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from doc2lora_lab.progress import say
from doc2lora_lab.store.files import digest_of
from doc2lora_lab.store.leases import if_free

_VISIBLE = "CUDA_VISIBLE_DEVICES"


def visible_gpus() -> list[str]:
    """As CUDA names them. Importing torch to ask would take seconds."""
    if _VISIBLE in os.environ:
        names = [name.strip() for name in os.environ[_VISIBLE].split(",")]
        return [name for name in names if name not in ("", "-1", "NoDevFiles")]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True)
    return answer.stdout.split() if answer.returncode == 0 else []


@contextmanager
def own_gpu() -> Iterator[None]:
    """Hides all GPUs but one that no other job holds, in this run or another of the user's."""
    if not (gpus := visible_gpus()):
        yield
        return
    folder = Path(tempfile.gettempdir(), f"doc2lora-lab-gpus-{os.getuid()}")
    # SLURM may number each allocation's devices from 0.
    allocation = os.environ.get("SLURM_JOB_ID")
    for attempt in itertools.count():
        for name in gpus:
            with if_free(folder, digest_of([allocation, name])) as held:
                if held:
                    os.environ[_VISIBLE] = name
                    yield
                    return
        # Two jobs that start together may refuse each other once.
        if attempt == 2:
            say("Waiting for a GPU that another job holds.")
        time.sleep(random.uniform(0, 0.5))
