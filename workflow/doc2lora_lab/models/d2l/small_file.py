"""What can be told of the shipped D2L-small without importing torch."""

import json
from pathlib import Path

from safetensors import safe_open

from doc2lora_lab.models.hub import Source

SHIPPED = Path(__file__).parent / "weights" / "d2l-small.safetensors"
KIND = "d2l-small"
"""The metadata key under which a file describes itself."""


def shipped_sources(base_model: str | None = None) -> list[Source]:
    """Its file, its base model, and its sentence encoder."""
    with safe_open(SHIPPED, "np") as file:
        description = json.loads(file.metadata()[KIND])
    names = [str(SHIPPED), base_model or description["base_model"], description["front_end_model"]]
    return [Source(name) for name in names]
