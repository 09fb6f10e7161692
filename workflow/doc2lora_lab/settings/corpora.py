"""The corpora that a config can name."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from doc2lora_lab.settings.base import Section, Template, Years
from doc2lora_lab.settings.openalex import ApsSource, OpenAlexSource, TrainingPoolSource
from doc2lora_lab.settings.sources import CorpusSource, Task


class MotorLearningSource(CorpusSource):
    kind: Literal["motor_learning"]


SourceSettings = Annotated[
    MotorLearningSource | OpenAlexSource | ApsSource | TrainingPoolSource,
    Field(discriminator="kind"),
]


class BenchmarkedPapers(Section):
    """Which of a corpus's embedded papers the benchmarks draw on."""

    with_topic: str | None = None
    min_abstract: NonNegativeInt = 0


class CorpusSettings(Section):
    source: SourceSettings
    label: str = ""
    tasks: list[Task] | None = None
    anchors: Years = Field(default_factory=list)
    topics: str = "journal"
    """The scheme whose primary topics the topic benchmark predicts."""
    min_topic_size: PositiveInt = 1
    benchmarked: BenchmarkedPapers = BenchmarkedPapers()
    template: Template | None = None
    """Given to every encoder, in place of its own."""
    shards: PositiveInt = 16
    jobs: PositiveInt = 1
    published_counts: dict[str, int] = Field(default_factory=dict)
    """Shown beside the corpus's own counts."""

    def benchmark_tasks(self) -> list[Task]:
        return self.source.tasks if self.tasks is None else self.tasks
