"""vec2text (Morris et al., 2023): GTR vectors, turned back into text by repeated correction."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from doc2lora_lab.models import hub
from doc2lora_lab.models.worker import Worker, WorkerSpace

if TYPE_CHECKING:
    from torch import Tensor

ENVIRONMENT = "vec2text"
MODEL = "jxm/gtr__nq__32"
CORRECTOR = "jxm/gtr__nq__32__correct"
EMBEDDER = "sentence-transformers/gtr-t5-base"
BASE_MODEL = "google-t5/t5-base"


def sources(
    model: str | Path = MODEL,
    *,
    corrector: str | Path = CORRECTOR,
    embedder: str | Path = EMBEDDER,
    base_model: str | Path = BASE_MODEL,
    **_: Any,
) -> list[hub.Source]:
    return [hub.Source(str(name)) for name in (model, corrector, embedder, base_model)]


class Vec2Text(WorkerSpace):
    """The mean state of GTR's encoder, without its dense layer or normalisation.

    The sentence-transformers model of the same name has both, and its vectors do not invert.
    """

    @classmethod
    def load(
        cls,
        model: str | Path = MODEL,
        *,
        corrector: str | Path = CORRECTOR,
        embedder: str | Path = EMBEDDER,
        base_model: str | Path = BASE_MODEL,
        steps: int = 20,
        python: str | Path | None = None,
        device: str = "auto",
    ) -> Self:
        """`model` guesses and `corrector` revises `steps` times. Both are built on `base_model`."""
        names = {
            "model": model,
            "corrector": corrector,
            "embedder": embedder,
            "base_model": base_model,
        }
        folders = {role: str(hub.locate(name).absolute()) for role, name in names.items()}
        return cls(Worker(ENVIRONMENT, python, device, steps=steps, **folders))

    def decode(
        self, points: "Tensor", prompt: str | Sequence[str] = "", max_new_tokens: int = 64
    ) -> list[str]:
        """Each point's inversion. vec2text takes no prompt, and has its own limit of 128 tokens."""
        return list(self._worker.call("decode", points.flatten(1)))
