"""Fits g_θ on one space, unless the store has it."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from doc2lora_lab.models.devices import choose_device
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.runner.scratch import staged
from doc2lora_lab.stages.keys.transforms import read_tuples, transform_of
from doc2lora_lab.store.artefacts import Artefact
from doc2lora_lab.store.code import code_digest
from doc2lora_lab.store.files import read_json, write_json
from doc2lora_lab.store.locks import lock_missing
from doc2lora_lab.store.receipts import verified_artefacts, write_receipt
from doc2lora_lab.store.rechecks import recheck
from doc2lora_lab.store.shards import Embeddings
from doc2lora_lab.transform.model import Transform
from doc2lora_lab.transform.recipe import Recipe
from doc2lora_lab.transform.training import train, training_device

WEIGHTS, _LOSSES = "transform.safetensors", "losses.json"
_STEPS_REPLAYED = 10
_ROUNDING = 1e-4
"""Of a loss. Training is in float32 on every device."""


def fit(
    label: str,
    recipe: Recipe,
    min_tuples: int,
    checkpoint_every: int,
    device: str,
    tuples: Path,
    embeddings: list[Path],
    receipt: Path,
    only_recheck: bool = False,
) -> None:
    ids = read_tuples(tuples)
    if len(ids) < min_tuples:
        reason = f"the citations give {len(ids):,} training tuples, and g_θ needs {min_tuples:,}"
        write_receipt(receipt, [], not_run=reason)
        return

    artefact, code = transform_of(recipe, ids, embeddings), code_digest(__name__)
    name = f"g_θ on {label}"

    def trained(
        shards: list[Artefact], folder: Path, stop_after: int | None = None
    ) -> tuple[Transform, list[float]]:
        pooled, chosen = Embeddings(shards), training_device(choose_device(device))
        positions = pooled.positions(ids.ravel()).reshape(-1, 4)
        # Steps that other code took are not resumed.
        checkpoint = folder / f"checkpoint-{code}.pt"
        return train(
            pooled.at, positions, recipe, chosen, checkpoint, checkpoint_every, name, stop_after
        )

    def agree(_: list[Artefact]) -> bool:
        artefact.require_sound()
        with tempfile.TemporaryDirectory() as folder:
            again = trained(verified_artefacts(STORE, embeddings), Path(folder), _STEPS_REPLAYED)[1]
        stored = read_json(artefact.folder / _LOSSES)[:_STEPS_REPLAYED]
        return len(again) == len(stored) and np.allclose(again, stored, _ROUNDING, _ROUNDING)

    recheck(STORE, [artefact], code, agree, name)
    if only_recheck:
        return
    # Two runs that trained it side by side would share one checkpoint.
    with lock_missing(STORE, [artefact]) as missing:
        if missing:
            chosen, workspace = training_device(choose_device(device)), STORE.workspace(artefact)
            with staged(verified_artefacts(STORE, embeddings)) as shards:
                transform, losses = trained(list(shards), workspace)
            with artefact.create(rows=len(ids), device=chosen.type, code=code) as folder:
                transform.save(folder / WEIGHTS)
                write_json(folder / _LOSSES, losses)
            shutil.rmtree(workspace, ignore_errors=True)
    write_receipt(receipt, [artefact])


def read_transform(receipt: Path) -> Transform | None:
    """None where the receipt says that it was not fitted."""
    artefacts = verified_artefacts(STORE, [receipt])
    return Transform.load(artefacts[0].folder / WEIGHTS) if artefacts else None
