import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import tiny_encoders, tiny_models
from torch.nn import functional as F

from doc2lora_lab import Doc2Lora, mix
from doc2lora_lab.errors import InputError
from doc2lora_lab.models.d2l import small
from doc2lora_lab.models.d2l.features import round_to_4_bits
from doc2lora_lab.models.d2l.head import Head
from doc2lora_lab.models.language_model import LanguageModel
from doc2lora_lab.settings.models.spaces import D2lSpace

TEXTS = ["Spin waves in a layered magnet.", "Bees", "Turbulence in a narrow pipe, and its onset."]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny_models.language_model(tmp_path_factory.mktemp("base"), hidden=64, mlp=128)


@pytest.fixture(scope="module")
def model(base, tmp_path_factory):
    checkpoint = tiny_models.d2l_checkpoint(tmp_path_factory.mktemp("d2l"), base)
    return Doc2Lora.load(checkpoint, device="cpu", dtype="float32")


@pytest.fixture
def bitsandbytes():
    # It would spend most of a test compiling its CPU kernels.
    with torch.compiler.set_stance("force_eager"):
        yield pytest.importorskip("bitsandbytes")


def by_the_formulas(tensors, features, layer, blocks, pre_head_layers):
    """One layer's embedding, with every key and value written out."""
    w = {key.removeprefix("aggregator.perceiver."): value for key, value in tensors.items()}

    def rms(x, name):
        return x * w[f"{name}.weight"] / (x.square().mean(-1, keepdim=True) + 1e-6).sqrt()

    def glu(x, name):
        gate, up, down = (w[f"{name}.{part}_proj.weight"].T for part in ("gate", "up", "down"))
        return (F.silu(x @ gate) * (x @ up)) @ down

    context = glu(features, "modality_projection")
    for stack, depth in ("encoder", blocks), ("decoder", 1):
        x = w[f"{stack}.latents_q"]
        for block in (f"{stack}.layers.{index}" for index in range(depth)):
            to_q, to_k, to_v, to_o = (w[f"{block}.self_attn.{p}_proj.weight"].T for p in "qkvo")
            c = rms(context, f"{block}.input_context_layernorm")
            q = (rms(x, f"{block}.input_latents_layernorm") @ to_q).split(128, -1)
            k, v = (c @ to_k).split(128, -1), (c @ to_v).split(128, -1)
            heads = [(q[h] @ k[h // 4].T / 128**0.5).softmax(-1) @ v[h // 4] for h in range(16)]
            x = x + rms(torch.cat(heads, -1) @ to_o, f"{block}.post_attention_layernorm")
            update = glu(rms(x, f"{block}.pre_ff_layernorm"), f"{block}.mlp")
            x = x + rms(update, f"{block}.post_ff_layernorm")
        x = context = rms(x, f"{stack}.layernorm")
    for index in range(pre_head_layers):
        g0, g1, g3, g4 = (w[f"layers.{index}.layers.{n}.weight"] for n in "0134")
        b0, b1, b3, b4 = (w[f"layers.{index}.layers.{n}.bias"] for n in "0134")
        t = F.silu(F.layer_norm(x, g0.shape, g0, b0) @ g1[layer] + b1[0, layer, 0])
        x = x + F.layer_norm(t @ g3[layer] + b3[0, layer, 0], g4.shape, g4, b4)
    return F.normalize(x, dim=-1)


@pytest.mark.parametrize(
    ("layers", "channels", "rank", "queries", "blocks", "pre_head_layers", "bias"),
    [(1, 8, 1, 1, 1, 0, True), (3, 24, 5, 2, 3, 4, False), (2, 130, 2, 7, 2, 2, True)],
)
def test_other_sizes(tmp_path, layers, channels, rank, queries, blocks, pre_head_layers, bias):
    base, tensors = tiny_models.language_model(tmp_path / "base", layers=layers), {}
    sizes = {"channels": channels, "rank": rank, "queries": queries, "blocks": blocks}
    tiny_models.d2l_checkpoint(
        tmp_path, base, **sizes, pre_head_layers=pre_head_layers, bias=bias, edit=tensors.update
    )
    model = Doc2Lora.load(tmp_path, device="cpu", dtype="float32")
    z, plain = model.embed(TEXTS), model._decoder
    assert z.shape == (3, layers, rank, channels)
    ids = plain.tokenize([plain.user_turn(TEXTS[1])])
    states = plain.model(torch.tensor(ids), output_hidden_states=True).hidden_states
    for layer, features in enumerate([*states[:-2], plain.model.model.norm(states[-2])]):
        expected = by_the_formulas(tensors, features[0], layer, blocks, pre_head_layers)
        torch.testing.assert_close(z[1, layer], expected, atol=2e-5, rtol=1e-4)
    # Only the constant adapter acts at the origin.
    at_origin = model.decode(0 * z[:1], TEXTS[1], 8)
    assert (at_origin == plain.generate(ids, 8)) == (not bias)


def test_rounding_gives_the_weights_of_a_4_bit_model(base, tmp_path, bitsandbytes):
    from transformers import AutoModelForCausalLM, BitsAndBytesConfig

    settings = BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=torch.bfloat16,
    )
    theirs = AutoModelForCausalLM.from_pretrained(
        base, quantization_config=settings, dtype=torch.bfloat16, device_map="cpu"
    )
    ours = LanguageModel.load(base, "cpu", "bfloat16", round_to_4_bits).model
    for name, weight in theirs.named_parameters():
        if hasattr(weight, "quant_state"):
            weight = bitsandbytes.functional.dequantize_4bit(weight.data, weight.quant_state)
        assert torch.equal(ours.get_parameter(name), weight), name


def test_quantize_follows_the_file_and_spares_the_decoder(tmp_path, bitsandbytes):
    base = tiny_models.language_model(tmp_path / "base", hidden=40, mlp=50)
    tiny_models.d2l_checkpoint(tmp_path, base, quantize=True)
    rounded = Doc2Lora.load(tmp_path, device="cpu", dtype="float32")
    exact = Doc2Lora.load(tmp_path, device="cpu", dtype="float32", quantize=False)
    z, z_exact = rounded.embed(TEXTS), exact.embed(TEXTS)
    assert 0.9 < (z * z_exact).sum(-1).mean() < 0.99999
    assert rounded._decoder is exact._decoder is exact._encoder._model


def test_quantize_without_bitsandbytes(base, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "bitsandbytes", None)
    model = Doc2Lora.load(
        tiny_models.d2l_checkpoint(tmp_path, base), dtype="float32", quantize=True
    )
    with pytest.raises(InputError, match=r"doc2lora-lab\[quantize\]"):
        model.embed(TEXTS)


def test_a_run_learns_of_missing_bitsandbytes_before_any_download(base, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "bitsandbytes", None)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    flagged = str(tiny_models.d2l_checkpoint(tmp_path, base, quantize=True))
    for checkpoint in ("qwen3", flagged):
        D2lSpace(kind="d2l", checkpoint=checkpoint, quantize=False).prepare()
        with pytest.raises(InputError, match=r"doc2lora-lab\[quantize\]"):
            D2lSpace(kind="d2l", checkpoint=checkpoint).prepare()


def test_a_small_hypernetwork_embeds_without_its_base_model(base, tmp_path):
    torch.manual_seed(0)
    width, encoder = tiny_encoders.WIDTH, tiny_encoders.sentence_encoder(tmp_path / "encoder")
    selection, emphasis = torch.arange(12).view(2, 6), torch.ones(2, 6)
    front_end = small.FrontEnd(
        torch.zeros(width), torch.eye(width), selection, emphasis, torch.eye(2) / 2
    )
    shapes = [(2, 8, 192), (2, 2), (2, 2), (2, 1, 128), (2, 1, 64)]
    head = Head(*(torch.randn(shape) for shape in shapes), lora_alpha=1.0)
    path = tmp_path / "small.safetensors"
    small.write_small(small.SmallHypernetwork(front_end, head, str(base), str(encoder)), path)

    model = Doc2Lora.load(path, device="cpu", dtype="float32")
    z = model.embed(TEXTS)
    assert "_decoder" not in vars(model)
    torch.testing.assert_close(z.norm(dim=-1), torch.ones(3, 2, 2))
    assert len(set(model.decode(z, "Which field?", 8))) > 1
    with pytest.raises(InputError, match="do not apply"):
        Doc2Lora.load(path, wrapping="sakana")


def test_points_as_users_hold_them(model):
    z = model.embed(tuple(TEXTS))
    expected = model.decode(z, "Why?", 6)
    for points in (z.numpy(), z.double(), list(z), z.clone().requires_grad_()):
        assert model.decode(points, "Why?", 6) == expected
    assert model.decode([], "Why?") == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, z: m.embed("one text"), r"write \[text\]"),
        (lambda m, z: m.embed(["a", float("nan")]), "Item 1 of the texts is nan"),
        (lambda m, z: m.embed(["a"], max_tokens=0), "at least 1"),
        (lambda m, z: m.decode(z[0], "Why?"), r"point\[None\]"),
        (lambda m, z: m.decode(m.pool(z), "Why?"), r"\[n, 2, 4, 16\]"),
        (lambda m, z: m.decode(z / 0, "Why?"), "Point 0 holds NaN"),
        (lambda m, z: m.decode(z, ["Why?"]), "got 1 for 2 points"),
        (lambda m, z: m.pool(z[0]), r"point\[None\]"),
        (lambda m, z: mix(z, z[0]), "Cannot mix"),
        (lambda m, z: mix(z, z, float("nan")), "finite"),
        (lambda m, z: Doc2Lora.load(wrapping="none"), "paper, sakana"),
    ],
)
def test_mistakes_are_explained(model, call, message):
    with pytest.raises(InputError, match=message):
        call(model, torch.ones(2, 2, 4, 16))


@given(st.floats(0, 1), st.integers(0, 99))
def test_a_mixture_lies_on_the_arc_between_its_ends(weight, seed):
    generator = torch.Generator().manual_seed(seed)
    a, b = F.normalize(torch.randn(2, 3, 4, 16, generator=generator), dim=-1)
    chord = mix(a, b, weight, renormalize=False)
    torch.testing.assert_close(chord, torch.lerp(a, b, weight))
    torch.testing.assert_close(mix(b, a, 1 - weight), F.normalize(chord, dim=-1))
    assert not mix(a, -a).any()
    # Means of clusters have shorter rows.
    torch.testing.assert_close(mix(0.4 * a, 0.7 * b, 0), 0.4 * a)
    lengths = mix(0.4 * a, 0.7 * b, weight).norm(dim=-1)
    torch.testing.assert_close(lengths, torch.full((3, 4), 0.4 + 0.3 * weight))
