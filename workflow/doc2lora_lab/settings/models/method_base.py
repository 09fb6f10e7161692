"""What all kinds of method share."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from doc2lora_lab.methods.cleanup import Cleanup
from doc2lora_lab.methods.requests import Generator, Norm
from doc2lora_lab.settings.base import Colour, Inert, Section, Template
from doc2lora_lab.settings.models.spaces import Model

Experiment = Literal["labeling", "walk", "mixing", "midpoints", "actpatch", "recipes"]
"""The experiments in which a method can be treated differently from the others."""


class Reading(Section):
    """How a method reads papers. Fields of `RequestBuilder`; None leaves one as it is."""

    members: PositiveInt | None = None
    pick: Literal["random", "central"] | None = None
    template: Template | None = None
    abstract_chars: PositiveInt | None = None
    one_line: bool | None = None
    max_tokens: PositiveInt | None = None
    norm: Norm | None = None
    cleanup: Cleanup | None = None
    max_chars: PositiveInt | None = None


class Departure(Reading):
    """What one method does otherwise in one experiment. It overrides everything else."""

    prompt: str | None = Field(default=None, min_length=1)
    max_new_tokens: PositiveInt | None = None
    keywords: NonNegativeInt | None = None


class Method(Reading):
    label: Inert[str] = ""
    colour: Inert[Colour | None] = None
    experiments: dict[Experiment, Departure] = Field(default_factory=dict)

    operates_on: ClassVar[str]
    native_output: ClassVar[str] = "free text"
    blends: ClassVar[bool] = False
    """Whether it can answer for a weighted mixture of two papers."""

    def builder(self) -> dict[str, Any]:
        """The fields of `RequestBuilder` that it sets."""
        return self.model_dump(include=set(Reading.model_fields), exclude_none=True)


class StandaloneMethod(Method, Model):
    """A method that is not a space. Its `sources` and `options` identify it in the store."""

    dtype: Literal["auto"] = "auto"

    # How it reads papers enters a key through the request.
    _not_in_key = Model._not_in_key | set(Method.model_fields)

    @property
    def is_remote(self) -> bool:
        """Whether it needs the network rather than a GPU."""
        return False

    @abstractmethod
    def load(self, device: str) -> Generator: ...
