"""The released hypernetworks, from a base model's token states to the embedding."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

# No checkpoint records these; they hold whatever the number of channels.
_HEADS, _KEY_VALUE_HEADS, _HEAD_SIZE = 16, 4, 128
_PREFIX = "aggregator.perceiver."
_BLOCK_NORMS = ("input_latents", "input_context", "post_attention", "pre_ff", "post_ff")


class PerceiverSizes(NamedTuple):
    layers: int
    hidden_size: int
    rank: int
    channels: int
    queries: int
    blocks: int
    pre_head_layers: int

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The tensors of a checkpoint that come before the head."""
        d, layers = self.channels, self.layers
        block: dict[str, tuple[int, ...]] = {
            **{f"{norm}_layernorm.weight": (d,) for norm in _BLOCK_NORMS},
            "self_attn.q_proj.weight": (_HEADS * _HEAD_SIZE, d),
            "self_attn.k_proj.weight": (_KEY_VALUE_HEADS * _HEAD_SIZE, d),
            "self_attn.v_proj.weight": (_KEY_VALUE_HEADS * _HEAD_SIZE, d),
            "self_attn.o_proj.weight": (d, _HEADS * _HEAD_SIZE),
            **_glu_shapes("mlp", d, d),
        }
        shapes = _glu_shapes(f"{_PREFIX}modality_projection", self.hidden_size, d)
        for stack, rows, depth in ("encoder", self.queries, self.blocks), ("decoder", self.rank, 1):
            shapes[f"{_PREFIX}{stack}.latents_q"] = (rows, d)
            shapes[f"{_PREFIX}{stack}.layernorm.weight"] = (d,)
            for index in range(depth):
                shapes |= {f"{_PREFIX}{stack}.layers.{index}.{key}": block[key] for key in block}
        pre_head: dict[str, tuple[int, ...]] = {
            **dict.fromkeys(["0.weight", "0.bias", "4.weight", "4.bias"], (d,)),
            "1.weight": (layers, d, 4 * d),
            "1.bias": (1, layers, 1, 1, 4 * d),
            "3.weight": (layers, 4 * d, d),
            "3.bias": (1, layers, 1, 1, d),
        }
        for index in range(self.pre_head_layers):
            shapes |= {f"layers.{index}.layers.{key}": pre_head[key] for key in pre_head}
        return shapes


def _glu_shapes(name: str, inputs: int, outputs: int) -> dict[str, tuple[int, ...]]:
    return {
        f"{name}.gate_proj.weight": (4 * inputs, inputs),
        f"{name}.up_proj.weight": (4 * inputs, inputs),
        f"{name}.down_proj.weight": (outputs, 4 * inputs),
    }


class Perceiver:
    """Matrix products run in `dtype`; norms, residuals and the pre-head layers in float32."""

    def __init__(
        self,
        tensors: Mapping[str, Tensor],
        sizes: PerceiverSizes,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self._sizes, self._dtype = sizes, dtype
        self._weights = {
            key.removeprefix(_PREFIX): tensor.to(
                device, dtype if key.endswith("_proj.weight") else torch.float32
            )
            for key, tensor in tensors.items()
        }

    def project(self, features: Tensor) -> Tensor:
        """One layer's token states [n, T, H] as context [n, T, d]."""
        return self._glu(features, "modality_projection")

    def standardize(self, context: Tensor) -> Tensor:
        """The part of the context's RMS norm that all blocks have in common."""
        return F.rms_norm(context.float(), context.shape[-1:], eps=1e-6).to(self._dtype)

    def resample(self, context: Tensor, mask: Tensor) -> Tensor:
        """Rows [n, L, r, d] from standardised context [n, L, T, d] and its real tokens [n, T]."""
        texts, layers = context.shape[:2]
        bias = torch.where(mask, context.new_zeros(()), -torch.inf)
        bias = bias.repeat_interleave(layers, dim=0)[:, None]
        encoded = self._stack("encoder", self._sizes.blocks, context.flatten(0, 1), bias)
        rows = self._stack("decoder", 1, self.standardize(encoded), None)
        return rows.unflatten(0, (texts, layers))

    def pre_head(self, rows: Tensor) -> Tensor:
        """Residual MLPs on rows [n, L, r, d], with separate weights for each layer."""

        def norm(x: Tensor, name: str) -> Tensor:
            weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
            return F.layer_norm(x, x.shape[-1:], weight, bias)

        def linear(x: Tensor, name: str) -> Tensor:
            weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
            return torch.einsum("nlri,lio->nlro", x, weight) + bias[:, :, 0]

        for index in range(self._sizes.pre_head_layers):
            name = f"layers.{index}.layers"
            hidden = F.silu(linear(norm(rows, f"{name}.0"), f"{name}.1"))
            rows = rows + norm(linear(hidden, f"{name}.3"), f"{name}.4")
        return rows

    def _stack(self, stack: str, depth: int, context: Tensor, bias: Tensor | None) -> Tensor:
        x = self._weights[f"{stack}.latents_q"].expand(len(context), -1, -1)
        for index in range(depth):
            block = f"{stack}.layers.{index}"
            queries = self._rms(x, f"{block}.input_latents_layernorm")
            attended = self._attend(queries, context, bias, block)
            x = x + self._rms(attended, f"{block}.post_attention_layernorm")
            update = self._glu(self._rms(x, f"{block}.pre_ff_layernorm"), f"{block}.mlp")
            x = x + self._rms(update, f"{block}.post_ff_layernorm")
        return self._rms(x, f"{stack}.layernorm")

    def _attend(self, x: Tensor, context: Tensor, bias: Tensor | None, block: str) -> Tensor:
        """Cross-attention that never forms a token's key or value.

        q·(c Wkᵀ) = (q Wk)·c, and a weighted sum of c Wvᵀ is that of c, times Wvᵀ. There are far
        fewer queries than tokens, so the projections are cheaper on the queries' side.
        """
        texts, rows, channels = x.shape
        gain = self._weights[f"{block}.input_context_layernorm.weight"]
        to_key, to_value = (
            (self._weights[f"{block}.self_attn.{name}.weight"] * (gain * scale))
            .to(self._dtype)
            .view(_KEY_VALUE_HEADS, _HEAD_SIZE, channels)
            for name, scale in [("k_proj", _HEAD_SIZE**-0.5), ("v_proj", 1)]
        )
        # b: text, q: query, g: key/value head, h: query head of that group, e: its size, d: channel
        queries = self._linear(x, f"{block}.self_attn.q_proj")
        queries = queries.view(texts, rows, _KEY_VALUE_HEADS, -1, _HEAD_SIZE)
        queries = torch.einsum("bqghe,ged->bqghd", queries, to_key)
        # Plain products: at this width the fused attention kernel is slower on a CPU.
        scores = queries.flatten(1, 3) @ context.mT
        if bias is not None:
            scores += bias
        pooled = scores.softmax(-1) @ context
        heads = torch.einsum("bqghd,ged->bqghe", pooled.view(queries.shape), to_value)
        return self._linear(heads.flatten(2), f"{block}.self_attn.o_proj")

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return F.linear(x.to(self._dtype), self._weights[f"{name}.weight"])

    def _glu(self, x: Tensor, name: str) -> Tensor:
        gate = F.silu(self._linear(x, f"{name}.gate_proj"), inplace=True)
        return self._linear(gate.mul_(self._linear(x, f"{name}.up_proj")), f"{name}.down_proj")

    def _rms(self, x: Tensor, name: str) -> Tensor:
        return F.rms_norm(x.float(), x.shape[-1:], self._weights[f"{name}.weight"], eps=1e-6)
