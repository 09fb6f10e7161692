"""What a released hypernetwork reads: a document's token states in every block of a base model."""

import math
from collections.abc import Callable, Sequence
from importlib.util import find_spec

import torch
from torch import Tensor, nn

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.language_model import LanguageModel

WRAPPINGS = ("paper", "sakana")


def wrap_document(model: LanguageModel, text: str, wrapping: str) -> str:
    if wrapping == "paper":
        return model.user_turn(text.strip())
    return model.user_turn_after_empty_system(text.strip()) + _template_end(model)


def wrap_prompt(model: LanguageModel, prompt: str, wrapping: str) -> str:
    return model.user_turn(prompt) + ("" if wrapping == "paper" else _template_end(model))


def split_document(model: LanguageModel, text: str, chunk_tokens: int) -> list[list[int]]:
    """Sakana AI's chunks: the wrapped text in even pieces, each completed to a whole chat turn."""
    (ids,) = model.tokenize([wrap_document(model, text, "sakana")])
    size = math.ceil(len(ids) / math.ceil(len(ids) / chunk_tokens))
    before, _, after = model.user_turn_after_empty_system("{}").partition("{}")
    opening, closing = model.tokenize([before, after.lstrip(" ")])
    return [
        opening * (start > 0) + ids[start : start + size] + closing * (start + size < len(ids))
        for start in range(0, len(ids), size)
    ]


def _template_end(model: LanguageModel) -> str:
    # Sakana AI trained with a template of its own, which for Mistral ends in a space.
    return " " if model.model.config.model_type == "mistral" else ""


def read_features(
    model: LanguageModel, texts: Sequence[list[int]], visit: Callable[[int, Tensor], None]
) -> Tensor:
    """Show `visit` each layer's features [n, T, H] as they arise; return the real tokens' mask.

    A layer's features are its block's input. The last layer's go through the final norm too.
    """
    last = len(model.blocks) - 1
    final_norm = model.model.base_model.norm
    return model.read(
        texts, last, lambda layer, x: visit(layer, final_norm(x) if layer == last else x)
    )


def require_bitsandbytes() -> None:
    if find_spec("bitsandbytes") is None:
        raise InputError(
            "Features from 4-bit weights need bitsandbytes. Run "
            "`pip install 'doc2lora-lab[quantize]'`, or set quantize to false."
        )


def round_to_4_bits(model: LanguageModel) -> None:
    """Give the blocks' weights the values they have in bitsandbytes NF4, doubly quantised.

    They are expanded here once, where a 4-bit layer would expand them in every forward pass.
    """
    from bitsandbytes.functional import dequantize_4bit, quantize_4bit

    device = model.device if model.device.type == "cuda" else torch.device("cpu")
    for module in model.blocks.modules():
        if isinstance(module, nn.Linear):
            # Flat, because the CPU kernel refuses some widths; the blocks of 64 are the same.
            weight = module.weight.data.to(device, torch.bfloat16).flatten()
            packed = quantize_4bit(weight, blocksize=64, compress_statistics=True, quant_type="nf4")
            rounded = dequantize_4bit(*packed).reshape(module.weight.shape)
            module.weight.data = rounded.to(model.device, model.dtype)
