"""From the labeling experiments' per-unit scores to the numbers of their tables and figures."""

from pathlib import Path

import pandas as pd

from doc2lora_lab.experiments.labeling import incoherent, judge_tables, label_tables, length, walk
from doc2lora_lab.experiments.shared.context import TableContext

_NO_INVERTER = (
    "no model was chosen to reconstruct the texts, as vec2text does in the paper; see `walk.table`"
)
_SUMMARIES = {
    "table3": label_tables.table3,
    "table4": judge_tables.table4,
    "table5": incoherent.table5,
    "table12": label_tables.table12,
    "node_overlap": label_tables.node_overlap,
    "overlap_variants": label_tables.overlap_variants,
    "overlap_differences": label_tables.overlap_differences,
    "shuffled_labels": label_tables.shuffled_labels,
    "head_to_head": judge_tables.head_to_head,
    "win_rates_by_judge": judge_tables.win_rates_by_judge,
    "against_reference": judge_tables.against_reference,
    "judge_checks": judge_tables.judge_checks,
    "centroid_length": length.centroid_length,
}


def summarise(name: str, context: TableContext, scores: list[Path], summary: Path) -> None:
    _SUMMARIES[name](context, *map(pd.read_parquet, scores)).write(summary)  # type: ignore[operator]


def summarise_walk(
    table_method: str | None,
    figure_method: str | None,
    notes: list[str],
    not_run: list[str],
    generations: Path,
    table11: Path,
    all_methods: Path,
    figure1d: Path,
) -> None:
    steps = pd.read_parquet(generations)
    not_run = [*not_run, *steps.attrs.get("not_run", [])]
    # Decodes that were made elsewhere say themselves what they are of, and which are absent.
    notes, lost = steps.attrs.get("notes", notes), steps.attrs.get("not_run_by_method", {})
    every = [*not_run, *(gap for gaps in lost.values() for gap in gaps)]
    walk.table("Magnitude walk", steps, notes, every).write(all_methods)

    shown = steps[steps["method"] == table_method]
    absent = not_run if table_method else [_NO_INVERTER]
    absent = lost.get(table_method) or absent
    walk.table("Table 11", shown, notes, absent if shown.empty else []).write(table11)

    drawn, absent = steps[steps["method"] == figure_method], lost.get(figure_method) or not_run
    walk.figure1d(drawn, absent if drawn.empty else [], notes).write(figure1d)
