"""The store: one folder per artefact, named by the hash of what it was made from.

Snakemake deletes a job's outputs before running it and reruns jobs on a changed mtime, so nothing
expensive is a rule's output. Rules write receipts that point here.
"""

import json
import platform
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from doc2lora_lab.errors import InputError
from doc2lora_lab.store.earlier_keys import stored_parts
from doc2lora_lab.store.files import digest_of, read_json, sha256_of, write_json

FORMAT = 1
MANIFEST = "manifest.json"
ACCEPTED = ".accepted-"
"""An empty file with this prefix and a code digest says that the code gives the same result."""
UNREADABLE = (FileNotFoundError, json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError)
"""What reading a lost or damaged record of ours may raise."""
_LIBRARIES = ["doc2lora-lab", "numpy", "torch", "transformers", "sentence-transformers"]


class DamageError(InputError):
    """The store does not hold what it should."""

    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"{folder} is missing or damaged. Run `doc2lora-lab audit --repair`, "
            "and the next run will make it again."
        )
        self.folder = folder

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return DamageError, (self.folder,)


@dataclass(frozen=True)
class Artefact:
    """A folder of the store, which may not exist yet."""

    kind: str
    folder: Path
    parts: Mapping[str, Any]
    """Everything the content depends on. What is left out can change without a recomputation."""

    @property
    def key(self) -> str:
        return self.folder.name

    def exists(self) -> bool:
        return (self.folder / MANIFEST).exists()

    def manifest(self) -> dict[str, Any]:
        """Checked against the key, or a shard that was swapped with another could get a receipt."""
        try:
            manifest = read_versioned(self.folder / MANIFEST, FORMAT)
            if digest_of(manifest["parts"]) == self.key and isinstance(manifest["files"], dict):
                return manifest
        except UNREADABLE as error:
            raise DamageError(self.folder) from error
        raise DamageError(self.folder)

    def checksum(self) -> str:
        """One hash of all its files, as the manifest records them."""
        return digest_of(self.manifest()["files"])

    def damaged_files(self) -> list[str]:
        return [
            name
            for name, sha256 in self.manifest()["files"].items()
            if not (self.folder / name).is_file() or sha256_of(self.folder / name) != sha256
        ]

    def require_sound(self) -> None:
        if self.damaged_files():
            raise DamageError(self.folder)

    def code(self) -> str | None:
        """The digest of the code that made it. The first release recorded none."""
        return self.manifest().get("code")

    def is_valid_for(self, code: str | None) -> bool:
        """Whether that code made it, or has been found to give the same."""
        return (self.folder / f"{ACCEPTED}{code}").exists() or self.code() == code

    def accept(self, code: str) -> None:
        (self.folder / f"{ACCEPTED}{code}").touch()

    @contextmanager
    def create(self, rows: int, **notes: Any) -> Iterator[Path]:
        """An empty folder to fill. It becomes the artefact only if the block succeeds."""
        partial = self.folder.with_name(f".partial-{uuid.uuid4().hex[:8]}-{self.key}")
        partial.mkdir(parents=True)
        try:
            yield partial
            manifest = {
                "format": FORMAT,
                "kind": self.kind,
                "parts": self.parts,
                "rows": rows,
                "files": {file.name: sha256_of(file) for file in sorted(partial.iterdir())},
                "libraries": library_versions(),
                **notes,
            }
            write_json(partial / MANIFEST, manifest)
            self._publish(partial)
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def discard(self) -> None:
        """It is renamed first, so that a kill cannot leave half of it under its key."""
        aside = self.folder.with_name(f".partial-{uuid.uuid4().hex[:8]}-{self.key}")
        with suppress(FileNotFoundError):  # Another run did the same.
            shutil.rmtree(self.folder.rename(aside))

    def _publish(self, partial: Path) -> None:
        try:
            partial.rename(self.folder)
        except OSError as error:
            # Another run made it meanwhile. Keep theirs: a receipt may already point to it.
            if self.exists():
                return
            if self.folder.exists():
                raise DamageError(self.folder) from error
            raise


class Store:
    def __init__(self, root: Path | Callable[[], Path]) -> None:
        self._root = root

    @property
    def root(self) -> Path:
        return self._root() if callable(self._root) else self._root

    @property
    def locks(self) -> Path:
        return self.root / "locks"

    def artefact(self, kind: str, parts: Mapping[str, Any]) -> Artefact:
        parts = stored_parts(self.root / kind, parts)
        return Artefact(kind, self.root / kind / digest_of(parts), parts)

    def at(self, kind: str, key: str) -> Artefact:
        """The artefact stored under a key, with the parts that its manifest gives."""
        folder = self.root / kind / key
        return Artefact(kind, folder, Artefact(kind, folder, {}).manifest()["parts"])

    def workspace(self, artefact: Artefact) -> Path:
        """Where an artefact that takes long to make keeps its checkpoints until it is complete."""
        return self.root / "unfinished" / artefact.key


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """Reads one of our JSON records, and refuses a format that only a later release knows."""
    record: dict[str, Any] = read_json(path)
    if record["format"] > newest:
        raise InputError(f"{path} was written by a newer doc2lora-lab. Upgrade to read it.")
    return record


def library_versions(*more: str) -> dict[str, str]:
    names = [*_LIBRARIES, *more]
    found = {name: d.version for name in names for d in metadata.distributions(name=name)}
    return {"python": platform.python_version(), **found}
