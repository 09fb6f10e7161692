"""What the benchmarks and experiments may ask of a model."""

from collections.abc import Sequence
from typing import Any, Protocol, TypedDict, runtime_checkable

from torch import Tensor


class Space(Protocol):
    """An embedding space. Tensors go in and come out as float32 on the CPU."""

    def embed(self, texts: Sequence[str], max_tokens: int | None = None) -> Tensor:
        """Points [n, layers, rank, channels], in the order of `texts` whatever the batching.

        A space without layers or rank rows has axes of length 1 there. `max_tokens` cuts each
        text; None leaves the model's own limit.
        """
        ...

    def pool(self, z: Tensor) -> Tensor:
        """Pooled points [n, layers, channels]: what search compares and g_θ is trained on."""
        ...


@runtime_checkable
class DecodableSpace(Space, Protocol):
    """A space whose points, a document's or not, can be read back as text."""

    def decode(
        self, points: Tensor, prompt: str | Sequence[str], max_new_tokens: int = 64
    ) -> list[str]:
        """Greedy answers to one prompt, or to one prompt per point. Points are used as given."""
        ...


@runtime_checkable
class SweptSpace(DecodableSpace, Protocol):
    """A space whose variants, which differ in their settings, run on one language model."""

    def decode_variants(
        self, variants: Sequence[Any], points: Tensor, prompts: Sequence[str], max_new_tokens: int
    ) -> list[str]:
        """Each point's answer under its own variant."""
        ...


class Message(TypedDict):
    role: str
    content: str


class Chat(Protocol):
    """A language model that reads text, local or behind an endpoint."""

    def complete(
        self, conversations: Sequence[Sequence[Message]], max_new_tokens: int
    ) -> list[str]:
        """The greedy reply to each conversation."""
        ...
