"""`doc2lora-lab run`: Snakemake on the packaged workflow."""

import contextlib
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from doc2lora_lab.cli.options import Configs, Skip, Workdir, config_files, note_default, skipped
from doc2lora_lab.errors import InputError
from doc2lora_lab.progress import duration, say
from doc2lora_lab.resources import workflow_root

if TYPE_CHECKING:
    from doc2lora_lab.settings.run import Settings

_ABOUT_SNAKEMAKE = [
    *("dryrun", "printshellcmds", "verbose", "quiet", "logger", "touch", "unlock", "lint"),
    *("report", "dag", "rulegraph", "filegraph", "summary", "detailed_summary", "list_rules"),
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
    skip: Skip = "",
    workdir: Workdir = Path(),
    slurm: Annotated[bool, typer.Option("--slurm", help="Submit the jobs to SLURM.")] = False,
    as_job: Annotated[
        bool,
        typer.Option("--as-job", help="As --slurm, with the controller as a job too."),
    ] = False,
) -> None:
    """Build tables and figures under results/. Arguments after -- go to Snakemake."""
    from doc2lora_lab.check.slurm import require_slurm
    from doc2lora_lab.settings.config_files import read_configs

    note_default(config)
    files = config_files(config)
    merged = read_configs(files)  # Snakemake would answer a malformed one with a traceback.
    passed_on = list(context.meta["snakemake"])
    if skip:
        # Snakemake heeds only one `--config`, so this joins the user's own.
        passed_on += [] if "--config" in passed_on else ["--config"]
        passed_on.insert(passed_on.index("--config") + 1, f"skip={skipped(merged, skip)}")
    if slurm or as_job:
        require_slurm()
    if as_job:
        _submit(targets or [], files, workdir, passed_on)
        return
    profile = workflow_root() / "workflow/profiles/slurm"
    # Snakemake keeps the last value of a repeated option, so the user's own come last.
    arguments = [
        *(targets or []),
        *(["--configfile", *map(str, files)] if files else []),
        *("--snakefile", str(workflow_root() / "Snakefile")),
        *("--directory", str(workdir.absolute())),
        *(["--profile", str(profile)] if slurm else ["--cores", "all"]),
        *passed_on,
    ]
    _run_snakemake(arguments)


def _submit(targets: list[str], files: list[Path], workdir: Path, more: list[str]) -> None:
    from snakemake import cli

    from doc2lora_lab.runner.layout import RESULTS
    from doc2lora_lab.scheduling.activity import controller_log
    from doc2lora_lab.scheduling.resources import JobResources
    from doc2lora_lab.scheduling.slurm import no_room_beside_controller, submit_controller
    from doc2lora_lab.settings.loading import require_inputs

    command = [sys.executable, "-m", "doc2lora_lab.cli", "run", *targets, "--slurm"]
    command += [f"--workdir={workdir}", *(f"--config={file}" for file in files), "--", *more]
    settings = _settings(files, cli.get_argument_parser().parse_args(more).config)
    started_in = Path.cwd()
    workdir.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(workdir):
        # Mistakes should show now, and not after hours in the queue.
        require_inputs(settings)
        requests_gpus = JobResources(settings, on_cluster=True).requests_gpus
        if obstacle := no_room_beside_controller(settings.cluster, requests_gpus):
            raise InputError(obstacle)
        log = controller_log(Path(RESULTS, settings.name))
        number = submit_controller(settings.name, settings.cluster, command, started_in, log)
    say(f"The controller is SLURM job {number}, and writes to {workdir / log}.")
    say(f"`doc2lora-lab status` shows how far it has come, and `scancel {number}` stops it.")


def _run_snakemake(arguments: list[str]) -> None:
    from snakemake import cli

    from doc2lora_lab.cli import display, outcome
    from doc2lora_lab.runner.layout import RESULTS
    from doc2lora_lab.runner.supervision import ECHO
    from doc2lora_lab.scheduling.snakemake_internals import require_cache

    require_cache()
    _, given = cli.parse_args(arguments)
    settings = _settings(given.configfile, given.config)
    if any(getattr(given, option) for option in _ABOUT_SNAKEMAKE):
        cli.main(arguments)
    shown = display.Display(given.targets)
    shown.register()
    os.environ[ECHO] = "3"
    try:
        # The default scheduler starts a solver for every decision.
        greedy = [] if "--scheduler" in arguments else ["--scheduler", "greedy"]
        cli.main([*arguments, "--logger", display.NAME, *greedy])
    except SystemExit as stop:
        shown.close()
        if stop.code:
            if shown.failures:
                say("The run stopped. What was finished is kept, so the same command goes on.")
            raise
    finally:
        shown.close()
    say(f"Finished in {duration(shown.tally.elapsed())}." if shown.tally else "Up to date.")
    outcome.show(given.targets, Path(given.directory, RESULTS, settings.name))


def _settings(files: list[Path] | None, overrides: list[str] | None) -> "Settings":
    """The settings that Snakemake will read. Warns of spaces and methods that nothing uses."""
    from snakemake.cli import parse_config

    from doc2lora_lab.settings.config_files import read_configs
    from doc2lora_lab.settings.loading import load_settings
    from doc2lora_lab.settings.unused import unused

    config = read_configs(map(Path, files or config_files([Path("demo")])))
    if not (settings := load_settings(config | parse_config(overrides))).from_bundle:
        for sentence in unused(settings):
            say(f"Warning: {sentence}")
    return settings
