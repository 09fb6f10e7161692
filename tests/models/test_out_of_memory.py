"""Encoders and workers shrink their batches. g_θ's batch is part of its recipe, so it says so."""

import runpy

import numpy as np
import pytest
import torch
from support import tiny_encoders

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.batching import shrinking
from doc2lora_lab.models.text_encoder import TextEncoder
from doc2lora_lab.resources import workflow_root
from doc2lora_lab.transform.model import Transform
from doc2lora_lab.transform.recipe import Recipe
from doc2lora_lab.transform.training import train


def run_out(*_):
    raise torch.OutOfMemoryError("CUDA out of memory.")


def test_a_text_encoder_halves_its_batch_and_keeps_it(tmp_path, capsys):
    folder = tiny_encoders.sentence_encoder(tmp_path / "model", "mpnet")
    encoder = TextEncoder.load(folder, device="cpu", dtype="float32")
    texts = [f"paper {'a' * number}" for number in range(20)]
    expected = encoder.embed(texts)
    encoder._encoder[0].model.get_input_embeddings().register_forward_pre_hook(
        lambda _, inputs: run_out() if len(inputs[0]) > 5 else None
    )
    for _ in range(2):
        torch.testing.assert_close(encoder.embed(texts), expected)
    assert capsys.readouterr().err.count("Out of memory") == 3


def test_a_worker_halves_its_batch():
    in_batches = runpy.run_path(str(workflow_root() / "envs/worker_loop.py"))["in_batches"]
    batches = in_batches(lambda batch: run_out() if len(batch) > 3 else batch, "abcdefg", 32)
    assert batches == ["abc", "def", "g"]
    with pytest.raises(torch.OutOfMemoryError):
        in_batches(run_out, "ab", 32)


def test_training_names_the_setting_instead(tmp_path, monkeypatch):
    monkeypatch.setattr(Transform, "channel_map", run_out)
    with pytest.raises(InputError, match="batch_size_by_space` below 256"):
        train(
            lambda at: np.ones((len(at), 1, 2), np.float16),
            np.zeros((1, 4), int),
            Recipe(),
            torch.device("cpu"),
            tmp_path / "checkpoint.pt",
        )


def failing_above(most, error):
    def work(size):
        if size > most:
            raise error

    return work


def test_the_type_of_an_error_decides_and_not_its_words(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    from_cuda = torch.AcceleratorError("reworded")
    from_cuda.error_code = 2
    assert shrinking(failing_above(3, from_cuda), 8) == (None, 2)
    with pytest.raises(RuntimeError, match="no column"):
        shrinking(failing_above(3, RuntimeError("no column 'out of memory'")), 8)


def test_on_mps_any_failure_gets_smaller_batches_and_a_lasting_one_is_passed_on(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert shrinking(failing_above(3, RuntimeError()), 8) == (None, 2)
    with pytest.raises(RuntimeError, match="its own words"):
        shrinking(failing_above(0, RuntimeError("its own words")), 8)
