"""The tables that set methods side by side on each benchmark."""

import numpy as np
from scipy.stats import rankdata

from doc2lora_lab.experiments.retrieval.results import Results
from doc2lora_lab.experiments.retrieval.scoring import POOLED
from doc2lora_lab.experiments.retrieval.suite import CONTROLS, Benchmark, Method
from doc2lora_lab.experiments.retrieval.tasks import TASKS
from doc2lora_lab.stats.summary import Cell, Summary

_READING = (
    "± is the bootstrap standard error. The best method is bold and the second underlined. "
    "Chance scores random vectors; No text uses only paper counts, class sizes or names."
)


def table2(results: Results) -> Summary:
    suite = results.suite
    trained_here = any(
        b.corpus == suite.training_corpus and results.get(b, method)
        for b in results.benchmarks
        for method in results.methods
        if method.variant == "adapted" and method.space not in suite.supplied_transforms
    )
    corpus = suite.corpora[suite.training_corpus]
    caution = (
        f"g_θ was trained on some papers of {corpus}, and every method is scored on the others."
        if suite.held_out
        else f"g_θ was trained on the citations of {corpus}, so its scores there include papers "
        f"that it saw{'; the table “unseen” leaves them out' * suite.unseen}."
    )
    caption = f"Retrieval benchmarks. {_metrics(results)}"
    return _ranking(results, "Table 2", caption, caution if trained_here else "")


def unseen(results: Results) -> Summary:
    caption = "The benchmarks on the papers in no training tuple, not even as a negative."
    summary = _ranking(results, "Papers that g_θ never saw", f"{caption} {_metrics(results)}")
    if not results.benchmarks:
        summary.not_run.append("the corpus that trains g_θ is not benchmarked without its tuples")
    return summary


def topic_by_year(results: Results) -> Summary:
    year = results.suite.topic_split_year
    caption = f"Macro-F1, trained on papers up to {year or 'a year'} and tested on later ones."
    summary = _ranking(results, "Topics split in time", caption)
    if year is None:
        summary.not_run.append(
            "no year was chosen to split at; see `benchmarks.controls.topic_split_year`"
        )
    return summary


def table9(results: Results) -> Summary:
    suite = results.suite
    cells = [
        Cell.of(
            f"{suite.spaces[method.space]}: {suite.corpora[benchmark.corpus]}",
            TASKS[benchmark.task].label + ("" if method.variant == "raw" else " + g_θ"),
            estimate,
            show="value",
        )
        for space in [suite.main, *suite.base_models]
        for benchmark in results.benchmarks
        for method in (Method(space), Method(space, "adapted"))
        if (estimate := results.get(benchmark, method))
    ]
    caption = "The field benchmarks on each base model, raw and through its own g_θ."
    summary = results.summary("Table 9", caption, cells, "Base model and corpus")
    if not suite.base_models:
        summary.not_run.append("other base models (none was chosen; see `benchmarks.base_models`)")
    return summary


def table10(results: Results) -> Summary:
    cells = [
        cell
        for benchmark in results.benchmarks
        for window in results.windows(benchmark)
        for cell in _row(
            results, benchmark, f"{results.suite.corpora[benchmark.corpus]}, {window}", window
        )
    ]
    caption = "Collaboration: ROC AUC in each anchor year's window, and over all pairs pooled."
    return results.summary("Table 10", caption, cells, "Corpus and anchor", _READING)


def _metrics(results: Results) -> str:
    tasks = dict.fromkeys(benchmark.task for benchmark in results.benchmarks)
    return " ".join(f"{TASKS[task].label}: {TASKS[task].metric}." for task in tasks)


def _ranking(results: Results, title: str, caption: str, *notes: str) -> Summary:
    rows = [_row(results, b, results.suite.row(b)) for b in results.benchmarks]
    cells = [cell for row in rows for cell in row]
    return results.summary(title, caption, cells + _mean_ranks(rows), "Benchmark", _READING, *notes)


def _row(results: Results, benchmark: Benchmark, row: str, window: str = POOLED) -> list[Cell]:
    cells, contenders = [], []
    for method in results.methods:
        column, estimate = results.suite.column(method), results.get(benchmark, method, window)
        cells.append(
            Cell.of(row, column, estimate) if estimate else Cell(row, column, text="not run")
        )
        if estimate and method not in CONTROLS:
            contenders.append(cells[-1])
    _rank(contenders, [-(cell.value or 0) for cell in contenders])
    return cells


def _mean_ranks(rows: list[list[Cell]]) -> list[Cell]:
    """Over the benchmarks on which every method that ran at all was scored."""
    ranked = [{cell.column: cell.value or 0 for cell in row if cell.rank} for row in rows]
    columns = list(dict.fromkeys(column for row in ranked for column in row))
    complete = [[row[c] for c in columns] for row in ranked if row and len(row) == len(columns)]
    if not complete:
        return []
    partial = f" ({len(complete)} of {len(rows)} benchmarks)" if len(complete) < len(rows) else ""
    means = rankdata(-np.array(complete), axis=1).mean(axis=0)
    cells = [
        Cell(f"Mean rank{partial}", column, mean, n=len(complete), show="hundredths")
        for column, mean in zip(columns, means, strict=True)
    ]
    _rank(cells, means.tolist())
    return cells


def _rank(cells: list[Cell], lowest_first: list[float]) -> None:
    for cell, rank in zip(cells, rankdata(lowest_first, method="min"), strict=True):
        cell.rank = int(rank)
