import json
from pathlib import Path

import pytest
import torch
from support import tiny_models
from support.counting_space import logged

from doc2lora_lab import Doc2Lora, mix
from doc2lora_lab.models.d2l.prompts import ABSTRACT_PROMPTS


def test_texts_and_files_are_mixed_at_each_weight(letters):
    Path("b.txt").write_bytes("cc\xa0 \r\ndddd\r\n".encode("utf-8-sig"))
    blends = letters("mix", "a" * 400, "b.txt", "--weight", 0, "--weight", 0.25, "--json").json()
    assert [json.loads(blend["text"]) for blend in blends] == [[400, 0, 0, 0], [300, 0, 0.5, 1]]
    assert logged("calls", "embed")[1] == "cc\ndddd"
    assert letters("mix", "a/b", "cc", "--prompt", "Why?").out == "[0.5, 0.5, 1.0, 0.0]\n"
    assert logged("calls", "decode") == [ABSTRACT_PROMPTS[0]] * 2 + ["Why?"]
    assert not Path("results").exists()


def test_a_released_checkpoint_mixes_as_the_python_interface_does(lab, tmp_path):
    tiny_models.d2l_checkpoint("tiny", tiny_models.language_model(tmp_path / "base"))
    model = Doc2Lora.load("tiny")
    (expected,) = model.decode(mix(*model.embed(["one", "another"]))[None], "Hi", 260)
    asked = ["--checkpoint", "tiny", "--prompt", "Hi", "--workdir", "elsewhere", "--json"]
    assert lab("mix", "one", "another", *asked).json()[0]["text"] == expected.strip() != ""


@pytest.mark.parametrize(
    ("architecture", "bias"), [("qwen3", True), ("gemma2", True), ("mistral", False)]
)
def test_peft_loads_the_adapter_to_the_same_logits(lab, tmp_path, architecture, bias):
    from peft import PeftModel
    from transformers import AutoModelForCausalLM

    base = tiny_models.language_model(tmp_path / "base", architecture)
    checkpoint = tiny_models.d2l_checkpoint(tmp_path / "d2l", base, bias=bias)
    if not bias:
        lab("export-adapter", "An earlier one.", "new/adapter", "--checkpoint", checkpoint)
    done = lab("export-adapter", "A document.", "new/adapter", "--checkpoint", checkpoint)
    assert (done.status, done.out) == (0, "")
    config = json.loads(Path("new/adapter/adapter_config.json").read_text())
    assert config["r"] == (8 if bias else 4)

    ids, ours = torch.arange(40, 60)[None], Doc2Lora.load(checkpoint, dtype="float32")
    with ours._attach(Doc2Lora.load(checkpoint).embed(["A document."])):
        expected = ours._decoder.model(ids).logits
    plain = AutoModelForCausalLM.from_pretrained(
        config["base_model_name_or_path"], attn_implementation="eager"
    )
    assert (plain(ids).logits - expected).abs().max() > 0.1
    logits = PeftModel.from_pretrained(plain, "new/adapter")(ids).logits
    torch.testing.assert_close(logits, expected, atol=1e-4, rtol=1e-4)
