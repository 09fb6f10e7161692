"""Fits g_θ on one space, unless the store has it."""

import shutil
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from doc2lora_lab.models.devices import choose_device
from doc2lora_lab.steps.layout import STORE
from doc2lora_lab.store.files import digest_of, write_json
from doc2lora_lab.store.receipts import read_receipt, redeem, write_receipt
from doc2lora_lab.store.shards import Embeddings
from doc2lora_lab.transform.model import Transform
from doc2lora_lab.transform.training import VERSION, Recipe, train

_WEIGHTS = "transform.safetensors"


def fit(
    label: str,
    recipe: Recipe,
    min_tuples: int,
    checkpoint_every: int,
    device: str,
    tuples: Path,
    embeddings: list[Path],
    receipt: Path,
) -> None:
    ids = pd.read_parquet(tuples).to_numpy()
    if len(ids) < min_tuples:
        reason = f"the citations give {len(ids):,} training tuples, and g_θ needs {min_tuples:,}"
        write_receipt(receipt, [], not_run=reason)
        return

    shards = sorted(e["checksum"] for path in embeddings for e in read_receipt(path)["artefacts"])
    parts = {"embeddings": digest_of(shards), "tuples": digest_of(ids.tolist())}
    artefact = STORE.artefact("transforms", {"version": VERSION, **parts, **asdict(recipe)})
    if not artefact.exists():
        pooled = Embeddings(redeem(STORE, embeddings))
        positions = pooled.positions(ids.ravel()).reshape(-1, 4)
        chosen, workspace = choose_device(device), STORE.workspace(artefact)
        transform, losses = train(
            pooled.at,
            positions,
            recipe,
            chosen,
            workspace / "checkpoint.pt",
            checkpoint_every,
            name=f"g_θ on {label}",
        )
        with artefact.create(rows=len(ids), device=chosen.type) as folder:
            transform.save(folder / _WEIGHTS)
            write_json(folder / "losses.json", losses)
        shutil.rmtree(workspace, ignore_errors=True)
    write_receipt(receipt, [artefact])


def read_transform(receipt: Path) -> Transform | None:
    """None where the receipt says that it was not fitted."""
    artefacts = redeem(STORE, [receipt])
    return Transform.load(artefacts[0].folder / _WEIGHTS) if artefacts else None
