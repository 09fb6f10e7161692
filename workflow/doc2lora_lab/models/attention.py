"""Attention as plain matrix products. On a CPU, torch's fused kernel takes about twice as long."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from doc2lora_lab.models.devices import keep_freed_memory

_NAME = "plain_products"
_QUERIES_AT_ONCE = 128


def tune_for_cpu(model: Any) -> None:
    """Keep freed memory, and replace sdpa if the model lets its attention be chosen."""
    if model.device.type != "cpu":
        return
    keep_freed_memory()
    # Scores and masks would overflow in float16. The fused kernel holds them in float32.
    if model.dtype == torch.float16:
        return
    if model.config._attn_implementation == "sdpa" and model.is_backend_compatible():
        model.set_attn_implementation(_NAME)


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, causal: bool) -> Tensor:
    """Scaled queries [n, heads, Q, e] over keys and values [n, groups, K, e], as [n, Q, heads, e].

    `mask` [n, 1, Q, K] is true where a query may look. With `causal`, query i sees keys 0 to i.
    """
    (texts, heads, queries, size), groups = query.shape, key.shape[1]
    key, value = key.contiguous(), value.contiguous()
    output = query.new_empty(texts, queries, heads, value.shape[-1])
    # Not -inf, which would give NaN for a padding token that sees nothing.
    lowest = torch.finfo(query.dtype).min
    for start in range(0, queries, _QUERIES_AT_ONCE):
        rows = slice(start, min(start + _QUERIES_AT_ONCE, queries))
        count, seen = rows.stop - start, rows.stop if causal else key.shape[2]
        if mask is not None and count < queries:
            seen -= int(mask[:, :, rows].flatten(0, 2).any(0).flip(0).byte().argmax())
        # The heads of a group are more rows against the same keys, which are never repeated.
        scores = query[:, :, rows].reshape(texts, groups, -1, size) @ key[:, :, :seen].mT
        by_head = scores.view(texts, heads, count, seen)
        if causal:
            by_head[..., start:] += query.new_full((count, count), lowest).triu_(1)
        elif mask is not None:
            by_head += torch.where(mask[:, :, rows, :seen], query.new_zeros(()), lowest)
        mixed = scores.softmax(-1) @ value[:, :, :seen]
        output[:, rows] = mixed.view(texts, heads, count, -1).transpose(1, 2)
    return output


def _forward(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    **given: Any,
) -> tuple[Tensor, None]:
    mask = attention_mask
    unusual = any(given.get(name) is not None for name in ("position_bias", "softcap"))
    if unusual or torch.is_grad_enabled() or (mask is not None and mask.dtype != torch.bool):
        return sdpa_attention_forward(module, query, key, value, mask, **given)
    # As with sdpa, transformers leaves out a mask that is causal and nothing more.
    causal = given.get("is_causal")
    causal = getattr(module, "is_causal", True) if causal is None else causal
    causal = causal and mask is None and query.shape[2] > 1
    if mask is not None:
        mask = mask.expand(-1, -1, query.shape[2], -1)
    scale = given.get("scaling") or query.shape[-1] ** -0.5
    return attend(query * scale, key, value, mask, causal), None


AttentionInterface.register(_NAME, _forward)
AttentionMaskInterface.register(_NAME, sdpa_mask)
