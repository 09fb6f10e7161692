"""Where the store keeps a g_θ. It can be asked without importing torch."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.store.artefacts import Artefact
from doc2lora_lab.store.files import digest_of
from doc2lora_lab.store.receipts import read_receipt
from doc2lora_lab.transform.recipe import VERSION, Recipe


def read_tuples(path: Path) -> np.ndarray:
    """Paper ids [tuples, 4]."""
    return pd.read_parquet(path).to_numpy()


def transform_of(recipe: Recipe, ids: np.ndarray, embeddings: Sequence[Path]) -> Artefact:
    shards = sorted(e["checksum"] for path in embeddings for e in read_receipt(path)["artefacts"])
    parts = {"embeddings": digest_of(shards), "tuples": digest_of(ids.tolist())}
    parts |= asdict(recipe)
    if recipe.epsilon == Recipe.epsilon:
        # As in the keys of releases that had no such setting.
        del parts["epsilon"]
    return STORE.artefact("transforms", {"version": VERSION, **parts})
