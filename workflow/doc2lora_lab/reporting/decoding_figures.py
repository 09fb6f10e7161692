"""Figures 1 and 2, put together from their panels."""

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from doc2lora_lab.experiments.mixing.pairs import FAR, NEAR
from doc2lora_lab.experiments.mixing.series import COPY_RATE, POSITION
from doc2lora_lab.reporting import label_panels
from doc2lora_lab.reporting.curve_panels import curves_of, draw_curves, legend_of
from doc2lora_lab.reporting.figures import figure
from doc2lora_lab.stats.summary import Summary


def draw_figure1(
    summaries: Sequence[Summary],
    plotted: Collection[str],
    colours: Mapping[str, str],
    files: Iterable[Path],
) -> None:
    """`summaries` are those of panels a to d, then the mixing curves."""
    overlap, head_to_head, length, walk, mixing = summaries
    heights = [
        max(1.5, 0.75 + 0.22 * len(overlap.columns)),
        2.0,
        max(1.0, 0.55 + 0.3 * len(walk.rows)),
        2.1,
    ]
    with figure(files, summaries, sum(heights)) as canvas:
        top, second, third, bottom = canvas.subfigures(4, squeeze=False, height_ratios=heights).flat
        left, right = top.subfigures(1, 2)
        label_panels.draw_overlap(_panel(left, "a", "Cluster labels"), overlap, colours)
        label_panels.draw_head_to_head(
            _panel(right, "b", "How often judges prefer the row"), head_to_head, colours
        )
        label_panels.draw_length(_panel(second, "c", "Centroid length by level"), length, colours)
        label_panels.draw_walk(_panel(third, "d", "Labels of one document, scaled"), walk, colours)

        curves = curves_of(mixing, plotted)
        position, copying, key = bottom.subfigures(1, 3, width_ratios=[1, 1, 0.55])
        draw_curves(_panel(position, "e", "Mixing near pairs"), curves, POSITION, NEAR, colours)
        draw_curves(
            _panel(copying, "f", "Words from the sources"), curves, COPY_RATE, NEAR, colours
        )
        if curves:
            key.legend(handles=legend_of(curves, colours), loc="center left", fontsize=7)


def draw_figure2(summary: Summary, colours: Mapping[str, str], files: Iterable[Path]) -> None:
    curves = curves_of(summary)
    with figure(files, [summary], height=4.8, width=6.2) as canvas:
        panels = canvas.subplots(2, 2, sharey="row").flat
        shown = itertools.product([POSITION, COPY_RATE], [NEAR, FAR])
        for axes, letter, (measure, stratum) in zip(panels, "abcd", shown, strict=True):
            draw_curves(axes, curves, measure, stratum, colours, bands=False)
            axes.set_title(f"{letter}   {stratum.capitalize()} pairs")
            axes.label_outer()
        if curves:
            lines = legend_of(curves, colours)
            canvas.legend(handles=lines, loc="outside upper center", ncols=3, fontsize=7)


def _panel(place: FigureBase, letter: str, title: str) -> Axes:
    place.suptitle(f"{letter}   {title}", x=0.005, ha="left", fontsize=9)
    return place.subplots()
