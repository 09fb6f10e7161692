"""Training g_θ at the size of Qwen3-4B's pooled points."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional as F

from bench.comparison import Comparison, DisagreementError, Measurement, Work
from doc2lora_lab.transform.model import Transform
from doc2lora_lab.transform.recipe import Recipe
from doc2lora_lab.transform.training import _save, train

Trained = tuple[list[float], np.ndarray]
"""Each step's loss, and how far each parameter has moved."""


class TransformStep(Comparison):
    work = "One g_θ step at 256 × 36 × 512"
    against = "the formula written directly in torch"
    target = 1.5
    uses_gpu = True

    @property
    def recipe(self) -> Recipe:
        if self.quick:
            return Recipe(steps=3, batch_size=16)
        return Recipe(steps=16 if self.device == "cpu" else 200)

    def inputs(self) -> tuple[np.ndarray, np.ndarray]:
        """Vectors as the store holds them, and tuples whose positive resembles their anchor."""
        papers, *shape = (64, 3, 32) if self.quick else (4096, 36, 512)
        rng = np.random.default_rng(0)
        vectors = rng.standard_normal((papers, *shape), np.float32)
        vectors[1::2] += vectors[::2] / 10
        anchors = np.arange(0, papers, 2)
        negatives = rng.integers(0, papers, (2, len(anchors)))
        return vectors.astype(np.float16), np.column_stack([anchors, anchors + 1, *negatives])

    def start(self, layers: int, channels: int) -> Transform:
        """Part of the way through a training.

        At the identity no cosine depends on R, so Adam's first step for it is rounding noise, and
        no two implementations agree.
        """
        torch.manual_seed(0)
        transform = Transform(layers, channels)
        torch.nn.init.normal_(transform.generator, std=0.01)
        torch.nn.init.normal_(transform.log_sigma, std=0.1)
        return transform

    def ours(self) -> Work:
        vectors, tuples = self.inputs()
        start, checkpoint = self.start(*vectors.shape[1:]), self.folder / "checkpoint.pt"
        _save(
            checkpoint, start, torch.optim.Adam(start.parameters(), self.recipe.learning_rate), []
        )

        def work(recipe: Recipe = self.recipe) -> Trained:
            device = torch.device(self.device)
            transform, losses = train(vectors.__getitem__, tuples, recipe, device, checkpoint)
            return losses, _flat(transform.parameters()) - _flat(start.parameters())

        work(replace(self.recipe, steps=1))
        return work

    def baseline(self) -> Work:
        vectors, tuples = self.inputs()
        start = list(self.start(*vectors.shape[1:]).parameters())

        def work(recipe: Recipe = self.recipe) -> Trained:
            parameters = p, s, u = [
                parameter.detach().to(self.device, copy=True).requires_grad_()
                for parameter in start
            ]
            optimiser, losses = torch.optim.Adam(parameters, lr=recipe.learning_rate), []
            for step in range(recipe.steps):
                rng = np.random.default_rng([recipe.seed, step])
                batch = tuples[rng.integers(0, len(tuples), recipe.batch_size)]
                v = torch.from_numpy(vectors[batch.T]).to(self.device).float()
                g = u.exp()[:, None] * (v @ (torch.linalg.matrix_exp(p - p.T) * s.exp()))
                anchors, positives, hard, easy = F.normalize(g.flatten(2), dim=-1)
                own = [(anchors * negatives).sum(-1, keepdim=True) for negatives in (hard, easy)]
                logits = torch.cat([anchors @ positives.T, *own], 1) / recipe.temperature
                loss = F.cross_entropy(logits, torch.arange(len(logits), device=self.device))
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                losses.append(loss.item())
            return losses, _flat(parameters) - _flat(start)

        work(replace(self.recipe, steps=1))
        return work

    def measure(self, side: str) -> Measurement:
        measured = super().measure(side)
        return replace(measured, seconds=measured.seconds / self.recipe.steps)

    def agreement(self, ours: Trained, baseline: Trained) -> str:
        loss = np.abs(np.subtract(ours[0], baseline[0])).max()
        weights = np.linalg.norm(ours[1] - baseline[1]) / np.linalg.norm(baseline[1])
        found = (
            f"losses differ by at most {loss:.0e}, and the updates by {weights:.0e} of their norm."
        )
        if not (loss < 1e-3 and weights < 1e-2):
            raise DisagreementError(found)
        return f"The mean of {self.recipe.steps} steps in float32, with Adam. The {found}"


def _flat(parameters: Iterable[torch.Tensor]) -> np.ndarray:
    return torch.nn.utils.parameters_to_vector(parameters).detach().cpu().numpy()
