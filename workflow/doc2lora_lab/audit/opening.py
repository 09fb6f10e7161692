"""Finds a run and enters its working directory, also if the run is a copy under another name."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.revisions import holding
from doc2lora_lab.runner.kept_config import KEPT_CONFIG, kept_commits, recorded_commits
from doc2lora_lab.runner.layout import RESULTS
from doc2lora_lab.runner.provenance import (
    RECORDS,
    read_record,
    record_files,
    runs_in,
)
from doc2lora_lab.runner.runs import PRODUCTS, Run
from doc2lora_lab.store.artefacts import DamageError

_OWN_FOLDERS = (*PRODUCTS, "corpora", "models", "embeddings", "scores", "summaries")


@contextlib.contextmanager
def opened(given: Path | None) -> Iterator[Run]:
    """Opens a run inside its working directory. Given no run's folder, it takes the latest."""
    start = Path(os.path.abspath(given or "."))  # noqa: PTH100 (results/ is often a link)
    found = [start] if (start / RECORDS).is_dir() else runs_in(start) + runs_in(start / RESULTS)
    if not found:
        raise InputError(
            f"There is no run with a finished job in {start}. Give a folder such as results/demo."
        )
    folder = max(found, key=_last_started)
    name, home = _recorded_name(folder), folder.parents[1]
    is_workdir = home.samefile(".") or (home / ".snakemake").is_dir()
    is_copy = folder.parts[-2:] != (RESULTS, name) or not (is_workdir and os.access(home, os.W_OK))
    with (
        _as_original(folder, name) if is_copy else contextlib.nullcontext(home) as workdir,
        contextlib.chdir(workdir),
    ):
        run = Run(Path(RESULTS, name), folder if is_copy else None)
        try:
            commits = kept_commits(run.folder)
        except DamageError as damage:
            run.unreadable.append(damage.folder)
            commits = recorded_commits(run.folder)
        with holding(commits):
            yield run


def _recorded_name(folder: Path) -> str:
    """The run's name when its jobs ran. Only downloads and scans are written outside its folder."""
    for record in filter(None, map(read_record, record_files(folder))):
        for parts in (Path(output).parts for output in record["outputs"]):
            if len(parts) > 3 and parts[0] == RESULTS and parts[2] in _OWN_FOLDERS:
                return parts[1]
    return folder.name


def _last_started(folder: Path) -> float:
    return (folder / KEPT_CONFIG).stat().st_mtime if (folder / KEPT_CONFIG).exists() else 0


@contextlib.contextmanager
def _as_original(run: Path, name: str) -> Iterator[Path]:
    """A working directory of links, in which `run` is `results/NAME`, as its records expect.

    Nothing is written to the copy. Raw files are sought beside it, then in the current directory.
    """
    home = run.parents[1]
    with tempfile.TemporaryDirectory(prefix="doc2lora-lab-") as temporary:
        view = Path(temporary, *home.parts[1:])
        (view / RESULTS).mkdir(parents=True)
        (view / ".snakemake").mkdir()
        (view / RESULTS / name).symlink_to(run)
        _link_all(run.parent, view / RESULTS, but=run)
        # A config may name files above the working directory.
        for real, linked in zip([home, *home.parents], [view, *view.parents], strict=False):
            _link_all(real, linked)
        _link_all(Path.cwd(), view)
        yield view


def _link_all(folder: Path, links: Path, but: Path | None = None) -> None:
    with contextlib.suppress(PermissionError):
        for path in folder.iterdir():
            if path != but and not os.path.lexists(links / path.name):
                (links / path.name).symlink_to(path)
