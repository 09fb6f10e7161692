"""A different LoRA for each row of a batch."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn


class RowAdapters:
    """The factors in use, which follow the batch as its finished rows are dropped."""

    def __init__(self, a: Tensor, b: Tensor, scale: float) -> None:
        self._a, self._b, self._scale = list(a.unbind(1)), list(b.unbind(1)), scale

    def keep(self, rows: Tensor) -> None:
        """Go on with these rows of the current batch."""
        for factors in (self._a, self._b):
            for layer, factor in enumerate(factors):
                factors[layer] = factor[rows]

    def _add(self, layer: int, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        a, b = self._a[layer], self._b[layer]
        update = torch.bmm(torch.bmm(inputs[0].to(a.dtype), a.mT), b)
        return torch.add(output, update.to(output.dtype), alpha=self._scale)


@contextmanager
def attach_adapters(
    modules: Sequence[nn.Module], a: Tensor, b: Tensor, scale: float
) -> Iterator[RowAdapters]:
    """Add `scale · x · a[i, l]ᵀ · b[i, l]` to the output of `modules[l]` in batch row i.

    `a` is [n, L, R, in] and `b` is [n, L, R, out]. The product is taken in their dtype, and is
    differentiable in both. The modules are as before once the block is left.
    """
    adapters = RowAdapters(a, b, scale)
    with ExitStack() as hooks:
        for layer, module in zip(range(a.shape[1]), modules, strict=True):
            hooks.enter_context(module.register_forward_hook(partial(adapters._add, layer)))
        yield adapters
