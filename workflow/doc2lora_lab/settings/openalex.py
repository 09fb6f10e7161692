"""Where OpenAlex works come from, and the corpora that are made with them."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from doc2lora_lab.settings.base import Inert, InputPath, Section, listed
from doc2lora_lab.settings.sources import CorpusSource

# Appendix A asks for "a scientific work type" and lists none. The last two are older names.
_SCIENTIFIC_TYPES = [
    *("article", "review", "letter", "preprint", "conference-paper", "data-paper", "book-chapter"),
    *("journal-article", "proceedings-article"),
]

_Bucket = Annotated[str, Field(pattern=r"^s3://[^/\s]")]
_Issn = Annotated[str, Field(pattern=r"^[0-9]{4}-?[0-9]{3}[0-9Xx]$")]


class OpenAlexSettings(Section):
    snapshot: Inert[_Bucket | InputPath | None] = Field(default=None, union_mode="left_to_right")
    """`s3://openalex` to read the public bucket, or else a copy of the snapshot or any folder on
    the way to its `works/`."""
    endpoint: Inert[Annotated[str, Field(pattern=r"^https?://[^/\s]+/?$")] | None] = None
    """The address of the S3 service that has the bucket. The default is Amazon's."""
    partition: Inert[Annotated[str, Field(pattern=r"^\S+$")] | None] = None
    """The SLURM partition of the two passes, if only its nodes have a network."""
    on_submit_host: Inert[bool] = False
    """Whether the two passes stay on the submit host, if no compute node has a network."""
    sample: bool = False
    """Whether `snapshot` is meant to hold only some of the parts that its manifest lists."""
    api: bool = False
    """Whether to ask the API instead."""
    jobs: Inert[PositiveInt] = 16
    """How many jobs share each of the two passes over the snapshot."""


class WorksSource(CorpusSource):
    """A source that needs the `openalex` section."""

    def schemes(self) -> list[str]:
        return ["field", "subfield", "journal"]

    def problem(self, openalex: OpenAlexSettings, tuples_given: bool) -> str | None:
        if openalex.api == (openalex.snapshot is not None):
            return "needs either `openalex: {snapshot: PLACE}` or `openalex: {api: true}`"
        return None


class ScimagoSettings(Section):
    files: Inert[Annotated[list[InputPath], BeforeValidator(listed), Field(min_length=1)]]
    """Scimago's exports. A journal counts if any of them ranks it high enough."""
    area: str | None = None
    """The subject area. The default is any."""
    quartiles: Annotated[list[Literal["Q1", "Q2", "Q3", "Q4"]], BeforeValidator(listed)] = Field(
        default=["Q1", "Q2"], min_length=1
    )
    """The quartiles to keep."""


class OpenAlexSource(WorksSource):
    kind: Literal["openalex"]
    scimago: ScimagoSettings | None = None
    """Chooses the journals by Scimago's ranking. Give exactly one of this and the next four."""
    issns: list[_Issn] | None = None
    """Chooses the journals by their ISSNs."""
    issn_file: InputPath | None = None
    """The same from a file: one a line, or in a column `issn` and perhaps `eissn`."""
    journals: dict[str, Annotated[list[_Issn], Field(min_length=1)]] | None = None
    """The same by name, each with all the ISSNs that it has had. These names become the scheme
    `journal`, where OpenAlex has a journal anew for each change of its title."""
    doi_file: InputPath | None = None
    """Chooses the works by DOI: one a line, or in a column `doi`."""
    xpac: bool = False
    """Whether to keep the works that OpenAlex marks `is_xpac`, which are of lower quality."""
    types: list[str] = Field(default=_SCIENTIFIC_TYPES, min_length=1)
    """The types of work that are included."""
    min_author_papers: NonNegativeInt = 2
    """A paper is included if one of its authors has this many in the slice."""
    min_abstract: NonNegativeInt = 300
    """A paper is embedded only with this many characters of abstract."""
    require_topic: bool = True
    """Whether it also needs a primary topic."""
    last_year: int | None = None
    """Later works are left out."""

    @model_validator(mode="after")
    def _one_way_to_choose(self) -> Self:
        ways = [self.scimago, self.issns, self.issn_file, self.journals, self.doi_file]
        if sum(map(bool, ways)) != 1:
            raise ValueError("give exactly one of scimago, issns, issn_file, journals and doi_file")
        return self


class ApsSource(WorksSource):
    kind: Literal["aps"]
    metadata: Inert[InputPath]
    """The zip of metadata."""
    citations: Inert[InputPath]
    """The zip of citations."""
    pacs: Inert[InputPath | None] = None
    """A table of DOIs and their PACS codes."""
    last_year: int | None = None
    """Later articles are left out."""

    def schemes(self) -> list[str]:
        return ["journal", "pacs"] if self.pacs else ["journal"]


class TrainingPoolSource(WorksSource):
    """The works of g_θ's tuples, which `transform.tuples` says how to sample or where to read."""

    tasks: ClassVar[list[str]] = []

    kind: Literal["openalex_tuples"]
    xpac: bool = False
    """Whether to keep the works that OpenAlex marks `is_xpac`, which are of lower quality."""

    def problem(self, openalex: OpenAlexSettings, tuples_given: bool) -> str | None:
        if openalex.api and not tuples_given:
            return "can be sampled only from a snapshot; with the API, set transform.tuples.file"
        return super().problem(openalex, tuples_given)
