"""One point as a LoRA adapter in peft's format, written without peft."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from doc2lora_lab.models.d2l.model import Doc2Lora
from doc2lora_lab.models.revisions import revision_of
from doc2lora_lab.store.files import atomic, write_json


def write_adapter(model: Doc2Lora, point: Tensor, folder: Path) -> str:
    """Write the adapter of a point [layers, rank, channels]. Returns its base model's name."""
    head = model._head
    a, b = (
        f[0].cpu() for f in head.for_decoding(point[None].to(head.weight.device), torch.float32)
    )
    tensors = {}
    for layer in range(len(a)):
        module = f"base_model.model.model.layers.{layer}.mlp.down_proj"
        tensors[f"{module}.lora_A.weight"] = a[layer].clone()
        # peft scales by lora_alpha / r, which is 1 here. The hypernetwork's own scale goes into B.
        tensors[f"{module}.lora_B.weight"] = (head.lora_alpha * b[layer]).T.contiguous()
    with atomic(folder / "adapter_model.safetensors") as temporary:
        save_file(tensors, temporary, {"format": "pt"})

    local = Path(model._base_model).expanduser()
    name, revision = str(model._base_model).partition("@")[0], revision_of(str(model._base_model))
    if local.exists():
        name, revision = str(local.absolute()), None
    config = {
        "peft_type": "LORA",
        "task_type": "CAUSAL_LM",
        "base_model_name_or_path": name,
        "revision": revision,
        "target_modules": ["down_proj"],
        "r": a.shape[1],
        "lora_alpha": a.shape[1],
        "lora_dropout": 0.0,
        "bias": "none",
        "inference_mode": True,
    }
    write_json(folder / "adapter_config.json", config)
    return name
