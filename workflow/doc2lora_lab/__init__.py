"""Decodable embeddings of scientific papers. Only the names in `__all__` are public."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from doc2lora_lab.api import Doc2Lora, mix

__all__ = ["Doc2Lora", "mix"]


def __getattr__(name: str) -> Any:
    # Imported on first use: planning the workflow and `--help` must not wait for torch.
    if name in __all__:
        from doc2lora_lab import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
