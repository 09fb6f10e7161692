"""What g_θ does to each space (appendices A and I). All differences are paired."""

import numpy as np

from doc2lora_lab.experiments.retrieval.results import Results
from doc2lora_lab.experiments.retrieval.suite import Benchmark, Method
from doc2lora_lab.experiments.retrieval.tasks import TASKS
from doc2lora_lab.stats.bootstrap import Estimate
from doc2lora_lab.stats.summary import Cell, Summary

ALL_TASKS = "All benchmarks"
_FIGURE_REPLICATES = 4000
_LABELS = {name: task.label for name, task in TASKS.items()}


def table7(results: Results) -> Summary:
    changes = {space: list(_changes(results, space).values()) for space in _by_gain(results)}
    cells = []
    for space, each in changes.items():
        row, values = results.suite.spaces[space], [change.value for change in each]
        cells += [
            Cell(row, "Mean change", float(np.mean(values)), n=len(each), signed=True),
            Cell(row, "Lowest", min(values), signed=True),
            Cell(row, "Highest", max(values), signed=True),
            Cell.count(row, "Better", sum(change.interval[0] > 0 for change in each)),
            Cell.count(row, "Worse", sum(change.interval[1] < 0 for change in each)),
            Cell.count(row, "Benchmarks", len(each)),
        ]
    caption = (
        "The change in score from g_θ in each space. Better and worse count the benchmarks whose "
        "paired 95% interval excludes zero."
    )
    return results.summary("Table 7", caption, cells, "Space")


def gains(results: Results) -> Summary:
    suite = results.suite
    cells = [
        Cell.of(suite.row(benchmark), suite.spaces[space], change, "interval", signed=True)
        for space in _by_gain(results)
        for benchmark, change in _changes(results, space).items()
    ]
    caption = "Adapted minus raw score on each benchmark, with its paired 95% interval."
    return results.summary("The gain from g_θ", caption, cells, "Benchmark")


def table8(results: Results) -> Summary:
    cells, methods = [], results.methods
    ran = [b for b in results.benchmarks if any(results.get(b, method) for method in methods)]
    for method in methods:
        row = results.suite.column(method)
        for task, column in _LABELS.items():
            scores = [results.get(b, method) for b in ran if b.task == task]
            values = [score.value for score in scores if score]
            if len(values) < len(scores):
                # A mean over other benchmarks would not compare with the rest of its column.
                cells.append(Cell(row, column, text=f"{len(values)} of {len(scores)} run"))
            elif values:
                cells.append(Cell(row, column, float(np.mean(values)), n=len(values)))
    caption = "Scores without g_θ, averaged over each task's benchmarks."
    return results.summary("Table 8", caption, cells, "Space")


def figure3(results: Results) -> Summary:
    cells, unpaired = [], False
    for task, row in [*_LABELS.items(), (None, ALL_TASKS)]:
        for space in _by_gain(results):
            pairs = results.pairs(Method(space, "adapted"), Method(space))
            chosen = [p for b, p in pairs.items() if task in (None, b.task)]
            if chosen := [(adapted, raw) for adapted, raw in chosen if adapted.value * raw.value]:
                column = results.suite.spaces[space]
                unpaired = bool(chosen[0][0].clustered)
                gain = _unpaired_log_gain(chosen) if unpaired else _log_gain(chosen)
                cells.append(Cell.of(row, column, gain, "interval", signed=True))
    caption = "Mean of ln(adapted / raw) over a panel's benchmarks. The 95% intervals " + (
        "resample the benchmarks and redraw each score from its own bootstrap spread, unpaired."
        if unpaired
        else "are paired, and hold the benchmarks fixed."
    )
    return results.summary("Figure 3", caption, cells, "Task")


def adapted_rivals(results: Results) -> Summary:
    suite, cells = results.suite, []
    for rival in results.methods[1:]:
        main, column = results.methods[0], f"Difference from {suite.column(rival)}"
        pairs = results.pairs(main, rival)
        for benchmark, (ours, theirs) in pairs.items():
            row = suite.row(benchmark)
            cells += [
                Cell.of(row, suite.column(main), ours),
                Cell.of(row, suite.column(rival), theirs),
                Cell.of(row, column, ours - theirs, "interval", signed=True),
            ]
        if differences := [ours.value - theirs.value for ours, theirs in pairs.values()]:
            cells.append(Cell("Mean", column, float(np.mean(differences)), signed=True))
            cells.append(Cell("Largest", column, max(differences, key=abs), signed=True))
    distinct = list({(cell.row, cell.column): cell for cell in cells}.values())
    caption = "The main space against other compressing spaces, each through its own g_θ."
    summary = results.summary("Adapted against adapted", caption, distinct, "Benchmark")
    if not suite.rivals:
        summary.not_run.append("no rival space, such as ICAE, was chosen; see `benchmarks.rivals`")
    return summary


def retrained(results: Results) -> Summary:
    suite, cells = results.suite, []
    for space in dict.fromkeys(method.space for method in results.methods):
        for benchmark in results.benchmarks:
            for window in results.windows(benchmark):
                row = f"{suite.spaces[space]}: {suite.corpora[benchmark.corpus]}, {window}"
                full = results.get(benchmark, results.twin_of_early(space), window)
                early = results.get(benchmark, Method(space, "early"), window)
                if full and early:
                    cells += [
                        Cell.of(row, "All tuples", full),
                        Cell.of(row, "Early tuples", early),
                        Cell.of(row, "Change", early - full, "interval", signed=True),
                    ]
    year = suite.retrain_before or "a year"
    caption = f"Next-paper AUC with g_θ trained on the tuples whose four papers precede {year}."
    summary = results.summary("g_θ from earlier citations", caption, cells, "Space and corpus")
    summary.notes += [
        f"Both transforms of {suite.spaces[space]} are retrainings, and not the g_θ of Table 7."
        for space in suite.retrain_spaces
        if cells and results.twin_of_early(space).variant != "adapted"
    ]
    if not results.methods:
        summary.not_run.append(
            "g_θ was not trained again on earlier citations; "
            "see `benchmarks.controls.retrain_before` and `retrain_spaces`"
        )
    return summary


def _changes(results: Results, space: str) -> dict[Benchmark, Estimate]:
    pairs = results.pairs(Method(space, "adapted"), Method(space))
    return {benchmark: adapted - raw for benchmark, (adapted, raw) in pairs.items()}


def _by_gain(results: Results) -> list[str]:
    """The spaces that have a g_θ, the one that gains most first."""
    changes = {space: _changes(results, space) for space in results.suite.transformed()}
    means = {s: np.mean([c.value for c in each.values()]) for s, each in changes.items() if each}
    return sorted(means, key=lambda space: -means[space])


def _log_gain(pairs: list[tuple[Estimate, Estimate]]) -> Estimate:
    value = np.mean([np.log(adapted.value / raw.value) for adapted, raw in pairs])
    # To first order, since a replicate of a small score may lie below zero.
    moves = [a.replicates / a.value - r.replicates / r.value for a, r in pairs]
    return Estimate(float(value), value + np.mean(moves, axis=0), _units(pairs))


def _unpaired_log_gain(pairs: list[tuple[Estimate, Estimate]]) -> Estimate:
    """The mean log gain with the unpaired error of the authors' code."""
    values = np.array([[adapted.value, raw.value] for adapted, raw in pairs])
    spreads = np.array([[adapted.sd, raw.sd] for adapted, raw in pairs])
    rng = np.random.default_rng(0)
    drawn = rng.integers(0, len(pairs), (_FIGURE_REPLICATES, len(pairs)))
    with np.errstate(invalid="ignore"):  # A score redrawn below zero has no logarithm.
        logs = np.log(rng.normal(values[drawn], spreads[drawn]))
    replicates = (logs[..., 0] - logs[..., 1]).mean(axis=1)
    return Estimate(float(np.log(values[:, 0] / values[:, 1]).mean()), replicates, _units(pairs))


def _units(pairs: list[tuple[Estimate, Estimate]]) -> int:
    return sum(raw.units for _, raw in pairs)
