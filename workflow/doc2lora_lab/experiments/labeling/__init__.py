"""Labels for the clusters of a topic hierarchy, and length as abstraction (appendix D)."""

from doc2lora_lab.experiments.labeling.jobs import question_sets
from doc2lora_lab.experiments.shared.record import Experiment, Figure, Section, Table

_FIGURE1 = Figure(
    "figure1",
    "Labeling, scaling and mixing",
    "Figure 1",
    "(a) Each cluster's fuzzy overlap between its label and its name, with the mean and its "
    "95% interval. (b) How often judges prefer the row's label to the column's. (c) The length "
    "of cluster centroids at each level of the hierarchy. (d) A document's label as its vector "
    "is scaled. (e) Where a decode lands between two papers as the weight moves from A to B, "
    "and (f) the share of its words that occur in either paper, with 95% bands.",
    panels=["node_overlap", "head_to_head", "centroid_length", "figure1d", "mixing_curves"],
)
_LABELS = Section(
    "labeling",
    "Can a cluster be named from its mean?",
    "Each method labels the clusters of a hierarchy. Labels are scored against the clusters' "
    "names, by word overlap and by model judges.",
    [
        _FIGURE1,
        Table("table4", "Label scores"),
        Table("table12", "The labels"),
        Table("table3", "The labeling methods"),
        Table("table5", "Incoherent clusters"),
        *map(Table, ["node_overlap", "overlap_variants", "overlap_differences"]),
        *map(Table, ["shuffled_labels", "head_to_head", "win_rates_by_judge"]),
        *map(Table, ["against_reference", "judge_checks"]),
    ],
)
_ABSTRACTION = Section(
    "abstraction",
    "Does a shorter vector mean a broader idea?",
    "The centroids of broad and narrow clusters are measured, and single documents are "
    "decoded as their vectors are scaled.",
    [Table("centroid_length"), Table("magnitude_walk"), Table("table11", "Scaled reconstructions")],
)

EXPERIMENT = Experiment("labeling", [_LABELS, _ABSTRACTION], question_sets)
