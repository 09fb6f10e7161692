"""Tiny random language models and checkpoints in the released formats, made without the network.

Each function writes into `folder` and returns the path to give as the model or checkpoint. A
checkpoint names its `base` by path, so it loads without overrides.
"""

import json
import string
import sys
from pathlib import Path
from types import ModuleType

import pytest
import torch
import transformers
import yaml
from safetensors.torch import save_file
from support import tiny_encoders
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from doc2lora_lab.models.d2l.perceiver import PerceiverSizes

_CHAT_TEMPLATE = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)


def language_model(folder, architecture="qwen3", *, layers=2, hidden=32, mlp=48, seed=0, **config):
    """A chat model with one token a byte, which writes only letters and spaces, then may stop."""
    tokenizer = _byte_tokenizer()
    ends = [tokenizer.eos_token_id, tokenizer.pad_token_id]
    defaults = {
        "vocab_size": len(tokenizer),
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "intermediate_size": mlp,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": hidden // 4,
        "max_position_embeddings": 32_768,
        "initializer_range": 0.2,
        "tie_word_embeddings": False,
        "bos_token_id": tokenizer.bos_token_id,
        "eos_token_id": ends,
        "pad_token_id": None,
    }
    torch.manual_seed(seed)
    model = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(architecture, **defaults | config)
    )
    silent = torch.ones(len(tokenizer), dtype=torch.bool)
    silent[tokenizer.encode(string.ascii_letters + " ") + ends] = False
    model.lm_head.weight.data[silent] = 0
    # Like Qwen's, these settings would spoil a greedy decode that inherited them.
    model.generation_config.update(do_sample=True, temperature=5.0, repetition_penalty=3.0)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)


def d2l_checkpoint(
    folder,
    base,
    *,
    channels=16,
    rank=4,
    queries=3,
    blocks=1,
    pre_head_layers=1,
    bias=True,
    quantize=False,
    seed=0,
    edit=None,
):
    """A `pytorch_model.bin`. `edit` may change the dictionary before it is saved."""
    layers, hidden, mlp, _ = _sizes(base)
    sizes = PerceiverSizes(layers, hidden, rank, channels, queries, blocks, pre_head_layers)
    shapes = sizes.shapes() | {"head.weight": (layers, channels, mlp + hidden)}
    for factor, width in {"A": mlp, "B": hidden}.items():
        shapes[f"scaler_{factor}.down_proj"] = (1, layers, rank, 1)
        if bias:
            shapes[f"bias_{factor}.down_proj"] = (layers, rank, width)

    with pytest.MonkeyPatch.context() as patch:

        def upstream(name, base=object):
            """A class that pickles under a name from the original code."""
            *parts, title = name.split(".")
            for depth in range(1, len(parts) + 1):
                module = ".".join(parts[:depth])
                if not getattr(sys.modules.get(module), "stand_in", False):
                    patch.setitem(sys.modules, module, ModuleType(module))
                    sys.modules[module].stand_in = True
            setattr(sys.modules[module], title, type(title, (base,), {"__module__": module}))
            return getattr(sys.modules[module], title)

        def bag(name, **fields):
            instance = upstream(name)()
            vars(instance).update(fields)
            return instance

        peft_type = upstream("peft.utils.peft_types.PeftType", str)
        peft_type.__reduce_ex__ = lambda value, _: (peft_type, (str(value),))  # As an enum does.
        content = _random(shapes, seed) | {
            "base_model_name_or_path": str(base),
            "hypernet_config": bag(
                "ctx_to_lora.modeling.hypernet.HypernetConfig",
                latent_size=channels,
                num_pre_head_layers=pre_head_layers,
                use_bias=bias,
                per_rank_gen=True,
                per_layer_processing=True,
                extra_modules=None,
                layer_indices=torch.arange(layers),
                feature_sizes=({"down_proj": mlp}, {"down_proj": hidden}),
                base_hidden_size=hidden,
                lora_config=bag(
                    "peft.tuners.lora.config.LoraConfig",
                    peft_type=peft_type("LORA"),
                    r=rank,
                    lora_alpha=2 * rank**1.5,
                    target_modules={"down_proj"},
                ),
                aggregator_config=bag(
                    "ctx_to_lora.modeling.aggregator.AggregatorConfig",
                    aggregator_type="perceiver",
                    num_blocks=blocks,
                    n_latent_queries=queries,
                    num_self_attn_per_block=0,
                    shared_weights=False,
                    layer_to_layer_ctx_encoder=True,
                ),
            ),
            "ctx_encoder_args": bag(
                "ctx_to_lora.configs.CtxEncoderArguments",
                ctx_encoder_type="per_layer_activations",
                ctx_encoder_model_name_or_path=None,
                quantize_ctx_encoder=quantize,
            ),
        }
        if edit:
            edit(content)
        path = _made(folder) / "pytorch_model.bin"
        torch.save(content, path)
    return path


def icae_checkpoint(folder, base, *, slots=16, rank=4, seed=0):
    """A safetensors file. It names no base model, so `base` has to be given when loading."""
    layers, hidden, _, outputs = _sizes(base)
    shapes = {"memory_token_embed.weight": (slots + 3, hidden)}
    for layer in range(layers):
        for target, width in outputs.items():
            name = f"icae.base_model.model.model.layers.{layer}.self_attn.{target}"
            shapes[f"{name}.lora_A.default.weight"] = (rank, hidden)
            shapes[f"{name}.lora_B.default.weight"] = (width, rank)
    path = _made(folder) / "icae.safetensors"
    save_file(_random(shapes, seed), path)
    return path


def t2l_checkpoint(folder, base, *, rank=2, seed=0, **arguments):
    """A folder, with a tiny BERT encoder inside. `arguments` go into its `args.yaml`."""
    layers, hidden, _, outputs = _sizes(base)
    width, head = 32, 12
    encoder = tiny_encoders.plain_encoder(_made(folder) / "encoder")
    biased = {
        "task_encoder.mlp.0": (width // 2, tiny_encoders.WIDTH),
        "task_encoder.mlp.1": (width // 2,),
        **dict.fromkeys(["layer_depth_encoder.1", "layer_type_encoder.1"], (width // 4,)),
        **dict.fromkeys(["mlp1.mlp.0", "mlp2.mlp.0", "mlp3.0"], (width,)),
        **dict.fromkeys(["mixer.1", "mlp1.mlp.1", "mlp2.mlp.1", "mlp3.1"], (4 * width, width)),
        **dict.fromkeys(["mixer.4", "mlp1.mlp.4", "mlp2.mlp.4"], (width, 4 * width)),
        "mlp3.4": (head, 4 * width),
    }
    shapes = {f"{name}.weight": shape for name, shape in biased.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in biased.items()}
    shapes["layer_depth_encoder.0.weight"] = (layers, width // 4)
    shapes["layer_type_encoder.0.weight"] = (2, width // 4)
    shapes |= {f"heads.{name}.weight": (rank * (hidden + n), head) for name, n in outputs.items()}
    torch.save(_random(shapes, seed), Path(folder, "hypermod.pt"))
    adapter = {"r": rank, "lora_alpha": 16, "use_rslora": True, "target_modules": list(outputs)}
    Path(folder, "adapter_config.json").write_text(json.dumps(adapter))
    named = {"model_dir": str(base), "emb_model": str(encoder), "training_task": "sft"}
    Path(folder, "args.yaml").write_text(yaml.safe_dump(named | arguments))
    return Path(folder)


def _byte_tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({byte: index for index, byte in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        bos_token="<|im_start|>",
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        chat_template=_CHAT_TEMPLATE,
    )


def _sizes(base):
    config = json.loads(Path(base, "config.json").read_text())
    outputs = {
        "q_proj": config["num_attention_heads"] * config["head_dim"],
        "v_proj": config["num_key_value_heads"] * config["head_dim"],
    }
    return config["num_hidden_layers"], config["hidden_size"], config["intermediate_size"], outputs


def _random(shapes, seed):
    """Gains near one and all else near zero, at a scale where every input has an effect."""
    generator, tensors = torch.Generator().manual_seed(seed), {}
    for key, shape in shapes.items():
        noise = torch.randn(shape, generator=generator)
        is_gain = "scaler" in key or (len(shape) == 1 and key.endswith("weight"))
        tensors[key] = 1 + noise / 10 if is_gain else noise * shape[-1] ** -0.5
    return tensors


def _made(folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    return Path(folder)
