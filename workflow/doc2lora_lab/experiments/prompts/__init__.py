"""The same points under paraphrases of the prompt (appendix H)."""

from doc2lora_lab.experiments.shared.record import Experiment, Figure, Section, Table

_FIGURE2 = Figure(
    "figure2",
    "Mixing under paraphrased prompts",
    "Figure 2",
    "Where a decode lands between two papers (a, b) and the share of its words that occur in "
    "either (c, d), for near and far pairs. The first prompt is solid, its paraphrases dashed.",
    panels=["paraphrase_curves"],
)
_SECTION = Section(
    "prompts",
    "Does the wording of the prompt matter?",
    "The same points are decoded under paraphrases of the prompt.",
    [
        _FIGURE2,
        Table("table6", "Agreement across prompts"),
        Table("prompt_wording"),
        Table("paraphrase_similarity"),
        Table("paraphrase_slopes", "Mixing slopes by prompt"),
        Table("paraphrase_curves", "Mixing curves by prompt"),
    ],
)

EXPERIMENT = Experiment("prompts", [_SECTION])
