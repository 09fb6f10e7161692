"""The methods that a config can name: whatever answers a request with text."""

import string
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt, field_validator

from doc2lora_lab.methods.cleanup import Cleanup
from doc2lora_lab.methods.requests import Generator
from doc2lora_lab.models.hub import Source
from doc2lora_lab.settings.base import InputPath, Name, Template
from doc2lora_lab.settings.models.chat import ChatSettings
from doc2lora_lab.settings.models.method_base import Method, StandaloneMethod
from doc2lora_lab.settings.models.own_class import OwnClass

_SHARES = ("share_a", "share_b")


def _slots(required: set[str], optional: set[str]) -> AfterValidator:
    def check(message: str) -> str:
        parsed = [part[1:] for part in string.Formatter().parse(message) if part[1] is not None]
        names = {
            str(name).removeprefix("share_") if name in _SHARES else name for name, _, _ in parsed
        }
        if any(spec or how for _, spec, how in parsed) or names - optional != required:
            must, may = (", ".join(f"{{{n}}}" for n in sorted(s)) for s in (required, optional))
            raise ValueError(f"this message holds {must}, may hold {may}, and has no other braces")
        return message

    return AfterValidator(check)


class SpaceMethod(Method):
    """Decodes points of one of the `spaces`, whose label, colour and template are its defaults."""

    kind: Literal["space"]
    space: Name
    """The space whose points it decodes."""

    operates_on = "embeddings"
    blends = True


class ChatBackedMethod(StandaloneMethod):
    chat: ChatSettings
    """The chat model, on this machine or at an endpoint."""

    operates_on = "text"
    _not_in_key = StandaloneMethod._not_in_key | {"chat"}

    @property
    def is_remote(self) -> bool:
        return self.chat.is_remote

    @property
    def uses_device(self) -> bool:
        return not self.is_remote

    def sources(self) -> list[Source]:
        return self.chat.sources()

    def hosted_models(self) -> list[str]:
        return self.chat.hosted_models()

    def local_files(self) -> list[Path]:
        return self.chat.local_files()

    @property
    def precision(self) -> str | None:
        return self.chat.precision

    def in_precision(self, dtype: str | None) -> Self:
        return self.model_copy(update={"chat": self.chat.in_precision(dtype)})

    def options(self) -> dict[str, Any]:
        return super().options() | {"chat": self.chat.options()}


class InContextMethod(ChatBackedMethod):
    """A chat model that is shown the members' texts."""

    kind: Literal["in_context"]
    template: Template | None = "{title}\n{abstract}"
    message: Annotated[str, _slots({"members", "prompt"}, {"n"})] = (
        "Here are {n} research-paper abstracts from one cluster:\n\n{members}\n\n{prompt}"
    )
    """How a cluster is shown, with `{members}`, `{prompt}` and perhaps `{n}`."""
    blend_message: Annotated[str, _slots({"a", "b", "prompt"}, {"percent_a", "percent_b"})] = (
        "You are given two short documents:\n\n[A] {a}\n\n[B] {b}\n\nImagine ONE research topic "
        "that blends these two in the proportions A:{percent_a}%, B:{percent_b}%. {prompt}"
    )
    """How a mixture is shown, with `{a}`, `{b}`, `{prompt}` and perhaps `{percent_a}` and
    `{percent_b}`. In the place of a whole text, `{share_a}` or `{share_b}` is as much of its
    beginning as its weight."""

    blends = True
    _not_in_key = ChatBackedMethod._not_in_key | {"message", "blend_message"}

    def builder(self) -> dict[str, Any]:
        return super().builder() | {"message": self.message, "blend_message": self.blend_message}

    def load(self, device: str) -> Generator:
        from doc2lora_lab.methods.generators import InContext

        return InContext(self.chat.load(device))


class KeyLlmMethod(ChatBackedMethod):
    """KeyBERT's KeyLLM. It has a prompt and a token budget of its own."""

    kind: Literal["keyllm"]
    max_new_tokens: PositiveInt = 512
    """The most tokens of a reply."""
    prompt: str | None = Field(default=None, pattern=r"\[DOCUMENT\]")
    """Another prompt than the library's, with `[DOCUMENT]` for the text. A small model takes the
    library's `<keywords>` for the start of a web page."""
    members: PositiveInt | None = 1
    template: Template | None = "{title}\n{abstract}"
    abstract_chars: PositiveInt | None = 1200
    cleanup: Cleanup | None = "keywords"

    native_output = "keywords"

    def load(self, device: str) -> Generator:
        from doc2lora_lab.methods.keyword_methods import KeyLlm

        return KeyLlm(self.chat.load(device), self.max_new_tokens, self.prompt)


class BertopicMethod(StandaloneMethod):
    """The words that set a cluster apart from the others of its level."""

    kind: Literal["bertopic"]
    words: PositiveInt = 10
    """How many words make a label."""
    cleanup: Cleanup | None = "none"

    operates_on = "text"
    native_output = "keywords"
    uses_device: ClassVar[bool] = False

    def builder(self) -> dict[str, Any]:
        return super().builder() | {"contrasts": True}

    def load(self, device: str) -> Generator:
        from doc2lora_lab.methods.keyword_methods import Bertopic

        return Bertopic(self.words)


class FileMethod(StandaloneMethod):
    """Labels made elsewhere: a table with a row per node."""

    kind: Literal["file"]
    file: InputPath
    """A table with a row for each node."""
    node_column: str = "node"
    """The column of the nodes' codes."""
    label_column: str = "label"
    """The column of their labels."""
    where: dict[str, str] = Field(default_factory=dict)
    """Values that other columns must have, if the table holds several methods."""
    cleanup: Cleanup | None = "none"

    operates_on = "a file"
    _not_in_key = StandaloneMethod._not_in_key | {"file"}
    uses_device: ClassVar[bool] = False

    def builder(self) -> dict[str, Any]:
        return super().builder() | {"looks_up": True}

    def sources(self) -> list[Source]:
        return [Source(str(self.file))]

    def local_files(self) -> list[Path]:
        return [self.file]

    def load(self, device: str) -> Generator:
        from doc2lora_lab.methods.label_file import LabelFile

        return LabelFile(self.file, self.node_column, self.label_column, self.where)


class CustomMethod(OwnClass, StandaloneMethod):
    """A class of your own, with a method `label(texts)`."""

    kind: Literal["custom"]
    dtype: Literal["auto"] = "auto"
    cleanup: Cleanup | None = "none"

    operates_on = "text"
    _not_in_key = StandaloneMethod._not_in_key | {"files"}

    def load(self, device: str) -> Generator:
        from doc2lora_lab.methods.own_labeler import OwnLabeler

        return OwnLabeler(self.reference, self.arguments)


class AuthorsMethod(StandaloneMethod):
    """The authors' own labels, which come with a corpus of the kind `archive`."""

    kind: Literal["authors"]
    method: Literal["d2l", "icae", "in_context", "keyllm", "bertopic", "vec2text", "t2l"]
    """The method of the paper whose labels these are."""
    cleanup: Cleanup | None = "none"

    operates_on = "nothing here: the labels are the authors'"
    native_output = "as in the paper"

    @field_validator("label")
    @classmethod
    def _say_whose_they_are(cls, label: str) -> str:
        return label if "authors" in label.lower() else f"{label} (the authors' labels)"

    uses_device: ClassVar[bool] = False

    def builder(self) -> dict[str, Any]:
        return super().builder() | {"given": self.method}

    def load(self, device: str) -> Generator:
        from doc2lora_lab.methods.generators import GivenAnswers

        return GivenAnswers()


MethodSettings = Annotated[
    SpaceMethod
    | InContextMethod
    | KeyLlmMethod
    | BertopicMethod
    | FileMethod
    | CustomMethod
    | AuthorsMethod,
    Field(discriminator="kind"),
]
