"""Figure 1, put together from its panels. The last two show the mixing experiment's curves."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from doc2lora_lab.experiments.labeling.panels import (
    draw_head_to_head,
    draw_length,
    draw_overlap,
    draw_walk,
)
from doc2lora_lab.experiments.shared.pairs.panels import (
    curves_of,
    draw_curves,
    legend_of,
    save_curves,
)
from doc2lora_lab.experiments.shared.pairs.sampling import NEAR
from doc2lora_lab.experiments.shared.pairs.series import COPY_RATE, POSITION
from doc2lora_lab.rendering.figures import PAGE_WIDTH, figure, panel
from doc2lora_lab.stats.summary import Summary


def draw(
    colours: dict[str, str],
    plotted: list[str],
    origin: str,
    summaries: list[Path],
    files: list[Path],
    panels: list[Path],
) -> None:
    """`summaries` are those of panels a to d, then the mixing curves."""
    overlap, head_to_head, length, walk, mixing = read = list(map(Summary.read, summaries))
    curves = curves_of(mixing, plotted)
    heights = [
        max(1.5, 0.75 + 0.22 * len(overlap.columns)),
        2.0,
        max(1.0, 0.55 + 0.3 * len(walk.rows)),
        2.1,
    ]
    with figure(files, read, sum(heights), origin=origin) as canvas:
        top, second, third, bottom = canvas.subfigures(4, squeeze=False, height_ratios=heights).flat
        left, right = top.subfigures(1, 2)
        draw_overlap(_titled(left, "a", "Cluster labels"), overlap, colours)
        draw_head_to_head(
            _titled(right, "b", "How often judges prefer the row"), head_to_head, colours
        )
        draw_length(_titled(second, "c", "Centroid length by level"), length, colours)
        draw_walk(_titled(third, "d", "Labels of one document, scaled"), walk, colours)

        position, copying, key = bottom.subfigures(1, 3, width_ratios=[1, 1, 0.55])
        draw_curves(_titled(position, "e", "Mixing near pairs"), curves, POSITION, NEAR, colours)
        draw_curves(
            _titled(copying, "f", "Words from the sources"), curves, COPY_RATE, NEAR, colours
        )
        if curves:
            key.legend(handles=legend_of(curves, colours), loc="center left", fontsize=7)

    a, b, c, d, e, f = panels
    with panel(a, origin, heights[0]) as axes:
        draw_overlap(axes, overlap, colours)
    with panel(b, origin, heights[0]) as axes:
        draw_head_to_head(axes, head_to_head, colours)
    with panel(c, origin, heights[1], PAGE_WIDTH) as axes:
        draw_length(axes, length, colours)
    with panel(d, origin, heights[2], PAGE_WIDTH) as axes:
        draw_walk(axes, walk, colours)
    save_curves(e, origin, curves, POSITION, NEAR, colours)
    save_curves(f, origin, curves, COPY_RATE, NEAR, colours)


def _titled(place: FigureBase, letter: str, title: str) -> Axes:
    place.suptitle(f"{letter}   {title}", x=0.005, ha="left", fontsize=9)
    return place.subplots()
