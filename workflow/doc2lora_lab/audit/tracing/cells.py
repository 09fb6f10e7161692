"""From one cell of a table to the per-unit scores that it was computed from."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from pydantic import TypeAdapter

from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.labeling.judge_tables import WIN_RATE
from doc2lora_lab.experiments.retrieval.suite import Suite
from doc2lora_lab.experiments.shared.nodes.overlap import AS_WRITTEN
from doc2lora_lab.runner.bundled import FOLDERS, SUMMARIES
from doc2lora_lab.runner.runs import Job, Run
from doc2lora_lab.stats.summary import Cell, Summary

_LISTED = 20


def find_cell(run: Run, renderers: Iterable[Job], row: str, column: str) -> tuple[Cell, Job]:
    """The cell and the job that computed it. A part of a name will do if it is unambiguous."""
    paths = [p for job in renderers for p in job.inputs if run.section(p) == SUMMARIES]
    cells = {
        (cell.row, cell.column): (cell, run.makers[path])
        for path in dict.fromkeys(paths)
        for cell in Summary.read(Path(path)).cells
    }
    row = _matching(row, [own for own, _ in cells], "row")
    return cells[row, _matching(column, [own for other, own in cells if other == row], "column")]


def scores_behind(run: Run, job: Job, cell: Cell) -> tuple[dict[Path, Job | None], bool]:
    """The files that its job read, each with its maker, and whether all concern this very cell."""
    read = [name for name in job.inputs if run.section(name) in FOLDERS]
    files = {
        path: run.makers.get(name)
        for name in read
        for path in (sorted(Path(name).rglob("*.parquet")) if Path(name).is_dir() else [Path(name)])
    }
    patterns = _patterns(job, cell)
    own = {path: files[path] for path in files if any(map(path.match, patterns))}
    # The authors' archive has another layout.
    return own or files, bool(own) or len(files) == 1


def described(file: Path, job: Job, cell: Cell) -> dict[str, Any]:
    """A file's columns and, if the cell concerns one method, how to select its rows."""
    columns = pq.read_schema(file).names if file.suffix == ".parquet" and file.exists() else []
    context = job.record["settings"].get("context", {})
    labels = context.get("methods", {})
    methods = [name for name, label in labels.items() if label in (cell.row, cell.column)]
    rows = {"method": methods[0]} if "method" in columns and len(methods) == 1 else {}
    if rows and "processing" in columns and _table_of(job) != "overlap_variants":
        rows |= {"references": context["references"], "processing": AS_WRITTEN}
    return {"file": file.as_posix(), "columns": columns, "rows": rows}


def _patterns(job: Job, cell: Cell) -> list[str]:
    """Of the files that concern the cell, where its table reads several."""
    if _table_of(job) == "table4":
        return ["round_robin.parquet" if cell.column == WIN_RATE else "overlap.parquet"]
    if job.step != "experiments.retrieval.tables.summarise":
        return []
    suite = TypeAdapter(Suite).validate_python(job.record["settings"]["suite"])
    return [
        f"{benchmark.corpus}/{method.space}/{method.variant}/{benchmark.task}.{benchmark.view}{end}"
        for benchmark, method in suite.behind(_table_of(job), cell.row, cell.column)
        for end in (".parquet", "-*.parquet")
    ]


def _table_of(job: Job) -> str:
    return job.record.get("wildcards", {}).get("name", "")


def _matching(given: str, names: Sequence[str], what: str) -> str:
    names, folded = list(dict.fromkeys(names)), given.strip().casefold()
    found = [name for name in names if name == given]
    found = found or [name for name in names if name.casefold() == folded]
    found = found or [name for name in names if folded in name.casefold()]
    if len(found) != 1:
        choices = found or names
        listed = ", ".join(map(repr, choices[:_LISTED])) + ", …" * (len(choices) > _LISTED)
        fault = f"Several {what}s match" if found else f"No {what} matches"
        raise InputError(f"{fault} {given!r}. Choose from: {listed or 'none'}.")
    return found[0]
