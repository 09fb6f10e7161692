"""Settings of the experiments that decode (appendices B, D, E, F and H).

An experiment runs once it names its methods. The prompts are the paper's.
"""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from doc2lora_lab.models.d2l import prompts
from doc2lora_lab.settings.base import Inert, InputPath, Name, Names, Section, Template
from doc2lora_lab.settings.hypernetwork import HypernetworkSettings
from doc2lora_lab.settings.labeling import LabelingSettings, WalkSettings

_Prompt = Annotated[str, Field(min_length=1)]
_Paraphrases = Annotated[list[_Prompt], Field(min_length=2)]


class Subfields(Section):
    """Groups of papers by their primary topic."""

    scheme: str | None = None
    """The scheme of topics that gives the subfields. The default is the corpus's `topics`."""
    prefix: PositiveInt | None = None
    """How many leading characters of a topic name its subfield. The default is all."""


class PairSettings(Subfields):
    count: PositiveInt = 50
    """The number of near pairs, and of far ones."""
    selection: Literal["random", "distant"] = "random"
    """`distant` selects the pairs for their distance in `reference_space`, which raises γ."""
    far_prefix: PositiveInt | None = None
    """The papers of a far pair differ within this many characters. The default is `prefix`."""
    min_abstract: NonNegativeInt = 600
    """The fewest characters in the abstract of a paired paper."""
    example: tuple[str, str] | None = None
    """The ids or DOIs of Table 1's papers. The default is the first near pair."""


class MixingSettings(Section):
    methods: Names = Field(default_factory=list)
    """The methods that decode the mixtures."""
    unplotted: Names = Field(default_factory=list)
    """Further methods, which stay out of Figure 1 and Table 1."""
    corpus: Name | None = None
    """The corpus of the pairs, which midpoints and ActPatch use too. The default is that of
    `labeling`."""
    pairs: PairSettings = PairSettings()
    """The pairs of papers."""
    weights: int = Field(default=13, ge=2, le=1001)
    """How many evenly spaced weights, from 0 to 1."""
    template: Template = "{title}. {abstract}"
    """The text that methods read, and that decodes are measured against."""
    renormalize: bool = False
    """Whether a mixture's rows are restored to unit length, in spaces that have unit rows."""
    prompt: _Prompt = prompts.ABSTRACT_PROMPTS[0]
    """What each mixture is asked."""
    max_new_tokens: PositiveInt = 260
    """The most tokens of an answer."""
    min_words: NonNegativeInt = 0
    """Decodes with fewer words are left out of the curves, and a note counts them."""
    resamples: PositiveInt | None = None
    """How often pairs are resampled. The default is `bootstrap.resamples`."""
    seed: NonNegativeInt = 0
    """The seed of the pairs, and of the other experiments' samples of this corpus."""
    jobs: Inert[PositiveInt] = 1
    """How many jobs share each method's decodes."""


class MidpointSettings(Section):
    pairs: PositiveInt = 40
    """The number of random pairs."""
    min_abstract: NonNegativeInt = 400
    """The fewest characters in the abstract of a paired paper."""
    max_new_tokens: PositiveInt = 120
    """The most tokens of an answer."""


class PromptSettings(Section):
    method: Name | None = None
    """The method whose node labels and midpoints Table 6 compares."""
    label_prompts: _Paraphrases = prompts.LABEL_PROMPTS
    """The paraphrases that ask for a node's label. The first is "prompt 1"."""
    midpoint_prompts: _Paraphrases = prompts.MIDPOINT_PROMPTS
    """The paraphrases that ask about a midpoint."""
    midpoints: MidpointSettings = MidpointSettings()
    """The midpoints of Table 6."""
    curve_methods: Names = Field(default_factory=list)
    """The methods whose mixing curves Figure 2 compares."""
    abstract_prompts: _Paraphrases = prompts.ABSTRACT_PROMPTS
    """The paraphrases of Figure 2."""
    curve_pairs: PositiveInt = 20
    """How many near pairs Figure 2 takes, and as many far ones."""
    jobs: Inert[PositiveInt] = 1
    """How many jobs share each method's decodes for Figure 2."""


class SweepSettings(Section):
    papers: NonNegativeInt = 50
    """The papers that each variant decodes. With 0 there is no sweep."""
    layers: list[NonNegativeInt] = Field(default=[4, 8, 12, 15, 18, 24, 30, 35], min_length=1)
    """The layers to try."""
    slots: list[PositiveInt] = Field(default=[1, 8], min_length=1)
    """The numbers of placeholder tokens to try."""
    pooling: list[Literal["mean", "last", "none"]] = Field(default=["mean", "last"], min_length=1)
    """The ways to pool a text's hidden states."""
    styles: list[Literal["continuation", "question"]] = Field(
        default=["continuation", "question"], min_length=1
    )
    """The styles of prompt."""
    question: _Prompt = prompts.TOPIC_PROMPT
    """The prompt of the style `question`."""


class IdentificationSettings(Section):
    papers: PositiveInt = 500
    """The number of papers that are decoded."""
    distractors: PositiveInt = 99
    """The papers of its subfield among which each source is ranked."""
    shared: bool = False
    """Whether the sources are one another's distractors, in as few line-ups as hold them. Those
    come from the largest subfields, and the scorer has far fewer papers to embed."""
    subfields: Subfields | None = None
    """How papers fall into subfields. The default is as for `mixing.pairs`."""
    min_subfield: PositiveInt = 120
    """The fewest papers in a subfield that sources are drawn from."""
    min_abstract: NonNegativeInt = 201
    """The fewest characters in an abstract."""


class ActPatchSettings(Section):
    method: Name | None = None
    """The method under study."""
    baseline: Name | None = None
    """A method on a space of the kind `actpatch`."""
    prompt: _Prompt = "The following is a scientific abstract."
    """What each point is asked."""
    max_new_tokens: PositiveInt = 64
    """The most tokens of an answer."""
    identification: IdentificationSettings = IdentificationSettings()
    """Whether a decode picks out its source."""
    sweep: SweepSettings = SweepSettings()
    """Other settings of the baseline, which are reported and never chosen from."""
    node_prompt: _Prompt = prompts.NODE_PROMPT
    """What both methods are asked for a node's label."""
    node_max_new_tokens: PositiveInt = 24
    """The most tokens of such a label."""


class RecipeSettings(Section):
    method: Name | None = None
    """The method that decodes the mixtures."""
    documents: tuple[InputPath, InputPath] | None = None
    """Two text files. The default is the shipped cacio e pepe and kake udon."""
    weights: int = Field(default=5, ge=2, le=1001)
    """How many evenly spaced weights, from 0 to 1."""
    prompt: _Prompt = (
        "Write out this recipe: give the dish a name, list the ingredients, and describe the "
        "preparation steps."
    )
    """What each mixture is asked."""
    max_new_tokens: PositiveInt = 450
    """The most tokens of a recipe."""
    question: _Prompt = "What cheese is used?"
    """A second question, asked at every weight too."""
    question_max_new_tokens: PositiveInt = 40
    """The most tokens of its answer."""


class ExperimentSections(Section):
    """One section of the config for each experiment."""

    labeling: LabelingSettings = LabelingSettings()
    """Labels for the nodes of a topic hierarchy."""
    walk: WalkSettings = WalkSettings()
    """One document's point, decoded as it shrinks."""
    mixing: MixingSettings = MixingSettings()
    """Decodes between two papers."""
    prompts: PromptSettings = PromptSettings()
    """The same points under paraphrased prompts."""
    actpatch: ActPatchSettings = ActPatchSettings()
    """The comparison with a patched hidden state."""
    recipes: RecipeSettings = RecipeSettings()
    """Decodes between two recipes."""
    hypernetwork: HypernetworkSettings = HypernetworkSettings()
    """Training D2L-small anew, which only the target `hypernetwork` does."""

    def methods_named(self) -> Iterator[tuple[str, list[str], bool]]:
        """Each key that names methods, its names, and whether they must be built on a space."""
        yield "mixing.methods", self.mixing.methods, False
        yield "mixing.unplotted", self.mixing.unplotted, False
        yield "prompts.curve_methods", self.prompts.curve_methods, False
        for key, name in {
            "prompts.method": self.prompts.method,
            "actpatch.method": self.actpatch.method,
            "actpatch.baseline": self.actpatch.baseline,
            "recipes.method": self.recipes.method,
        }.items():
            yield key, [name] if name else [], True
