"""A row that runs SmolLM2-135M on a CPU, and random weights of Qwen3-4B's size on a GPU."""

from pathlib import Path
from typing import Any, ClassVar

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from bench import inputs
from bench.comparison import Comparison
from doc2lora_lab import Doc2Lora
from doc2lora_lab.models import hub
from doc2lora_lab.models.d2l.checkpoint import Checkpoint
from doc2lora_lab.models.devices import choose_device, choose_dtype
from doc2lora_lab.models.pretrained import read_config


class LanguageModelRow(Comparison):
    uses_gpu = True

    small_model: ClassVar[str | Path] = inputs.SMOLLM2
    qwen_sizes: ClassVar[dict[str, Any]] = inputs.QWEN3_4B
    hypernetwork_sizes: ClassVar[dict[str, int]] = inputs.RELEASED

    @property
    def random_qwen(self) -> bool:
        return self.device != "cpu"

    @property
    def dtype(self) -> torch.dtype:
        return choose_dtype("auto", choose_device(self.device))

    @property
    def base(self) -> Path:
        return self.folder / "base" if self.random_qwen else hub.locate(self.small_model)

    @property
    def setting(self) -> str:
        model = "random weights of Qwen3-4B's size" if self.random_qwen else "SmolLM2-135M"
        return f"{model} in {str(self.dtype).removeprefix('torch.')}"

    def prepare(self) -> None:
        if self.random_qwen:
            inputs.write_random_qwen3(self.base, self.device, self.small_model, **self.qwen_sizes)

    def random_hypernetwork(self) -> Checkpoint:
        return inputs.random_hypernetwork(read_config(self.base), **self.hypernetwork_sizes)

    def random_doc2lora(self) -> Doc2Lora:
        return Doc2Lora(self.random_hypernetwork(), self.base, self.device, "auto", False, "paper")

    def plain_model(self) -> tuple[Any, Any]:
        """The base model and its tokenizer, as transformers loads them."""
        model = AutoModelForCausalLM.from_pretrained(
            self.base, dtype=self.dtype, device_map=self.device
        )
        return model, AutoTokenizer.from_pretrained(self.base)
