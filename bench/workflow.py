"""Runs the real workflow in a folder, as `doc2lora-lab run` does."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
import yaml


@contextmanager
def workflow(
    folder: Path, config: dict[str, Any], targets: Sequence[str]
) -> Iterator[psutil.Popen]:
    """Snakemake at work on all cores. The block must wait for its end."""
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    command = [sys.executable, "-m", "doc2lora_lab.cli", "run", *targets, "--config", "config.yaml"]
    with (log := folder / "snakemake.log").open("w") as stream:
        snakemake = psutil.Popen(command, cwd=folder, stdout=stream, stderr=subprocess.STDOUT)
        yield snakemake
    if snakemake.returncode:
        raise RuntimeError(f"The workflow failed:\n{log.read_text()[-4000:]}")
