"""What every kind of corpus source shares."""

from typing import ClassVar

from doc2lora_lab.settings.base import Section


class CorpusSource(Section):
    tasks: ClassVar[list[str]] = ["next_paper", "topic", "collaboration"]
    """The benchmarks that this kind of corpus is for, unless its `tasks` are set."""
    is_open: ClassVar[bool] = False
    """Whether its texts are known to have a licence that lets anyone pass them on."""

    def schemes(self) -> list[str] | None:
        """The schemes of topics that its papers can have, or None if that is not known."""
        return None
