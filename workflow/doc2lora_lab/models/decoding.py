"""Greedy decoding of one batch. A model's sampling settings and penalties are never read."""

import inspect
from collections.abc import Collection, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from transformers.cache_utils import DynamicCache, DynamicLayer

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.batching import pad

# Dropping rows copies the cache and the adapters, so it waits until this share has finished.
_SHARE_WORTH_DROPPING = 1 / 8
_PREFIX_WORTH_SHARING = 16
_PLACES_RESERVED = 16


class RowHooks(Protocol):
    """Hooks that treat each row of a batch differently."""

    def keep(self, rows: Tensor) -> None:
        """Go on with these rows of the current batch."""
        ...


def greedy(
    model: Any,
    prompts: Sequence[Tensor],
    max_new_tokens: int,
    end_ids: Collection[int],
    hooks: RowHooks | None,
) -> list[list[int]]:
    """The new tokens after each prompt (input embeddings [T, H]), the end token included.

    With hooks, the first forward pass holds the whole prompts, padded on the left.
    """
    cache = DynamicCache(config=model.config)
    plain = [type(layer) is DynamicLayer for layer in cache.layers]
    # Other models may size their masks without asking the cache.
    if model.is_backend_compatible():
        cache.layers = [
            _ReservedLayer() if is_plain else layer
            for layer, is_plain in zip(cache.layers, plain, strict=True)
        ]
    # transformers 5 renamed this argument along the way.
    renamed = "cache" in inspect.signature(model.forward).parameters
    options = {
        "cache" if renamed else "past_key_values": cache,
        "use_cache": True,
        # An index, not the count 1: given a strided slice, torch copies the whole frozen output
        # matrix once for every row.
        "logits_to_keep": torch.tensor([-1], device=model.device),
    }

    # The padding then lies behind the prefix, where a sliding window would count it.
    shared = _shared_prefix(prompts) if hooks is None and all(plain) else 0
    if shared:
        model(inputs_embeds=prompts[0][None, :shared], **options)
        cache.reorder_cache(torch.zeros(len(prompts), dtype=torch.long, device=model.device))
    inputs, mask = pad([prompt[shared:] for prompt in prompts], "left")
    mask = nn.functional.pad(mask, (shared, 0), value=True)
    positions = (mask.cumsum(1) - 1).clamp(min=0)[:, shared:]

    replies: list[list[int]] = [[] for _ in prompts]
    in_batch = replies
    for _ in range(max_new_tokens):
        best, tokens = model(
            inputs_embeds=inputs, attention_mask=mask, position_ids=positions, **options
        ).logits.max(-1)
        if not best.isfinite().all():
            raise InputError(
                f"Decoding overflowed in {model.dtype}. Use bfloat16 or float32, and points of "
                "about the size that embedding gives."
            )
        for reply, token in zip(in_batch, tokens[:, 0].tolist(), strict=True):
            if not reply or reply[-1] not in end_ids:
                reply.append(token)
        unfinished = [row for row, reply in enumerate(in_batch) if reply[-1] not in end_ids]
        if not unfinished:
            break
        if len(unfinished) <= (1 - _SHARE_WORTH_DROPPING) * len(in_batch):
            in_batch = [in_batch[row] for row in unfinished]
            rows = torch.tensor(unfinished, device=model.device)
            tokens, mask, positions = tokens[rows], mask[rows], positions[rows]
            cache.reorder_cache(rows)
            if hooks:
                hooks.keep(rows)
        inputs = model.get_input_embeddings()(tokens)
        mask = nn.functional.pad(mask, (0, 1), value=True)
        positions = positions[:, -1:] + 1
    return replies


def _shared_prefix(prompts: Sequence[Tensor]) -> int:
    """How many leading positions to run once for all prompts. Each keeps at least its last."""
    length = min(map(len, prompts)) - 1
    same = torch.ones(length, dtype=torch.bool, device=prompts[0].device)
    for prompt in prompts[1:]:
        same &= (prompt[:length] == prompts[0][:length]).all(-1)
    shared = int(same.cumprod(0).sum())
    return shared if len(prompts) > 1 and shared >= _PREFIX_WORTH_SHARING else 0


class _ReservedLayer(DynamicLayer):
    """Writes keys and values in place. The stock layer copies all of them for every new token.

    Attention is handed the free places too, masked: a CPU would first copy a slice without them.
    """

    keys: Tensor
    values: Tensor

    def __init__(self) -> None:
        super().__init__()
        self._length = 0

    def get_seq_length(self) -> int:
        return self._length

    def get_mask_sizes(self, query_length: int) -> tuple[int, int]:
        needed = self._length + query_length
        if query_length > 1 or not self._length:
            return needed, 0
        places = self.keys.shape[2]
        return places + (_PLACES_RESERVED if needed > places else 0), 0

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        places, _offset = self.get_mask_sizes(keys.shape[2])
        start, self._length = self._length, self._length + keys.shape[2]
        if not start:
            self.lazy_initialization(keys, values)
            self.keys, self.values = keys.contiguous(), values.contiguous()
            return self.keys, self.values
        if more := places - self.keys.shape[2]:
            self.keys = nn.functional.pad(self.keys, (0, 0, 0, more))
            self.values = nn.functional.pad(self.values, (0, 0, 0, more))
        self.keys[:, :, start : self._length] = keys
        self.values[:, :, start : self._length] = values
        return self.keys, self.values
