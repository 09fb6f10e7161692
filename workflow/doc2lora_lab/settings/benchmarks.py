"""Settings of g_θ and of the retrieval benchmarks. Defaults follow the paper's appendices."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from doc2lora_lab.settings.base import Inert, InputPath, Name, Names, Section
from doc2lora_lab.settings.corpora import BenchmarkedPapers


class TupleSettings(Section):
    file: InputPath | None = None
    """A table of paper ids to use in place of a sample, with the columns `anchor`, `positive`,
    `hard_negative` and `easy_negative`."""
    max_tuples: PositiveInt = 100_000
    """Sampling stops at this many tuples."""
    max_papers: PositiveInt = 200_000
    """Sampling also stops once the tuples hold this many papers."""
    min_abstract: NonNegativeInt = 200
    """Tuples with a shorter abstract, in characters, are then dropped."""
    seed: NonNegativeInt = 0
    """The seed of the sample."""


class TransformSettings(Section):
    corpus: Name | None = None
    """The corpus whose citations train g_θ. The default is the first."""
    tuples: TupleSettings = TupleSettings()
    """The citation tuples that g_θ is trained on."""
    held_out: float = Field(default=0.5, ge=0, lt=1)
    """If that corpus is also benchmarked, the share of its papers that g_θ may not see. The
    benchmarks then use no paper of a tuple. With 0, both use all papers."""
    steps: PositiveInt = 8000
    """The number of training steps."""
    batch_size: PositiveInt = 256
    """The tuples in a step, which are also one another's negatives."""
    batch_size_by_space: dict[Name, PositiveInt] = Field(default_factory=dict)
    """Another batch size for the spaces that it names."""
    learning_rate: PositiveFloat = 1e-3
    """Adam's learning rate."""
    epsilon: PositiveFloat = 1e-8
    """Adam's epsilon. The paper's 1e-8 lets rounding steer the first steps, so that each kind of
    CPU trains another g_θ. With 1e-5 they all train the same."""
    temperature: PositiveFloat = 0.05
    """The temperature of the InfoNCE loss."""
    seed: NonNegativeInt = 0
    """The seed of the order of the tuples."""
    checkpoint_every: Inert[PositiveInt] = 250
    """The steps between checkpoints, and so the most that a kill can lose."""


class NextPaperSettings(Section):
    query: Literal["paper", "author"] = "paper"
    """`paper` asks with an author's previous paper, and `author` with the mean of their past window
    at each anchor year."""
    negatives: PositiveInt = 1
    """The papers of other authors that each true next paper is set against."""
    max_queries: PositiveInt | None = 24_000
    """The most queries that are drawn."""
    max_authors: PositiveInt | None = None
    """With `query: author`, the most authors in each of an anchor year's two draws."""


class TopicSettings(Section):
    max_papers: PositiveInt = 60_000
    """The most papers that are drawn."""
    test_share: float = Field(default=0.2, gt=0, lt=1)
    """The share of them that is classified. The others vote."""
    neighbours: PositiveInt = 10
    """How many of the nearest papers vote."""


class CollaborationSettings(Section):
    max_pairs: PositiveInt = 30_000
    """The most pairs of authors for each anchor year."""
    sampling: Literal["uniform", "neighbourhoods"] = "uniform"
    """`neighbourhoods` takes all the pairs of one random author after another."""
    exclude_coauthors: Literal["ever", "window"] = "ever"
    """Whether any earlier joint paper rules a pair out, or only one in the past window."""
    max_team: PositiveInt = 100
    """A paper with more authors makes no candidate pairs, but counts as a joint paper."""
    min_positives: PositiveInt = 20
    """An anchor year with fewer new collaborations is left out."""
    min_authorships: tuple[NonNegativeInt, NonNegativeInt] = (0, 0)
    """So is one with fewer authorships in its past window, or in its future one."""


class DisambiguationSettings(Section):
    tuning_share: float = Field(default=0.6, gt=0, lt=1)
    """The share of the name blocks on which the threshold is tuned."""
    split_seed: NonNegativeInt | None = None
    """The seed of that split, by default `benchmarks.seed`. 42 gives the authors' own blocks."""
    threshold_step: float = Field(default=0.05, ge=0.001, le=0.5)
    """The step between the thresholds that are tried. A space whose distances are all small needs a
    finer one."""
    resample: Literal["within_blocks", "pooled"] = "within_blocks"
    """For the paper's ±, whether signatures are drawn within their name blocks or from one pool."""
    replace: dict[Name, Name] = Field(default_factory=dict)
    """Spaces scored in another's column on these rows, as SPECTER is in SPECTER2's."""


class ControlSettings(Section):
    unseen: bool = True
    """Whether the corpus that trains g_θ is also scored without its training papers."""
    min_units: PositiveInt = 50
    """With fewer units, a row of `unseen` or `topic_by_year` gets no number."""
    retrain_before: int | None = None
    """The tuples whose four papers precede this year train a second g_θ."""
    retrain_spaces: Names = Field(default_factory=list)
    """The spaces that get that second g_θ."""
    min_early_tuples: PositiveInt = 1000
    """With fewer such tuples, it is not trained."""
    topic_split_year: int | None = None
    """For the table `topic_by_year`, the last year whose papers vote."""
    pooling_papers: int = Field(default=500, ge=3)
    """The papers on which pooled and full-rank cosines are compared."""


class BenchmarkSettings(Section):
    main: Name | None = None
    """The space under study, which Table 2 shows raw and adapted. The default is the first."""
    baselines: Names | None = None
    """The other columns of Table 2. The default is every space that has no other role here."""
    adapted: Names = Field(default_factory=list)
    """Further spaces that Table 2 shows both raw and through a g_θ of their own."""
    rivals: Names = Field(default_factory=list)
    """Spaces that join only the comparison of transforms (appendix I)."""
    base_models: Names = Field(default_factory=list)
    """The main space on other base models (Table 9)."""
    seed: NonNegativeInt = 0
    """The seed of every task's sample."""
    seeds: int = Field(default=1, ge=1, le=100)
    """How many times the samples are drawn and g_θ is trained, from the same vectors. Each time,
    all their seeds go up by one. Tables give the mean, and their errors take in the spread."""
    next_paper: NextPaperSettings = NextPaperSettings()
    """The next-paper task."""
    topic: TopicSettings = TopicSettings()
    """The topic task."""
    collaboration: CollaborationSettings = CollaborationSettings()
    """The collaboration task."""
    disambiguation: DisambiguationSettings = DisambiguationSettings()
    """The name disambiguation task."""
    controls: ControlSettings = ControlSettings()
    """The checks that g_θ's gain does not come from a leak."""


class BootstrapSettings(Section):
    resamples: int = Field(default=1000, ge=2)
    """The number of replicates."""
    seed: NonNegativeInt = 0
    """The seed of the resamples, which all methods share."""
    errors: Literal["clustered", "published"] = "clustered"
    """What the paper's tables show. `clustered` resamples authors, name blocks and branches.
    `published` resamples single units, as the paper does. Claims always use the first."""
    centre: Literal["sample", "replicates"] = "sample"
    """What a cell of Tables 2 and 9 shows: the sample's score, or the mean of the replicates."""


class Sampling(Section):
    """All that decides one corpus's evaluation units, gathered from the sections above."""

    seed: int
    benchmarked: BenchmarkedPapers
    anchors: list[int]
    topics: str
    min_topic_size: int
    topic_split_year: int | None
    tuning_share: float
    split_seed: int
    next_paper: NextPaperSettings
    topic: TopicSettings
    collaboration: CollaborationSettings

    def reseeded(self, offset: int) -> "Sampling":
        seeds = {"seed": self.seed + offset, "split_seed": self.split_seed + offset}
        return self.model_copy(update=seeds)


class Scoring(Section):
    """All that decides the scores on those units, and their bootstrap."""

    neighbours: int
    threshold_step: float
    within_blocks: bool
    min_units: int = 1
    published_errors: bool = False
    resamples: int
    seed: int
