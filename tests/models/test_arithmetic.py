"""The package against the formulas of support/plain_models.py, on files that the tests make.

The last three tests hold those formulas to the original code's outputs, where these are at hand.
"""

import pytest
import torch
from support import plain_models, tiny_models
from support.golden import DEVICES, EMBEDDINGS, LOGITS, STATES, Golden, assert_close, last_logits

from doc2lora_lab import Doc2Lora
from doc2lora_lab.models.baselines.icae import Icae
from doc2lora_lab.models.baselines.t2l import TextToLora
from doc2lora_lab.models.d2l.features import read_features

TEXTS = [
    "  Spin waves in a thin film ",
    "Quarks.",
    "A long abstract on the growth of networks, which attach new nodes to old ones. " * 2,
    "Why do markets fail?",
]
PROMPTS = ["Name the field.", "Why?", "Say what this paper is about, in a word.", "Why?"]
BUDGET = 20
FAMILIES = {
    "qwen3": ({}, {"blocks": 3, "pre_head_layers": 2}),
    "gemma2": ({"attn_logit_softcapping": 2.0, "sliding_window": 16}, {"blocks": 2}),
    "mistral": ({}, {"bias": False}),
}


@pytest.fixture(scope="module", params=DEVICES)
def device(request):
    return request.param


@pytest.fixture(scope="module")
def mistral(tmp_path_factory):
    return tiny_models.language_model(tmp_path_factory.mktemp("mistral"), "mistral", layers=3)


@pytest.fixture(scope="module", params=FAMILIES)
def d2l(request, tmp_path_factory, device):
    folder, (config, sizes) = tmp_path_factory.mktemp("d2l"), FAMILIES[request.param]
    base = tiny_models.language_model(folder / "base", request.param, layers=3, **config)
    file = tiny_models.d2l_checkpoint(folder, base, **sizes)
    return Doc2Lora.load(file, device=device, dtype="float32"), plain_models.D2L(file, base)


def stacked(tensors):
    return torch.stack(list(tensors)).float()


def with_mixtures(z):
    return torch.stack([z[0], 0.3 * z[1] + 0.7 * z[2], z.mean(0), 0.5 * z[3]])


def test_d2l_features(d2l):
    model, plain = d2l
    ids, layers = [plain.base.user_turn(text) for text in TEXTS], []
    mask = read_features(model._decoder, ids, lambda _, features: layers.append(features))
    for text, features, real in zip(ids, torch.stack(layers, 1), mask, strict=True):
        assert_close(features[:, real], plain.features(text).float(), STATES)


@pytest.mark.parametrize("limit", [2048, 30])
def test_d2l_embeddings(d2l, limit):
    model, plain = d2l
    expected = stacked(plain.embed(plain.base.user_turn(text.strip())[:limit]) for text in TEXTS)
    assert_close(model.embed(TEXTS, limit), expected, EMBEDDINGS)


def test_d2l_adapters_and_answers(d2l):
    model, plain = d2l
    points = with_mixtures(model.embed(TEXTS))
    adapted = [plain.adapted(point) for point in points]
    prompts = [plain.base.user_turn(prompt) for prompt in PROMPTS]
    with model._attach(points):
        logits = last_logits(model._decoder, prompts[:1] * len(points))
    expected = stacked(base.logits(base.inputs(prompts[0]))[-4:] for base in adapted)
    assert_close(logits, expected, LOGITS)
    answers = [b.answer(b.inputs(ids), BUDGET) for b, ids in zip(adapted, prompts, strict=True)]
    assert len(set(answers)) > 2
    assert model.decode(points, PROMPTS, BUDGET) == answers


def test_t2l(mistral, tmp_path, device):
    file = tiny_models.t2l_checkpoint(tmp_path, mistral) / "hypermod.pt"
    # The release may list v_proj first, and may have offsets and biases in its heads.
    tensors = dict(reversed(torch.load(file).items()))
    torch.manual_seed(0)
    for target, width in {"q_proj": 32, "v_proj": 16}.items():
        tensors[f"heads.{target}.bias"] = torch.randn(2 * (32 + width)) / 10
        tensors[f"AB_offset.A.{target}"] = torch.randn(3, 2, 32) / 10
        tensors[f"AB_offset.B.{target}"] = torch.randn(3, width, 2) / 10
    torch.save(tensors, file)
    model = TextToLora.load(tmp_path, device=device, dtype="float32")
    plain = plain_models.T2L(tmp_path, mistral, tmp_path / "encoder")

    z = model.embed(TEXTS)
    assert_close(z[:, 0, 0], stacked(map(plain.embed, TEXTS)), STATES)
    points = with_mixtures(z)
    adapted = [plain.adapted(point[0, 0]) for point in points]
    prompts = [plain.base.ids(f"<s> [INST] \n\n{prompt} [/INST]") for prompt in PROMPTS]
    with model._attach(points):
        logits = last_logits(model._decoder, prompts[:1] * len(points))
    expected = stacked(base.logits(base.inputs(prompts[0]))[-4:] for base in adapted)
    assert_close(logits, expected, LOGITS)
    answers = [b.answer(b.inputs(ids), BUDGET) for b, ids in zip(adapted, prompts, strict=True)]
    assert model.decode(points, PROMPTS, BUDGET) == answers


def test_icae(mistral, tmp_path, device):
    file = tiny_models.icae_checkpoint(tmp_path, mistral, rank=16)
    model, plain = Icae.load(file, mistral, device, "float32"), plain_models.Icae(file, mistral)
    z = model.embed(TEXTS)
    assert_close(z[:, :, 0], stacked(map(plain.embed, TEXTS)), STATES)
    points = with_mixtures(z)
    inputs = map(plain.inputs, points[:, :, 0], PROMPTS)
    answers = [plain.base.answer(sequence, BUDGET) for sequence in inputs]
    assert len(set(answers)) > 2
    assert model.decode(points, PROMPTS, BUDGET) == answers


def assert_decodes_as_the_original(golden, case, base, inputs):
    assert_close(base.logits(inputs)[-4:].float(), golden.tensors[f"decode.{case}.logits"], LOGITS)
    assert [base.greedy_ids(inputs, golden.budget)] == golden.greedy_ids([case])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_d2l_formulas_give_the_original_outputs(reference, family):
    golden = Golden(reference / "golden" / f"d2l_{family}")
    plain = plain_models.D2L(golden.folder / "pytorch_model.bin", golden.base)
    ids = plain.base.user_turn(golden.texts[0].strip())
    assert_close(plain.features(ids).float(), golden.tensors["doc0.features"], STATES)
    z = plain.embed(ids)
    assert_close(z.float(), golden.tensors["doc0.latent"], EMBEDDINGS)
    prompt = plain.base.inputs(plain.base.user_turn(golden.prompt))
    assert_decodes_as_the_original(golden, "doc0", plain.adapted(z), prompt)


def test_the_t2l_formulas_give_the_original_outputs(reference):
    golden = Golden(reference / "golden" / "t2l")
    plain = plain_models.T2L(golden.folder, golden.base, golden.folder / "encoder")
    tasks = stacked(map(plain.embed, golden.texts))
    assert_close(tasks, golden.tensors["e1"], STATES)
    prompt = plain.base.inputs(golden.cases["prompt_ids"])
    assert_decodes_as_the_original(golden, "doc0", plain.adapted(tasks[0]), prompt)


def test_the_icae_formulas_give_the_original_outputs(reference):
    golden = Golden(reference / "golden" / "icae")
    plain = plain_models.Icae(golden.folder / "icae.safetensors", golden.base)
    slots = stacked(map(plain.embed, golden.texts[:4]))
    assert_close(slots, golden.stack("doc{}.slots", range(4)), STATES)
    inputs = plain.inputs(slots[0], golden.prompt)
    assert_decodes_as_the_original(golden, "doc0", plain.base, inputs)
