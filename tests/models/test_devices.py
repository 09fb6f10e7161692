import pytest
import torch

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.devices import choose_device, choose_dtype


def pretend_gpus(monkeypatch, count):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)


@pytest.mark.parametrize(
    ("gpus", "name", "chosen"),
    [(0, "auto", "cpu"), (2, "auto", "cuda"), (2, "CUDA:1", "cuda:1"), (2, "cpu", "cpu")],
)
def test_a_device_is_chosen(monkeypatch, gpus, name, chosen):
    pretend_gpus(monkeypatch, gpus)
    assert choose_device(name) == choose_device(torch.device(chosen)) == torch.device(chosen)


@pytest.mark.parametrize(("gpus", "name"), [(0, "cuda"), (2, "cuda:2"), (2, "cuda:x"), (2, "gpu")])
def test_an_absent_device_is_refused_with_the_choices(monkeypatch, gpus, name):
    pretend_gpus(monkeypatch, gpus)
    with pytest.raises(InputError, match=r"Choose auto or one of: .*cpu"):
        choose_device(name)


def test_precision():
    assert choose_dtype("auto", torch.device("mps")) == torch.float32
    assert choose_dtype("bfloat16", torch.device("cpu")) == torch.bfloat16
    with pytest.raises(InputError, match="float32, bfloat16, float16"):
        choose_dtype("half", torch.device("cpu"))
