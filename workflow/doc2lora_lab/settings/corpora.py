"""The corpora that a config can name."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_serializer, model_validator

from doc2lora_lab.settings.base import Inert, InputPath, Name, Section, Template, Years
from doc2lora_lab.settings.openalex import ApsSource, OpenAlexSource, TrainingPoolSource
from doc2lora_lab.settings.sources import CorpusSource

_S2AND_SUBSETS = ["zbmath", "qian", "arnetminer", "pubmed", "kisti"]


class MotorLearningSource(CorpusSource):
    kind: Literal["motor_learning"]


class ColumnSettings(Section):
    """The column of each field whose name is not recognised. `null` leaves a field out."""

    id: str | None = None
    title: str | None = None
    abstract: str | None = None
    year: str | None = None
    month: str | None = None
    date: str | None = None
    authors: str | None = None
    doi: str | None = None
    journal: str | None = None
    keywords: str | None = None
    references: str | None = None
    citing: str | None = None
    cited: str | None = None

    @model_serializer
    def given(self) -> dict[str, str | None]:
        """Only the keys that were written, since `null` differs from no key."""
        return {name: column for name, column in self if name in self.model_fields_set}


class TableSource(CorpusSource):
    kind: Literal["table"]
    papers: InputPath
    citations: InputPath | None = None
    columns: ColumnSettings = ColumnSettings()
    topic_columns: list[str] = Field(default_factory=list)
    author_separator: Annotated[str, Field(min_length=1)] | None = None
    day_first: bool | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    attribution: Inert[str] = ""


class S2andSource(CorpusSource):
    tasks: ClassVar[list[str]] = ["disambiguation"]

    kind: Literal["s2and"]
    subset: Name
    folder: Inert[InputPath | None] = None
    """Without it, the subset is downloaded from `url`."""
    url: Inert[str] = "https://ai2-s2-research-public.s3.amazonaws.com/s2and-release"
    block: Literal["block", "given_block"] = "block"
    vectors: bool = True
    attribution: Inert[str | None] = None

    @model_validator(mode="after")
    def _can_be_downloaded(self) -> Self:
        if self.folder is None and self.subset not in _S2AND_SUBSETS:
            raise ValueError(f"subset must be one of {', '.join(_S2AND_SUBSETS)}, or give a folder")
        return self


SourceSettings = Annotated[
    MotorLearningSource
    | TableSource
    | S2andSource
    | OpenAlexSource
    | ApsSource
    | TrainingPoolSource,
    Field(discriminator="kind"),
]


class BenchmarkedPapers(Section):
    """Which of a corpus's embedded papers the benchmarks draw on."""

    with_topic: str | None = None
    min_abstract: NonNegativeInt = 0


Count = Literal[
    "papers",
    "eligible",
    "with_abstract",
    "authors",
    "citations",
    "signatures",
    "first_year",
    "last_year",
]


class CorpusSettings(Section):
    source: SourceSettings
    label: Inert[str] = ""
    tasks: list[str] | None = None
    anchors: Years = Field(default_factory=list)
    topics: str = "journal"
    """The scheme whose primary topics the topic benchmark predicts."""
    min_topic_size: PositiveInt = 1
    benchmarked: BenchmarkedPapers = BenchmarkedPapers()
    template: Template | None = None
    """Given to every encoder, in place of its own."""
    embed: Literal["all", "used"] = "all"
    """`used` leaves out the papers that neither a benchmark nor g_θ's training reads."""
    shards: Inert[PositiveInt] = 16
    jobs: Inert[PositiveInt] = 1
    published_counts: Inert[dict[Count, NonNegativeInt]] = Field(default_factory=dict)
    """Shown beside the corpus's own counts."""

    def benchmark_tasks(self) -> list[str]:
        return self.source.tasks if self.tasks is None else self.tasks
