"""Decodable embeddings of scientific papers. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from doc2lora_lab.resources import workflow_root

if TYPE_CHECKING:
    from doc2lora_lab.models.d2l.model import Doc2Lora
    from doc2lora_lab.models.points import mix
    from doc2lora_lab.notebook import Papers, SearchEncoder

SNAKEFILE = str(workflow_root() / "Snakefile")
"""For a `module` in a Snakefile of your own."""

__all__ = ["SNAKEFILE", "Doc2Lora", "Papers", "SearchEncoder", "mix"]
_MODULES = {
    "Doc2Lora": "models.d2l.model",
    "mix": "models.points",
    "Papers": "notebook",
    "SearchEncoder": "notebook",
}


def __getattr__(name: str) -> Any:
    # Imported on first use: planning the workflow and `--help` must not wait for torch.
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
