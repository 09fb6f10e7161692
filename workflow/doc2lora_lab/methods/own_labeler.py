"""A user's own class as a labeler. It needs only `label(texts)`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from doc2lora_lab.errors import InputError
from doc2lora_lab.methods.requests import Request
from doc2lora_lab.models.own_class import build, call


class OwnLabeler:
    def __init__(self, reference: str, options: Mapping[str, Any]) -> None:
        self._model, self._name = build(reference, options), reference
        if not callable(getattr(self._model, "label", None)):
            raise InputError(f"{reference} needs a method label(texts) that returns a string.")

    def generate(self, requests: Sequence[Request]) -> Iterator[str]:
        for request in requests:
            asked = {"prompt": request.prompt, "max_new_tokens": request.max_new_tokens}
            label = call(self._model, self._name, "label", list(request.members.texts), **asked)
            if not isinstance(label, str):
                raise InputError(
                    f"{self._name}.label must return one string, not this {type(label).__name__}."
                )
            if label.encode(errors="ignore").decode() != label:
                raise InputError(f"{self._name}.label gave {label!r}, which is not valid Unicode.")
            yield str(label)
