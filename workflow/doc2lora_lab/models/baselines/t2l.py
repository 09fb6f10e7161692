"""Text-to-LoRA (Charakorn et al. 2025) as three spaces, one for each stage it can be mixed at."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModel, AutoModelForCausalLM

from doc2lora_lab.errors import InputError
from doc2lora_lab.models import hub, pretrained, weights
from doc2lora_lab.models.adapters import RowAdapters, attach_adapters
from doc2lora_lab.models.baselines.t2l_hypernetwork import FILES, Hypernetwork, read_settings
from doc2lora_lab.models.batching import embed_in_batches, pad
from doc2lora_lab.models.devices import choose_device, send
from doc2lora_lab.models.language_model import LanguageModel
from doc2lora_lab.models.long_texts import opening
from doc2lora_lab.models.points import (
    check_choice,
    checked_request,
    checked_texts,
    rank_mean,
    token_limit,
    unit_rows,
)

_PAPER_CHECKPOINT = "SakanaAI/text-to-lora/trained_t2l/mistral_7b_t2l"
# The encoder that the release names runs code of its own; transformers supports this copy.
_PAPER_ENCODER = "alibaba-nlp-community/gte-large-en-v1.5"
_BUILT_IN_COPY = {"Alibaba-NLP/gte-large-en-v1.5": _PAPER_ENCODER}
_PAPER_BASE_MODEL = "mistralai/Mistral-7B-Instruct-v0.2"
_MAX_TOKENS = 8192


def sources(
    checkpoint: str | Path | None = None,
    base_model: str | Path | None = None,
    encoder: str | Path | None = None,
) -> list[hub.Source]:
    """The checkpoint, base model and encoder. The first is fetched, since it names the others."""
    source = weights.checkpoint_source(checkpoint or _PAPER_CHECKPOINT, FILES)
    named = read_settings(weights.locate_files(source)[-1], ["model_dir", "emb_model"])
    encoder = encoder or _BUILT_IN_COPY.get(named["emb_model"], named["emb_model"])
    return [source, hub.Source(str(base_model or named["model_dir"])), hub.Source(str(encoder))]


def known_sources(
    checkpoint: str | None, base_model: str | None, encoder: str | None
) -> list[hub.Source]:
    """As many of `sources` as can be named without a download."""
    source = weights.checkpoint_source(checkpoint or _PAPER_CHECKPOINT, FILES)
    if hub.is_at_hand(source):
        return sources(checkpoint, base_model, encoder)
    if checkpoint is None:
        base_model, encoder = base_model or _PAPER_BASE_MODEL, encoder or _PAPER_ENCODER
    return [source, *(hub.Source(name) for name in (base_model, encoder) if name)]


class TextToLora:
    """The stage says what a point is. Points of one stage can be averaged element by element.

    - "encoder": the text encoder's scaled vector, [n, 1, 1, width].
    - "task": the task encoder's output, [n, 1, 1, 64] in the release. The paper's choice.
    - "factors": the adapter's A and B side by side, [n, layers, rank, inputs + outputs].
    """

    def __init__(
        self,
        hypernetwork: Hypernetwork,
        base_model: str,
        encoder: str,
        stage: str,
        device: str,
        dtype: str,
    ) -> None:
        self._hypernetwork, self._base_model, self._encoder_name = hypernetwork, base_model, encoder
        self._stage, self._device, self._dtype = stage, choose_device(device), dtype
        sizes = _target_sizes(base_model, hypernetwork.targets)
        hypernetwork.check(sizes)
        hypernetwork.to(self._device)
        self._widths = [width for target in hypernetwork.targets for width in sizes[target]]
        self._shape = {
            "encoder": (1, 1, hypernetwork.text_size),
            "task": (1, 1, hypernetwork.task_size),
            "factors": (hypernetwork.layers, hypernetwork.rank, sum(self._widths)),
        }[stage]

    @classmethod
    def load(
        cls,
        checkpoint: str | Path | None = None,
        base_model: str | Path | None = None,
        encoder: str | Path | None = None,
        stage: str = "task",
        target_order: Sequence[str] | None = None,
        device: str = "auto",
        dtype: str = "auto",
    ) -> "TextToLora":
        """By default the paper's checkpoint, with the models that it names.

        `target_order` says which type embedding each adapted module gets; None follows the
        checkpoint. `dtype` is the base model's: all else runs in float32.
        """
        check_choice("stage", stage, ["encoder", "task", "factors"])
        source, base, text_encoder = sources(checkpoint, base_model, encoder)
        hypernetwork = Hypernetwork(weights.locate_files(source), target_order)
        weights.check_base_model(
            base.name, "the model_dir of its args.yaml", num_hidden_layers=hypernetwork.layers
        )
        return cls(hypernetwork, base.name, text_encoder.name, stage, device, dtype)

    def embed(self, texts: Sequence[str], max_tokens: int | None = None) -> Tensor:
        texts = [opening(text.strip(), _MAX_TOKENS) for text in checked_texts(texts)]
        if not texts:
            return torch.empty(0, *self._shape)
        encoder, tokenizer = self._encoder
        most = min(_MAX_TOKENS, encoder.config.max_position_embeddings)
        ids = tokenizer(
            # As in training, a text that ends in a letter gets a full stop.
            [f"{text}." if text[-1:].isalpha() else text for text in texts],
            truncation=True,
            max_length=min(token_limit(max_tokens, most), most),
        )["input_ids"]
        return embed_in_batches(self._embed_batch, ids, self._shape, self._device)

    def pool(self, z: Tensor) -> Tensor:
        return rank_mean(z, self._shape)

    def decode(
        self, points: Tensor, prompt: str | Sequence[str], max_new_tokens: int = 64
    ) -> list[str]:
        """The base model's answers under the adapters that the remaining stages make."""
        points, prompts = checked_request(points, self._shape, prompt)
        if not prompts:
            return []
        model = self._decoder
        ids = model.tokenize([model.user_turn_after_empty_system(text) for text in prompts])
        return model.generate(ids, max_new_tokens, lambda rows: self._attach(points[rows]))

    def _embed_batch(self, texts: list[list[int]]) -> Tensor:
        ids, mask = pad([send(torch.tensor(ids), self._device) for ids in texts], "right")
        first = self._encoder[0](input_ids=ids, attention_mask=mask).last_hidden_state[:, 0]
        x = math.sqrt(first.shape[1]) * unit_rows(first)
        if self._stage != "encoder":
            x = self._hypernetwork.task(x)
        return self._hypernetwork.factors(x) if self._stage == "factors" else x

    @contextmanager
    def _attach(self, points: Tensor) -> Iterator["_Targets"]:
        model, hypernetwork = self._decoder, self._hypernetwork
        x = points.to(self._device)
        if self._stage == "encoder":
            x = hypernetwork.task(x)
        if self._stage != "factors":
            x = hypernetwork.factors(x.flatten(1))
        factors = [factor.to(model.dtype).contiguous() for factor in x.split(self._widths, dim=-1)]
        with ExitStack() as stack:
            targets = _Targets()
            for name, a, b in zip(hypernetwork.targets, factors[::2], factors[1::2], strict=True):
                modules = model.modules(f"self_attn.{name}")
                adapters = attach_adapters(modules, a, b, hypernetwork.scale)
                targets.append(stack.enter_context(adapters))
            yield targets

    @cached_property
    def _encoder(self) -> tuple[Any, Any]:
        folder, width = hub.locate(self._encoder_name), self._hypernetwork.text_size
        if (found := pretrained.read_config(folder).hidden_size) != width:
            raise InputError(
                f"The encoder {self._encoder_name} does not fit the checkpoint: it gives {found} "
                f"values, not {width}. Use the emb_model of its args.yaml."
            )
        return pretrained.read_model(AutoModel, folder, self._device, torch.float32)

    @cached_property
    def _decoder(self) -> LanguageModel:
        return LanguageModel.load(self._base_model, self._device, self._dtype)


class _Targets(list[RowAdapters]):
    def keep(self, rows: Tensor) -> None:
        for adapters in self:
            adapters.keep(rows)


def _target_sizes(base_model: str, targets: Sequence[str]) -> dict[str, tuple[int, int]]:
    """Input and output widths of the adapted modules, without loading the model's weights."""
    with torch.device("meta"):
        outline = AutoModelForCausalLM.from_config(pretrained.read_config(hub.locate(base_model)))
    attention = dict(outline.base_model.layers[0].self_attn.named_children())
    if unknown := [name for name in targets if name not in attention]:
        raise InputError(f"{base_model} has no attention module {unknown[0]} for T2L to adapt.")
    return {name: (attention[name].in_features, attention[name].out_features) for name in targets}
