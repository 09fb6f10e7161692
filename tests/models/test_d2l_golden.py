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

from doc2lora_lab import Doc2Lora, mix
from doc2lora_lab.models.d2l.features import (
    read_features,
    split_document,
    wrap_document,
    wrap_prompt,
)

DOCUMENTS = ["doc0", "doc1", "doc2"]
CASES = [*DOCUMENTS, "interpolated", "mean", "scaled", "zero", "rank_pooled"]


@pytest.fixture(scope="module", params=["qwen3", "gemma2", "mistral"])
def golden(request, reference):
    return Golden(reference / "golden" / f"d2l_{request.param}")


@pytest.fixture(scope="module", params=DEVICES)
def device(request):
    return request.param


@pytest.fixture(scope="module")
def model(golden, device):
    return Doc2Lora.load(golden.folder, golden.base, device, "float32")


def test_token_ids(golden, model):
    base = model._decoder
    for wrapping, template in ("paper", "stock"), ("sakana", "sakana"):
        ids = base.tokenize([wrap_document(base, text, wrapping) for text in golden.texts])
        assert ids == [document[f"ids_{wrapping}"] for document in golden.cases["documents"]]
        prompt = wrap_prompt(base, golden.prompt, wrapping)
        assert base.tokenize([prompt]) == [golden.cases[f"prompt_ids_{template}"]]


def test_features_in_a_padded_batch(golden, model):
    ids, layers = [document["ids_paper"] for document in golden.cases["documents"]], []
    mask = read_features(model._decoder, ids, lambda _, features: layers.append(features))
    for name, features, real in zip(DOCUMENTS, torch.stack(layers, 1), mask, strict=True):
        assert_close(features[:, real], golden.tensors[f"{name}.features"], STATES)


def test_perceiver_stages(golden, model, device):
    perceiver, expected = model._encoder._perceiver, golden.tensors
    context = perceiver.project(expected["doc0.features"].to(device))
    assert_close(context, expected["doc0.projected"], STATES)
    context = perceiver.standardize(context)
    encoded = perceiver._stack("encoder", golden.cases["dims"]["num_blocks"], context, None)
    assert_close(encoded, expected["doc0.encoder_out"], STATES)
    real = torch.ones(1, context.shape[1], dtype=torch.bool, device=device)
    rows = perceiver.resample(context[None], real)
    assert_close(rows[0], expected["doc0.decoder_out"], STATES)
    assert_close(perceiver.pre_head(rows)[0], expected["doc0.prehead_out"], STATES)


def test_embeddings_alone_and_together(golden, model):
    expected = golden.stack("{}.latent", DOCUMENTS)
    z = model.embed(golden.texts)
    assert_close(z, expected, EMBEDDINGS)
    assert_close(torch.cat([model.embed([text]) for text in golden.texts]), expected, EMBEDDINGS)
    assert_close(model.pool(z).flatten(1), golden.stack("{}.pooled", DOCUMENTS), EMBEDDINGS)


def test_truncation_cuts_the_wrapped_text(golden, model):
    case = golden.cases["truncated"]
    z = model.embed(golden.texts, case["max_length"])
    assert_close(z[case["document"]], golden.tensors["truncated.latent"], EMBEDDINGS)


def test_adapter_factors(golden, model, device):
    z = golden.stack("{}.latent", DOCUMENTS).to(device)
    factors = model._head.for_decoding(z, torch.float32)
    torch.testing.assert_close(model._head(z), factors)
    for name, factor in zip("AB", factors, strict=True):
        own_rows = factor[:, :, : golden.cases["dims"]["r"]]
        assert_close(own_rows, golden.stack("{}." + name, DOCUMENTS), EMBEDDINGS)
        assert_close(factor[0], golden.tensors[f"decode.doc0.{name}_full"], EMBEDDINGS)


def test_mix(golden):
    a, b = golden.stack("{}.latent", DOCUMENTS[:2])
    point = mix(a, b, golden.cases["interpolation_weight"])
    assert_close(point, golden.tensors["decode.interpolated.latent"], EMBEDDINGS)


def test_logits_with_an_adapter_per_row(golden, model):
    prompt = golden.cases["prompt_ids_stock"]
    with model._attach(golden.stack("decode.{}.latent", CASES)):
        logits = last_logits(model._decoder, [prompt] * len(CASES))
    assert_close(logits, golden.stack("decode.{}.logits", CASES), LOGITS)
    assert_close(
        last_logits(model._decoder, [prompt])[0], golden.tensors["decode.base.logits"], LOGITS
    )


def test_greedy_ids(golden, model):
    points, base = golden.stack("decode.{}.latent", CASES), model._decoder
    prompts = [golden.cases["prompt_ids_stock"]] * len(CASES)
    ids = base.generate_ids(prompts, golden.budget, lambda rows: model._attach(points[rows]))
    assert ids == golden.greedy_ids(CASES)
    assert base.generate_ids(prompts[:1], golden.budget) == golden.greedy_ids(["base"])


def test_answers_alone_and_among_other_prompts(golden, model):
    points = golden.stack("decode.{}.latent", CASES)
    expected = golden.answers(model._decoder.tokenizer, CASES)
    assert [model.decode(z[None], golden.prompt, golden.budget)[0] for z in points] == expected
    prompts = [golden.prompt, "Why?", golden.texts[0]] * len(points)
    assert model.decode(points.repeat_interleave(3, 0), prompts, golden.budget)[::3] == expected


def test_sakana_wrapping(golden, device):
    model = Doc2Lora.load(golden.folder, golden.base, device, "float32", wrapping="sakana")
    z = model.embed(golden.texts)
    assert_close(z, golden.stack("{}.latent_sakana", DOCUMENTS), EMBEDDINGS)
    expected = golden.answers(model._decoder.tokenizer, ["sakana"])
    assert model.decode(z[:1], golden.prompt, golden.budget) == expected


def test_a_long_text_in_chunks(golden, model):
    case, base = golden.cases["chunked"], model._decoder
    assert split_document(base, case["text"], case["max_chunk_len"]) == case["chunks"]
    assert split_document(base, case["text"], 1000) == [case["ids_sakana"]]
    chunks = model.embed_chunks(case["text"], case["max_chunk_len"])
    assert_close(chunks, golden.tensors["chunked.latents"], EMBEDDINGS)
    answer = model.decode_chunks(chunks, golden.prompt, golden.budget)
    assert [answer] == golden.answers(base.tokenizer, ["chunked"])


def test_bfloat16_stays_close(golden, device):
    model = Doc2Lora.load(golden.folder, golden.base, device, "bfloat16")
    z = model.embed(golden.texts)
    assert z.dtype == torch.float32
    assert (z * golden.stack("{}.latent", DOCUMENTS)).sum(-1).min() > 0.99
    with model._attach(z):
        logits = last_logits(model._decoder, [golden.cases["prompt_ids_stock"]] * len(z))
    expected = golden.stack("decode.{}.logits", DOCUMENTS)
    assert cosines(logits, expected).mean() > 0.98
