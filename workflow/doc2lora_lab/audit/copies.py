"""Lets a copy of a results folder pass for the original, whose paths are in all its records."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from doc2lora_lab.runner.layout import RESULTS


@contextmanager
def as_original(run: Path, name: str) -> Iterator[Path]:
    """A working directory of links, in which `run` is `results/NAME`. Nothing is written to it.

    Raw files are sought beside the copy, and then in the current directory.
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
    with suppress(PermissionError):
        for path in folder.iterdir():
            if path != but and not os.path.lexists(links / path.name):
                (links / path.name).symlink_to(path)
