"""What spaces, methods and judges share."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self, get_args

from doc2lora_lab.models.hub import Source, local_files
from doc2lora_lab.settings.base import Inert, ModelName, Section

Dtype = Literal["auto", "float32", "bfloat16", "float16"]


class Model(Section):
    """Anything that is fetched once and then known by its content."""

    label: Inert[str] = ""
    """Its name in tables. The default is its key in the config."""
    dtype: Dtype = "auto"
    """The precision. `auto` is bfloat16 on a GPU that has it, and else float32. A run keeps
    what it began with."""

    fixed_dtype: ClassVar[str | None] = None
    """What it computes in on every device, if `dtype` does not decide that."""
    _not_in_key: ClassVar[set[str]] = {"label"}

    def sources(self) -> list[Source]:
        """Every set of files that it reads. By default, the models that its settings name."""
        return [Source(name) for name in self.names().values()]

    def known_sources(self) -> list[Source]:
        """The sources that can be named without a download."""
        return self.sources()

    def hosted_models(self) -> list[str]:
        """The models that it calls at an endpoint, and so has no files of."""
        return []

    @property
    def is_remote(self) -> bool:
        """Whether it calls an endpoint, and so needs the network rather than a GPU."""
        return False

    @property
    def uses_device(self) -> bool:
        """Whether it computes with torch, and so gains from a GPU."""
        return True

    @property
    def precision(self) -> str | None:
        """Its `dtype`, or None for what ignores that: a worker, an endpoint or a user's class."""
        has_choice = type(self).model_fields["dtype"].annotation == Dtype
        return self.dtype if has_choice and self.uses_device else None

    def in_precision(self, dtype: str | None) -> Self:
        """A copy in which the precision `auto` is replaced by `dtype`."""
        is_open = dtype and self.precision == "auto"
        return self.model_copy(update={"dtype": dtype}) if is_open else self

    def prepare(self) -> None:
        """Whatever else needs the network, done where its files are fetched."""

    def environment_state(self) -> str | None:
        """If it runs in a Python of its own, which one. Builds nothing."""
        return None

    def outside_code(self) -> list[Path | str]:
        """The files, modules by name or folders of libraries that it runs besides this package."""
        return []

    def names(self) -> dict[str, str]:
        """The settings that name models."""
        return {
            key: value
            for key, field in type(self).model_fields.items()
            if ModelName in (field.annotation, *get_args(field.annotation))
            and (value := getattr(self, key))
        }

    def local_files(self) -> list[Path]:
        """The files whose change must be noticed, found without loading anything."""
        return [file for name in self.names().values() for file in local_files(Source(name))]

    def options(self) -> dict[str, Any]:
        """The settings that go into cache keys.

        Those at their default are left out, so that a new setting invalidates no cache. A default
        that can move a number must therefore never change.
        """
        left_out = self._not_in_key | set(self.names())
        return self.model_dump(mode="json", exclude=left_out, exclude_defaults=True)
