"""Copies of artefacts on a compute node's own disk, for jobs that read them at random."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from doc2lora_lab.progress import say
from doc2lora_lab.store.artefacts import Artefact

SCRATCH = "DOC2LORA_LAB_SCRATCH"


@contextmanager
def staged(artefacts: Sequence[Artefact]) -> Iterator[Sequence[Artefact]]:
    """The copies, or the artefacts themselves where there is no scratch folder with room."""
    scratch = os.environ.get(SCRATCH)
    size = sum(file.stat().st_size for artefact in artefacts for file in artefact.folder.iterdir())
    if not (scratch and Path(scratch).is_dir() and shutil.disk_usage(scratch).free > size):
        if scratch:
            say(f"{scratch} is not a folder with {size / 1e9:.1f} GB free; reading from the store.")
        yield artefacts
        return
    say(f"Copying {size / 1e9:.1f} GB to {scratch}.")
    with TemporaryDirectory(prefix="doc2lora-lab-", dir=scratch) as folder:
        yield [replace(a, folder=shutil.copytree(a.folder, Path(folder, a.key))) for a in artefacts]
