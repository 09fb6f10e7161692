"""What every kind of corpus source shares."""

from typing import ClassVar

from doc2lora_lab.settings.base import Section


class CorpusSource(Section):
    tasks: ClassVar[list[str]] = ["next_paper", "topic", "collaboration"]
    """The benchmarks that this kind of corpus is for, unless its `tasks` are set."""
