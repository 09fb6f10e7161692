"""Training D2L-small anew, and the measures in its model card. It is not part of the paper."""

from doc2lora_lab.experiments.shared.record import Experiment

EXPERIMENT = Experiment("d2l_small")
