"""The two general ways to answer a request: decode its point, or show a chat model its texts."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, cast

from doc2lora_lab.methods.requests import Request

if TYPE_CHECKING:
    from doc2lora_lab.methods.points import Points
    from doc2lora_lab.models.protocols import Chat, DecodableSpace, Message, SweptSpace


class Decoder:
    def __init__(self, space: "DecodableSpace", points: "Points") -> None:
        self.space, self.points = space, points

    def generate(self, requests: Sequence[Request]) -> list[str]:
        prompts = [request.prompt for request in requests]
        return self.space.decode(self.points.of(requests), prompts, requests[0].max_new_tokens)


class Sweep:
    """Decodes several variants of a space together, since each has too few points for a batch."""

    def __init__(self, decoders: Mapping[str, Decoder]) -> None:
        """`decoders` has one for each variant, and their spaces are `SweptSpace`s."""
        self._decoders = decoders

    def generate(self, requests: Sequence[Request]) -> list[str]:
        import torch

        points = [
            point
            for variant, alike in groupby(requests, lambda request: request.variant)
            for point in self._decoders[variant].points.of(list(alike))
        ]
        texts: list[str] = []
        for _, run in groupby(zip(requests, points, strict=True), lambda each: each[1].shape):
            asked, own = zip(*run, strict=True)
            spaces = [cast("SweptSpace", self._decoders[r.variant].space) for r in asked]
            prompts, most = [request.prompt for request in asked], requests[0].max_new_tokens
            texts += spaces[0].decode_variants(spaces, torch.stack(own), prompts, most)
        return texts


class InContext:
    def __init__(self, chat: "Chat") -> None:
        self._chat = chat

    def generate(self, requests: Sequence[Request]) -> list[str]:
        turns: list[list[Message]] = [[{"role": "user", "content": message(r)}] for r in requests]
        return self._chat.complete(turns, requests[0].max_new_tokens)


class GivenAnswers:
    def generate(self, requests: Sequence[Request]) -> list[str]:
        return [request.message for request in requests]


def message(request: Request) -> str:
    """The request's message with its slots filled: those of a cluster, or those of a blend."""
    texts, weights = request.members.texts, request.members.weights
    numbered = "\n\n".join(f"[{number}] {text}" for number, text in enumerate(texts, 1))
    slots = {"prompt": request.prompt, "n": len(texts), "members": numbered}
    for side, text, weight in zip("ab", texts, weights, strict=False):
        slots |= {side: text, f"percent_{side}": round(100 * weight)}
        words = text.split()
        slots[f"share_{side}"] = " ".join(words[: round(weight * len(words))])
    return request.message.format(**slots)
