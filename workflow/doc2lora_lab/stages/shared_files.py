"""Downloads and scans keep their checksum beside them, for the runs that have no record of them."""

from pathlib import Path

from doc2lora_lab.progress import say
from doc2lora_lab.runner.checksums import cached_checksum
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.store.files import write_text
from doc2lora_lab.store.rechecks import new_place_aside


def keep_checksum(file: Path) -> None:
    write_text(_kept(file), cached_checksum(file))


def set_aside_if_changed(file: Path) -> None:
    kept = _kept(file)
    if file.exists() and kept.exists() and kept.read_bytes() != cached_checksum(file).encode():
        say(f"Warning: {file} has changed since it was written, so it is made again.")
        file.replace(new_place_aside(STORE) / file.name)


def _kept(file: Path) -> Path:
    return file.with_name(f".{file.name}.sha256")
