"""Embeds an experiment's generations and reference texts with the scorer."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from doc2lora_lab.methods.plans import read_references
from doc2lora_lab.methods.requests import text_digest
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.settings.models.spaces import SpaceSettings
from doc2lora_lab.stages.generations import whole_texts
from doc2lora_lab.stages.keys.embeddings import VERSION
from doc2lora_lab.stages.models import as_recorded, description, identity, runtime, tolerance_of
from doc2lora_lab.stats.vectors import normalise
from doc2lora_lab.store.artefacts import Artefact
from doc2lora_lab.store.code import code_digest
from doc2lora_lab.store.files import digest_of
from doc2lora_lab.store.locks import lock_missing
from doc2lora_lab.store.receipts import read_receipt, verified_artefacts, write_receipt
from doc2lora_lab.store.rechecks import recheck, unchecked
from doc2lora_lab.store.shards import Embeddings, shards_agree, write_shard


def assess(
    scorer: SpaceSettings,
    max_tokens: int | None,
    device: str,
    plan: Path,
    generations: Path,
    model: Path,
    receipt: Path,
) -> None:
    shards = shards_to_assess(max_tokens, plan, generations, model)
    artefacts, code = [shard for shard, _ in shards], code_digest(__name__, scorer)
    if unchecked(artefacts, code) or not all(shard.exists() for shard in artefacts):
        scorer = as_recorded(scorer, model)
        space, notes = scorer.load(device), runtime(scorer, device)
        texts = {shard.key: distinct for shard, distinct in shards}

        def encode(some: list[str]) -> np.ndarray:
            # Some tokenizers turn an empty string into no tokens at all.
            return space.pool(space.embed([text or "." for text in some], max_tokens)).numpy()

        def agree(alike: list[Artefact]) -> bool:
            return shards_agree(alike, lambda s: texts[s.key], encode, tolerance_of(scorer, device))

        recheck(STORE, artefacts, code, agree, f"the assessments by {scorer.label}")
        for shard, distinct in shards:
            with lock_missing(STORE, [shard]) as missing:
                if missing:
                    ids = list(map(text_digest, distinct))
                    write_shard(shard, ids, encode(distinct), code=code, **notes)
    write_receipt(receipt, artefacts, model=description(model))


def shards_to_assess(
    max_tokens: int | None, plan: Path, generations: Path, model: Path
) -> list[tuple[Artefact, list[str]]]:
    """One shard for the references and one per method, so that a new method adds only its own."""
    table = pd.read_parquet(generations)
    by_method = pd.concat([table, table.assign(text=whole_texts(table))]).groupby("method")["text"]
    made_by = {"version": VERSION, "model": identity(model), "max_tokens": max_tokens}
    shards: list[tuple[Artefact, list[str]]] = []
    for texts in [read_references(plan).values(), *(own for _, own in by_method)]:
        if distinct := sorted(set(texts)):
            parts = made_by | {"texts": digest_of(distinct)}
            shards.append((STORE.artefact("assessments", parts), distinct))
    return shards


class TextVectors:
    """The scorer's unit vectors of the texts that an experiment generated or refers to."""

    def __init__(self, receipt: Path) -> None:
        self.model: str = read_receipt(receipt)["model"]
        self._vectors: dict[str, np.ndarray] = {}
        # A text in several shards gets one vector, so that a copy of a source is exactly it.
        for shard in reversed(verified_artefacts(STORE, [receipt])):
            stored = Embeddings([shard])
            vectors = stored.at(np.arange(len(stored.ids))).reshape(len(stored.ids), -1)
            self._vectors.update(
                zip(stored.ids, normalise(vectors.astype(np.float32)), strict=True)
            )

    def __call__(self, texts: Iterable[str]) -> np.ndarray:
        return np.array([self._vectors[text_digest(text)] for text in texts])
