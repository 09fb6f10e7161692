"""A user's own class as a space. It needs only `embed(texts)`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from doc2lora_lab.errors import InputError, first_line
from doc2lora_lab.models.own_class import build, call

if TYPE_CHECKING:
    from torch import Tensor


def load(
    reference: str, options: Mapping[str, Any] | None = None, texts: Sequence[str] | None = None
) -> "CustomSpace":
    """`Class(**options)`, for `module:Class` or `path/to/file.py:Class`."""
    return as_space(build(reference, options or {}), reference, texts)


def as_space(model: Any, reference: str, texts: Sequence[str] | None = None) -> "CustomSpace":
    """Given `texts`, the model is first fitted on them."""
    if not hasattr(model, "embed"):
        raise InputError(f"{reference} needs a method embed(texts) that returns an array [n, d].")
    if texts is not None:
        if not hasattr(model, "fit"):
            raise InputError(f"{reference} has no method fit(texts). Add one, or remove `fit_on`.")
        call(model, reference, "fit", list(texts))
    kind = DecodableCustomSpace if hasattr(model, "decode") else CustomSpace
    return kind(model, reference, unfitted=texts is None and hasattr(model, "fit"))


class CustomSpace:
    """Checks what the class returns. Its `pool` and `decode` get points shaped like its own."""

    def __init__(self, model: Any, name: str, unfitted: bool = False) -> None:
        self._model, self._name, self._unfitted = model, name, unfitted
        self._call = partial(call, model, name)
        self._point_shape: tuple[int, ...] | None = None

    def embed(self, texts: Sequence[str], max_tokens: int | None = None) -> "Tensor":
        if len(texts) == 0:
            return self.embed(["text"])[:0]
        try:
            returned = self._call("embed", list(texts), max_tokens=max_tokens)
        except InputError as error:
            if not self._unfitted:
                raise
            advice = "Its `fit` was not called, since the space has no `fit_on: CORPUS`."
            raise InputError(f"{error} {advice}") from error
        z = self._checked("embed", returned, len(texts), {2: "d", 4: "layers, rank, channels"})
        if self._point_shape not in (None, z.shape[1:]):
            raise InputError(
                f"{self._name}.embed returned points of shape {list(self._point_shape or ())} "
                f"and then {list(z.shape[1:])}. Every text needs the same shape."
            )
        self._point_shape = tuple(z.shape[1:])
        return z[:, None, None] if z.ndim == 2 else z

    def pool(self, z: "Tensor") -> "Tensor":
        if not hasattr(self._model, "pool"):
            return z.mean(dim=2)
        returned = self._call("pool", self._in_own_shape(z))
        pooled = self._checked("pool", returned, len(z), {2: "d", 3: "layers, channels"})
        return pooled[:, None] if pooled.ndim == 2 else pooled

    def _in_own_shape(self, z: "Tensor") -> "Tensor":
        if self._point_shape is None:
            self.embed(["text"])
        return z.flatten(1) if len(self._point_shape or ()) == 1 else z

    def _checked(self, method: str, value: Any, count: int, axes: dict[int, str]) -> "Tensor":
        import numpy as np
        import torch

        shapes = " or ".join(f"[{count}, {rest}]" for rest in axes.values())
        wanted = f"{self._name}.{method} must return a dense array of numbers of shape {shapes}"
        try:
            # A copy, since the class may reuse its buffer.
            array = value if torch.is_tensor(value) else torch.tensor(np.ascontiguousarray(value))
            array = array.detach().to("cpu", torch.float32, copy=True)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{wanted}, not this {type(value).__name__} ({first_line(error)})."
            ) from error
        if array.ndim not in axes or len(array) != count or 0 in array.shape[1:]:
            raise InputError(f"{wanted}, one row per text, not {list(array.shape)}.")
        if not array.isfinite().all():
            raise InputError(f"{self._name}.{method} returned NaN or infinite values.")
        return array


class DecodableCustomSpace(CustomSpace):
    def decode(
        self, points: "Tensor", prompt: str | Sequence[str], max_new_tokens: int = 64
    ) -> list[str]:
        prompts = [prompt] * len(points) if isinstance(prompt, str) else list(prompt)
        own = self._in_own_shape(points)
        texts = self._call("decode", own, prompts, max_new_tokens=max_new_tokens)
        if not (
            isinstance(texts, list | tuple)
            and len(texts) == len(points)
            and all(isinstance(text, str) for text in texts)
        ):
            raise InputError(
                f"{self._name}.decode must return a list of {len(points)} strings, one per point."
            )
        return list(texts)
