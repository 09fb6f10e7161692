"""g_θ(V)_l = a_l · V_l · R · diag(σ), and its exact inverse (appendix C)."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from doc2lora_lab.transform.rotation import skew_exp


class Transform(nn.Module):
    """Acts on points [n, layers, rank, channels] and on pooled points [n, layers, channels].

    The rotation comes before the scaling: after it, no cosine would depend on it.
    """

    def __init__(self, layers: int, channels: int) -> None:
        super().__init__()
        # All zeros is the identity.
        self.generator = nn.Parameter(torch.zeros(channels, channels))
        self.log_sigma = nn.Parameter(torch.zeros(channels))
        self.log_a = nn.Parameter(torch.zeros(layers))

    def rotation(self) -> Tensor:
        """R in float64, orthogonal to well below float32's precision, so the round trip holds."""
        generator = self.generator.double()
        return torch.linalg.matrix_exp(generator - generator.T)

    def channel_map(self, angle: float | None = None) -> Tensor:
        """C = R · diag(σ). `angle` is as in `skew_exp`."""
        return skew_exp(self.generator - self.generator.T, angle) * self.log_sigma.exp()

    def forward(self, v: Tensor) -> Tensor:
        rotated = v.double() @ self.rotation()
        return (rotated * self._scales(v)).to(v.dtype)

    def inverse(self, v: Tensor) -> Tensor:
        return (v.double() / self._scales(v) @ self.rotation().T).to(v.dtype)

    def weigh_layers(self, pooled: Tensor, average: bool) -> Tensor:
        """a_l · V_l; with `average`, their mean [n, 1, channels], to which C is applied once."""
        a = self.log_a.exp()
        return (a @ pooled / len(a))[:, None] if average else pooled * a[:, None]

    def save(self, path: Path) -> None:
        save_file({name: p.detach().cpu() for name, p in self.named_parameters()}, path)

    @classmethod
    def load(cls, path: Path) -> "Transform":
        state = load_file(path)
        transform = cls(len(state["log_a"]), len(state["log_sigma"]))
        transform.load_state_dict(state)
        return transform.requires_grad_(False)

    def _scales(self, v: Tensor) -> Tensor:
        """a_l · σ, shaped to multiply `v`."""
        scales = (self.log_a.double()[:, None] + self.log_sigma.double()).exp()
        return scales[:, None] if v.ndim == 4 else scales
