"""Sakana AI's Text-to-LoRA checkpoints, and the adapter they make from a text's vector."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import yaml
from torch import Tensor
from torch.nn import functional as F

from doc2lora_lab.errors import InputError
from doc2lora_lab.models import weights

FILES = ("hypermod.pt", "adapter_config.json", "args.yaml")
_SUPPORTED = {
    "training_task": "sft",
    "encoder_type": "linear",
    "shared_AB_head": False,
    "autoreg_gen": False,
    "use_one_hot_task_emb": False,
}
_LAYER_TABLE, _TYPE_TABLE = "layer_depth_encoder.0.weight", "layer_type_encoder.0.weight"


def read_settings(path: Path, required: Sequence[str]) -> dict[str, Any]:
    """A checkpoint's JSON or YAML file."""
    try:
        settings = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise weights.damaged(path, error) from error
    for name in required:
        if not isinstance(settings, dict) or name not in settings:
            raise weights.other_variant(path, f"it does not give {name}")
    return settings


class Hypernetwork:
    """Runs on the CPU until `to` moves it, always in float32."""

    def __init__(self, paths: Sequence[Path], target_order: Sequence[str] | None) -> None:
        self._path, adapter_path, arguments_path = paths
        arguments = read_settings(arguments_path, ["training_task"])
        for name, value in _SUPPORTED.items():
            if (found := arguments.get(name, value)) != value:
                raise weights.other_variant(arguments_path, f"{name} is {found!r}, not {value!r}")
        adapter = read_settings(adapter_path, ["r", "lora_alpha"])
        self.rank: int = adapter["r"]
        divisor = math.sqrt(self.rank) if adapter.get("use_rslora") else self.rank
        self.scale: float = adapter["lora_alpha"] / divisor

        # Only checkpoints trained to reconstruct adapters use those statistics.
        content = weights.read_torch_file(self._path)
        self._weights = {key: content[key] for key in content if "_recon_target." not in key}
        self.layers, _ = self._shape(_LAYER_TABLE)
        self.task_size, self.text_size = self._shape("task_encoder.mlp.0.weight")
        # The file's order is the only record of which type embedding each target was trained with.
        in_file = list(dict.fromkeys(k.split(".")[1] for k in content if k.startswith("heads.")))
        self._order = list(target_order or in_file)
        if sorted(self._order) != sorted(in_file):
            raise InputError(f"target_order must list {' and '.join(in_file)}, in either order.")
        self.targets = sorted(in_file)

    def check(self, sizes: dict[str, tuple[int, int]]) -> None:
        """Refuse a file that does not make adapters of these input and output sizes."""
        _, code = self._shape(_LAYER_TABLE)
        head_inputs, _ = self._shape("mlp3.4.weight")
        width = self.task_size + 2 * code
        layers: dict[str, tuple[int, ...]] = {
            "task_encoder.mlp.0": (self.task_size, self.text_size),
            "task_encoder.mlp.1": (self.task_size,),
            **dict.fromkeys(["layer_depth_encoder.1", "layer_type_encoder.1"], (code,)),
            **dict.fromkeys(["mlp1.mlp.0", "mlp2.mlp.0", "mlp3.0"], (width,)),
            **dict.fromkeys(["mixer.1", "mlp1.mlp.1", "mlp2.mlp.1", "mlp3.1"], (4 * width, width)),
            **dict.fromkeys(["mixer.4", "mlp1.mlp.4", "mlp2.mlp.4"], (width, 4 * width)),
            "mlp3.4": (head_inputs, 4 * width),
        }
        expected: dict[str, tuple[int, ...]] = {
            _LAYER_TABLE: (self.layers, code),
            _TYPE_TABLE: (len(sizes), code),
        }
        for name, shape in layers.items():
            expected |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
        for target, (inputs, outputs) in sizes.items():
            values, _ = self._shape(f"heads.{target}.weight")
            if values != self.rank * (inputs + outputs):
                raise InputError(
                    f"The base model does not fit {self._path}: its {target} has other sizes. "
                    "Use the model_dir of its args.yaml."
                )
            expected[f"heads.{target}.weight"] = (values, head_inputs)
            zero_if_absent = {
                f"heads.{target}.bias": (values,),
                f"AB_offset.A.{target}": (self.layers, self.rank, inputs),
                f"AB_offset.B.{target}": (self.layers, outputs, self.rank),
            }
            for key, shape in zero_if_absent.items():
                self._weights.setdefault(key, torch.zeros(shape))
            expected |= zero_if_absent
        weights.check_shapes(self._weights, expected, self._path)

    def to(self, device: torch.device) -> None:
        self._weights = {key: t.to(device, torch.float32) for key, t in self._weights.items()}

    def task(self, text_vectors: Tensor) -> Tensor:
        """The task encoder's output, which the paper takes as T2L's embedding."""
        return self._norm(self._linear(text_vectors, "task_encoder.mlp.0"), "task_encoder.mlp.1")

    def factors(self, tasks: Tensor) -> Tensor:
        """[n, L, r, ·]: each rank row holds its row of A and its column of B, target by target."""
        depths = self._norm(self._weights[_LAYER_TABLE], "layer_depth_encoder.1")
        types = self._norm(self._weights[_TYPE_TABLE], "layer_type_encoder.1")
        factors = []
        for target in self.targets:
            codes = (tasks[:, None], depths, types[self._order.index(target)])
            x = torch.cat([code.expand(len(tasks), self.layers, -1) for code in codes], -1)
            x = self._mlp(x, "mixer")
            for name in ("mlp1.mlp", "mlp2.mlp"):
                x = x + self._mlp(self._norm(x, f"{name}.0"), name)
            x = self._linear(self._mlp(self._norm(x, "mlp3.0"), "mlp3"), f"heads.{target}")
            offset_a, offset_b = (self._weights[f"AB_offset.{name}.{target}"] for name in "AB")
            a, b = x.tensor_split([offset_a[0].numel()], dim=-1)
            factors.append(a.unflatten(-1, (self.rank, -1)) + offset_a)
            factors.append(b.unflatten(-1, (self.rank, -1)) + offset_b.mT)
        return torch.cat(factors, -1)

    def _shape(self, key: str) -> tuple[int, ...]:
        return weights.shape_of(self._weights, key, 2, self._path)

    def _mlp(self, x: Tensor, name: str) -> Tensor:
        return F.silu(self._linear(F.silu(self._linear(x, f"{name}.1")), f"{name}.4"))

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return F.linear(x, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])

    def _norm(self, x: Tensor, name: str) -> Tensor:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return F.layer_norm(x, x.shape[-1:], weight, bias)
