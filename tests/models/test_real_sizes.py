"""The released architectures at their real sizes, on the meta device, which holds no values.

Names and shapes are written out here as the releases have them, not taken from the package.
"""

from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import transformers
from support import tiny_models

from doc2lora_lab.models import weights
from doc2lora_lab.models.adapters import attach_adapters
from doc2lora_lab.models.baselines import icae, t2l
from doc2lora_lab.models.baselines.t2l_hypernetwork import FILES, Hypernetwork
from doc2lora_lab.models.d2l import checkpoint
from doc2lora_lab.models.d2l.perceiver import Perceiver
from doc2lora_lab.models.decoding import cache_budget
from doc2lora_lab.models.language_model import LanguageModel
from doc2lora_lab.scheduling.workloads import loading_megabytes, stored_megabytes
from doc2lora_lab.settings.models.spaces import D2lSpace, IcaeSpace
from doc2lora_lab.stages.keys.embeddings import Embedding

META = torch.device("meta")
# Blocks, hidden size, MLP width, heads, key-value heads, head size and vocabulary.
BASES = {
    "qwen3": (36, 2560, 9728, 32, 8, 128, 151_936),
    "gemma2": (26, 2304, 9216, 8, 4, 256, 256_000),
    "mistral": (32, 4096, 14_336, 32, 8, 128, 32_000),
}
D2L_PARAMETERS = {"qwen3": 421_001_792, "gemma2": 315_237_792, "mistral": 574_214_656}


def config_of(family):
    names = ["num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads"]
    names += ["num_key_value_heads", "head_dim", "vocab_size"]
    sizes = dict(zip(names, BASES[family], strict=True))
    return transformers.AutoConfig.for_model(
        family, tie_word_embeddings=family != "mistral", **sizes
    )


def base_of(family):
    with META:
        return transformers.AutoModelForCausalLM.from_config(
            config_of(family), dtype=torch.bfloat16
        )


def empty(shapes):
    return {name: torch.empty(shape, device=META) for name, shape in shapes.items()}


def released_d2l(layers, hidden, mlp, d=512, r=8):
    p = "aggregator.perceiver"
    block = {
        "input_latents_layernorm": [d],
        "input_context_layernorm": [d],
        "post_attention_layernorm": [d],
        "pre_ff_layernorm": [d],
        "post_ff_layernorm": [d],
        "self_attn.q_proj": [2048, d],
        "self_attn.k_proj": [512, d],
        "self_attn.v_proj": [512, d],
        "self_attn.o_proj": [d, 2048],
        "mlp.gate_proj": [4 * d, d],
        "mlp.up_proj": [4 * d, d],
        "mlp.down_proj": [d, 4 * d],
    }
    blocks = [*(f"encoder.layers.{n}" for n in range(9)), "decoder.layers.0"]
    return empty(
        {
            f"{p}.modality_projection.gate_proj.weight": [4 * hidden, hidden],
            f"{p}.modality_projection.up_proj.weight": [4 * hidden, hidden],
            f"{p}.modality_projection.down_proj.weight": [d, 4 * hidden],
            f"{p}.encoder.latents_q": [8, d],
            f"{p}.encoder.layernorm.weight": [d],
            f"{p}.decoder.latents_q": [r, d],
            f"{p}.decoder.layernorm.weight": [d],
            **{f"{p}.{at}.{name}.weight": shape for at in blocks for name, shape in block.items()},
            **{f"layers.0.layers.{n}.{part}": [d] for n in (0, 4) for part in ("weight", "bias")},
            "layers.0.layers.1.weight": [layers, d, 4 * d],
            "layers.0.layers.1.bias": [1, layers, 1, 1, 4 * d],
            "layers.0.layers.3.weight": [layers, 4 * d, d],
            "layers.0.layers.3.bias": [1, layers, 1, 1, d],
            "head.weight": [layers, d, mlp + hidden],
            "scaler_A.down_proj": [1, layers, r, 1],
            "scaler_B.down_proj": [1, layers, r, 1],
            "bias_A.down_proj": [layers, r, mlp],
            "bias_B.down_proj": [layers, r, hidden],
        }
    )


@pytest.mark.parametrize("family", BASES)
@torch.no_grad()
def test_d2l(family, tmp_path, monkeypatch):
    layers, hidden, mlp = BASES[family][:3]
    tensors = released_d2l(layers, hidden, mlp)
    assert (len(tensors), sum(t.numel() for t in tensors.values())) == (140, D2L_PARAMETERS[family])
    # The settings of a tiny file, with the released values.
    config = tiny_models.language_model(tmp_path / "base")
    file = tiny_models.d2l_checkpoint(tmp_path, config, rank=8, queries=8)
    content = weights.read_torch_file(file, checkpoint._STAND_INS)
    settings = {key: value for key, value in content.items() if not torch.is_tensor(value)}
    config = settings["hypernet_config"]
    config.latent_size, config.layer_indices = 512, torch.arange(layers)
    config.feature_sizes = {"down_proj": mlp}, {"down_proj": hidden}
    config.aggregator_config.num_blocks = 9
    monkeypatch.setattr(checkpoint, "read_torch_file", lambda *_: tensors | settings)
    read = checkpoint.read_checkpoint(file)

    perceiver = Perceiver(read.tensors, read.sizes, META, torch.bfloat16)
    context = perceiver.project(torch.empty(2, layers, 300, hidden, device=META))
    real = torch.ones(2, 300, dtype=torch.bool, device=META)
    z = perceiver.pre_head(perceiver.resample(perceiver.standardize(context), real))
    assert z.shape == (2, layers, 8, 512)
    a, b = read.head.for_decoding(z, torch.bfloat16)
    assert (a.shape, b.shape) == ((2, layers, 16, mlp), (2, layers, 16, hidden))
    base = base_of(family)
    modules = [block.mlp.down_proj for block in base.model.layers]
    with attach_adapters(modules, a, b, read.head.lora_alpha):
        assert modules[-1](a[:, 0]).shape == (2, 16, hidden)

    # What a job asks for holds both models in float32, and what `check` expects holds a vector.
    weights_mb = (2 * base.num_parameters() + 4 * D2L_PARAMETERS[family]) / 1e6
    assert (
        loading_megabytes(weights_mb) > 4 * (base.num_parameters() + D2L_PARAMETERS[family]) / 1e6
    )
    embedding = Embedding(space=D2lSpace(kind="d2l"), template="{title}", max_tokens=None)
    assert 1 <= stored_megabytes(embedding, 1e6) / (2 * layers * 512) < 1.4


@pytest.mark.parametrize(
    ("family", "gigabytes", "tokens"),
    [
        ("qwen3", 24, 54_000),
        ("qwen3", 80, 131_000),
        ("gemma2", 16, 50_000),
        ("mistral", 24, 36_000),
    ],
)
def test_a_batch_s_keys_and_values_take_half_of_what_the_weights_leave(family, gigabytes, tokens):
    base = base_of(family)
    attention = [block.self_attn for block in base.model.layers]
    per_token = sum(2 * (a.k_proj.out_features + a.v_proj.out_features) for a in attention)
    budget = cache_budget(base, gigabytes * 10**9)
    assert 2 * base.num_parameters() + 2 * budget * per_token <= gigabytes * 1e9
    assert budget // 1000 * 1000 == tokens


def test_icae(tmp_path, monkeypatch):
    shapes = {"memory_token_embed.weight": [131, 4096]}
    for layer in range(32):
        for target, width in {"q_proj": 4096, "v_proj": 1024}.items():
            name = f"icae.base_model.model.model.layers.{layer}.self_attn.{target}"
            shapes[f"{name}.lora_A.default.weight"] = [512, 4096]
            shapes[f"{name}.lora_B.default.weight"] = [width, 512]
    assert len(shapes) == 129
    config_of("mistral").save_pretrained(tmp_path)
    base = LanguageModel(base_of("mistral"), SimpleNamespace(eos_token_id=2))
    monkeypatch.setattr(icae, "load_file", lambda _: empty(shapes))
    monkeypatch.setattr(LanguageModel, "load", lambda *_: base)
    assert icae.Icae.load(tmp_path / "config.json", tmp_path)._shape == (128, 1, 4096)
    embedding = Embedding(space=IcaeSpace(kind="icae"), template="{title}", max_tokens=None)
    assert stored_megabytes(embedding, 1e6) == pytest.approx(2 * 128 * 4096, rel=0.01)


def test_t2l(tmp_path, monkeypatch):
    layers = {
        "task_encoder.mlp.0": [64, 1024],
        "task_encoder.mlp.1": [64],
        "layer_depth_encoder.1": [32],
        "layer_type_encoder.1": [32],
        **{name: [128] for name in ("mlp1.mlp.0", "mlp2.mlp.0", "mlp3.0")},
        **{name: [512, 128] for name in ("mixer.1", "mlp1.mlp.1", "mlp2.mlp.1", "mlp3.1")},
        **{name: [128, 512] for name in ("mixer.4", "mlp1.mlp.4", "mlp2.mlp.4")},
        "mlp3.4": [512, 512],
        "heads.q_proj": [8 * (4096 + 4096), 512],
        "heads.v_proj": [8 * (4096 + 1024), 512],
    }
    shapes = {"layer_depth_encoder.0.weight": [32, 32], "layer_type_encoder.0.weight": [2, 32]}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    for kind in ("AB_offset", "mean_recon_target", "std_recon_target"):
        for target, width in {"q_proj": 4096, "v_proj": 1024}.items():
            shapes |= {f"{kind}.A.{target}": [32, 8, 4096], f"{kind}.B.{target}": [32, width, 8]}
    config_of("mistral").save_pretrained(tmp_path)
    Path(tmp_path, "adapter_config.json").write_text(
        '{"r": 8, "lora_alpha": 16, "use_rslora": true}'
    )
    Path(tmp_path, "args.yaml").write_text("training_task: sft")
    monkeypatch.setattr(weights, "read_torch_file", lambda _: empty(shapes))
    hypernetwork = Hypernetwork([tmp_path / name for name in FILES], None)
    hypernetwork.check(t2l._target_sizes(str(tmp_path), hypernetwork.targets))
    factors = hypernetwork.factors(hypernetwork.task(torch.empty(2, 1024, device=META)))
    assert factors.shape == (2, 32, 8, 3 * 4096 + 1024)
    assert hypernetwork.scale == pytest.approx(5.657, abs=1e-3)
