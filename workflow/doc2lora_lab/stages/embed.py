"""Computes the embedding shards that the store lacks. With none to do, it loads no model."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from doc2lora_lab.corpora.buckets import bucket_ids, read_bucket
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.corpora.texts import render
from doc2lora_lab.corpora.vectors import read_vectors
from doc2lora_lab.errors import InputError
from doc2lora_lab.progress import Progress
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.stages.keys.embeddings import Embedding, shards_of
from doc2lora_lab.stages.models import as_recorded, identity, runtime, tolerance_of
from doc2lora_lab.store.artefacts import Artefact
from doc2lora_lab.store.code import code_digest
from doc2lora_lab.store.earlier_keys import without_precision
from doc2lora_lab.store.files import sha256_of
from doc2lora_lab.store.locks import lock_missing
from doc2lora_lab.store.receipts import verified_artefacts, write_receipt
from doc2lora_lab.store.rechecks import recheck, unchecked
from doc2lora_lab.store.shards import Embeddings, shards_agree, write_shard

Encoder = Callable[[list[dict[str, Any]]], np.ndarray]
"""From papers to vectors [papers, layers, channels]."""
Loader = Callable[[str], Any]
"""From a device to the space, for a caller that has other uses for the model."""
_Source = Callable[[str], tuple[list[str], np.ndarray]]
"""From a bucket to its papers' ids and vectors."""

# Full tensors are far larger than what is stored: 2 MB a paper for ICAE.
_TEXTS_AT_ONCE = 1024


def embed(
    embedding: Embedding,
    part: int,
    parts: int,
    device: str,
    corpus: Path,
    model: Path,
    buckets: Path,
    receipt: Path,
    transforms: Sequence[Path] = (),
    vectors: Sequence[Path] = (),
    sentences: Sequence[Path] = (),
    load: Loader | None = None,
    only_recheck: bool = False,
) -> None:
    """`sentences` is the receipt of another space that may have run this one's sentence encoder."""
    supplied = vectors[0] if vectors else None
    if embedding.space.prefer_corpus_vectors and Corpus(corpus).has_rows("vectors"):
        supplied = Corpus(corpus).path("vectors")
    if supplied and supplied.is_dir():
        raise InputError(f"{supplied} is a folder. Give one Parquet file of vectors.")
    checksum = sha256_of(supplied) if supplied else None
    shards = shards_of(embedding, model, buckets, part, parts, transforms, checksum)

    code, what = code_digest(__name__, embedding.space), f"the vectors of {embedding.space.label}"

    recorded = cache(lambda: as_recorded(embedding.space, model))

    @cache
    def encoder() -> Encoder:
        if supplied:
            return lambda papers: _from_table(supplied, buckets, [p["paper_id"] for p in papers])
        if sentences and _is_encoder_of(stored := verified_artefacts(STORE, sentences), model):
            return _from_sentences(recorded().load(device), Embeddings(stored))
        return model_encoder(
            embedding.model_copy(update={"space": recorded()}), device, transforms, load
        )

    if unchecked(shards.values(), code):
        bucket_of = {shard.key: bucket for bucket, shard in shards.items()}
        agree = partial(
            shards_agree,
            items_of=lambda shard: read_bucket(buckets, bucket_of[shard.key]),
            encode=encoder(),
            tolerance=tolerance_of(embedding.space, device),
        )
        recheck(STORE, shards.values(), code, agree, what)
    if only_recheck:
        return

    if missing := {bucket: shard for bucket, shard in shards.items() if not shard.exists()}:
        if supplied:
            read, notes = _from_file(supplied, buckets, missing), {}
        else:
            read, notes = _from_model(encoder(), buckets), runtime(recorded(), device)
        name = f"Embedding {corpus.parent.name} with {embedding.space.label}, shards"
        _store(missing, read, Progress(name, len(missing)), code=code, **notes)
    write_receipt(receipt, shards.values())


def _store(shards: dict[str, Artefact], read: _Source, progress: Progress, **notes: str) -> None:
    """A GPU goes on to the next shard while one is written. A CPU has no core to spare for that."""

    def write(lock: ExitStack, shard: Artefact, ids: list[str], vectors: np.ndarray) -> None:
        with lock:
            write_shard(shard, ids, vectors, **notes)

    with ThreadPoolExecutor(1) as writer:
        writing = writer.submit(lambda: None)
        for bucket, shard in shards.items():
            with ExitStack() as lock:
                if lock.enter_context(lock_missing(STORE, [shard])):
                    made = read(bucket)
                    writing.result()
                    writing = writer.submit(write, lock.pop_all(), shard, *made)
            if notes.get("device", "cpu") == "cpu":
                writing.result()
            progress.advance()
        writing.result()


def model_encoder(
    embedding: Embedding, device: str, transforms: Sequence[Path], load: Loader | None = None
) -> Encoder:
    import torch

    from doc2lora_lab.stages.fit import read_transform

    space = (load or embedding.space.load)(device)
    fitted = [transform for path in transforms if (transform := read_transform(path))]

    def pooled(papers: list[dict[str, Any]]) -> np.ndarray:
        texts = [render(embedding.template, paper["title"], paper["abstract"]) for paper in papers]
        layers = space.pool(space.embed(texts, embedding.max_tokens))
        if embedding.average_layers:
            weighted = [transform.weigh_layers(layers, average=True) for transform in fitted]
            layers = torch.cat([layers.mean(1, keepdim=True), *weighted], dim=1)
        return layers.half().numpy()

    return _in_chunks(pooled)


def _is_encoder_of(shards: Sequence[Artefact], model: Path) -> bool:
    """Whether they are of the model's own sentence encoder, at its commit and in its precision."""
    own, dtype = without_precision(identity(model))
    makers = (without_precision(shard.parts.get("model", {})) for shard in shards)
    return all((m.get("revisions"), d) == (own["revisions"][-1:], dtype) for m, d in makers)


def _from_sentences(space: Any, stored: Embeddings) -> Encoder:
    import torch

    def pooled(papers: Sequence[dict[str, Any]]) -> np.ndarray:
        vectors = torch.from_numpy(stored.take([paper["paper_id"] for paper in papers])[:, 0])
        return space.pool(space.from_sentence_vectors(vectors)).half().numpy()

    return _in_chunks(pooled)


def _in_chunks(encode: Encoder) -> Encoder:
    return lambda papers: np.concatenate(
        [encode(papers[i : i + _TEXTS_AT_ONCE]) for i in range(0, len(papers), _TEXTS_AT_ONCE)]
    )


def _from_model(encode: Encoder, buckets: Path) -> _Source:
    def read(bucket: str) -> tuple[list[str], np.ndarray]:
        papers = read_bucket(buckets, bucket)
        return [paper["paper_id"] for paper in papers], encode(papers)

    return read


def _from_table(path: Path, buckets: Path, ids: list[str]) -> np.ndarray:
    # A cluster's /tmp is often small.
    return read_vectors(path, ids, scratch=buckets.parent)


def _from_file(path: Path, buckets: Path, wanted: Iterable[str]) -> _Source:
    ids = {bucket: bucket_ids(buckets, bucket) for bucket in wanted}
    vectors = _from_table(path, buckets, [p for own in ids.values() for p in own])
    shares = dict(zip(ids, np.split(vectors, np.cumsum([*map(len, ids.values())])), strict=False))
    return lambda bucket: (ids[bucket], shares[bucket])
