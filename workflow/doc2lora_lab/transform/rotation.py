"""The exponential of a skew-symmetric matrix, with a cheap gradient.

torch differentiates its own through the exponential of a matrix twice as wide, at eight times the
cost. For a text encoder that would be nearly all of a training step.
"""

import math

import torch
from torch import Tensor

_TERMS = 12
"""At a norm of 1, the first term left out is 2e-9: below float32's precision."""


def largest_angle(square: Tensor) -> Tensor:
    """A bound on it, from a skew matrix's square. It is far tighter than its own 1-norm."""
    return torch.linalg.matrix_norm(square.detach(), 1).sqrt()


def skew_exp(skew: Tensor, angle: float | None = None) -> Tensor:
    """By scaling and squaring, with the Taylor series summed four terms at a time.

    A caller that knows a bound on the largest `angle` saves a wait for the device.
    """
    square = skew @ skew
    angle = largest_angle(square).item() if angle is None else angle
    halvings = max(math.frexp(angle)[1], 0)
    x, x2 = skew * 0.5**halvings, square * 0.25**halvings
    powers = [torch.eye(len(x), dtype=x.dtype, device=x.device), x, x2, x2 @ x]
    x4 = x2 @ x2

    def four_terms(first: int) -> Tensor:
        terms = [power / math.factorial(first + k) for k, power in enumerate(powers)]
        return sum(terms[1:], terms[0])

    result = four_terms(_TERMS - 4)
    for first in reversed(range(0, _TERMS - 4, 4)):
        result = torch.addmm(four_terms(first), x4, result)
    for _ in range(halvings):
        result = result @ result
    return result
