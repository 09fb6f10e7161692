import shutil

import numpy as np
import pytest

from doc2lora_lab.errors import InputError
from doc2lora_lab.store.artefacts import Store
from doc2lora_lab.store.files import read_json, write_json
from doc2lora_lab.store.receipts import verified_artefacts, write_receipt
from doc2lora_lab.store.shards import Embeddings, write_shard

VECTORS = np.arange(24, dtype=np.float32).reshape(4, 2, 3)


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "store")
    shards = [store.artefact("embeddings", {"bucket": bucket}) for bucket in (0, 1)]
    write_shard(shards[0], ["a", "c"], VECTORS[[0, 2]])
    write_shard(shards[1], ["b", "d"], VECTORS[[1, 3]])
    write_receipt(tmp_path / "receipt.json", shards)
    return store


def test_vectors_come_back_by_id_from_a_moved_store(store, tmp_path):
    moved = Store(store.root.rename(tmp_path / "moved"))
    embeddings = Embeddings(verified_artefacts(moved, [tmp_path / "receipt.json"]))
    np.testing.assert_array_equal(embeddings.take(list("dacad")), VECTORS[[3, 0, 2, 0, 3]])
    with pytest.raises(InputError, match="'e' has no vector"):
        embeddings.take(["a", "e"])


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "vectors.npy").write_bytes(
            (folder / "vectors.npy").read_bytes()[:-1] + b"\x01"
        ),
        lambda folder: (folder / "ids.json").unlink(),
        lambda folder: (folder / "manifest.json").write_text("{"),
        shutil.rmtree,
    ],
)
def test_a_damaged_shard_is_never_read(store, tmp_path, damage):
    damage(store.artefact("embeddings", {"bucket": 1}).folder)
    with pytest.raises(InputError, match="missing or damaged"):
        verified_artefacts(store, [tmp_path / "receipt.json"])


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e6])
def test_a_shard_rejects_what_float16_cannot_compare(store, bad):
    shard, vectors = store.artefact("embeddings", {"bucket": 2}), VECTORS.copy()
    vectors[2, 1, 0] = bad
    with pytest.raises(InputError, match="paper 'c' is not finite"):
        write_shard(shard, list("abcd"), vectors)
    assert not shard.exists()


def test_a_failed_write_leaves_nothing(store):
    with pytest.raises(OSError), store.artefact("other", {}).create(rows=1) as folder:
        (folder / "half").write_text("written")
        raise OSError("disk full")
    assert not list((store.root / "other").iterdir())


def test_the_first_of_two_writers_wins(store, tmp_path):
    write_shard(store.artefact("embeddings", {"bucket": 0}), ["a", "c"], VECTORS[:2] + 1)
    embeddings = Embeddings(verified_artefacts(store, [tmp_path / "receipt.json"]))
    np.testing.assert_array_equal(embeddings.take(["a"]), VECTORS[:1])


def test_a_later_format_is_refused(store, tmp_path):
    write_json(tmp_path / "receipt.json", read_json(tmp_path / "receipt.json") | {"format": 99})
    with pytest.raises(InputError, match="newer doc2lora-lab"):
        verified_artefacts(store, [tmp_path / "receipt.json"])
