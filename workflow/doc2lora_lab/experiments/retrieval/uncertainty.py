"""How sure the benchmarks' scores are: by the paper's errors and by clustered ones, and by seed."""

import numpy as np

from doc2lora_lab.experiments.retrieval.results import Results
from doc2lora_lab.experiments.retrieval.suite import Benchmark, Method
from doc2lora_lab.stats.bootstrap import Estimate
from doc2lora_lab.stats.summary import Cell, Summary


def error_bars(results: Results) -> Summary:
    suite, cells = results.suite, []
    adapted = Method(suite.main, "adapted")
    for benchmark in results.benchmarks:
        ours = results.get(benchmark, adapted)
        if not (ours and ours.clustered):
            continue
        row = suite.row(benchmark)
        cells += [Cell.of(row, "Paper's ±", ours), Cell.of(row, "Clustered ±", ours.honest)]
        if raw := results.get(benchmark, Method(suite.main)):
            cells += _both_ways(row, "Gain", ours - raw)
        if best := _best_baseline(results, benchmark):
            cells.append(Cell(row, "Best baseline", text=suite.column(best[0])))
            cells += _both_ways(row, "Lead", ours - best[1])
    caption = (
        f"{suite.column(adapted)}, its gain from g_θ and its lead over the best baseline, with the "
        "paper's errors and with clustered ones. A difference survives if both 95% intervals "
        "exclude zero."
    )
    summary = results.summary("The paper's errors and clustered ones", caption, cells, "Benchmark")
    if not cells:
        summary.not_run.append(
            "this run drew clustered errors only, and not the paper's too; see `bootstrap.errors`"
        )
    return summary


def seeds(results: Results) -> Summary:
    suite, cells = results.suite, []
    for benchmark in results.benchmarks:
        scores = {
            suite.column(method): results.get(benchmark, method) for method in results.methods
        }
        raw, adapted = (results.get(benchmark, method) for method in results.methods[:2])
        scores["Gain"] = adapted - raw if adapted and raw else None
        for column, score in scores.items():
            if score and (each := score.by_seed):
                spread = float(np.std(each, ddof=1)), min(each), max(each), len(each)
                cell = Cell(suite.row(benchmark), column, float(np.mean(each)), *spread)
                cell.signed = column == "Gain"
                cells.append(cell)
    caption = (
        "The mean over the seeds of the samples and of g_θ, ± the standard deviation between them. "
        "In the CSV, low and high are the lowest and the highest."
    )
    summary = results.summary("Spread over seeds", caption, cells, "Benchmark")
    if not cells:
        summary.not_run.append("there is one seed; see `benchmarks.seeds`")
    return summary


def _both_ways(row: str, name: str, difference: Estimate) -> list[Cell]:
    return [
        Cell.of(row, f"{name}, paper's", difference, "interval", signed=True),
        Cell.of(row, f"{name}, clustered", difference.honest, "interval", signed=True),
        Cell(row, name, text=difference.survival),
    ]


def _best_baseline(results: Results, benchmark: Benchmark) -> tuple[Method, Estimate] | None:
    baselines = (method for method in results.methods if method.space != results.suite.main)
    scores = ((method, results.get(benchmark, method)) for method in baselines)
    found = [(method, score) for method, score in scores if score]
    return max(found, key=lambda each: each[1].value, default=None)
