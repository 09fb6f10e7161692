"""How fast each model ran in `doc2lora-lab check --smoke`. All runs in a folder share them."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from doc2lora_lab.runner.layout import RESULTS
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.store.artefacts import UNREADABLE, read_versioned
from doc2lora_lab.store.files import digest_of, write_json

FORMAT = 1
_FILE = Path(RESULTS, "rates.json")


class Rate(NamedTuple):
    device: str
    """Its name, such as NVIDIA A100."""
    torch: str
    reading: float | None = None
    """Abstracts a second."""
    answering: float | None = None
    """Answers a second."""


def measured_rates() -> dict[str, Rate]:
    with suppress(*UNREADABLE):
        return {key: Rate(**rate) for key, rate in read_versioned(_FILE, FORMAT)["rates"].items()}
    return {}


def rate_of(model: Model | None) -> Rate | None:
    return measured_rates().get(_key(model)) if model else None


def keep_rate(model: Model, rate: Rate) -> None:
    rates = measured_rates() | {_key(model): rate}
    write_json(_FILE, {"format": FORMAT, "rates": {k: r._asdict() for k, r in rates.items()}})


def _key(model: Model) -> str:
    parts = (model, getattr(model, "chat", model))
    return digest_of([[m.options(), {k: str(n) for k, n in m.names().items()}] for m in parts])
