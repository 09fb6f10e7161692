"""What every kind of corpus source shares."""

from typing import ClassVar, Literal

from doc2lora_lab.settings.base import Section

Task = Literal["next_paper", "topic", "collaboration", "disambiguation"]


class CorpusSource(Section):
    tasks: ClassVar[list[Task]] = ["next_paper", "topic", "collaboration"]
    """The benchmarks that this kind of corpus is for, unless its `tasks` are set."""
