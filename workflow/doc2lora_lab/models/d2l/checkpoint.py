"""Sakana AI's Doc-to-LoRA checkpoint files. Every size is taken from the file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from doc2lora_lab.models.d2l.head import Head
from doc2lora_lab.models.d2l.perceiver import PerceiverSizes
from doc2lora_lab.models.weights import check_shapes, other_variant, read_torch_file

_CONFIG_CLASSES = [
    "ctx_to_lora.modeling.hypernet.HypernetConfig",
    "ctx_to_lora.modeling.aggregator.AggregatorConfig",
    "ctx_to_lora.configs.CtxEncoderArguments",
    "peft.tuners.lora.config.LoraConfig",
    "peft.tuners.lora.config.LoraRuntimeConfig",
]
_ENUMS = [
    "peft.utils.peft_types.PeftType",
    "peft.utils.peft_types.TaskType",
    "ctx_to_lora.modeling.aggregator.AGGREGATOR_TYPE",
    "ctx_to_lora.modeling.ctx_encoder.CTX_ENCODER_TYPE",
    "ctx_to_lora.pooling.POOL_FN",
]
# Empty classes that the unpickler fills, so neither their code nor their package is needed.
_STAND_INS = [(type(name, (), {}), name) for name in _CONFIG_CLASSES] + [
    (type(name, (str,), {}), name) for name in _ENUMS
]
_SETTINGS = ("base_model_name_or_path", "hypernet_config", "ctx_encoder_args")
_BIAS_KEYS = ("bias_A.down_proj", "bias_B.down_proj")


@dataclass(frozen=True)
class Checkpoint:
    """The tensors are mapped, not read: embedding never touches the head, nor decoding the rest."""

    base_model: str
    quantize: bool
    """Whether the hypernetwork was trained on the features of a 4-bit base model."""
    sizes: PerceiverSizes
    tensors: dict[str, Tensor]
    head: Head


def read_checkpoint(path: Path) -> Checkpoint:
    content = read_torch_file(path, _STAND_INS)
    if missing := [key for key in _SETTINGS if key not in content]:
        raise other_variant(path, f"it has no {missing[0]}, as Doc-to-LoRA checkpoints do")
    base_model, config, encoder = (content.pop(key) for key in _SETTINGS)
    try:
        _check_variant(path, base_model, config, encoder)
        sizes = _sizes(config)
        mlp_size = int(config.feature_sizes[0]["down_proj"])
        lora_alpha = float(config.lora_config.lora_alpha)
    except (AttributeError, LookupError, TypeError) as error:
        raise other_variant(path, f"its settings are incomplete ({error})") from error

    tensors = {str(key).removeprefix("_orig_mod."): value for key, value in content.items()}
    layers, rank, hidden_size = sizes.layers, sizes.rank, sizes.hidden_size
    expected = sizes.shapes() | {
        "head.weight": (layers, sizes.channels, mlp_size + hidden_size),
        "scaler_A.down_proj": (1, layers, rank, 1),
        "scaler_B.down_proj": (1, layers, rank, 1),
    }
    if _setting(config, "use_bias", True):
        expected["bias_A.down_proj"] = (layers, rank, mlp_size)
        expected["bias_B.down_proj"] = (layers, rank, hidden_size)
    else:
        tensors = {key: value for key, value in tensors.items() if key not in _BIAS_KEYS}
    check_shapes(tensors, expected, path)

    head = Head(
        tensors.pop("head.weight"),
        tensors.pop("scaler_A.down_proj")[0, :, :, 0],
        tensors.pop("scaler_B.down_proj")[0, :, :, 0],
        tensors.pop("bias_A.down_proj", None),
        tensors.pop("bias_B.down_proj", None),
        lora_alpha,
        hidden_size,
    )
    quantize = bool(_setting(encoder, "quantize_ctx_encoder", False))
    return Checkpoint(str(base_model), quantize, sizes, tensors, head)


def _setting(config: Any, name: str, default: Any) -> Any:
    value = getattr(config, name, None)
    return default if value is None else value


def _sizes(config: Any) -> PerceiverSizes:
    return PerceiverSizes(
        layers=len(config.layer_indices),
        hidden_size=int(config.feature_sizes[1]["down_proj"]),
        rank=int(config.lora_config.r),
        channels=int(config.latent_size),
        queries=int(config.aggregator_config.n_latent_queries),
        blocks=int(config.aggregator_config.num_blocks),
        pre_head_layers=int(_setting(config, "num_pre_head_layers", 4)),
    )


def _check_variant(path: Path, base_model: str, config: Any, encoder: Any) -> None:
    aggregator, layers = config.aggregator_config, len(config.layer_indices)
    supported: list[tuple[Any, str, list[Any]]] = [
        (config, "per_rank_gen", [True]),
        (config, "per_layer_processing", [True]),
        (config, "extra_modules", [None, []]),
        (aggregator, "aggregator_type", ["perceiver"]),
        (aggregator, "num_self_attn_per_block", [0]),
        (aggregator, "shared_weights", [False]),
        (aggregator, "layer_to_layer_ctx_encoder", [True]),
        (config.lora_config, "target_modules", [{"down_proj"}, ["down_proj"]]),
        (encoder, "ctx_encoder_type", ["per_layer_activations"]),
        (encoder, "ctx_encoder_model_name_or_path", [None, base_model]),
        (encoder, "ctx_encoder_last_layer", [None, layers]),
    ]
    for owner, name, values in supported:
        if (found := getattr(owner, name, None)) not in values:
            raise other_variant(path, f"{name} is {found!r}, not {values[0]!r}")
    if torch.as_tensor(config.layer_indices).tolist() != list(range(layers)):
        raise other_variant(path, "its layer_indices leave out some blocks of the base model")
