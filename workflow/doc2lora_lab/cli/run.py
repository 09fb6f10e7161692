"""`doc2lora-lab run`: Snakemake on the packaged workflow."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from doc2lora_lab.cli.options import Configs, Workdir, config_files
from doc2lora_lab.progress import say
from doc2lora_lab.resources import workflow_root

_ABOUT_SNAKEMAKE = [
    *(
        "dryrun",
        "printshellcmds",
        "verbose",
        "quiet",
        "logger",
        "touch",
        "unlock",
        "lint",
        "report",
    ),
    *("dag", "rulegraph", "filegraph", "summary", "detailed_summary", "list_rules"),
]
"""With one of these options, the user wants Snakemake's own output."""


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
    arguments = [
        *(targets or []),
        *(["--configfile", *map(str, files)] if files else []),
        *("--snakefile", str(workflow_root() / "Snakefile")),
        *("--directory", str(workdir.absolute())),
        *(["--profile", str(profile)] if slurm else ["--cores", "all"]),
        "--rerun-incomplete",
        *context.meta["snakemake"],
    ]
    _run_snakemake(arguments)


def _run_snakemake(arguments: list[str]) -> None:
    from snakemake import cli

    from doc2lora_lab.cli import display, outcome
    from doc2lora_lab.runner.supervision import ECHO

    _, given = cli.parse_args(arguments)
    if any(getattr(given, option) for option in _ABOUT_SNAKEMAKE):
        cli.main(arguments)
    shown = display.Display(given.targets)
    shown.register()
    os.environ[ECHO] = "3"
    try:
        # The default scheduler starts a solver for every decision, and a `run:` another Snakemake.
        cli.main([*arguments, "--logger", display.NAME, "--force-use-threads", *_greedy(arguments)])
    except SystemExit as stop:
        shown.close()
        if stop.code:
            if shown.failures:
                say("The run stopped. What was finished is kept, so the same command goes on.")
            raise
    finally:
        shown.close()
    say(f"Finished in {display.duration(shown.tally.elapsed())}." if shown.tally else "Up to date.")
    outcome.show(given.targets, given.configfile, cli.parse_config(given.config), given.directory)


def _greedy(arguments: list[str]) -> list[str]:
    return [] if "--scheduler" in arguments else ["--scheduler", "greedy"]
