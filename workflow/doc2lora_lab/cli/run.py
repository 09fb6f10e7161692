"""`doc2lora-lab run`: Snakemake on the packaged workflow."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from doc2lora_lab.cli.options import Configs, Workdir, config_files
from doc2lora_lab.resources import workflow_root


class RunCommand(TyperCommand):
    """Keeps what follows `--` apart from the targets."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["snakemake"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


def run(
    context: typer.Context,
    targets: Annotated[
        list[str] | None, typer.Argument(help="Such as table2 or figure1. The default is all.")
    ] = None,
    config: Configs = None,
    workdir: Workdir = Path(),
    slurm: Annotated[bool, typer.Option("--slurm", help="Submit the jobs to SLURM.")] = False,
) -> None:
    """Build tables and figures under results/. Arguments after -- go to Snakemake."""
    from doc2lora_lab.check.slurm import require_slurm
    from doc2lora_lab.settings.config_files import read_configs

    files = config_files(config)
    read_configs(files)  # Snakemake would answer a malformed one with a traceback.
    if slurm:
        require_slurm()
    profile = workflow_root() / "workflow/profiles/slurm"
    # Snakemake keeps the last value of a repeated option, so the user's own come last.
    command = [
        *(sys.executable, "-m", "snakemake", *(targets or [])),
        *(["--configfile", *map(str, files)] if files else []),
        *("--snakefile", str(workflow_root() / "Snakefile")),
        *("--directory", str(workdir)),
        *(["--profile", str(profile)] if slurm else ["--cores", "all"]),
        "--rerun-incomplete",
        *context.meta["snakemake"],
    ]
    os.execv(sys.executable, command)
