"""Recipe fusion (appendix B): two documents, decoded at several weights."""

from pathlib import Path

import pandas as pd

from doc2lora_lab.corpora.documents import read_text_file
from doc2lora_lab.experiments.labeling.study import Study
from doc2lora_lab.experiments.mixing.tables import EMPTY
from doc2lora_lab.experiments.requests import Paper
from doc2lora_lab.stats.summary import Cell, Summary


def read_document(path: Path) -> Paper:
    """A text file, as a paper whose title is the whole text."""
    return Paper(path.name, read_text_file(path), None)


def table(study: Study, decodes: pd.DataFrame) -> Summary:
    cells = [
        Cell(f"{weight:.4g}", asked, text=text or EMPTY)
        for weight, asked, text in decodes[["weight_b", "asked", "text"]].to_numpy()
    ]
    caption = "Two recipes mixed at several weights. The answers are verbatim."
    notes = decodes.attrs.get("documents", [])
    return study.summary("Recipe fusion", caption, cells, "Weight on B", [decodes], notes)
