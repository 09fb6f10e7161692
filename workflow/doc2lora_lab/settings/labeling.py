"""Settings of the labeling experiments. Defaults follow the paper's appendix D."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from doc2lora_lab.corpora.hierarchy import Hierarchy, References
from doc2lora_lab.settings.base import InputPath, Name, Names, Section
from doc2lora_lab.settings.hierarchy import HierarchySettings

LABEL_PROMPT = (
    "In 2 to 3 words, name the scientific field that all of these documents belong to. "
    "Reply with only the field name."
)
WALK_PROMPT = (
    "In two to four words, name the topic or category that best describes this document. "
    "Reply with only the name, nothing else."
)


class MemberSettings(Section):
    sample: PositiveInt = 2000
    """How many of a node's papers are drawn. A method's own `members` caps its share of them."""
    central_among: Literal["sample", "node"] = "sample"
    min_characters: NonNegativeInt = 300
    min_group: PositiveInt = 100
    """The fewest papers of an unlisted group that a contrasting method is fitted on."""
    seed: NonNegativeInt = 0


class IncoherentSettings(Section):
    draws: NonNegativeInt = 2
    """Incoherent clusters per node. With 0 the control is not run."""
    sample: PositiveInt | None = None
    titles: PositiveInt = 12


class LabelingSettings(Section):
    corpus: Name | None = None
    """The default is the first."""
    hierarchy: HierarchySettings | None = None
    methods: Names | None = None
    """The field of the round robin, led by the method under study. The default is all."""
    unjudged: Names = Field(default_factory=list)
    """Methods that are labelled and scored, but stay out of the round robin and Table 4."""
    references: References = "own"
    prompt: str = Field(default=LABEL_PROMPT, min_length=1)
    max_new_tokens: PositiveInt = 16
    members: MemberSettings = MemberSettings()
    off_topic: list[str] = Field(
        default=["Medieval poetry", "Corporate tax law", "Italian cooking"]
    )
    control: IncoherentSettings = IncoherentSettings()
    length_sample: PositiveInt = 6000

    def nodes(self) -> Hierarchy:
        return self.hierarchy.flatten() if self.hierarchy else Hierarchy()


class WalkSettings(Section):
    methods: Names | None = None
    """Figure 1d shows the first. The default is the method under study in `labeling`."""
    table: Name | None = None
    """The method that Table 11 shows."""
    documents: InputPath | None = None
    scales: list[NonNegativeFloat] = Field(
        default=[1.15, 0.90, 0.70, 0.55, 0.42, 0.30, 0.20, 0.12, 0.06], min_length=1
    )
    prompt: str = Field(default=WALK_PROMPT, min_length=1)
    max_new_tokens: PositiveInt = 16
