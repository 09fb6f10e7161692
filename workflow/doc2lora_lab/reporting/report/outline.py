"""The report's order: which question each table and figure answers."""

from pathlib import Path
from typing import NamedTuple

from doc2lora_lab.store.files import digest_of, sha256_of

TEMPLATES = Path(__file__).with_name("templates")


class Topic(NamedTuple):
    key: str
    heading: str
    lead: str
    exhibits: dict[str, str]
    """By name or shell pattern, each with a heading where its own title is a number or unclear."""


class FigureOutline(NamedTuple):
    title: str
    caption: str
    summaries: list[str]


CLAIMS = "claims"
COMPARISON = "comparison"
"""The table that has numbers only on the paper's corpora and models."""
SLIDER = "slider"

FIGURES = {
    "figure1": FigureOutline(
        "Figure 1",
        "(a) Each cluster's fuzzy overlap between its label and its name, with the mean and its "
        "95% interval. (b) How often judges prefer the row's label to the column's. (c) The length "
        "of cluster centroids at each level of the hierarchy. (d) A document's label as its vector "
        "is scaled. (e) Where a decode lands between two papers as the weight moves from A to B, "
        "and (f) the share of its words that occur in either paper, with 95% bands.",
        ["node_overlap", "head_to_head", "centroid_length", "figure1d", "mixing_curves"],
    ),
    "figure2": FigureOutline(
        "Figure 2",
        "Where a decode lands between two papers (a, b) and the share of its words that occur in "
        "either (c, d), for near and far pairs. The first prompt is solid, its paraphrases dashed.",
        ["paraphrase_curves"],
    ),
    "figure3": FigureOutline(
        "Figure 3",
        "The change that g_θ makes to each space's scores: the mean log ratio of adapted to raw "
        "over a task's benchmarks, with its 95% interval. To the right of zero, g_θ helps. As in "
        "the authors' code, the intervals are not paired, so they are wider than the tables'.",
        ["figure3"],
    ),
}

TOPICS = [
    Topic(
        "findings",
        "Do the paper's claims hold here?",
        "Each claim is checked on this run's own corpora and models. Those that it cannot check "
        "are listed under “What was not run”.",
        {CLAIMS: "", COMPARISON: "", "corpus_differences": ""},
    ),
    Topic(
        "search",
        "Can the vectors be searched?",
        "Each space is scored on retrieval benchmarks, raw and through g_θ, a small transform "
        "trained on citations.",
        {
            "table2": "Benchmark scores",
            "table8": "Raw scores by task",
            "table10": "Collaboration by anchor year",
            "table9": "Base models",
        },
    ),
    Topic(
        "transform",
        "Which spaces does g_θ help?",
        "The same transform is trained for each space. Controls ask whether the gain rests on "
        "papers that it saw, or on citations from after the test.",
        {
            "figure3": "Gain by task",
            "table7": "Gain by space",
            "gains": "Gain by benchmark",
            "adapted_rivals": "",
            "unseen": "Unseen papers",
            **dict.fromkeys(["retrained", "topic_by_year", "overlap", "pooling"], ""),
        },
    ),
    Topic(
        "labeling",
        "Can a cluster be named from its mean?",
        "Each method labels the clusters of a hierarchy. Labels are scored against the clusters' "
        "names, by word overlap and by model judges.",
        {
            "figure1": "Labeling, scaling and mixing",
            "table4": "Label scores",
            "table12": "The labels",
            "table3": "The labeling methods",
            "table5": "Incoherent clusters",
            **dict.fromkeys(["node_overlap", "overlap_variants", "overlap_differences"], ""),
            **dict.fromkeys(["shuffled_labels", "head_to_head", "win_rates_by_judge"], ""),
            **dict.fromkeys(["against_reference", "judge_checks"], ""),
        },
    ),
    Topic(
        "abstraction",
        "Does a shorter vector mean a broader idea?",
        "The centroids of broad and narrow clusters are measured, and single documents are "
        "decoded as their vectors are scaled.",
        {"centroid_length": "", "magnitude_walk": "", "table11": "Scaled reconstructions"},
    ),
    Topic(
        "mixing",
        "What lies between two papers?",
        "Two papers are mixed at several weights, and each mixture is decoded as an abstract.",
        {
            SLIDER: "",
            "table1": "One pair, decoded",
            **dict.fromkeys(["mixing_slopes", "mixing_curves", "recipes"], ""),
        },
    ),
    Topic(
        "prompts",
        "Does the wording of the prompt matter?",
        "The same points are decoded under paraphrases of the prompt.",
        {
            "figure2": "Mixing under paraphrased prompts",
            "table6": "Agreement across prompts",
            **dict.fromkeys(["prompt_wording", "paraphrase_similarity"], ""),
            "paraphrase_slopes": "Mixing slopes by prompt",
            "paraphrase_curves": "Mixing curves by prompt",
        },
    ),
    Topic(
        "patching",
        "Would hidden states do as well?",
        "ActPatch decodes a language model's own activations, with no hypernetwork.",
        {"actpatch": "", "actpatch_sweep": ""},
    ),
    Topic(
        "published",
        "What do the paper's own outputs show?",
        "These tables rescore what the paper's authors published. They are the same for every run, "
        "and none of their numbers comes from this run's models.",
        {"published*": ""},
    ),
    Topic(
        "data",
        "Which papers were used?",
        "What each corpus holds, and what was dropped on the way from its raw files.",
        {"corpora": "", "funnels": ""},
    ),
    Topic("further", "Further results", "", {"*": ""}),
]


def panels(figure: str) -> list[str]:
    """The summaries that a figure is drawn from."""
    return FIGURES[figure].summaries if figure in FIGURES else [figure]


def templates_digest() -> str:
    """For the stamp, whose own digest covers Python alone."""
    return digest_of([sha256_of(path) for path in sorted(TEMPLATES.glob("[!.]*"))])
