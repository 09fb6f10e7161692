"""Where the store keeps the sum of a group's points. It can be asked without importing torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from doc2lora_lab.store.artefacts import Artefact, Store

POINT = "point.npy"


def stored_point(
    store: Store, made_by: Mapping[str, Any], max_tokens: int | None, members: str
) -> Artefact:
    """`members` is the group's digest."""
    return store.artefact("points", {**made_by, "max_tokens": max_tokens, "members": members})


def read_point(artefact: Artefact) -> np.ndarray:
    artefact.require_sound()
    return np.load(artefact.folder / POINT)
