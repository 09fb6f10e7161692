"""Where the Snakefile, rules, configs and environments lie."""

from contextvars import ContextVar
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ALLOTTED_MB = "DOC2LORA_LAB_ALLOTTED_MB"
"""The variable that holds the memory which SLURM gave this job."""
WORKDIR = ContextVar("workdir", default=Path())
"""Where `results/` lies. A library must not change the process's directory, so it sets this."""


def workflow_root() -> Path:
    """The wheel's copy of the workflow, or the checkout in an editable install."""
    packaged = PACKAGE / "_workflow"
    return packaged if packaged.is_dir() else PACKAGE.parents[1]


def packaged_configs() -> dict[str, Path]:
    """The configs under config/, by the names that `--config` and `extends` take."""
    return {path.stem: path for path in sorted((workflow_root() / "config").glob("*.yaml"))}
