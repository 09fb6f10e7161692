"""From an embedding to the LoRA factors of every block's `down_proj`."""

import torch
from torch import Tensor, nn


class Head(nn.Module):
    """The last stage of a hypernetwork: linear in the embedding, plus a constant adapter.

    `weight` is [L, d, I + H] and the scalers are [L, r]. The constant ("bias") adapter,
    [L, r_b, I] and [L, r_b, H], may be absent; the base model's `hidden_size` H, which says where
    A ends and B begins, must then be given. Updates are scaled by `lora_alpha` itself, not by
    `lora_alpha / r`.
    """

    def __init__(
        self,
        weight: Tensor,
        scaler_a: Tensor,
        scaler_b: Tensor,
        bias_a: Tensor | None,
        bias_b: Tensor | None,
        lora_alpha: float,
        hidden_size: int | None = None,
    ) -> None:
        super().__init__()
        if bias_b is not None:
            hidden_size = bias_b.shape[-1]
        if hidden_size is None:
            raise ValueError("A head without a bias adapter needs hidden_size.")
        self.weight = nn.Parameter(weight)
        self.scaler_a, self.scaler_b = nn.Parameter(scaler_a), nn.Parameter(scaler_b)
        self.bias_a = None if bias_a is None else nn.Parameter(bias_a)
        self.bias_b = None if bias_b is None else nn.Parameter(bias_b)
        self.lora_alpha = lora_alpha
        self.mlp_size, self.hidden_size = weight.shape[-1] - hidden_size, hidden_size

    @property
    def point_shape(self) -> tuple[int, int, int]:
        """Layers, rank and channels of the embeddings that this head reads."""
        return len(self.weight), self.scaler_a.shape[1], self.weight.shape[1]

    def forward(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """A [n, L, r + r_b, I] and B [n, L, r + r_b, H] for embeddings [n, L, r, d]."""
        return self._factors(z, slice(None))

    @torch.no_grad()
    def for_decoding(self, z: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """The same in `dtype`, made and laid out layer by layer, with no full-size temporaries."""
        layers, rank, _ = self.point_shape
        rank += 0 if self.bias_a is None else self.bias_a.shape[1]
        a, b = (
            z.new_empty(layers, len(z), rank, width, dtype=dtype).transpose(0, 1)
            for width in (self.mlp_size, self.hidden_size)
        )
        for layer in range(layers):
            one = slice(layer, layer + 1)
            a[:, one], b[:, one] = self._factors(z, one)
        return a, b

    def for_chunks(self, z: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """One adapter for all of `z`: each chunk's rows in turn, then the constant rows once."""
        rank = self.point_shape[1]
        a, b = (
            torch.cat([*factor[:, :, :rank], factor[0, :, rank:]], dim=1)[None]
            for factor in self.for_decoding(z, dtype)
        )
        return a, b

    def _factors(self, z: Tensor, layers: slice) -> tuple[Tensor, Tensor]:
        def factor(rows: Tensor, scaler: Tensor, bias: Tensor | None) -> Tensor:
            rows = rows * scaler[layers, :, None]
            if bias is None:
                return rows
            return torch.cat([rows, bias[layers].expand(len(z), -1, -1, -1)], dim=2)

        rows = torch.einsum("nlrd,ldo->nlro", z[:, layers], self.weight[layers])
        a, b = rows.split([self.mlp_size, self.hidden_size], dim=-1)
        return factor(a, self.scaler_a, self.bias_a), factor(b, self.scaler_b, self.bias_b)
