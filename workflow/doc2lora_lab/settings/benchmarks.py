"""Settings of g_θ and of the retrieval benchmarks. Defaults follow the paper's appendices."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from doc2lora_lab.settings.base import Inert, InputPath, Name, Names, Section
from doc2lora_lab.settings.corpora import BenchmarkedPapers


class TupleSettings(Section):
    file: InputPath | None = None
    max_tuples: PositiveInt = 100_000
    max_papers: PositiveInt = 200_000
    min_abstract: NonNegativeInt = 200
    seed: NonNegativeInt = 0


class TransformSettings(Section):
    corpus: Name | None = None
    """Whose citations train g_θ. The default is the first corpus."""
    tuples: TupleSettings = TupleSettings()
    steps: PositiveInt = 8000
    batch_size: PositiveInt = 256
    batch_size_by_space: dict[Name, PositiveInt] = Field(default_factory=dict)
    learning_rate: PositiveFloat = 1e-3
    temperature: PositiveFloat = 0.05
    seed: NonNegativeInt = 0
    checkpoint_every: Inert[PositiveInt] = 250


class NextPaperSettings(Section):
    query: Literal["paper", "author"] = "paper"
    negatives: PositiveInt = 1
    max_queries: PositiveInt = 24_000


class TopicSettings(Section):
    max_papers: PositiveInt = 60_000
    test_share: float = Field(default=0.2, gt=0, lt=1)
    neighbours: PositiveInt = 10


class CollaborationSettings(Section):
    max_pairs: PositiveInt = 30_000
    sampling: Literal["uniform", "neighbourhoods"] = "uniform"
    exclude_coauthors: Literal["ever", "window"] = "ever"
    max_team: PositiveInt = 100
    min_positives: PositiveInt = 20


class DisambiguationSettings(Section):
    tuning_share: float = Field(default=0.6, gt=0, lt=1)
    threshold_step: float = Field(default=0.05, ge=0.001, le=0.5)
    resample: Literal["within_blocks", "pooled"] = "within_blocks"
    replace: dict[Name, Name] = Field(default_factory=dict)
    """Spaces scored in another's column on these rows, as SPECTER is in SPECTER2's."""


class ControlSettings(Section):
    unseen: bool = True
    """Whether the corpus that trains g_θ is also scored without its training papers."""
    retrain_before: int | None = None
    retrain_spaces: Names = Field(default_factory=list)
    min_early_tuples: PositiveInt = 1000
    topic_split_year: int | None = None
    pooling_papers: int = Field(default=500, ge=3)


class BenchmarkSettings(Section):
    main: Name | None = None
    """The space under study, which Table 2 shows raw and adapted. The default is the first."""
    baselines: Names | None = None
    """The other columns of Table 2. The default is every space that has no other role here."""
    rivals: Names = Field(default_factory=list)
    """Spaces that join only the comparison of transforms (appendix I)."""
    base_models: Names = Field(default_factory=list)
    """The main space on other base models (Table 9)."""
    seed: NonNegativeInt = 0
    next_paper: NextPaperSettings = NextPaperSettings()
    topic: TopicSettings = TopicSettings()
    collaboration: CollaborationSettings = CollaborationSettings()
    disambiguation: DisambiguationSettings = DisambiguationSettings()
    controls: ControlSettings = ControlSettings()


class BootstrapSettings(Section):
    resamples: int = Field(default=1000, ge=2)
    seed: NonNegativeInt = 0
    centre: Literal["sample", "replicates"] = "sample"
    """What a benchmark's cell shows: the score of the sample, or the mean of the replicates."""


class Sampling(Section):
    """All that decides one corpus's evaluation units, gathered from the sections above."""

    seed: int
    benchmarked: BenchmarkedPapers
    anchors: list[int]
    topics: str
    min_topic_size: int
    topic_split_year: int | None
    tuning_share: float
    next_paper: NextPaperSettings
    topic: TopicSettings
    collaboration: CollaborationSettings


class Scoring(Section):
    """All that decides the scores on those units, and their bootstrap."""

    neighbours: int
    threshold_step: float
    within_blocks: bool
    resamples: int
    seed: int
