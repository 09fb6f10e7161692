"""Greedy decoding of one batch. A model's sampling settings and penalties are never read."""

import inspect
from collections.abc import Collection, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from transformers.cache_utils import DynamicCache, DynamicLayer

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.batching import pad
from doc2lora_lab.models.devices import send

# Dropping rows copies the cache and the adapters, so it waits until this share has finished.
_SHARE_WORTH_DROPPING = 1 / 8
_PREFIX_WORTH_SHARING = 16
_PLACES_RESERVED = 16
# A GPU stands still while the host reads its tokens, so finished rows run on for a few steps.
_TOKENS_BETWEEN_WAITS = 8
_MOST_TOKENS = 131_072
_OVERFLOWED = -1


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
        "logits_to_keep": send(torch.tensor([-1]), model.device),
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
    unread: list[Tensor] = []
    at_once = 1 if model.device.type == "cpu" else _TOKENS_BETWEEN_WAITS
    for count in range(1, max_new_tokens + 1):
        best, tokens = model(
            inputs_embeds=inputs, attention_mask=mask, position_ids=positions, **options
        ).logits.max(-1)
        unread.append(tokens.masked_fill(~best.isfinite(), _OVERFLOWED))
        if len(unread) == at_once or count == max_new_tokens:
            for reply, new in zip(in_batch, torch.cat(unread, 1).tolist(), strict=True):
                _extend(reply, new, end_ids, model.dtype)
            unread.clear()
            unfinished = [row for row, reply in enumerate(in_batch) if reply[-1] not in end_ids]
            if not unfinished:
                break
            if len(unfinished) <= (1 - _SHARE_WORTH_DROPPING) * len(in_batch):
                in_batch = [in_batch[row] for row in unfinished]
                rows = send(torch.tensor(unfinished), model.device)
                tokens, mask, positions = tokens[rows], mask[rows], positions[rows]
                cache.reorder_cache(rows)
                if hooks:
                    hooks.keep(rows)
        inputs = model.get_input_embeddings()(tokens)
        mask = nn.functional.pad(mask, (0, 1), value=True)
        positions = positions[:, -1:] + 1
    return replies


def _extend(reply: list[int], new: list[int], end_ids: Collection[int], dtype: torch.dtype) -> None:
    """Add the new tokens to a reply, up to its end token."""
    for token in new:
        if reply and reply[-1] in end_ids:
            return
        if token == _OVERFLOWED:
            raise InputError(
                f"Decoding overflowed in {dtype}. Use bfloat16 or float32, and points of "
                "about the size that embedding gives."
            )
        reply.append(token)


def batch_limits(model: Any) -> tuple[int, int]:
    """The most tokens, replies included, and the most rows to decode at once.

    On a GPU the cache may take half of what the weights leave. That depends on the card and not
    on what is free just now, so the same job makes the same batches.
    """
    if model.device.type != "cuda":
        return 16_384, 128
    memory = torch.cuda.get_device_properties(model.device).total_memory
    return cache_budget(model, memory), 256


def cache_budget(model: Any, memory: int) -> int:
    """How many tokens' keys and values fit in half of the `memory` that the weights leave."""
    config = model.config.get_text_config()
    heads = config.num_attention_heads
    size = getattr(config, "head_dim", None) or config.hidden_size // heads
    values = 2 * config.num_hidden_layers * getattr(config, "num_key_value_heads", heads) * size
    left = memory - sum(weight.nbytes for weight in model.parameters())
    return max(1, min(_MOST_TOKENS, left // 2 // (values * model.dtype.itemsize)))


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
    # Otherwise transformers asks the device at every step whether the mask can be left out.
    is_compileable = True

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
