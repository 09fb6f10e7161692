"""Journals: many small results, each kept the moment it is known.

A journal is a folder in the store, named like an artefact by the hash of its parts. Each writer
appends to a file of its own, so neither a kill nor a second run can harm what is there. Each line
carries a checksum, which also ties it to its journal.
"""

import json
import os
import threading
import time
import uuid
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from doc2lora_lab.store.artefacts import ACCEPTED, UNREADABLE, Store, read_versioned
from doc2lora_lab.store.earlier_keys import stored_parts
from doc2lora_lab.store.files import digest_of, write_json
from doc2lora_lab.store.leases import exclusive

FORMAT = 1
HEADER = "journal.json"


class Contents(NamedTuple):
    values: dict[str, Any]
    damaged: list[str]
    """The lines that fail their checksum, as `FILE:LINE`. They are not among the values."""


def checksum_of(values: Mapping[str, Any], keys: Iterable[str]) -> str:
    return digest_of([values.get(key) for key in keys])


class Journal:
    def __init__(self, store: Store, kind: str, parts: Mapping[str, Any]) -> None:
        parts = stored_parts(store.root / kind, parts)
        self.kind, self.parts, self.key = kind, parts, digest_of(parts)
        self.folder = store.root / kind / self.key
        self._locks = store.locks
        # Sorted by name, the files are in order of age.
        self._own = self.folder / f"{time.time_ns():020}-{uuid.uuid4().hex[:8]}.jsonl"
        self._appending = threading.Lock()

    @classmethod
    def at(cls, store: Store, kind: str, key: str) -> Self:
        """Opens a journal by its key, to read. Its lines can be verified without the header."""
        journal = cls(store, kind, {})
        journal.key, journal.folder = key, store.root / kind / key
        return journal

    def has_sound_header(self) -> bool:
        try:
            return digest_of(read_versioned(self.folder / HEADER, FORMAT)["parts"]) == self.key
        except UNREADABLE:
            return False

    def read(self) -> Contents:
        """Every undamaged entry. If a key occurs twice, the older entry counts."""
        with suppress(*UNREADABLE):
            read_versioned(self.folder / HEADER, FORMAT)
        contents = Contents({}, [])
        for path in sorted(self.folder.glob("*.jsonl")):
            # What follows the last line end is a write that a kill or a full disk cut short.
            for number, line in enumerate(path.read_bytes().split(b"\n")[:-1], 1):
                if entry := self._verified(line):
                    contents.values.setdefault(*entry)
                else:
                    contents.damaged.append(f"{path}:{number}")
        return contents

    def append(self, key: str, value: Any) -> None:
        """Keep a value. Safe to call from several threads."""
        line = json.dumps({"key": key, "value": value, "sha256": self._checksum(key, value)})
        with self._appending:
            self._write_header()
            with self._own.open("ab") as stream:
                stream.write(f"{line}\n".encode())
                stream.flush()
                os.fsync(stream.fileno())

    def turn(self) -> AbstractContextManager[None]:
        """Wait for other runs to finish with this journal, so that nothing is made twice."""
        waiting = f"Waiting for another run that is filling {self.folder}."
        return exclusive(self._locks, self.key, waiting=waiting)

    def receipt_entry(self, keys: Iterable[str]) -> dict[str, Any]:
        """For a receipt: the entries that a result rests on, and one checksum of them.

        The same keys give the same entry for as long as none of them is lost or changed.
        """
        values, wanted = self.read().values, sorted(set(keys))
        if values:
            self._write_header()
        checksum = checksum_of(values, wanted)
        return {"kind": self.kind, "key": self.key, "entries": wanted, "checksum": checksum}

    def is_valid_for(self, code: str, value: Mapping[str, Any]) -> bool:
        """Whether that code made an entry, or has been found to give the same as its maker."""
        return value.get("code") == code or self._acceptance(code, value).exists()

    def accept(self, code: str, value: Mapping[str, Any]) -> None:
        """Accept this entry, and all others that the same code made."""
        self._acceptance(code, value).touch()

    def sound_lines(self, path: Path) -> bytes:
        """One of its files without the damaged lines."""
        lines = path.read_bytes().split(b"\n")[:-1]
        return b"".join(line + b"\n" for line in lines if self._verified(line))

    def _acceptance(self, code: str, value: Mapping[str, Any]) -> Path:
        return self.folder / f"{ACCEPTED}{code}-{value.get('code', 'unknown')}"

    def _write_header(self) -> None:
        if not (self.folder / HEADER).exists():
            header = {"format": FORMAT, "kind": self.kind, "parts": self.parts}
            write_json(self.folder / HEADER, header)

    def _checksum(self, key: str, value: Any) -> str:
        return digest_of([self.key, key, value])

    def _verified(self, line: bytes) -> tuple[str, Any] | None:
        try:
            entry = json.loads(line)
            key, value = entry["key"], entry["value"]
            return (key, value) if entry["sha256"] == self._checksum(key, value) else None
        except (ValueError, KeyError, TypeError):
            return None
