"""What all kinds of method share."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from doc2lora_lab.methods.cleanup import Cleanup
from doc2lora_lab.methods.requests import Generator, Norm
from doc2lora_lab.settings.base import Colour, Inert, Section, Template
from doc2lora_lab.settings.models.base import Model

Experiment = Literal["labeling", "walk", "mixing", "midpoints", "actpatch", "recipes"]
"""The experiments in which a method can be treated differently from the others."""


class Reading(Section):
    """How a method reads papers. Fields of `RequestBuilder`; None leaves one as it is."""

    members: PositiveInt | None = None
    """The most papers of a cluster that it is given. The default is the whole sample."""
    pick: Literal["random", "central"] | None = None
    """Whether those are drawn at `random`, or are the most `central`."""
    template: Template | None = None
    """How a paper becomes text, from `{title}` and `{abstract}`."""
    abstract_chars: PositiveInt | None = None
    """Where an abstract is cut, in characters."""
    one_line: bool | None = None
    """Whether an abstract's line breaks become spaces."""
    max_tokens: PositiveInt | None = None
    """Where a space cuts each text. The default is the space's own limit."""
    norm: Norm | None = None
    """`rows` brings each row of a point to unit length, and `unit` the whole point."""
    cleanup: Cleanup | None = None
    """`label` and `topic` keep an answer's first line, and `sentence` its first sentence, without
    quotes or a lead-in such as "Field:". The default is the experiment's."""
    max_chars: PositiveInt | None = None
    """Where an answer is cut, in characters."""


class Departure(Reading):
    """What one method does otherwise in one experiment. It overrides everything else."""

    prompt: str | None = Field(default=None, min_length=1)
    """Another prompt."""
    max_new_tokens: PositiveInt | None = None
    """Another limit on the tokens of an answer."""
    keywords: NonNegativeInt | None = None
    """How many of a text's first content words are put before it, as the authors' code does."""


class Method(Reading):
    label: Inert[str] = ""
    """Its name in tables. The default is its space's label, or else its key in the config."""
    colour: Inert[Colour | None] = None
    """Its colour in figures, as `"#RRGGBB"`."""
    experiments: dict[Experiment, Departure] = Field(default_factory=dict)
    """What it does otherwise in `labeling`, `walk`, `mixing`, `midpoints`, `actpatch` or `recipes`.
    This overrides the experiment's own choices."""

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

    @abstractmethod
    def load(self, device: str) -> Generator: ...
