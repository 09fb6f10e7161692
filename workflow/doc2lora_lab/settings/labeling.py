"""Settings of the labeling experiments. Defaults follow the paper's appendix D."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from doc2lora_lab.corpora.hierarchy import Hierarchy, References
from doc2lora_lab.models.d2l.prompts import LABEL_PROMPT, WALK_PROMPT
from doc2lora_lab.settings.base import Inert, InputPath, Name, Names, Section
from doc2lora_lab.settings.hierarchy import HierarchySettings

AUTHORS_DOCUMENTS = "archive"


class MemberSettings(Section):
    sample: PositiveInt = 2000
    """How many of a node's papers are drawn. A method's own `members` caps its share of them."""
    central_among: Literal["sample", "node"] = "sample"
    """Whether central members are picked from that sample, or from the whole node."""
    min_characters: NonNegativeInt = 300
    """The fewest characters in a member's text, its title and abstract together."""
    min_group: PositiveInt = 100
    """The fewest papers of an unlisted group that a contrasting method is fitted on."""
    seed: NonNegativeInt = 0
    """The seed of the sample."""


class IncoherentSettings(Section):
    draws: NonNegativeInt = 2
    """Incoherent clusters per node. With 0 the control is not run."""
    sample: PositiveInt | None = None
    """The size of a cluster. The default is `members.sample`."""
    titles: PositiveInt = 12
    """How many of a cluster's titles a judge is shown."""
    test_judges: bool = True
    """Whether each judge is also shown every node's titles under its real name and under an
    off-topic label, as its controls for Table 5. The paper had no such test."""


class LabelingSettings(Section):
    corpus: Name | None = None
    """The corpus whose papers are labelled. The default is the first."""
    hierarchy: HierarchySettings | None = None
    """The nodes to label. `pacs` stands for the paper's, and `openalex_physics` for OpenAlex's
    subfields of the Physical Review journals."""
    methods: Names | None = None
    """The methods to compare, led by the one under study. The default is all."""
    unjudged: Names = Field(default_factory=list)
    """Methods that are labelled and scored, but stay out of the round robin and Table 4."""
    references: References = "own"
    """Whether labels are scored against each node's own name, or its `published_name`."""
    prompt: str = Field(default=LABEL_PROMPT, min_length=1)
    """What each node's mean is asked."""
    max_new_tokens: PositiveInt = 16
    """The most tokens of a label."""
    members: MemberSettings = MemberSettings()
    """Which of a node's papers the methods are given."""
    off_topic: list[str] = Field(
        default=["Medieval poetry", "Corporate tax law", "Italian cooking"]
    )
    """Labels that a judge should rank below a node's real name."""
    panel: Literal["sound", "whole"] = "sound"
    """Whether a judge that fails its controls is left out, or counts as it does in the paper."""
    control: IncoherentSettings = IncoherentSettings()
    """The incoherent clusters of Table 5."""
    pacs_round_robin: Inert[bool] = False
    """Whether the judges also compare the authors' own labels of the PACS nodes. That is up to
    1,792 questions for each, and their prompts name `judging.discipline`."""
    length_sample: PositiveInt = 6000
    """The most papers behind each centroid of Figure 1c."""

    def nodes(self) -> Hierarchy:
        return self.hierarchy.flatten() if self.hierarchy else Hierarchy()


class WalkSettings(Section):
    methods: Names | None = None
    """Methods built on a space, of which Figure 1d shows the first. The default is the first of
    `labeling.methods`."""
    table: Name | None = None
    """The method that Table 11 shows."""
    documents: Literal["archive"] | InputPath | None = Field(
        default=None, union_mode="left_to_right"
    )
    """A table of at most 50 rows, with the columns `name` and `text`, or `archive` for the authors'
    five. The default is five shipped, model-written documents."""
    scales: list[NonNegativeFloat] = Field(
        default=[1.15, 0.90, 0.70, 0.55, 0.42, 0.30, 0.20, 0.12, 0.06], min_length=1
    )
    """The factors by which each point is multiplied."""
    prompt: str = Field(default=WALK_PROMPT, min_length=1)
    """What each scaled point is asked."""
    max_new_tokens: PositiveInt = 16
    """The most tokens of an answer."""
