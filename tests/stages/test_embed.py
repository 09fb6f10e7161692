"""On a GPU, a shard is written while the next is computed."""

import threading

import numpy as np
import pytest

from doc2lora_lab.errors import InputError
from doc2lora_lab.progress import Progress
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.stages import embed
from doc2lora_lab.store.leases import holders
from doc2lora_lab.store.shards import VECTORS, write_shard


@pytest.fixture
def shards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return {bucket: STORE.artefact("embeddings", {"bucket": bucket}) for bucket in "123"}


def test_a_shard_stays_locked_until_it_is_written_beside_the_next(shards, monkeypatch):
    begun = threading.Event()

    def slowly(shard, *made, **notes):
        assert begun.wait(30) and holders(STORE.locks, [shard.key])
        write_shard(shard, *made, **notes)

    def read(bucket):
        if bucket == "2":
            begun.set()
        return ["paper"], np.full((1, 1, 1), int(bucket))

    monkeypatch.setattr(embed, "write_shard", slowly)
    embed._store(shards, read, Progress("Shards", 3), device="cuda")
    assert [np.load(shard.folder / VECTORS).item() for shard in shards.values()] == [1, 2, 3]
    assert not holders(STORE.locks)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("bad", "123")
def test_a_shard_that_cannot_be_written_stops_the_job(shards, device, bad):
    def read(bucket):
        return ["paper"], np.full((1, 1, 1), np.nan if bucket == bad else 1)

    with pytest.raises(InputError, match="not finite"):
        embed._store(shards, read, Progress("Shards", 3), device=device)
    assert [shard.exists() for shard in shards.values()] == [bucket < bad for bucket in shards]
    assert not holders(STORE.locks)
