"""`doc2lora-lab check`: what stands between a config and a finished run."""

import contextlib
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from doc2lora_lab.cli.options import Configs, Skip, Workdir, config_files, note_default, skipped


def check(
    targets: Annotated[
        list[str] | None, typer.Argument(help="Such as table2 or figure1. The default is all.")
    ] = None,
    config: Configs = None,
    skip: Skip = "",
    workdir: Workdir = Path(),
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Check for SLURM even if the config has no `cluster`.")
    ] = False,
    smoke: Annotated[
        bool,
        typer.Option("--smoke", help="Download each model, and try it here or in one short job."),
    ] = False,
) -> None:
    """Say what is missing and what a run would cost. It asks no endpoint that costs money."""
    from doc2lora_lab.check.findings import counted
    from doc2lora_lab.check.report import findings, is_enough_left
    from doc2lora_lab.settings.config_files import read_configs

    note_default(config)
    merged, levels = read_configs(config_files(config or [Path("demo")])), Counter[str]()
    merged |= {"skip": skipped(merged, skip)} if skip else {}
    lacking = list[str]()
    workdir.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(workdir):
        for topic, found in findings(merged, slurm, smoke, targets or []):
            for number, (level, text, names) in enumerate(dict.fromkeys(found)):
                print(f"{'' if number else topic:<14}{level:<9}{text}", flush=True)
                levels[level] += 1
                lacking += names
    verdict = "Not ready" if levels["problem"] else "Ready to run"
    tally = ", ".join(counted(levels[level], level) for level in ("problem", "warning"))
    print(f"\n{verdict}: {tally}.")
    if lacking and is_enough_left(merged, lacking):
        flag = ",".join(dict.fromkeys(filter(None, [skip, *lacking])))
        print(f"To get all the rest without what is lacking, add `--skip {flag}` to `run`.")
    elif lacking:
        print("`--skip` cannot help, since the main model or every corpus is lacking.")
    raise typer.Exit(bool(levels["problem"]))
