"""The rows as a GPU would run them, but on a tiny Qwen3 or on no device at all."""

import platform
import time

import numpy as np
import pytest
import torch
from support import tiny_models
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModelForCausalLM, AutoTokenizer, Qwen3Config

from bench import inputs
from bench.comparison import DisagreementError
from bench.d2l import Embedding, flops
from bench.decode import Decode
from bench.transform import TransformStep
from doc2lora_lab.models.d2l.encoder import ReleasedEncoder
from doc2lora_lab.models.devices import keep_freed_memory
from doc2lora_lab.models.language_model import LanguageModel

TEXTS = {"a": "Spin waves in a layered magnet.", "b": "Bees"}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny_models.language_model(tmp_path_factory.mktemp("base"))


@pytest.mark.parametrize("kind", [Decode, Embedding])
def test_the_sides_agree_unless_points_are_swapped(kind, base, tmp_path, monkeypatch):
    class Tiny(kind):
        random_qwen, small_model = True, base
        hypernetwork_sizes = inputs.RELEASED | {"channels": 16, "blocks": 2}
        qwen_sizes = inputs.QWEN3_4B | {
            "num_hidden_layers": 3,
            "hidden_size": 32,
            "intermediate_size": 48,
            "head_dim": 4,
            "vocab_size": 300,
        }

    monkeypatch.setattr(inputs, "default_corpus", lambda _: None)
    monkeypatch.setattr(inputs, "sample_texts", lambda *_: TEXTS)
    row = Tiny(tmp_path, quick=True)
    row.prepare()
    ours, baseline = row.measure("ours"), row.measure("baseline")
    row.agreement(ours.output, baseline.output)
    assert "Qwen3-4B's size" in row.remarks(ours, baseline)[0]
    with pytest.raises(DisagreementError):
        row.agreement(ours.output[::-1], baseline.output)


def test_training_follows_the_plain_formula(tmp_path):
    row = TransformStep(tmp_path, quick=True)
    ours, baseline = row.ours()(), row.baseline()()
    np.testing.assert_allclose(ours[0], baseline[0], rtol=1e-5)
    row.agreement(ours, baseline)
    with pytest.raises(DisagreementError):
        row.agreement((ours[0], 1.02 * ours[1]), baseline)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is asked to keep memory")
def test_memory_kept_from_a_warm_up_still_counts(tmp_path, monkeypatch):
    def work():
        held = [np.ones(10**7, np.uint8) for _ in range(10)]
        time.sleep(0.3)
        return len(held)

    keep_freed_memory()
    work()
    monkeypatch.setattr(TransformStep, "ours", lambda _: work)
    measured = TransformStep(tmp_path, quick=True).measure("ours")
    assert measured.memory == pytest.approx(1e8, rel=0.2)


def test_the_count_of_products_is_torchs_at_the_papers_size(base, monkeypatch):
    # It reads the positions, and meta tensors hold no values.
    monkeypatch.setattr("transformers.masking_utils.find_packed_sequence_indices", lambda _: None)
    config = Qwen3Config(**inputs.QWEN3_4B)
    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
        checkpoint = inputs.random_hypernetwork(config, **inputs.RELEASED)
    weights = [*checkpoint.tensors.values(), *checkpoint.head.parameters()]
    assert sum(weight.numel() for weight in weights) == 421_001_792  # As released.
    assert round(network.num_parameters(), -8) == 4_000_000_000

    model = LanguageModel(network, AutoTokenizer.from_pretrained(base))
    with FlopCounterMode(display=False) as counter:
        z = ReleasedEncoder(checkpoint, model, "paper")._embed_batch([[0] * 300])
    assert z.shape == (1, 36, 8, 512)
    # torch also counts the masked half of causal attention.
    masked = 2 * 35 * 32 * 128 * 300**2
    expected = flops(config, checkpoint.sizes, 300) + masked
    assert counter.get_total_flops() == pytest.approx(expected, rel=1e-4)
