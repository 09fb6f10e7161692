"""Batches of similar length, as large as a token budget and the device's memory allow."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.devices import fetch, is_out_of_memory
from doc2lora_lab.progress import say

T = TypeVar("T")

TOKEN_BUDGETS = {"cuda": 32_768, "cpu": 1_024}
"""The tokens in a batch to embed. On a CPU, a larger one overflows the caches and adds padding."""


def run_batches(
    work: Callable[[list[int]], T], lengths: Sequence[int], token_budget: int, max_rows: int = 256
) -> Iterator[tuple[list[int], T]]:
    """Yield `(rows, work(rows))` until every index of `lengths` has been in one batch.

    A batch has at most `token_budget` tokens, padding included, unless it is a single row. The
    longest rows go first, so a lack of memory shows at once; it halves this and later batches.
    """

    def first(rows: list[int], size: int) -> T:
        return work(rows[:size])

    order = sorted(range(len(lengths)), key=lambda row: -lengths[row])
    start = 0
    while start < len(order):
        longest = max(lengths[order[start]], 1)
        rows = order[start : start + max(1, min(max_rows, token_budget // longest))]
        result, size = shrinking(partial(first, rows), len(rows), longest)
        if size < len(rows):
            token_budget = size * longest
        yield rows[:size], result
        start += size


def shrinking(work: Callable[[int], T], size: int, tokens: int | None = None) -> tuple[T, int]:
    """`work(size)`, with the batch size halved while memory runs out, and the size that fitted."""
    while True:
        try:
            return work(size), size
        except RuntimeError as error:
            # MPS has no type of error for this, so there a smaller batch is tried after any.
            worth_a_try = size > 1 and torch.backends.mps.is_available()
            if not (is_out_of_memory(error) or worth_a_try):
                raise
            if size == 1:
                length = f" of {tokens:,} tokens" if tokens else ""
                raise InputError(
                    f"The device ran out of memory on a single text{length}. "
                    "Lower the token limit, or use a device with more memory."
                ) from error
        # Only now has the traceback let go of the failed batch's tensors.
        torch.cuda.empty_cache()
        say(f"Out of memory with {size} texts at once; going on with {size // 2}.")
        size //= 2


def pad(rows: Sequence[Tensor], side: str) -> tuple[Tensor, Tensor]:
    """Rows of ids [T] or embeddings [T, H], zero-padded on one side, and the real tokens' mask."""
    real = [torch.ones(len(row), dtype=torch.bool, device=row.device) for row in rows]
    return (
        pad_sequence(list(rows), batch_first=True, padding_side=side),
        pad_sequence(real, batch_first=True, padding_side=side),
    )


@torch.no_grad()
def embed_in_batches(
    embed: Callable[[list[list[int]]], Tensor],
    texts: Sequence[list[int]],
    shape: Sequence[int],
    device: torch.device,
    extra_tokens: int = 0,
) -> Tensor:
    """Points [n, *shape] for tokenised texts, in their order, as float32 on the CPU."""
    token_budget = TOKEN_BUDGETS.get(device.type, 8_192)
    lengths = [len(ids) + extra_tokens for ids in texts]
    points = torch.empty(len(texts), *shape, dtype=torch.float32)

    def begin(rows: list[int]) -> Callable[[], Tensor]:
        return fetch(embed([texts[row] for row in rows]).reshape(len(rows), *shape))

    # A GPU works on the next batch while this one is checked and copied.
    batches: Iterator[Any] = chain(run_batches(begin, lengths, token_budget), [None])
    for (rows, result), _ in pairwise(batches):
        if not (batch := result()).isfinite().all():
            raise InputError(
                "Embedding gave NaN or infinity. Use bfloat16 or float32 if this was float16; "
                "otherwise the model's files are damaged, so download them again."
            )
        points[rows] = batch.float()
    return points
