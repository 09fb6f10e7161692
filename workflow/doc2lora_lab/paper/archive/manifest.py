"""Which of the archive's files are read, with their sizes and checksums."""

from pathlib import Path
from typing import NamedTuple

from doc2lora_lab.errors import InputError
from doc2lora_lab.paper.values import DATA
from doc2lora_lab.runner.layout import DOWNLOADS

SHIPPED = DATA / "archive.tsv"
FOLDER = Path(DOWNLOADS, "archive")
SCORES, VECTORS = "results", "s2and"
"""The authors' names for their two bundles, which they call tiers."""
BUNDLE_MEGABYTES = {SCORES: 224, VECTORS: 12_000}
SUBSETS = ["zbmath", "qian", "arnetminer", "pubmed", "kisti"]
ENCODERS = {"qwen3": "qwen", "gemma2": "gemma", "mistral": "mistral"}
"""The names that the archive's files have for the checkpoints."""


class Member(NamedTuple):
    size: int
    sha256: str


def members(tier: str, manifest: Path = SHIPPED) -> dict[str, Member]:
    """By path. Another manifest changes their checksums, but never which files are taken."""
    listed = _read(manifest)
    return {
        path: listed[tier, path]
        for own, path in _read(SHIPPED)
        if own == tier and (tier, path) in listed
    }


def _read(manifest: Path) -> dict[tuple[str, str], Member]:
    listed = {}
    for number, line in enumerate(manifest.read_text("utf-8-sig", "replace").splitlines(), 1):
        match line.split():
            case [tier, path, size, sha256] if size.isdecimal():
                listed[tier, path] = Member(int(size), sha256.lower())
            case [first, *_] if not first.startswith("#"):
                raise InputError(
                    f"Line {number} of {manifest} is not a tier, a path, a size and a SHA-256. "
                    "Give the authors' data/ARTIFACTS.tsv as `archive.manifest`."
                )
    return listed
