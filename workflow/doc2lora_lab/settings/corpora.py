"""The corpora that a config can name."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_serializer, model_validator

from doc2lora_lab.settings.base import Inert, InputPath, Name, Section, Template, Years
from doc2lora_lab.settings.openalex import ApsSource, OpenAlexSource, TrainingPoolSource
from doc2lora_lab.settings.sources import CorpusSource

_S2AND_SUBSETS = ["zbmath", "qian", "arnetminer", "pubmed", "kisti"]


class MotorLearningSource(CorpusSource):
    is_open: ClassVar[bool] = True

    kind: Literal["motor_learning"]

    def schemes(self) -> list[str]:
        return ["journal", "keyword"]


class ArchiveSource(CorpusSource):
    """The papers that the authors labelled and mixed, from their archive, with their selection."""

    tasks: ClassVar[list[str]] = []

    kind: Literal["archive"]
    means: Name | None = None
    """The space that decodes the authors' mean points of the nodes. It must be the Qwen3 D2L."""


class ColumnSettings(Section):
    """The column of each field whose name is not recognised. `null` leaves a field out."""

    id: str | None = None
    """The paper's id."""
    title: str | None = None
    """The title."""
    abstract: str | None = None
    """The abstract."""
    year: str | None = None
    """The year of publication."""
    month: str | None = None
    """The month of publication."""
    date: str | None = None
    """A whole date, in place of the year and month."""
    authors: str | None = None
    """The authors' names or ids."""
    doi: str | None = None
    """The DOI."""
    journal: str | None = None
    """The journal."""
    keywords: str | None = None
    """The keywords."""
    references: str | None = None
    """The ids or DOIs that the paper cites."""
    citing: str | None = None
    """In the table of citations, the paper that cites."""
    cited: str | None = None
    """In the table of citations, the paper that is cited."""

    @model_serializer
    def given(self) -> dict[str, str | None]:
        """Only the keys that were written, since `null` differs from no key."""
        return {name: column for name, column in self if name in self.model_fields_set}


class TableSource(CorpusSource):
    kind: Literal["table"]
    papers: InputPath | Annotated[list[InputPath], Field(min_length=1)]
    """The table or export of papers, or a list of them, whose duplicates are merged."""
    citations: InputPath | None = None
    """A table with a row for each citation."""
    columns: ColumnSettings = ColumnSettings()
    """The column of each field whose name is not recognised. `null` leaves a field out."""
    topic_columns: list[str] = Field(default_factory=list)
    """Further columns that classify the papers. Each gives a scheme of its name."""
    author_separator: Annotated[str, Field(min_length=1)] | None = None
    """What stands between two authors, where the column does not make it plain."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February, where the other dates do not settle it."""
    encoding: str | dict[str, str] = "utf-8"
    """The encoding of text files, or of each by its name or a pattern, as `{old.csv: cp1252}`."""
    sheet: str | None = None
    """The sheet of a workbook that holds the papers."""
    attribution: Inert[str] = ""
    """The data's credit, which is copied into the run's `ATTRIBUTION.md`."""

    def schemes(self) -> list[str]:
        return ["journal", "keyword", *self.topic_columns]

    def files(self) -> list[Path]:
        """Those of the papers."""
        return self.papers if isinstance(self.papers, list) else [self.papers]


class S2andSource(CorpusSource):
    tasks: ClassVar[list[str]] = ["disambiguation"]

    kind: Literal["s2and"]
    subset: Name
    """`zbmath`, `qian`, `arnetminer`, `pubmed` or `kisti`. With a `folder`, any name."""
    folder: Inert[InputPath | None] = None
    """Your copy of the JSON release, or of the one subset. Without it, the subset is downloaded."""
    url: Inert[str] = "https://ai2-s2-research-public.s3.amazonaws.com/s2and-release"
    """Where the subsets are downloaded from."""
    block: Literal["block", "given_block"] = "block"
    """`given_block` takes the name blocks of the original data set."""
    vectors: bool = True
    """Whether to read the SPECTER vectors. If so, a paper without one is left out for every
    space."""
    attribution: Inert[str | None] = None
    """The credit for other data in this layout. The default is S2AND's."""

    def schemes(self) -> list[str]:
        return []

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
    | ArchiveSource
    | TrainingPoolSource,
    Field(discriminator="kind"),
]


class BenchmarkedPapers(Section):
    """Which of a corpus's embedded papers the benchmarks draw on."""

    with_topic: str | None = None
    """Only papers that have a topic in this scheme."""
    min_abstract: NonNegativeInt = 0
    """Only papers with this many characters of abstract."""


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
    """Where its papers come from."""
    label: Inert[str] = ""
    """Its name in tables. The default is its key in the config."""
    tasks: list[str] | None = None
    """Any of `next_paper`, `topic`, `collaboration` and `disambiguation`. The default is those that
    suit its kind of source."""
    anchors: Years = Field(default_factory=list)
    """The years that part past from future, for collaboration and for author queries."""
    topics: str = "journal"
    """The scheme whose primary topics the topic benchmark predicts."""
    min_topic_size: PositiveInt = 1
    """The smallest class that the topic benchmark keeps."""
    benchmarked: BenchmarkedPapers = BenchmarkedPapers()
    """Which of its embedded papers the benchmarks draw on."""
    template: Template | None = None
    """The text that every space is given, in place of its own template."""
    embed: Inert[Literal["all", "used"]] = "all"
    """`used` leaves out the papers that neither a benchmark nor g_θ's training reads."""
    shards: Inert[PositiveInt] = 16
    """The pieces in which it is embedded, of which a killed job loses one. Aim at a few thousand
    papers each. Changing it embeds the corpus again."""
    jobs: Inert[PositiveInt] = 1
    """How many jobs share the shards. Each loads the model once."""
    published_counts: Inert[dict[Count, NonNegativeInt]] = Field(default_factory=dict)
    """Counts to show beside its own, in the table `corpora`."""

    def benchmark_tasks(self) -> list[str]:
        return self.source.tasks if self.tasks is None else self.tasks
