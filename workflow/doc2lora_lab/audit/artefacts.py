"""Checks one artefact of the store against its own manifest, reading each byte once."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.store.artefacts import MANIFEST, DamageError
from doc2lora_lab.store.files import digest_of, read_json, sha256_of
from doc2lora_lab.store.shards import IDS, VECTORS

_CHUNK_BYTES = 2**20
_FLOAT16_INFINITY = 0x7C00


class Checked(NamedTuple):
    fault: str = ""
    manifest: dict[str, Any] = {}  # noqa: RUF012 (never changed)

    @property
    def checksum(self) -> str:
        return digest_of(self.manifest["files"])


def check_artefact(folder: Path) -> Checked:
    if not (folder / MANIFEST).exists():
        return Checked("its manifest is missing")
    try:
        manifest = STORE.at(folder.parent.name, folder.name).manifest()
    except DamageError:
        return Checked("its manifest is damaged, or is that of another key")
    for name, sha256 in manifest["files"].items():
        if not (folder / name).is_file():
            return Checked(f"{name} is missing", manifest)
        try:
            found, finite = (_scan if name == VECTORS else _hash)(folder / name)
        except OSError as error:
            return Checked(f"{name} cannot be read ({error.strerror})", manifest)
        if found != sha256:
            short = name == VECTORS and _is_cut_short(folder / name)
            return Checked(
                f"{name} {'is cut short, or no array' if short else 'fails its checksum'}", manifest
            )
        if not finite:
            return Checked(f"{name} holds values that are not finite", manifest)
    return Checked(_shard_fault(folder, manifest) if VECTORS in manifest["files"] else "", manifest)


def _shard_fault(folder: Path, manifest: dict[str, Any]) -> str:
    ids, rows = read_json(folder / IDS), len(np.load(folder / VECTORS, mmap_mode="r"))
    if not len(ids) == rows == manifest.get("rows"):
        return f"it has {rows} vectors and {len(ids)} ids; its manifest says {manifest.get('rows')}"
    return "it has a repeated id" if len(set(ids)) < len(ids) else ""


def _hash(path: Path) -> tuple[str, bool]:
    return sha256_of(path), True


def _scan(path: Path) -> tuple[str, bool]:
    """The SHA-256 of a float16 array's file, and whether all its values are finite."""
    finite, buffer = True, np.empty(_CHUNK_BYTES // 2, "<u2")
    with path.open("rb") as stream:
        # The header of a .npy file gives its length in bytes 8 and 9.
        start = stream.read(10)
        digest = hashlib.sha256(start + stream.read(int.from_bytes(start[8:], "little")))
        while count := stream.readinto(buffer.data):
            digest.update(buffer.view(np.uint8)[:count].data)
            # Compared as bits without the sign, which is many times faster than `isfinite`.
            values = buffer[: count // 2]
            values &= 0x7FFF
            finite &= bool(values.max(initial=0) < _FLOAT16_INFINITY)
    return digest.hexdigest(), finite


def _is_cut_short(path: Path) -> bool:
    try:
        np.load(path, mmap_mode="r")
    except (ValueError, EOFError):
        return True
    return False
