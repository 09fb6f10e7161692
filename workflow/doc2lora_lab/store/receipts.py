"""Receipts: the small files by which a rule's output points into the store."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from doc2lora_lab.store.artefacts import Artefact, DamageError, Store, read_versioned
from doc2lora_lab.store.files import write_json

FORMAT = 1


def write_receipt(path: Path, artefacts: Iterable[Artefact], **notes: Any) -> None:
    entries = [{"kind": a.kind, "key": a.key, "checksum": a.checksum()} for a in artefacts]
    write_json(path, {"format": FORMAT, "artefacts": entries, **notes})


def read_receipt(path: Path) -> dict[str, Any]:
    return read_versioned(path, FORMAT)


def verified_artefacts(store: Store, receipts: Iterable[Path]) -> list[Artefact]:
    """The artefacts that receipts name, after checking every byte of them."""
    return [
        _verified(store, entry)
        for receipt in receipts
        for entry in read_receipt(receipt)["artefacts"]
    ]


def _verified(store: Store, entry: dict[str, str]) -> Artefact:
    artefact = store.at(entry["kind"], entry["key"])
    if artefact.checksum() != entry["checksum"] or artefact.damaged_files():
        raise DamageError(artefact.folder)
    return artefact
