"""The in-context autoencoder (ICAE v2, Ge et al. 2024): a text as memory slots of a model."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from doc2lora_lab.models import hub, weights
from doc2lora_lab.models.adapters import attach_adapters
from doc2lora_lab.models.batching import embed_in_batches, pad
from doc2lora_lab.models.language_model import LanguageModel
from doc2lora_lab.models.points import checked_request, checked_texts, rank_mean, token_limit

_CHECKPOINT, _FILE = "sggetao/icae", "mistral_7b_ft_icae.safetensors"
_BASE_MODEL = "mistralai/Mistral-7B-Instruct-v0.2"
# The file holds no settings; these are the released model's.
_LORA_ALPHA, _TOKENS_PER_SLOT = 32, 4
_TARGETS = ("q_proj", "v_proj")
# The table's rows are the slots' inputs, then the markers for autoencoding, for language
# modelling and for instructions.
_TABLE, _MARKERS = "memory_token_embed.weight", 3


def sources(
    checkpoint: str | Path | None = None, base_model: str | Path | None = None
) -> list[hub.Source]:
    file = weights.checkpoint_source(checkpoint or _CHECKPOINT, [_FILE])
    return [file, hub.Source(str(base_model or _BASE_MODEL))]


def _key(layer: int, target: str, factor: str) -> str:
    block = f"icae.base_model.model.model.layers.{layer}"
    return f"{block}.self_attn.{target}.lora_{factor}.default.weight"


class Icae:
    """Points are [n, slots, 1, hidden size]: the slots take the place of layers."""

    def __init__(self, model: LanguageModel, tensors: dict[str, Tensor]) -> None:
        def factors(target: str, factor: str) -> Tensor:
            stacked = [tensors[_key(layer, target, factor)] for layer in range(len(model.blocks))]
            return torch.stack(stacked).to(model.device, model.dtype)

        table = tensors[_TABLE].to(model.device, model.dtype)
        self._model, self._memory, self._instruction_marker = model, table[:-_MARKERS], table[-1:]
        self._adapters = {name: (factors(name, "A"), factors(name, "B").mT) for name in _TARGETS}
        self._shape = (len(self._memory), 1, table.shape[1])

    @classmethod
    def load(
        cls,
        checkpoint: str | Path | None = None,
        base_model: str | Path | None = None,
        device: str = "auto",
        dtype: str = "auto",
    ) -> "Icae":
        """By default the instruction-tuned release, on Mistral-7B-Instruct-v0.2."""
        file, base = sources(checkpoint, base_model)
        (path,) = weights.locate_files(file)
        try:
            tensors = load_file(path)
        except SafetensorError as error:
            raise weights.damaged(path, error) from error
        rows, hidden_size = weights.shape_of(tensors, _TABLE, 2, path)
        rank, _ = weights.shape_of(tensors, _key(0, "q_proj", "A"), 2, path)
        layers = sum(".q_proj.lora_A." in key for key in tensors)
        weights.check_base_model(
            base.name, _BASE_MODEL, hidden_size=hidden_size, num_hidden_layers=layers
        )
        model = LanguageModel.load(base.name, device, dtype)
        expected = {_TABLE: (rows, hidden_size)}
        for target in _TARGETS:
            for layer, module in enumerate(model.modules(f"self_attn.{target}")):
                expected[_key(layer, target, "A")] = (rank, module.in_features)
                expected[_key(layer, target, "B")] = (module.out_features, rank)
        weights.check_shapes(tensors, expected, path)
        return cls(model, tensors)

    def embed(self, texts: Sequence[str], max_tokens: int | None = None) -> Tensor:
        """Slots of each text's first segment, which holds at most four tokens a slot."""
        model, slots = self._model, len(self._memory)
        segment = _TOKENS_PER_SLOT * slots
        limit = min(token_limit(max_tokens, segment), segment)
        ids = [
            [model.tokenizer.bos_token_id, *ids][:limit]
            for ids in model.tokenize(checked_texts(texts), limit=limit)
        ]
        return embed_in_batches(self._slots, ids, self._shape, model.device, extra_tokens=slots)

    def pool(self, z: Tensor) -> Tensor:
        return rank_mean(z, self._shape)

    def decode(
        self, points: Tensor, prompt: str | Sequence[str], max_new_tokens: int = 64
    ) -> list[str]:
        """Answers of the base model, without the encoder's adapter, that has read the slots."""
        inputs = self._inputs(*checked_request(points, self._shape, prompt))
        return self._model.generate(inputs, max_new_tokens)

    def _inputs(self, points: Tensor, prompts: list[str]) -> list[Tensor]:
        model = self._model
        opening, closing = model.tokenize(["[INST]", "[/INST]"])
        start = model.embeddings([model.tokenizer.bos_token_id, *opening])
        inputs = []
        for point, ids in zip(points, model.tokenize(prompts), strict=True):
            slots, question = model.embeddings(point[:, 0]), model.embeddings(ids + closing)
            # They wait on the CPU, which leaves the device's memory to the batch being decoded.
            inputs.append(torch.cat([start, slots, self._instruction_marker, question]).cpu())
        return inputs

    def _slots(self, texts: list[list[int]]) -> Tensor:
        model = self._model
        # Causal attention never sees padding on the right, so it needs no mask.
        inputs, _ = pad(
            [torch.cat([model.embeddings(ids), self._memory]) for ids in texts], "right"
        )
        with ExitStack() as adapters:
            for target, factors in self._adapters.items():
                a, b = (factor.expand(len(texts), -1, -1, -1) for factor in factors)
                modules = model.modules(f"self_attn.{target}")
                adapters.enter_context(attach_adapters(modules, a, b, _LORA_ALPHA / a.shape[2]))
            states = model.model.base_model(inputs_embeds=inputs, use_cache=False).last_hidden_state
        return torch.stack(
            [row[len(ids) :][: len(self._memory)] for row, ids in zip(states, texts, strict=True)]
        )
