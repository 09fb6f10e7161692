"""Arithmetic on points, and checks of what a space is handed."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from doc2lora_lab.errors import InputError


def unit_rows(z: Tensor) -> Tensor:
    """Each row (the last axis) at unit length, in float32. A row of zeros stays zero."""
    z = z.float()
    return z / (z.norm(dim=-1, keepdim=True) + 1e-8)


def mix(a: Tensor, b: Tensor, weight_b: float = 0.5, renormalize: bool = True) -> Tensor:
    """The point `(1 − weight_b) · a + weight_b · b`, for two points or two batches of them.

    A mixture's rows are shorter than those of its ends, which makes it decode to something more
    general. `renormalize` gives each row the same mixture of their lengths, which is 1 for papers.
    """
    a, b = _as_float32(a), _as_float32(b)
    if a.shape != b.shape:
        raise InputError(f"Cannot mix points of shapes {list(a.shape)} and {list(b.shape)}.")
    if not math.isfinite(weight_b):
        raise InputError(f"weight_b must be a finite number, not {weight_b}.")
    point = (1 - weight_b) * a + weight_b * b
    if not renormalize:
        return point
    # Beyond the ends, a mixture of lengths could fall below zero and turn a row round.
    lengths = a.norm(dim=-1, keepdim=True), b.norm(dim=-1, keepdim=True)
    return unit_rows(point) * torch.lerp(*lengths, min(max(float(weight_b), 0.0), 1.0))


def rank_mean(z: Tensor, shape: Sequence[int]) -> Tensor:
    """Points [n, *shape] averaged over their rank rows."""
    return _as_points(z, shape).mean(2)


def checked_texts(texts: Sequence[str], what: str = "texts") -> list[str]:
    if isinstance(texts, str):
        raise InputError(f"Give a list of {what}, not one string: write [text].")
    texts = list(texts)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"Item {index} of the {what} is {text!r:.40}, which is not a string.")
    return texts


def check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"Unknown {name} {value!r}. Choose one of: {', '.join(choices)}.")


def token_limit(max_tokens: int | None, default: int) -> int:
    if max_tokens is not None and max_tokens < 1:
        raise InputError(f"max_tokens must be at least 1, not {max_tokens}.")
    return max_tokens or default


def checked_request(
    points: Tensor, shape: Sequence[int], prompt: str | Sequence[str]
) -> tuple[Tensor, list[str]]:
    """Finite float32 points [n, *shape], and a prompt for each."""
    points = _as_points(points, shape)
    for index, point in enumerate(points):
        if not point.isfinite().all():
            raise InputError(f"Point {index} holds NaN or infinity, so it cannot be decoded.")
    prompts = checked_texts(
        [prompt] * len(points) if isinstance(prompt, str) else prompt, "prompts"
    )
    if len(prompts) != len(points):
        raise InputError(
            f"Give one prompt, or one for each point; got {len(prompts)} for {len(points)} points."
        )
    return points, prompts


def _as_points(points: Tensor, shape: Sequence[int]) -> Tensor:
    points = _as_float32(points)
    if points.shape == (0,):
        return points.reshape(0, *shape)
    if points.shape[1:] != tuple(shape):
        hint = " For a single point, write point[None]." if points.shape == tuple(shape) else ""
        raise InputError(
            f"This model's points have shape [n, {', '.join(map(str, shape))}] (layers, rank, "
            f"channels), not {list(points.shape)}.{hint}"
        )
    return points


def _as_float32(points: Tensor) -> Tensor:
    if isinstance(points, list | tuple) and points and isinstance(points[0], Tensor):
        if len({point.shape for point in points}) > 1:
            raise InputError("The points in the list differ in shape.")
        points = torch.stack(points)
    return torch.as_tensor(points, dtype=torch.float32)
