"""Figure 3: the gain from g_θ, one panel per task."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes

from doc2lora_lab.experiments.retrieval.gains import ALL_TASKS
from doc2lora_lab.experiments.retrieval.tasks import TASKS
from doc2lora_lab.rendering.figures import GREY, figure, not_run, panel
from doc2lora_lab.stats.summary import Summary

_MEASURE = "Mean ln(adapted / raw), with 95% interval"


def draw(
    colours: dict[str, str],
    origin: str,
    summaries: list[Path],
    files: list[Path],
    panels: list[Path],
) -> None:
    """`panels` are for each task that there is, and then for all of them together."""
    summary = Summary.read(summaries[0])
    height, tasks = 1.0 + 0.24 * len(summary.columns), summary.rows or [ALL_TASKS]
    with figure(files, [summary], height, origin=origin) as canvas:
        row = canvas.subplots(1, len(tasks), sharey=True, squeeze=False)[0]
        for axes, task in zip(row, tasks, strict=True):
            _draw_task(axes, summary, task, colours)
        if summary.cells:
            canvas.supxlabel(_MEASURE, fontsize=8)
    for file, task in zip(panels, [*(t.label for t in TASKS.values()), ALL_TASKS], strict=True):
        with panel(file, origin, height) as axes:
            _draw_task(axes, summary, task, colours)
            axes.set_xlabel(_MEASURE)


def _draw_task(axes: Axes, summary: Summary, task: str, colours: Mapping[str, str]) -> None:
    if task not in summary.rows:
        not_run(axes)
        return
    spaces = summary.columns
    axes.axvline(0, color=GREY, linewidth=0.6)
    for cell in summary.cells:
        if cell.row == task and cell.value is not None:
            y, colour = spaces.index(cell.column), colours[cell.column]
            if cell.low is not None and cell.high is not None:
                axes.hlines(y, cell.low, cell.high, color=colour, linewidth=1.4)
            axes.plot(cell.value, y, "o", color=colour, markersize=4.5)
    axes.set_title(task)
    axes.locator_params(axis="x", nbins=2)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.set_yticks(range(len(spaces)), spaces)
    axes.set_ylim(len(spaces) - 0.5, -0.5)
