"""Recipe fusion (appendix B): two documents, decoded at several weights."""

from pathlib import Path

import pandas as pd

from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.labeling.study import Study
from doc2lora_lab.experiments.mixing.tables import EMPTY
from doc2lora_lab.experiments.requests import Paper
from doc2lora_lab.stats.summary import Cell, Summary

_MAX_BYTES = 1_000_000


def read_document(path: Path) -> Paper:
    """A text file, as a paper whose title is the whole text."""
    if not path.is_file() or path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is a folder, or is over 1 MB. Give one recipe as a text file.")
    try:
        text = path.read_text("utf-8-sig").strip()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as plain text in that encoding.")
    if not text:
        raise InputError(f"{path} is empty. Write a recipe into it.")
    return Paper(path.name, text, None)


def table(study: Study, decodes: pd.DataFrame) -> Summary:
    cells = [
        Cell(f"{weight:.4g}", asked, text=text or EMPTY)
        for weight, asked, text in decodes[["weight_b", "asked", "text"]].to_numpy()
    ]
    caption = "Two recipes mixed at several weights. The answers are verbatim."
    notes = decodes.attrs.get("documents", [])
    return study.summary("Recipe fusion", caption, cells, "Weight on B", [decodes], notes)
