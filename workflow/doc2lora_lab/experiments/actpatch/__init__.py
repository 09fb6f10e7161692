"""The comparison with a patched hidden state (appendix E)."""

from doc2lora_lab.experiments.actpatch.jobs import question_sets
from doc2lora_lab.experiments.shared.record import Experiment, Section, Table

_SECTION = Section(
    "patching",
    "Would hidden states do as well?",
    "ActPatch decodes a language model's own activations, with no hypernetwork.",
    [Table("actpatch"), Table("actpatch_sweep")],
)

EXPERIMENT = Experiment("actpatch", [_SECTION], question_sets)
