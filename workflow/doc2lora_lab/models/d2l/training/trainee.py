"""The head in the form in which it is trained, and its loss."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from doc2lora_lab.models.adapters import attach_adapters
from doc2lora_lab.models.batching import pad
from doc2lora_lab.models.d2l.head import Head
from doc2lora_lab.models.d2l.small import FrontEnd
from doc2lora_lab.models.d2l.training.examples import Example
from doc2lora_lab.models.d2l.training.initialisation import ADAPTED_MODULE, Gates
from doc2lora_lab.models.language_model import LanguageModel

_CONTENT_SURPRISAL = 6.0
"""Tokens rarer than this, about 1 in 400, count as content."""
_FIRST_GAINS = (0.12, 0.03)
"""The initial gains of the two word maps in the last layer. They fall to 0 at the middle layer."""


class Trainee(nn.Module):
    """A head whose parameters are all of size about 1, so that one learning rate suits all layers.

    B is each closed-form word map times a learned gain per layer, plus a free matrix.
    """

    word_maps: Tensor
    unit_a: Tensor
    unit_b: Tensor

    def __init__(self, front_end: FrontEnd, gates: Gates, word_maps: Tensor) -> None:
        super().__init__()
        _, layers, width, hidden = word_maps.shape
        rank, mlp = len(front_end.constant), gates.rows.shape[-1]
        unit_a = gates.rows[:, 0].square().mean(-1).sqrt()
        rows = gates.rows / unit_a[:, None, None]
        ramp = torch.linspace(-1, 1, layers).clamp(min=0)
        self.register_buffer("word_maps", word_maps)
        self.register_buffer("unit_a", unit_a)
        self.register_buffer("unit_b", gates.stream)
        self.gains = nn.Parameter(torch.outer(torch.tensor(_FIRST_GAINS), ramp))
        self.gates = nn.Parameter(rows[:, :1].repeat(1, rank, 1) / front_end.constant.sum())
        self.free_a = nn.ParameterList(torch.zeros(width, mlp) for _ in range(layers))
        self.free_b = nn.ParameterList(torch.zeros(width, hidden) for _ in range(layers))
        self.bias_a = nn.Parameter(rows)
        self.bias_b = nn.Parameter(torch.zeros(layers, rows.shape[1], hidden))

    def optimizers(self, rate: float) -> list[torch.optim.Optimizer]:
        """Muon for the matrices, whose gradients are dominated by a few directions; else Adam."""
        matrices: list[dict[str, Any]] = [
            {"params": self.free_a, "lr": rate * 3},
            {"params": self.free_b},
        ]
        others = [
            {"params": [self.gains], "lr": rate / 2},
            {"params": [self.gates, self.bias_a], "lr": rate * 10},
            {"params": [self.bias_b], "lr": rate / 2},
        ]
        return [
            torch.optim.Muon(
                matrices, rate, weight_decay=0.1, momentum=0.9, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.Adam(others, betas=(0.9, 0.98)),
        ]

    def head_tensors(self) -> dict[str, Tensor]:
        """The tensors of the `Head` that this stands for, differentiable in the parameters."""
        rank = self.gates.shape[1]
        a = torch.cat([self.gates, torch.stack(list(self.free_a))], dim=1)
        b = torch.stack(list(self.free_b)) + (self.gains[..., None, None] * self.word_maps).sum(0)
        # The constant channels add nothing to B, so renormalising a mixture scales no constant.
        b = nn.functional.pad(b, (0, 0, rank, 0))
        return {
            "weight": torch.cat([a, b], dim=-1),
            "scaler_a": self.unit_a[:, None].repeat(1, rank),
            "scaler_b": self.unit_b[:, None].repeat(1, rank),
            "bias_a": self.bias_a * self.unit_a[:, None, None],
            "bias_b": self.bias_b * self.unit_b[:, None, None],
        }

    def head(self, strength: float) -> Head:
        tensors = {name: tensor.detach().cpu() for name, tensor in self.head_tensors().items()}
        tensors["scaler_b"] = strength * tensors["scaler_b"]
        return Head(**tensors, lora_alpha=1.0)  # type: ignore[arg-type]

    def forward(self, z: Tensor) -> tuple[Tensor, Tensor]:
        tensors = self.head_tensors()
        return torch.func.functional_call(Head(**tensors, lora_alpha=1.0), tensors, (z,))  # type: ignore[arg-type]


def answer_losses(
    base: LanguageModel,
    batch: Sequence[Example],
    a: Tensor,
    b: Tensor,
    surprisal: Tensor,
    rarity: float,
    repetition: float,
) -> tuple[Tensor, Tensor]:
    """The training loss and the plain cross-entropy, each summed over the answers' tokens.

    Greedy decoding of a small model drifts to common words and loops. So rare tokens weigh more,
    and repeating a content token out of turn is penalised (unlikelihood; Welleck et al., 2020).
    """
    ids, present = pad([torch.tensor(row.prompt + row.answer) for row in batch], "right")
    starts = torch.tensor([len(row.prompt) for row in batch])
    answering = (present & (torch.arange(ids.shape[1]) >= starts[:, None]))[:, 1:].to(base.device)
    inputs, following = ids[:, :-1].to(base.device), ids[:, 1:].to(base.device)
    # Padding is on the right, where causal attention never looks, so no mask is needed.
    a, b = a.to(base.dtype), b.to(base.dtype)
    with attach_adapters(base.modules(ADAPTED_MODULE), a, b, 1.0), _plain_attention():
        states = base.model.base_model(input_ids=inputs, use_cache=False).last_hidden_state
    logits = base.model.get_output_embeddings()(states[answering])

    row, position = answering.nonzero(as_tuple=True)
    targets, others = following[answering], following[row]
    log_p = logits.log_softmax(-1, dtype=torch.float32).gather(1, others)
    cross_entropy = -log_p.gather(1, position[:, None])[:, 0]
    weights = (surprisal[targets] / _CONTENT_SURPRISAL) ** rarity
    weights = weights.masked_fill(targets == base.end_ids[0], 1.0)

    earlier = answering[row] & (
        torch.arange(others.shape[1], device=row.device) < position[:, None]
    )
    repeats = earlier & (others != targets[:, None]) & (surprisal[others] > _CONTENT_SURPRISAL)
    unlikelihood = -torch.log1p(-log_p[repeats].exp().clamp(max=0.999)).sum()
    return weights @ cross_entropy + repetition * unlikelihood, cross_entropy.sum().detach()


@contextmanager
def _plain_attention() -> Iterator[None]:
    """Matrix products in the model's precision. On a CPU the fused kernel's backward is slow."""
    allow = torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp
    allowed = torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed()
    allow(True)
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        allow(allowed)
