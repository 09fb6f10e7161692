"""What is decoded on the line between two papers (appendix F)."""

from doc2lora_lab.experiments.shared.record import Experiment, Section, Slider, Table

_SECTION = Section(
    "mixing",
    "What lies between two papers?",
    "Two papers are mixed at several weights, and each mixture is decoded as an abstract.",
    [
        Slider(),
        Table("table1", "One pair, decoded"),
        Table("mixing_slopes"),
        Table("mixing_curves"),
    ],
)

EXPERIMENT = Experiment("mixing", [_SECTION])
