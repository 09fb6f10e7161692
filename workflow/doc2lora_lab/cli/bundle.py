"""`doc2lora-lab bundle`: a run's scores, decodes and verdicts, to rebuild its tables anywhere."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from doc2lora_lab.cli.audit import RunDir
from doc2lora_lab.cli.options import Workdir

bundle = typer.Typer(
    help="Pass a run's results on, to rebuild its tables with no model, corpus or key.",
    no_args_is_help=True,
)


@bundle.command()
def pack(
    run_dir: RunDir = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The default is NAME.bundle.zip.")
    ] = None,
    keep_quotes: Annotated[
        bool, typer.Option("--keep-quotes", help="Leave in what decodes repeat from abstracts.")
    ] = False,
) -> None:
    """Audit a run, and pack its scores, decodes and verdicts without the corpora's texts."""
    from doc2lora_lab.audit import packing
    from doc2lora_lab.audit.opening import opened

    here = Path.cwd()
    with opened(run_dir) as run:
        archive = output or Path(f"{run.folder.name}.bundle.zip")
        manifest = packing.pack(run, here / archive, keep_quotes)
    files, builds = len(manifest["files"]), len(manifest["builds"])
    print(f"Wrote {archive}: {files:,} files, for {builds:,} tables and figures.")
    if manifest.get("quotes_cut"):
        print("What decodes repeat from abstracts was cut. If those are open, add --keep-quotes.")


@bundle.command()
def unpack(
    archive: Annotated[Path, typer.Argument(help="A file that `bundle pack` wrote.")],
    workdir: Workdir = Path(),
) -> None:
    """Verify a bundle, and unpack it under results/."""
    from doc2lora_lab.audit import unpacking

    config = workdir / unpacking.unpack(archive, workdir)
    command = ["doc2lora-lab", "run", *unpacking.targets(config.parent)]
    command += ["--config", str(config), "--workdir", str(workdir)]
    print(f"Verified and unpacked. To build its tables and figures:\n  {shlex.join(command)}")
