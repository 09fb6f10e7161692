"""Recipe fusion: two documents that are no papers, decoded at several weights (appendix B)."""

from doc2lora_lab.experiments.shared.record import Experiment, Section, Table

_SECTION = Section(
    "cooking",
    "What lies between two recipes?",
    "Two texts from outside science are mixed in the same way. The answers are not scored.",
    [Table("recipes")],
)

EXPERIMENT = Experiment("recipes", [_SECTION])
