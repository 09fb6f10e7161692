"""Runs the real workflow in a folder, as `doc2lora-lab run` does."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
import yaml

from doc2lora_lab.runner.fork_client import ADDRESS


@contextmanager
def workflow(
    folder: Path, config: dict[str, Any], targets: Sequence[str]
) -> Iterator[psutil.Popen]:
    """Snakemake at work on all cores. The block must wait for its end."""
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    command = [sys.executable, "-m", "doc2lora_lab.cli", "run", *targets, "--config", "config.yaml"]
    with (log := folder / "snakemake.log").open("w") as stream:
        # Each job in a process of its own, so that its memory can be told from the others'.
        variables = os.environ | {ADDRESS: ""}
        snakemake = psutil.Popen(
            command, cwd=folder, env=variables, stdout=stream, stderr=subprocess.STDOUT
        )
        yield snakemake
    if snakemake.returncode:
        raise RuntimeError(f"The workflow failed:\n{log.read_text()[-4000:]}")
