"""The answers at each weight, side by side."""

from pathlib import Path

import pandas as pd

from doc2lora_lab.experiments.recipes.scores import COLUMNS
from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.scores import EMPTY, read_scores
from doc2lora_lab.stages.generations import with_cuts
from doc2lora_lab.stats.summary import Cell, Summary


def table(context: TableContext, decodes: pd.DataFrame) -> Summary:
    cells = [
        Cell(f"{weight:.4g}", asked, text=text or EMPTY, cut=cut)
        for _, weight, asked, text, cut in with_cuts(decodes)[[*COLUMNS, "cut"]].to_numpy()
    ]
    caption = "Two recipes mixed at several weights. The answers are verbatim."
    notes = decodes.attrs.get("documents", [])
    return context.summary("Recipe fusion", caption, cells, "Weight on B", [decodes], notes)


def summarise(context: TableContext, scores: list[Path], summary: Path) -> None:
    table(context, read_scores(scores, "recipes", COLUMNS)).write(summary)
