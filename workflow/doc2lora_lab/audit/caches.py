"""Checks that the shards of each cache, which is one space on one corpus, belong together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from doc2lora_lab.audit.store import StoreCheck, folder_of
from doc2lora_lab.corpora.bucket_index import read_digests
from doc2lora_lab.runner.checksums import located
from doc2lora_lab.runner.kept_config import differences
from doc2lora_lab.runner.runs import Job
from doc2lora_lab.runner.status import State
from doc2lora_lab.stages.keys.embeddings import Embedding
from doc2lora_lab.stages.models import tolerance_of
from doc2lora_lab.store.earlier_keys import without_precision
from doc2lora_lab.store.files import digest_of, read_json
from doc2lora_lab.store.shards import IDS, VECTORS, distances

_EMBED = "stages.embed.embed"
_ROWS_MEASURED = 16
"""A few rows of a shard suffice: a faulty model spoils all, and the checksum finds later damage."""
_ROUNDING = 0.01


class Shard(NamedTuple):
    folder: Path
    job: Job
    bucket: str

    def papers(self) -> list[dict[str, Any]]:
        from doc2lora_lab.corpora.buckets import read_bucket

        return read_bucket(Path(self.job.named("buckets")[0]), self.bucket)

    def wanted_ids(self) -> list[str]:
        from doc2lora_lab.corpora.buckets import bucket_ids

        return bucket_ids(Path(self.job.named("buckets")[0]), self.bucket)

    def vectors(self) -> np.ndarray:
        return np.load(self.folder / VECTORS, mmap_mode="r")


class Caches:
    """Takes the jobs whose inputs and shards are undamaged, and flags the store's items."""

    def __init__(self, jobs: Iterable[Job], store: StoreCheck) -> None:
        self._store = store
        self._shards: dict[str, list[Shard]] = defaultdict(list)
        for job in (job for job in jobs if job.step == _EMBED):
            wildcards, parts = job.record["wildcards"], job.record["settings"]["parts"]
            buckets = read_digests(Path(job.named("buckets")[0]), int(wildcards["part"]), parts)
            self._shards["{space} on {corpus} ({papers})".format(**wildcards)] += [
                Shard(folder_of(entry), job, bucket)
                for entry, bucket in zip(job.receipt["artefacts"], buckets, strict=True)
            ]

    def check(self) -> None:
        for shards in filter(None, self._shards.values()):
            embedding = _embedding(shards[0])
            makings = [_making(self._store.manifests[shard.folder]) for shard in shards]
            commonest = Counter(map(digest_of, makings)).most_common(1)[0][0]
            usual = next(making for making in makings if digest_of(making) == commonest)
            unit_rows = embedding.space.has_unit_rows and "supplied" not in usual
            for shard, making in zip(shards, makings, strict=True):
                if sorted(read_json(shard.folder / IDS)) != shard.wanted_ids():
                    self._flag(shard, State.CORRUPT, "its ids are not those of its papers")
                elif unit_rows and not _could_be_means_of_unit_rows(shard.vectors()):
                    self._flag(shard, State.CORRUPT, "its vectors are no means of unit rows")
                elif making != usual:
                    change = next(iter(differences(usual, making).values()))
                    self._flag(shard, State.STALE, f"unlike the rest of its cache: {change}")

    def recompute(self, count: int) -> Iterator[str]:
        """Embed `count` papers of each cache again. Yields how far they are from those stored."""
        for name, shards in sorted(self._shards.items()):
            manifests = [self._store.manifests[shard.folder] for shard in shards]
            if not shards or "supplied" in manifests[0]["parts"]:
                continue
            found = _distances(shards, [m["rows"] for m in manifests], count)
            limit = max(map(tolerance_of(_embedding(shards[0]).space, "auto"), manifests))
            apart = [shard for shard, distance in found.items() if not distance <= limit]
            worst = f"differ by up to {max(found.values()):.2%} of their length"
            # If no sampled shard agrees, the model has changed, and the others are no better.
            for shard in shards if len(apart) == len(found) else apart:
                self._flag(shard, State.STALE, f"recomputed vectors of {name} {worst}")
            yield f"Recomputed vectors of {name} {worst}; the limit is {limit:.1%}."

    def _flag(self, shard: Shard, state: State, detail: str) -> None:
        item = self._store.items[shard.folder]
        item.state, item.detail, item.set_aside = state, detail, [shard.folder]


def _embedding(shard: Shard) -> Embedding:
    return Embedding.model_validate(shard.job.record["settings"]["embedding"])


def _making(manifest: dict[str, Any]) -> dict[str, Any]:
    """What all shards of a cache must share. An earlier release's key may lack the precision."""
    parts = without_precision(manifest["parts"])[0] | {"texts": None}
    return parts | {"dtype": manifest.get("dtype"), "shape": manifest.get("shape", [])[1:]}


def _could_be_means_of_unit_rows(vectors: np.ndarray) -> bool:
    sample = vectors[:: max(1, len(vectors) // _ROWS_MEASURED)].astype(np.float32)
    lengths = np.linalg.norm(sample, axis=-1)
    return bool(((lengths > 0) & (lengths <= 1 + _ROUNDING)).all())


def _distances(shards: list[Shard], rows: list[int], count: int) -> dict[Shard, float]:
    """For each sampled shard, the largest distance as a share of the stored vector's length."""
    from doc2lora_lab.stages.embed import model_encoder
    from doc2lora_lab.stages.models import as_recorded

    job, embedding, starts = shards[0].job, _embedding(shards[0]), np.cumsum([0, *rows])
    space = as_recorded(embedding.space, located(job.named("model")[0]))
    embedding = embedding.model_copy(update={"space": space})
    encode = model_encoder(embedding, "auto", list(map(Path, job.named("transforms"))))
    drawn = np.random.default_rng(0).choice(starts[-1], min(count, starts[-1]), replace=False)
    samples = {}
    for shard, start, end in zip(shards, starts, starts[1:], strict=False):
        if own := sorted(drawn[(start <= drawn) & (drawn < end)] - start):
            papers = shard.papers()
            samples[shard] = (shard.folder, own, [papers[row] for row in own])
    return dict(zip(samples, distances(list(samples.values()), encode), strict=True))
