"""Settings of the experiments that decode between papers (appendices B, E, F and H).

An experiment runs once it names its methods. The prompts are the paper's.
"""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from doc2lora_lab.settings.base import Inert, InputPath, Name, Names, Section, Template
from doc2lora_lab.settings.prompts import ABSTRACT_PROMPTS, LABEL_PROMPTS, MIDPOINT_PROMPTS

_Prompt = Annotated[str, Field(min_length=1)]
_Paraphrases = Annotated[list[_Prompt], Field(min_length=2)]


class Subfields(Section):
    """Groups of papers by their primary topic."""

    scheme: str | None = None
    """The default is the corpus's `topics`."""
    prefix: PositiveInt | None = None
    """How many leading characters of a topic name its subfield. The default is all."""


class PairSettings(Subfields):
    count: PositiveInt = 50
    """Near pairs, and as many far ones."""
    selection: Literal["random", "distant"] = "random"
    far_prefix: PositiveInt | None = None
    """The papers of a far pair differ within this many characters. The default is `prefix`."""
    min_abstract: NonNegativeInt = 600
    example: tuple[str, str] | None = None
    """The ids or DOIs of Table 1's papers. The default is the first near pair."""


class MixingSettings(Section):
    methods: Names = Field(default_factory=list)
    unplotted: Names = Field(default_factory=list)
    """Further methods, which stay out of Figure 1 and Table 1."""
    corpus: Name | None = None
    """The default is the corpus of `labeling`. The other experiments here use it too."""
    pairs: PairSettings = PairSettings()
    weights: int = Field(default=13, ge=2, le=1001)
    template: Template = "{title}. {abstract}"
    renormalize: bool = False
    """Whether a mixture's rows are restored to unit length, in spaces that have unit rows."""
    prompt: _Prompt = ABSTRACT_PROMPTS[0]
    max_new_tokens: PositiveInt = 260
    min_words: NonNegativeInt = 0
    """Shorter decodes are left out of the curves."""
    resamples: PositiveInt | None = None
    """Of pairs. The default is `bootstrap.resamples`."""
    seed: NonNegativeInt = 0
    jobs: Inert[PositiveInt] = 1


class MidpointSettings(Section):
    pairs: PositiveInt = 40
    min_abstract: NonNegativeInt = 400
    max_new_tokens: PositiveInt = 120


class PromptSettings(Section):
    method: Name | None = None
    """Whose node labels and midpoints Table 6 compares."""
    label_prompts: _Paraphrases = LABEL_PROMPTS
    midpoint_prompts: _Paraphrases = MIDPOINT_PROMPTS
    midpoints: MidpointSettings = MidpointSettings()
    curve_methods: Names = Field(default_factory=list)
    """Whose mixing curves Figure 2 compares."""
    abstract_prompts: _Paraphrases = ABSTRACT_PROMPTS
    curve_pairs: PositiveInt = 20
    jobs: Inert[PositiveInt] = 1


class SweepSettings(Section):
    papers: NonNegativeInt = 50
    layers: list[NonNegativeInt] = Field(default=[4, 8, 12, 15, 18, 24, 30, 35], min_length=1)
    slots: list[PositiveInt] = Field(default=[1, 8], min_length=1)
    pooling: list[Literal["mean", "last"]] = Field(default=["mean", "last"], min_length=1)
    styles: list[Literal["continuation", "question"]] = Field(
        default=["continuation", "question"], min_length=1
    )
    question: _Prompt = "In one sentence, what is the specific topic of this document?"


class IdentificationSettings(Section):
    papers: PositiveInt = 500
    distractors: PositiveInt = 99
    subfields: Subfields | None = None
    """The default is that of the mixing pairs."""
    min_subfield: PositiveInt = 120
    min_abstract: NonNegativeInt = 201


class ActPatchSettings(Section):
    method: Name | None = None
    """The method under study."""
    baseline: Name | None = None
    """A method on a space of the kind `actpatch`."""
    prompt: _Prompt = "The following is a scientific abstract."
    max_new_tokens: PositiveInt = 64
    identification: IdentificationSettings = IdentificationSettings()
    sweep: SweepSettings = SweepSettings()
    node_prompt: _Prompt = (
        "Name the research field common to all these documents, as a concise noun phrase (two to "
        "five words). Be as specific as the shared content allows. Output only the phrase, nothing "
        "else."
    )
    node_max_new_tokens: PositiveInt = 24


class RecipeSettings(Section):
    method: Name | None = None
    documents: tuple[InputPath, InputPath] | None = None
    """Two text files. The default is the shipped cacio e pepe and kake udon."""
    weights: int = Field(default=5, ge=2, le=1001)
    prompt: _Prompt = (
        "Write out this recipe: give the dish a name, list the ingredients, and describe the "
        "preparation steps."
    )
    max_new_tokens: PositiveInt = 450
    question: _Prompt = "What cheese is used?"
    question_max_new_tokens: PositiveInt = 40


def methods_named(
    mixing: MixingSettings,
    prompts: PromptSettings,
    actpatch: ActPatchSettings,
    recipes: RecipeSettings,
) -> Iterator[tuple[str, list[str], bool]]:
    """Each key that names methods, its names, and whether they must be built on a space."""
    yield "mixing.methods", mixing.methods, False
    yield "mixing.unplotted", mixing.unplotted, False
    yield "prompts.curve_methods", prompts.curve_methods, False
    for key, name in {
        "prompts.method": prompts.method,
        "actpatch.method": actpatch.method,
        "actpatch.baseline": actpatch.baseline,
        "recipes.method": recipes.method,
    }.items():
        yield key, [name] if name else [], True
