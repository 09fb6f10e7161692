import pytest
import torch
from support.golden import (
    DEVICES,
    EMBEDDINGS,
    LOGITS,
    STATES,
    Golden,
    assert_close,
    cosines,
    last_logits,
)

from doc2lora_lab.models.baselines.icae import Icae
from doc2lora_lab.models.baselines.t2l import TextToLora

DOCUMENTS = ["doc0", "doc1", "doc2"]


@pytest.fixture(scope="module", params=DEVICES)
def device(request):
    return request.param


@pytest.fixture(scope="module")
def icae(reference, device):
    golden = Golden(reference / "golden" / "icae")
    return golden, Icae.load(golden.folder / "icae.safetensors", golden.base, device, "float32")


@pytest.fixture(scope="module")
def t2l(reference, device):
    golden = Golden(reference / "golden" / "t2l")

    def load(stage, order=None, dtype="float32"):
        encoder = golden.folder / "encoder"
        return TextToLora.load(golden.folder, golden.base, encoder, stage, order, device, dtype)

    return golden, load


def between(golden, z):
    weight = golden.cases["interpolation_weight"]
    return (1 - weight) * z[0] + weight * z[1]


def test_icae_slots_alone_and_together(icae):
    golden, model = icae
    texts, expected = golden.texts[:4], golden.stack("doc{}.slots", range(4))
    assert_close(model.pool(model.embed(texts)), expected, STATES)
    # A larger limit still gives one segment.
    alone = torch.cat([model.embed([text], max_tokens=5000) for text in texts])
    assert_close(alone, expected[:, :, None], STATES)


def test_icae_answers_and_logits(icae):
    golden, model = icae
    z = model.embed(golden.texts[:3])
    points = torch.stack([z[0], between(golden, z), z.mean(0), golden.cases["scale"] * z[0]])
    cases = ["doc0", "interpolated", "mean", "scaled"]
    expected = golden.answers(model._model.tokenizer, cases)
    assert model.decode(points[:1], golden.prompt, golden.budget) == expected[:1]
    prompts = [golden.prompt, golden.texts[0]] * len(points)
    assert model.decode(points.repeat_interleave(2, 0), prompts, golden.budget)[::2] == expected

    inputs = model._inputs(points, [golden.prompt] * len(points))
    assert model._model.generate_ids(inputs, golden.budget) == golden.greedy_ids(cases)
    assert_close(last_logits(model._model, inputs), golden.stack("decode.{}.logits", cases), LOGITS)


def test_icae_in_bfloat16_stays_close(icae, device):
    golden, _ = icae
    model = Icae.load(golden.folder / "icae.safetensors", golden.base, device, "bfloat16")
    z = model.embed(golden.texts[:4])
    assert cosines(model.pool(z), golden.stack("doc{}.slots", range(4))).mean() > 0.99
    logits = last_logits(model._model, model._inputs(z[:1], [golden.prompt]))
    assert cosines(logits, golden.stack("decode.{}.logits", ["doc0"])).mean() > 0.98


def test_t2l_in_bfloat16_stays_close(t2l):
    golden, load = t2l
    model = load("task", dtype="bfloat16")
    with model._attach(model.embed(golden.texts)):
        logits = last_logits(model._decoder, [golden.cases["prompt_ids"]] * len(DOCUMENTS))
    assert cosines(logits, golden.stack("decode.{}.logits", DOCUMENTS)).mean() > 0.98


@pytest.mark.parametrize(("stage", "name"), [("encoder", "e0"), ("task", "e1")])
def test_t2l_vectors_alone_and_together(t2l, stage, name):
    golden, load = t2l
    model, expected = load(stage), golden.tensors[name][:, None, None]
    assert_close(model.embed(golden.texts), expected, STATES)
    assert_close(torch.cat([model.embed([text]) for text in golden.texts]), expected, STATES)
    assert "_decoder" not in vars(model)


def test_t2l_factors(t2l):
    golden, load = t2l
    expected = []
    for target in ("q_proj", "v_proj"):
        expected.append(golden.stack(f"decode.{{}}.{target}.A", DOCUMENTS))
        expected.append(golden.stack(f"decode.{{}}.{target}.B", DOCUMENTS).mT)
    z = load("factors").embed(golden.texts)
    assert_close(z, torch.cat(expected, -1), EMBEDDINGS)
    assert torch.equal(load("factors", golden.cases["module_order"]).embed(golden.texts), z)
    assert not torch.allclose(load("factors", ["q_proj", "v_proj"]).embed(golden.texts), z)


@pytest.mark.parametrize("stage", ["encoder", "task", "factors"])
def test_t2l_documents_decode_alike_at_every_stage(t2l, stage):
    golden, load = t2l
    model = load(stage)
    answers = model.decode(model.embed(golden.texts), golden.prompt, golden.budget)
    assert answers == golden.answers(model._decoder.tokenizer, DOCUMENTS)


def test_t2l_mixtures(t2l):
    golden, load = t2l
    model, cases = load("task"), ["interpolated", "mean"]
    z = model.embed(golden.texts)
    points = torch.stack([between(golden, z), z.mean(0)])
    with model._attach(points):
        logits = last_logits(model._decoder, [golden.cases["prompt_ids"]] * 2)
    assert_close(logits, golden.stack("decode.{}.logits", cases), LOGITS)
    expected = golden.answers(model._decoder.tokenizer, cases)
    prompts = [golden.prompt, golden.texts[0]] * 2
    assert model.decode(points.repeat_interleave(2, 0), prompts, golden.budget)[::2] == expected
