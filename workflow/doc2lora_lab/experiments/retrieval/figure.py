"""Figure 3: the gain from g_θ, one panel per task."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from doc2lora_lab.rendering.figures import GREY, figure, not_run
from doc2lora_lab.stats.summary import Summary


def draw(colours: dict[str, str], summaries: list[Path], files: list[Path]) -> None:
    draw_figure3(Summary.read(summaries[0]), colours, files)


def draw_figure3(summary: Summary, colours: Mapping[str, str], files: Iterable[Path]) -> None:
    spaces = summary.columns
    with figure(files, [summary], height=1.0 + 0.24 * len(spaces)) as canvas:
        if not summary.cells:
            not_run(canvas.subplots())
            return
        panels = canvas.subplots(1, len(summary.rows), sharey=True, squeeze=False)[0]
        for axes, task in zip(panels, summary.rows, strict=True):
            axes.axvline(0, color=GREY, linewidth=0.6)
            for cell in summary.cells:
                if cell.row == task:
                    y, colour = spaces.index(cell.column), colours[cell.column]
                    axes.hlines(y, cell.low, cell.high, color=colour, linewidth=1.4)
                    axes.plot(cell.value, y, "o", color=colour, markersize=4.5)
            axes.set_title(task)
            axes.locator_params(axis="x", nbins=3)
            axes.tick_params(axis="y", length=0)
            axes.spines["left"].set_visible(False)
        panels[0].set_yticks(range(len(spaces)), spaces)
        panels[0].set_ylim(len(spaces) - 0.5, -0.5)
        canvas.supxlabel("Mean ln(adapted / raw), with 95% interval", fontsize=8)
