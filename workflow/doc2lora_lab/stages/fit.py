"""Fits g_θ on one space, unless the store has it."""

import shutil
from pathlib import Path

from doc2lora_lab.models.devices import choose_device
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.runner.scratch import staged
from doc2lora_lab.stages.transform_keys import read_tuples, transform_of
from doc2lora_lab.store.files import write_json
from doc2lora_lab.store.locks import lock_missing
from doc2lora_lab.store.receipts import verified_artefacts, write_receipt
from doc2lora_lab.store.shards import Embeddings
from doc2lora_lab.transform.model import Transform
from doc2lora_lab.transform.recipe import Recipe
from doc2lora_lab.transform.training import train, training_device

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
    ids = read_tuples(tuples)
    if len(ids) < min_tuples:
        reason = f"the citations give {len(ids):,} training tuples, and g_θ needs {min_tuples:,}"
        write_receipt(receipt, [], not_run=reason)
        return

    artefact = transform_of(recipe, ids, embeddings)
    # Two runs that trained it side by side would share one checkpoint.
    with lock_missing(STORE, [artefact]) as missing:
        if missing:
            chosen, workspace = training_device(choose_device(device)), STORE.workspace(artefact)
            with staged(verified_artefacts(STORE, embeddings)) as shards:
                pooled = Embeddings(shards)
                transform, losses = train(
                    pooled.at,
                    pooled.positions(ids.ravel()).reshape(-1, 4),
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
    artefacts = verified_artefacts(STORE, [receipt])
    return Transform.load(artefacts[0].folder / _WEIGHTS) if artefacts else None
