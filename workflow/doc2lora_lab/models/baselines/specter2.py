"""SPECTER2: a BERT with the proximity adapter, whose library needs transformers 4."""

from pathlib import Path
from typing import Any, Self

from doc2lora_lab.models import hub
from doc2lora_lab.models.worker import Worker, WorkerSpace

ENVIRONMENT = "specter2"
MODEL = "allenai/specter2_base"
ADAPTER = "allenai/specter2"
_ADAPTER_FILES = ("adapter_config.json", "pytorch_adapter.bin")


def sources(
    model: str | Path = MODEL, *, adapter: str | Path | None = ADAPTER, **_: Any
) -> list[hub.Source]:
    base = hub.Source(str(model))
    return [base] if adapter is None else [base, hub.Source(str(adapter), _ADAPTER_FILES)]


class Specter2(WorkerSpace):
    """The first token's state, not normalised. Texts are `title[SEP]abstract`."""

    @classmethod
    def load(
        cls,
        model: str | Path = MODEL,
        *,
        adapter: str | Path | None = ADAPTER,
        python: str | Path | None = None,
        device: str = "auto",
    ) -> Self:
        """Fails unless the adapter is active and moves the vectors. None leaves the base model."""
        base, *adapters = (
            str(hub.locate(*source).absolute()) for source in sources(model, adapter=adapter)
        )
        folder = adapters[0] if adapters else None
        return cls(Worker(ENVIRONMENT, python, device, model=base, adapter=folder))
