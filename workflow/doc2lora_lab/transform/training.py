"""Trains g_θ with InfoNCE on citation tuples (appendix C)."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.devices import keep_freed_memory, send
from doc2lora_lab.progress import Progress
from doc2lora_lab.store.files import atomic
from doc2lora_lab.transform.model import Transform
from doc2lora_lab.transform.recipe import Recipe
from doc2lora_lab.transform.rotation import largest_angle

_STEPS_BETWEEN_WAITS = 50
"""A GPU stands still while the host reads a number from it."""


def info_nce(parts: Iterable[Tensor], temperature: float) -> Tensor:
    """Each anchor's cosine with all positives and with its own two negatives.

    The vectors come in parts [4, batch, width], which are never joined or normalised: their
    products add up, and only those are divided by the norms.
    """
    products, squares = [], []
    for part in parts:
        anchors, positives, *negatives = part
        own = [torch.linalg.vecdot(anchors, negative)[:, None] for negative in negatives]
        products.append(torch.cat([anchors @ positives.T, *own], dim=1))
        squares.append(torch.linalg.vecdot(part, part))
    # A vector of zeros has a cosine of zero with all others.
    inverse_norms = torch.stack(squares).sum(0).clamp(min=1e-24).rsqrt()
    of_others = torch.cat([inverse_norms[1].expand(len(anchors), -1), inverse_norms[2:].T], dim=1)
    logits = torch.stack(products).sum(0) * inverse_norms[0, :, None] * of_others / temperature
    return functional.cross_entropy(logits, torch.arange(len(logits), device=logits.device))


def _adapted(
    transform: Transform, pooled: Tensor, average_layers: bool, angle: float | None
) -> Iterator[Tensor]:
    """g_θ of a batch's pooled points [4 · batch, layers, channels], in parts for `info_nce`."""
    channel_map, shape = transform.channel_map(angle), (4, len(pooled) // 4, -1)
    if average_layers:
        yield (transform.weigh_layers(pooled.float(), average=True) @ channel_map).view(shape)
        return
    # One layer at a time stays in a CPU's cache.
    at_once = 1 if pooled.device.type == "cpu" else pooled.shape[1]
    weights = transform.log_a.exp()[:, None].split(at_once)
    for layers, a in zip(pooled.split(at_once, dim=1), weights, strict=True):
        # Weighed before the product, the points would need a gradient: a third product as large.
        yield (layers.float().contiguous() @ channel_map * a).view(shape)


def training_device(chosen: torch.device) -> torch.device:
    """Training has not been tried on MPS."""
    return torch.device("cpu") if chosen.type == "mps" else chosen


def train(
    pooled: Callable[[np.ndarray], np.ndarray],
    tuples: np.ndarray,
    recipe: Recipe,
    device: torch.device,
    checkpoint: Path,
    checkpoint_every: int = 250,
    name: str = "g_θ",
    stop_after: int | None = None,
) -> tuple[Transform, list[float]]:
    """The transform after the last step, and each step's loss. Resumes from `checkpoint`.

    `tuples` is [n, 4]: anchor, positive, hard and easy negative, as positions for `pooled`.
    """
    keep_freed_memory()
    transform = Transform(*pooled(tuples[0]).shape[1:]).to(device)
    optimiser = torch.optim.Adam(transform.parameters(), recipe.learning_rate, eps=recipe.epsilon)
    losses = _resume(checkpoint, transform, optimiser)
    last = min(stop_after or recipe.steps, recipe.steps)
    progress = Progress(f"Training {name}", last - len(losses))
    is_cpu, unread = device.type == "cpu", []
    # Adam moves an entry by about its learning rate at most, and an angle by the width times that.
    drift = 2 * recipe.learning_rate * _STEPS_BETWEEN_WAITS * len(transform.generator)
    angle = None if is_cpu else _angle(transform).item() + drift

    def read(step: int) -> Tensor:
        # Seeded by the step, so that a resumed run draws what an undisturbed one does.
        drawn = np.random.default_rng([recipe.seed, step]).integers(
            0, len(tuples), recipe.batch_size
        )
        batch = torch.from_numpy(pooled(tuples[drawn].T.ravel()))
        return batch if is_cpu else batch.pin_memory()

    steps = range(len(losses), last)
    batches = map(read, steps) if is_cpu else _read_ahead(read, steps)
    for step, batch in zip(steps, batches, strict=True):
        optimiser.zero_grad()
        try:
            parts = _adapted(transform, send(batch, device), recipe.average_layers, angle)
            loss = info_nce(parts, recipe.temperature)
            loss.backward()
        except torch.OutOfMemoryError as error:
            raise InputError(
                f"The device ran out of memory training {name}. A batch's tuples are each other's "
                "negatives, so a smaller one gives another g_θ. Use a device with more memory, or "
                f"set `transform.batch_size_by_space` below {recipe.batch_size}."
            ) from error
        optimiser.step()
        unread.append(loss.detach())
        saves = (step + 1) % checkpoint_every == 0
        if not (is_cpu or saves or step + 1 in (last, len(losses) + _STEPS_BETWEEN_WAITS)):
            continue
        is_finite = torch.stack([p.isfinite().all() for p in transform.parameters()]).all()
        measures = [is_finite.float(), *([] if is_cpu else [_angle(transform)])]
        values = torch.stack([*unread, *measures]).tolist()
        if not values[len(unread)]:
            raise InputError(
                f"Training {name} diverged by step {step + 1:,}. Lower `transform.learning_rate` "
                "or raise `transform.temperature`."
            )
        angle = None if is_cpu else values[-1] + drift
        losses += values[: len(unread)]
        progress.advance(len(unread), note=f"loss {losses[-1]:.3f}")
        unread.clear()
        if saves:
            _save(checkpoint, transform, optimiser, losses)
    return transform.cpu().requires_grad_(False), losses


@torch.no_grad()
def _angle(transform: Transform) -> Tensor:
    skew = transform.generator - transform.generator.T
    return largest_angle(skew @ skew)


def _read_ahead(read: Callable[[int], Tensor], steps: range) -> Iterator[Tensor]:
    """Each step's batch. The next is read from the disk while this one is at work."""
    with ThreadPoolExecutor(1) as reader:
        for current, _ in pairwise(chain((reader.submit(read, step) for step in steps), [None])):
            assert current
            yield current.result()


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
