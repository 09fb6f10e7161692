"""A space's stored vectors as they are searched: raw, or through g_θ."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from doc2lora_lab.errors import InputError
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.stats.vectors import SearchVectors
from doc2lora_lab.store.receipts import read_receipt, verified_artefacts
from doc2lora_lab.store.shards import Embeddings


def search_vectors(
    embeddings: Sequence[Path], averages_layers: bool = False, transform: Path | None = None
) -> SearchVectors:
    """A space's vectors from its receipts, raw or through the g_θ of another receipt."""
    shards = verified_artefacts(STORE, embeddings)
    stored = Embeddings(shards)
    layers, channels = stored.shape
    width = channels if averages_layers else layers * channels
    if transform is None:
        return SearchVectors(lambda ids: stored.take(ids)[:, : width // channels], width)

    import torch

    from doc2lora_lab.stages.fit import read_transform

    fitted = read_transform(transform)
    assert fitted is not None
    channel_map = fitted.channel_map()
    if len(channel_map) != channels:
        raise InputError(
            f"The vectors of {embeddings[0].parent} have {channels:,} channels, but those that "
            f"trained its g_θ have {len(channel_map):,}. All of a space's vectors must come from "
            "one model: check its `files` and `prefer_corpus_vectors`."
        )
    if not averages_layers and len(fitted.log_a) != layers:
        raise InputError(
            f"The vectors of {embeddings[0].parent} have {layers} layers, but its g_θ has "
            f"{len(fitted.log_a)}. Check which checkpoint `archive.transforms` gives it."
        )
    checksum = read_receipt(transform)["artefacts"][0]["checksum"]

    def adapted(ids: np.ndarray) -> np.ndarray:
        pooled = torch.from_numpy(stored.take(ids)).float()
        if averages_layers:
            weighted = pooled[:, 1 + shards[0].parts["averaged_with"].index(checksum)]
        else:
            weighted = fitted.weigh_layers(pooled, average=False)
        return (weighted @ channel_map).numpy()

    return SearchVectors(adapted, width)
