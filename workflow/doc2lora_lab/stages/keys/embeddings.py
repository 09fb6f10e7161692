"""Which shards an embedding job owes. Light enough to be asked while jobs are planned."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from doc2lora_lab.corpora.bucket_index import read_digests
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.settings.models.spaces import SpaceSettings
from doc2lora_lab.stages.models import identity
from doc2lora_lab.store.artefacts import Artefact
from doc2lora_lab.store.receipts import read_receipt

VERSION = 1
"""Raised when a change in any model's code should recompute stored embeddings."""


class Embedding(BaseModel):
    """How one space embeds one corpus."""

    space: SpaceSettings
    template: str
    max_tokens: int | None
    average_layers: bool = False
    """Store the plain mean of the layers, then each transform's weighted mean, in their place."""


def shards_of(
    embedding: Embedding,
    model: Path,
    buckets: Path,
    part: int,
    parts: int,
    transforms: Sequence[Path] = (),
    supplied: str | None = None,
) -> dict[str, Artefact]:
    """One job's shards by bucket. `supplied` is the SHA-256 of a file that has the vectors."""
    made_by = {
        "model": identity(model),
        "template": embedding.template,
        "max_tokens": embedding.max_tokens,
    }
    shared: dict[str, Any] = {
        "version": VERSION,
        **({"supplied": supplied} if supplied else made_by),
    }
    if embedding.average_layers:
        entries = [entry for path in transforms for entry in read_receipt(path)["artefacts"]]
        shared["averaged_with"] = [entry["checksum"] for entry in entries]
    return {
        bucket: STORE.artefact("embeddings", {**shared, "texts": digest})
        for bucket, digest in read_digests(buckets, part, parts).items()
    }
