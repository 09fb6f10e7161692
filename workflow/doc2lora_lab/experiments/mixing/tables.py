"""Table 1, the curves of Figures 1e and 1f, and their slopes."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.pairs.sampling import EXAMPLE
from doc2lora_lab.experiments.shared.pairs.scores import CURVES
from doc2lora_lab.experiments.shared.pairs.tables import curves, slopes
from doc2lora_lab.experiments.shared.scores import EMPTY, read_scores
from doc2lora_lab.stages.generations import with_cuts
from doc2lora_lab.stats.summary import Cell, Summary

_ENOUGH_WORDS, _MOST_WORDS = 12, 22


def opening(text: str) -> str:
    """Whole sentences until there are 12 words, cut at 22 words."""
    shown: list[str] = []
    for sentence in re.split(r"(?<=[.!?])\s+", text.strip()):
        if len(shown) < _ENOUGH_WORDS:
            shown += sentence.split()
    return " ".join(shown[:_MOST_WORDS]) + ("…" if len(shown) > _MOST_WORDS else "") or EMPTY


def table1(context: TableContext, scores: pd.DataFrame) -> Summary:
    shown = scores[(scores["stratum"] == EXAMPLE) & scores["method"].isin(context.methods)]
    cells = []
    for row in with_cuts(shown).to_dict("records"):
        start = opening(row["text"])
        cut = row["cut"] and start.split() == row["text"].split()
        cells.append(
            Cell(context.methods[row["method"]], f"{row['weight_b']:.0%} B", text=start, cut=cut)
        )
    caption = "How the decoded abstract opens as the weight moves from paper A to paper B."
    notes = scores.attrs
    shown.attrs = {"not_run": notes.get("example_not_run", notes.get("not_run", []))}
    table = context.summary("Table 1", caption, cells, "Method", [shown], notes.get("example", []))
    return replace(table, models=list(shown["model"].unique()))


def summarise(name: str, context: TableContext, scores: list[Path], summary: Path) -> None:
    table = {"table1": table1, "mixing_curves": curves, "mixing_slopes": slopes}[name]
    table(context, read_scores(scores, "curves", CURVES)).write(summary)
