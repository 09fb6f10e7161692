"""A chat model that runs in this process."""

from collections.abc import Sequence
from pathlib import Path

from doc2lora_lab.models.language_model import LanguageModel
from doc2lora_lab.models.protocols import Message


class LocalChat:
    def __init__(self, model: LanguageModel) -> None:
        self._model = model

    @classmethod
    def load(cls, model: str | Path, device: str = "auto", dtype: str = "auto") -> "LocalChat":
        return cls(LanguageModel.load(model, device, dtype))

    def complete(
        self, conversations: Sequence[Sequence[Message]], max_new_tokens: int
    ) -> list[str]:
        """Greedy replies, in batches. An opening that a batch has in common is read once."""
        texts = [self._model.chat_text(messages) for messages in conversations]
        return self._model.generate(self._model.tokenize(texts), max_new_tokens)
