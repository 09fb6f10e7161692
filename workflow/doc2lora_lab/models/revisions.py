"""Which commit a Hugging Face name stands for, so that no commit upstream changes a result."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from doc2lora_lab.store.artefacts import UNREADABLE, DamageError, read_versioned
from doc2lora_lab.store.files import write_json
from doc2lora_lab.store.leases import exclusive

FORMAT = 1
COMMIT = re.compile(r"[0-9a-f]{40}")
PINNED = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "google/flan-t5-base": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    # The paper names none of these commits. They are those that other public projects load.
    "Qwen/Qwen3-4B-Instruct-2507": "cdbee75f17c01a7cc42f958dc650907174af0554",
    "SakanaAI/doc-to-lora": "7514da3cf18439265aef805f2a00170199e44456",
    "allenai/specter2": "2081559630a80fc5851d8f798a05ba81e9468089",
    "allenai/specter2_base": "3447645e1def9117997203454fa4495937bfbd83",
    "google-t5/t5-base": "a9723ea7f1b39c1eae772870f3b547bf6ef7e6c1",
    "google/embeddinggemma-300m": "57c266a740f537b4dc058e1b0cda161fd15afa75",
    "google/gemma-2-2b-it": "299a8560bedf22ed1c72a8a11e7dce4a7f9f51f8",
    "hkunlp/instructor-large": "54e5ffb8d484de506e59443b07dc819fb15c7233",
    "mistralai/Mistral-7B-Instruct-v0.2": "63a8b081895390a26e140280378bc85ec8bce07a",
    # The paper's own.
    "SakanaAI/text-to-lora": "6e571eda2188b216f027263cd28c99c0fdcf2fa3",
}
"""The commits of the models that the shipped configs, defaults and released checkpoints name."""

_held: list[tuple[Mapping[str, str], Path | None]] = [({}, None)]


def pinned(name: str) -> str:
    """A name with its pinned commit written out."""
    return f"{name}@{PINNED[name]}"


def revision_of(name: str) -> str | None:
    """The commit that a name is held to, or else the revision that it names, or else its pin."""
    repository, _, named = name.partition("@")
    if COMMIT.fullmatch(named):
        return named
    commits, file = _held[-1]
    kept = commits.get(name) or (file and read_kept(file).get(name))
    return kept or named or PINNED.get(repository)


@contextmanager
def holding(commits: Mapping[str, str], file: Path | None = None) -> Iterator[None]:
    """Meanwhile names stand for these commits, then for those in `file`, which gains any others."""
    _held.append((commits, file))
    try:
        yield
    finally:
        _held.pop()


def resolved(name: str, commit: str) -> None:
    """Note what a name has come to."""
    if file := _held[-1][1]:
        keep(file, {name: commit})


def keep(file: Path, commits: Mapping[str, str]) -> None:
    """Add the names that have no commit yet, in `file` or written out."""
    new = {n: commit for n, commit in commits.items() if not COMMIT.fullmatch(n.partition("@")[2])}
    if new.keys() - read_kept(file).keys():
        with exclusive(file.parent, f".{file.name}"):
            write_json(file, {"format": FORMAT, "commits": new | read_kept(file)})


def read_kept(file: Path) -> dict[str, str]:
    try:
        return dict(read_versioned(file, FORMAT)["commits"]) if file.exists() else {}
    except UNREADABLE as error:
        raise DamageError(file) from error
