"""Where runs keep their files, relative to the working directory."""

from pathlib import Path

from doc2lora_lab.errors import InputError
from doc2lora_lab.resources import WORKDIR
from doc2lora_lab.store.artefacts import Store

RESULTS = "results"
DOWNLOADS = f"{RESULTS}/downloads"


def results() -> Path:
    return WORKDIR.get() / RESULTS


STORE = Store(lambda: results() / "store")
"""Shared by all the runs beside it."""


def require_results() -> None:
    """On a cluster it is often a link to a scratch folder, and those are purged."""
    if (link := results()).is_symlink() and not link.exists():
        raise InputError(
            f"{link.absolute()} is a link to {link.readlink()}, which is gone. "
            "Make that folder again, or remove the link."
        )
