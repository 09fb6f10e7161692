"""ActPatch: a text as one hidden state, read back by patching that state into a prompt."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.batching import embed_in_batches
from doc2lora_lab.models.devices import send
from doc2lora_lab.models.language_model import LanguageModel
from doc2lora_lab.models.points import (
    check_choice,
    checked_request,
    checked_texts,
    rank_mean,
    token_limit,
)

_PAPER_MAX_TOKENS = 1024
_PLACEHOLDER = "?"
# Where the slots go while the chat template is applied; no template holds this character.
_GAP = "\0"


class ActPatch:
    """Points are [n, 1, 1, hidden size]. A point of zeros decodes with nothing patched.

    With the pooling `none`, a point has a row for each slot: the states of a text's first tokens.
    """

    def __init__(
        self, model: LanguageModel, layer: int, slots: int, pooling: str, style: str
    ) -> None:
        check_choice("pooling", pooling, ["mean", "last", "none"])
        check_choice("style", style, ["continuation", "question"])
        if not 0 <= layer < len(model.blocks):
            raise InputError(
                f"ActPatch's layer must be 0 to {len(model.blocks) - 1} for "
                f"{model.model.name_or_path}, not {layer}."
            )
        if slots < 1:
            raise InputError(f"ActPatch needs at least 1 slot, not {slots}.")
        self._model, self._layer, self._slots = model, layer, slots
        self._pooling, self._style = pooling, style
        self._shape = (1, slots if pooling == "none" else 1, model.model.config.hidden_size)

    @classmethod
    def load(
        cls,
        model: str | Path,
        layer: int,
        slots: int,
        pooling: str = "mean",
        style: str = "continuation",
        device: str = "auto",
        dtype: str = "auto",
    ) -> "ActPatch":
        """A space on the input of block `layer`, which is patched at `slots` positions."""
        return cls(LanguageModel.load(model, device, dtype), layer, slots, pooling, style)

    def embed(self, texts: Sequence[str], max_tokens: int | None = None) -> Tensor:
        """The mean or last state of each text, without a chat template; zeros for no tokens."""
        limit = token_limit(max_tokens, _PAPER_MAX_TOKENS)
        limit = min(limit, self._slots) if self._pooling == "none" else limit
        ids = self._model.tokenize(checked_texts(texts), special_tokens=True, limit=limit)
        rows = [row for row in range(len(ids)) if ids[row]]
        points = torch.zeros(len(ids), *self._shape)
        points[rows] = embed_in_batches(
            self._states, [ids[row] for row in rows], self._shape, self._model.device
        )
        return points

    def pool(self, z: Tensor) -> Tensor:
        return rank_mean(z, self._shape)

    def decode(
        self, points: Tensor, prompt: str | Sequence[str], max_new_tokens: int = 64
    ) -> list[str]:
        """What follows the prompt, a blank line and the slots; or, in the question style, the
        reply to the chat turn "Document: ", the slots, a blank line and the prompt."""
        points, prompts = checked_request(points, self._shape, prompt)
        return self.decode_variants([self] * len(points), points, prompts, max_new_tokens)

    def decode_variants(
        self,
        variants: Sequence["ActPatch"],
        points: Tensor,
        prompts: Sequence[str],
        max_new_tokens: int,
    ) -> list[str]:
        """Decode each point under its own variant of this space, in shared batches."""
        points, prompts = checked_request(points, self._shape, prompts)
        model, asked = self._model, list(zip(variants, prompts, strict=True))
        # Ids are joined, not strings: a tokenizer would merge the placeholders.
        slot = model.tokenize([_PLACEHOLDER])[0][-1:]
        around = {(variant, text): variant._around_slots(text) for variant, text in set(asked)}
        ids, places = [], []
        for variant, text in asked:
            before, after = around[variant, text]
            ids.append(before + slot * variant._slots + after)
            # The padding is on the left, so the slots are found by counting back from the end.
            places.append(slice(-len(after) - variant._slots, -len(after) or None))

        @contextmanager
        def steer(rows: list[int]) -> Iterator[_Patches]:
            patches = _Patches()
            for position, row in enumerate(rows):
                if points[row].any():
                    patches.add(variants[row]._layer, position, places[row], points[row, 0])
            with patches.attached(model.blocks):
                yield patches

        return model.generate(ids, max_new_tokens, steer)

    def _around_slots(self, prompt: str) -> list[list[int]]:
        if self._style == "continuation":
            return [*self._model.tokenize([f"{prompt.rstrip()}\n\n"], special_tokens=True), []]
        turn = self._model.user_turn(f"Document: {_GAP}\n\n{prompt}")
        return self._model.tokenize(turn.split(_GAP, 1))

    def _states(self, texts: list[list[int]]) -> Tensor:
        pooled = []

        def keep(layer: int, states: Tensor) -> None:
            if layer == self._layer:
                for row, ids in zip(states, texts, strict=True):
                    pooled.append(self._pooled(row[: len(ids)].float()))

        self._model.read(texts, self._layer, keep)
        return torch.stack(pooled)

    def _pooled(self, states: Tensor) -> Tensor:
        if self._pooling == "none":
            # A text with fewer tokens than slots starts over.
            return states.repeat(self._slots, 1)[: self._slots]
        return states.mean(0) if self._pooling == "mean" else states[-1]


class _Patches:
    """Overwrites the slots in the blocks' inputs, during the pass over the prompts only."""

    def __init__(self) -> None:
        self._waiting: dict[int, list[tuple[int, slice, Tensor]]] = defaultdict(list)

    def add(self, layer: int, row: int, slots: slice, vector: Tensor) -> None:
        self._waiting[layer].append((row, slots, vector))

    @contextmanager
    def attached(self, blocks: nn.ModuleList) -> Iterator[None]:
        with ExitStack() as hooks:
            for layer in self._waiting:
                hook = partial(self._overwrite, layer)
                hooks.enter_context(blocks[layer].register_forward_pre_hook(hook))
            yield

    def keep(self, rows: Tensor) -> None:
        """Rows are dropped only after the patches have been made."""

    def _overwrite(
        self, layer: int, _: nn.Module, inputs: tuple[Tensor, ...]
    ) -> tuple[Tensor, ...]:
        if layer not in self._waiting:
            return inputs
        states = inputs[0].clone()
        for row, slots, vector in self._waiting.pop(layer):
            states[row, slots] = send(vector, states.device)
        return states, *inputs[1:]
