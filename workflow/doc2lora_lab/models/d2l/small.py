"""D2L-small: a hypernetwork whose encoder is a frozen sentence encoder, and its file format."""

import json
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor
from torch.nn.functional import normalize

from doc2lora_lab.errors import InputError, first_line
from doc2lora_lab.models.d2l.head import Head
from doc2lora_lab.models.d2l.small_file import KIND
from doc2lora_lab.store.files import atomic

FORMAT = 1

_HEAD_TENSORS = ("weight", "scaler_a", "scaler_b", "bias_a", "bias_b")


def user_turn(prompt: str) -> str:
    """The form D2L-small was trained on: SmolLM2's template without its default system turn."""
    return f"<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n"


class FrontEnd(NamedTuple):
    """The fixed map from a sentence vector [E] to an embedding [L, r, d] with unit rows.

    A row opens with r constant channels, which let the head build an A that is the same for every
    document. The other d - r are the layer's own selection from the vector's C components.
    """

    mean: Tensor
    """[E]"""
    projection: Tensor
    """[E, C]"""
    selection: Tensor
    """[L, d - r]: the component in each channel."""
    emphasis: Tensor
    """[r, d - r]: how strongly each rank row carries each channel."""
    constant: Tensor
    """[r, r]: the constant channels of each rank row."""

    def __call__(self, vectors: Tensor) -> Tensor:
        components = (vectors - self.mean) @ self.projection
        document = normalize(components[:, self.selection][:, :, None] * self.emphasis, dim=-1)
        room = (1 - self.constant.square().sum(-1, keepdim=True)).sqrt()
        return torch.cat([self.constant.expand(*document.shape[:-1], -1), room * document], -1)


class SmallHypernetwork(NamedTuple):
    front_end: FrontEnd
    head: Head
    base_model: str
    front_end_model: str


def write_small(hypernetwork: SmallHypernetwork, path: Path) -> None:
    """Save as safetensors, with the head in float16."""
    front_end, head = hypernetwork.front_end, hypernetwork.head
    tensors = {f"front_end.{name}": tensor for name, tensor in front_end._asdict().items()}
    tensors |= {f"head.{name}": getattr(head, name).detach().half() for name in _HEAD_TENSORS}
    description = {
        "format": FORMAT,
        "base_model": hypernetwork.base_model,
        "front_end_model": hypernetwork.front_end_model,
        "lora_alpha": head.lora_alpha,
    }
    # One key, because safetensors writes several in an arbitrary order.
    metadata = {KIND: json.dumps(description)}
    with atomic(path) as temporary:
        save_file({name: t.contiguous() for name, t in tensors.items()}, temporary, metadata)


def read_small(path: Path) -> SmallHypernetwork:
    """Load on the CPU in float32."""
    try:
        with safe_open(path, "pt") as file:
            metadata, names = file.metadata() or {}, file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"{path} is missing, truncated or not a safetensors file ({first_line(error)}). "
            "Copy or train it again."
        ) from error
    if KIND not in metadata:
        raise InputError(
            f"{path} is not a D2L-small hypernetwork. Give a file written by the `hypernetwork` "
            "target, or a released checkpoint's pytorch_model.bin."
        )
    description = json.loads(metadata[KIND])
    if description["format"] != FORMAT:
        raise InputError(
            f"{path} has format {description['format']}, and this version reads format {FORMAT}. "
            "Upgrade doc2lora-lab."
        )
    try:
        front_end = FrontEnd(*(tensors[f"front_end.{name}"].clone() for name in FrontEnd._fields))
        factors = {name: tensors[f"head.{name}"].float() for name in _HEAD_TENSORS}
    except KeyError as error:
        raise InputError(f"{path} lacks the tensor {error}. Copy or train it again.") from error
    head = Head(**factors, lora_alpha=description["lora_alpha"]).requires_grad_(False)
    return SmallHypernetwork(
        front_end, head, description["base_model"], description["front_end_model"]
    )
