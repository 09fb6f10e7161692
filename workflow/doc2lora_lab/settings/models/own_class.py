"""What a space and a method share if they are a class of the user's."""

from pathlib import Path
from typing import Any

from pydantic import Field

from doc2lora_lab.models.hub import OwnFiles, Source, local_files
from doc2lora_lab.models.own_class import source_file
from doc2lora_lab.resources import WORKDIR
from doc2lora_lab.settings.base import InputPath
from doc2lora_lab.settings.models.base import Model


class OwnClass(Model):
    reference: str = Field(alias="class")
    """The class, as `file.py:Class` or `package.module:Class`."""
    arguments: dict[str, Any] = Field(default_factory=dict, alias="options")
    """The keyword arguments of the class."""
    files: list[InputPath] = Field(default_factory=list)
    """Other files and folders that its results depend on, such as weights. Hidden files in a
    folder do not count."""

    def sources(self) -> list[Source]:
        return [OwnFiles(str(path)) for path in (source_file(self.reference), *self.files)]

    def local_files(self) -> list[Path]:
        return [file for source in self.sources() for file in local_files(source)]

    def outside_code(self) -> list[Path | str]:
        where = self.reference.rpartition(":")[0].strip()
        is_file = where.endswith(".py")
        return [(WORKDIR.get() / Path(where).expanduser()).absolute() if is_file else where]

    def options(self) -> dict[str, Any]:
        # The file is known by its content, so it may move.
        return super().options() | {"class": self.reference.rpartition(":")[2]}
