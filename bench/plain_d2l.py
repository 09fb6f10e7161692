"""The released hypernetwork written as the formulas stand, for whole batches and all layers."""

import torch
from torch import Tensor
from torch.nn import functional as F

from doc2lora_lab.models.d2l.checkpoint import Checkpoint


class PlainHypernetwork:
    """The perceiver runs in `dtype` and what follows it in float32, as in the original."""

    def __init__(self, checkpoint: Checkpoint, device: str, dtype: torch.dtype) -> None:
        prefix = "aggregator.perceiver."
        self._sizes, self._head = checkpoint.sizes, checkpoint.head.to(device)
        self._w = {
            key.removeprefix(prefix): tensor.to(device, dtype if prefix in key else torch.float32)
            for key, tensor in checkpoint.tensors.items()
        }

    def __call__(self, features: Tensor, mask: Tensor) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Embeddings and their adapters, from features [n, L, T, H] and real tokens [n, T]."""
        w, (texts, layers) = self._w, features.shape[:2]
        context = self._glu(features.flatten(0, 1), "modality_projection")
        mask = mask.repeat_interleave(layers, 0)[:, None, None]
        encoded = self._stack("encoder", self._sizes.blocks, context, mask)
        x = self._stack("decoder", 1, encoded, None).unflatten(0, (texts, layers)).float()
        for name in (f"layers.{index}.layers" for index in range(self._sizes.pre_head_layers)):
            t = F.layer_norm(x, x.shape[-1:], w[f"{name}.0.weight"], w[f"{name}.0.bias"])
            t = (
                torch.einsum("nlri,lio->nlro", t, w[f"{name}.1.weight"])
                + w[f"{name}.1.bias"][:, :, 0]
            )
            t = torch.einsum("nlri,lio->nlro", F.silu(t), w[f"{name}.3.weight"])
            t = t + w[f"{name}.3.bias"][:, :, 0]
            x = x + F.layer_norm(t, t.shape[-1:], w[f"{name}.4.weight"], w[f"{name}.4.bias"])
        z = F.normalize(x, dim=-1)
        return z, self._head(z)

    def _stack(self, stack: str, depth: int, context: Tensor, mask: Tensor | None) -> Tensor:
        x = self._w[f"{stack}.latents_q"].expand(len(context), -1, -1)
        for block in (f"{stack}.layers.{index}" for index in range(depth)):
            c = self._rms(context, f"{block}.input_context_layernorm")
            latents = self._rms(x, f"{block}.input_latents_layernorm")
            q, k, v = (
                self._linear(rows, f"{block}.self_attn.{name}_proj")
                .unflatten(-1, (-1, 128))
                .transpose(1, 2)
                for rows, name in [(latents, "q"), (c, "k"), (c, "v")]
            )
            heads = F.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)
            attended = self._linear(heads.transpose(1, 2).flatten(2), f"{block}.self_attn.o_proj")
            x = x + self._rms(attended, f"{block}.post_attention_layernorm")
            update = self._glu(self._rms(x, f"{block}.pre_ff_layernorm"), f"{block}.mlp")
            x = x + self._rms(update, f"{block}.post_ff_layernorm")
        return self._rms(x, f"{stack}.layernorm")

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return F.linear(x, self._w[f"{name}.weight"])

    def _glu(self, x: Tensor, name: str) -> Tensor:
        hidden = F.silu(self._linear(x, f"{name}.gate_proj")) * self._linear(x, f"{name}.up_proj")
        return self._linear(hidden, f"{name}.down_proj")

    def _rms(self, x: Tensor, name: str) -> Tensor:
        return F.rms_norm(x, x.shape[-1:], self._w[f"{name}.weight"], eps=1e-6)
