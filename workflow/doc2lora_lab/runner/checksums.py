"""What a file or folder holds, and a cache that spares reading a large one twice."""

import os
import time
from contextlib import suppress
from pathlib import Path

from doc2lora_lab.resources import PACKAGE
from doc2lora_lab.runner.layout import RESULTS
from doc2lora_lab.store.artefacts import UNREADABLE
from doc2lora_lab.store.files import digest_of, read_json, sha256_of, write_json

Contents = str | dict[str, str]
"""A file's SHA-256, or for a folder that of each file in it."""

CACHE = Path(RESULTS, ".checksums")
_IN_PACKAGE = "doc2lora_lab:"
_WORTH_CACHING = 2**20
# A file system's clock may be this coarse, so a younger file could change again unnoticed.
_TICK_NS = 2 * 10**9


def portable(path: Path) -> str:
    """A name that still holds when the working directory or the installation has moved."""
    absolute = Path(os.path.abspath(path))  # noqa: PTH100 (links must stay as they are)
    if absolute.is_relative_to(PACKAGE):
        return _IN_PACKAGE + absolute.relative_to(PACKAGE).as_posix()
    # `path` may lead through the working directory and out again, as to ../model.py.
    inside = [form for form in (absolute, path) if form.is_relative_to(Path.cwd())]
    return (inside[0].relative_to(Path.cwd()) if inside else path).as_posix()


def located(name: str) -> Path:
    return PACKAGE / name.removeprefix(_IN_PACKAGE) if name.startswith(_IN_PACKAGE) else Path(name)


def files_in(folder: Path) -> list[Path]:
    """Without hidden files, which Snakemake and file browsers leave."""
    walk = os.walk(folder, followlinks=True)
    found = (Path(root, name) for root, _, names in walk for name in names)
    return sorted(path for path in found if not path.name.startswith(".") and path.exists())


def contents(path: Path) -> Contents:
    """Reads every byte."""
    if not path.is_dir():
        return sha256_of(path)
    return {file.relative_to(path).as_posix(): sha256_of(file) for file in files_in(path)}


def condensed(found: Contents) -> str:
    return found if isinstance(found, str) else digest_of(found)


def checksum(path: Path) -> str:
    return condensed(contents(path))


def signature(path: Path) -> list[tuple[str, int, int, int]]:
    """The name, size, inode and change time of each file. Unlike a date, none can be set back."""
    files = files_in(path) if path.is_dir() else [path]
    found = ((file.relative_to(path).as_posix(), file.stat()) for file in files)
    return [(name, stat.st_size, stat.st_ino, stat.st_ctime_ns) for name, stat in found]


def cached_checksum(path: Path) -> str:
    before, now = signature(path), time.time_ns()
    if sum(size for _, size, _, _ in before) < _WORTH_CACHING:
        return checksum(path)
    entry = CACHE / digest_of(portable(path))
    with suppress(*UNREADABLE, OSError):
        # The seal covers the checksum too, so that a damaged entry is only a miss.
        if (kept := read_json(entry))["seal"] == digest_of([before, kept["checksum"]]):
            return kept["checksum"]
    found = checksum(path)
    is_settled = all(changed < now - _TICK_NS for *_, changed in before)
    if is_settled and CACHE.parent.is_dir() and signature(path) == before:
        with suppress(OSError):
            write_json(entry, {"checksum": found, "seal": digest_of([before, found])})
    return found
