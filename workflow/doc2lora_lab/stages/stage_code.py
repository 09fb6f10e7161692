"""The code behind each kind of stored result. Light enough to be asked while jobs are planned.

Each function takes those settings of its step that name a model.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.models.judges import JudgeSettings
from doc2lora_lab.settings.models.methods import MethodSettings
from doc2lora_lab.settings.models.spaces import SpaceSettings
from doc2lora_lab.stages.keys.embeddings import Embedding
from doc2lora_lab.stages.models import runtime
from doc2lora_lab.store.agreement import FULL_PRECISION, HALF_PRECISION
from doc2lora_lab.store.code import code_digest
from doc2lora_lab.store.rechecks import Tolerance


def embed_code(embedding: Embedding) -> str:
    return code_digest(f"{__package__}.embed", embedding.space)


def fit_code() -> str:
    return code_digest(f"{__package__}.fit")


def generate_code(
    space: SpaceSettings | None = None, standalone: MethodSettings | None = None
) -> str | None:
    """None for an endpoint, whose answers cost money and are never asked for again."""
    if getattr(standalone, "is_remote", False):
        return None
    return code_digest(f"{__package__}.generate", space or standalone)


def assess_code(scorer: SpaceSettings) -> str:
    return code_digest(f"{__package__}.assess", scorer)


def judge_code(settings: JudgeSettings) -> str:
    return code_digest(f"{__package__}.judge", settings)


def tolerance_of(model: Model, device: str) -> Tolerance:
    """That of the coarser precision: the stored result's, or the one on this device."""
    now = cache(lambda: runtime(model, device))

    def is_float32(notes: Mapping[str, Any]) -> bool:
        dtype = notes.get("dtype") or model.fixed_dtype or model.dtype
        # A user's own class does not say, and seldom takes half precision on a CPU.
        return dtype == "float32" or (dtype == "auto" and notes.get("device") == "cpu")

    def tolerance(stored: Mapping[str, Any]) -> float:
        exact = "device" not in stored or (is_float32(stored) and is_float32(now()))
        return FULL_PRECISION if exact else HALF_PRECISION

    return tolerance
