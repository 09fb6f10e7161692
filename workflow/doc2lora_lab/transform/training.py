"""Trains g_θ with InfoNCE on citation tuples (appendix C)."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from doc2lora_lab.errors import InputError
from doc2lora_lab.progress import Progress
from doc2lora_lab.store.files import atomic
from doc2lora_lab.transform.model import Transform
from doc2lora_lab.transform.recipe import Recipe


def info_nce(z: Tensor, temperature: float) -> Tensor:
    """Each anchor against all positives and its own two negatives. `z` is [4, batch, width]."""
    anchors, positives, hard, easy = z
    own_negatives = [(anchors * negatives).sum(-1, keepdim=True) for negatives in (hard, easy)]
    logits = torch.cat([anchors @ positives.T, *own_negatives], dim=1) / temperature
    return functional.cross_entropy(logits, torch.arange(len(anchors), device=z.device))


def training_device(chosen: torch.device) -> torch.device:
    """torch has no matrix exponential for MPS."""
    return torch.device("cpu") if chosen.type == "mps" else chosen


def train(
    pooled: Callable[[np.ndarray], np.ndarray],
    tuples: np.ndarray,
    recipe: Recipe,
    device: torch.device,
    checkpoint: Path,
    checkpoint_every: int = 250,
    name: str = "g_θ",
) -> tuple[Transform, list[float]]:
    """The transform after the last step, and each step's loss. Resumes from `checkpoint`.

    `tuples` is [n, 4]: anchor, positive, hard and easy negative, as positions for `pooled`.
    """
    transform = Transform(*pooled(tuples[0]).shape[1:]).to(device)
    optimiser = torch.optim.Adam(transform.parameters(), lr=recipe.learning_rate)
    losses = _resume(checkpoint, transform, optimiser)
    progress = Progress(f"Training {name}", recipe.steps - len(losses))
    for step in range(len(losses), recipe.steps):
        # Seeded by the step, so that a resumed run draws what an undisturbed one does.
        drawn = np.random.default_rng([recipe.seed, step]).integers(
            0, len(tuples), recipe.batch_size
        )
        optimiser.zero_grad()
        try:
            vectors = torch.from_numpy(pooled(tuples[drawn].T.ravel())).to(device).float()
            weighed = transform.weigh_layers(vectors, recipe.average_layers)
            adapted = (weighed @ transform.channel_map()).view(4, recipe.batch_size, -1)
            loss = info_nce(functional.normalize(adapted, dim=-1), recipe.temperature)
            loss.backward()
        except torch.OutOfMemoryError as error:
            raise InputError(
                f"The device ran out of memory training {name}. A batch's tuples are each other's "
                "negatives, so a smaller one gives another g_θ. Use a device with more memory, or "
                f"set `transform.batch_size_by_space` below {recipe.batch_size}."
            ) from error
        optimiser.step()
        if not all(parameter.isfinite().all() for parameter in transform.parameters()):
            raise InputError(
                f"Training {name} diverged at step {step + 1:,}. Lower `transform.learning_rate` "
                "or raise `transform.temperature`."
            )
        losses.append(loss.item())
        progress.advance(note=f"loss {losses[-1]:.3f}")
        if len(losses) % checkpoint_every == 0:
            _save(checkpoint, transform, optimiser, losses)
    return transform.cpu().requires_grad_(False), losses


def _save(
    path: Path, transform: Transform, optimiser: torch.optim.Optimizer, losses: list[float]
) -> None:
    state = {"transform": transform.state_dict(), "optimiser": optimiser.state_dict()}
    with atomic(path) as temporary, temporary.open("wb") as stream:
        torch.save({**state, "losses": losses}, stream)


def _resume(path: Path, transform: Transform, optimiser: torch.optim.Optimizer) -> list[float]:
    if not path.exists():
        return []
    state = torch.load(path, map_location="cpu", weights_only=True)
    transform.load_state_dict(state["transform"])
    optimiser.load_state_dict(state["optimiser"])
    return state["losses"]
