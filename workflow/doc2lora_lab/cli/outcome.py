"""How `doc2lora-lab run` ends: with the headline table, and where the results are."""

import os
from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from doc2lora_lab.paper import reproduction
from doc2lora_lab.rendering.escaping import terminal
from doc2lora_lab.rendering.tables import grid
from doc2lora_lab.report import outline
from doc2lora_lab.stats.summary import Summary

_HEADLINES = {"all": "table2", "report": "table2", "published": "published_lead"}
_PLACES = {
    **dict.fromkeys(["all", "report"], "report/index.html"),
    **{name: f"tables/{name}.md" for name in outline.TABLES},
    **{name: f"figures/{name}.pdf" for name in outline.FIGURES},
    "published": "tables",
    "texts": "texts",
    "hypernetwork": "hypernetwork",
}
_SUBJECTS = {
    **dict.fromkeys(["all", "report"], "The report is"),
    "published": "The tables published_* are",
}
_MOST_ROWS, _MOST_MISSES = 25, 20
_WIDTH_IN_A_FILE = 160


def show(targets: Sequence[str], run: Path) -> None:
    """`run` is the run's folder under results/."""
    targets, console = targets or ["all"], Console(highlight=False, markup=False)
    tables = [_HEADLINES.get(target, target) for target in targets]
    if name := next((name for name in tables if name in outline.TABLES), None):
        print_table(console, Summary.read(run / f"summaries/{name}.json"))
    for target in (target for target in targets if target in _PLACES):
        what = _SUBJECTS.get(target, f"{target} is")
        console.print(f"{what} in {os.path.relpath(run / _PLACES[target])}", soft_wrap=True)
    if {"all", "report", "printed"}.intersection(targets):
        _print_reproduced(console, run)


def is_headline(file: str, targets: Sequence[str]) -> bool:
    """Whether it is the summary of the table that a whole run prints as soon as it can."""
    is_whole = not targets or not {"all", "report"}.isdisjoint(targets)
    return is_whole and Path(file).parts[-2:] == ("summaries", f"{_HEADLINES['all']}.json")


def _print_reproduced(console: Console, run: Path) -> None:
    """Only a run with the authors' archive has read their final tables."""
    if not (run / "scores/printed.json").exists():
        return
    summary = Summary.read(run / "summaries/printed.json")
    named = reproduction.misses(summary)
    if len(named) > _MOST_MISSES:
        named[_MOST_MISSES:] = [f"and {len(named) - _MOST_MISSES} more, in the table `printed`"]
    for line in [summary.caption, *(f"  {line}" for line in named)]:
        console.print(Text(terminal(line, keep_lines=True)), soft_wrap=True)


def print_table(console: Console, summary: Summary) -> None:
    if len(summary.rows) > _MOST_ROWS:
        return
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_FILE
    console.print(Text(terminal(f"\n{summary.title}. {summary.caption}", keep_lines=True)))
    if summary.cells:
        header, *body = grid(summary, terminal, best="{}", second="{}")
        table = Table(*(Column(Text(name)) for name in header), box=box.SIMPLE_HEAD, pad_edge=False)
        for row in body:
            table.add_row(*map(Text, row))
        console.print(table)
    else:
        console.print(Text(terminal(" ".join(summary.footnotes()))))
