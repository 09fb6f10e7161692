"""The Python interface. Import these names from `doc2lora_lab`."""

from doc2lora_lab.models.d2l.model import Doc2Lora
from doc2lora_lab.models.points import mix

__all__ = ["Doc2Lora", "mix"]
