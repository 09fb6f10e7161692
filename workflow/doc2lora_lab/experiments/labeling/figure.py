"""Figure 1, put together from its panels. The last two show the mixing experiment's curves."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from doc2lora_lab.experiments.labeling import panels
from doc2lora_lab.experiments.shared.pairs.panels import curves_of, draw_curves, legend_of
from doc2lora_lab.experiments.shared.pairs.sampling import NEAR
from doc2lora_lab.experiments.shared.pairs.series import COPY_RATE, POSITION
from doc2lora_lab.rendering.figures import figure
from doc2lora_lab.stats.summary import Summary


def draw(
    colours: dict[str, str], plotted: list[str], summaries: list[Path], files: list[Path]
) -> None:
    draw_figure1([Summary.read(path) for path in summaries], plotted, colours, files)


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
        panels.draw_overlap(_panel(left, "a", "Cluster labels"), overlap, colours)
        panels.draw_head_to_head(
            _panel(right, "b", "How often judges prefer the row"), head_to_head, colours
        )
        panels.draw_length(_panel(second, "c", "Centroid length by level"), length, colours)
        panels.draw_walk(_panel(third, "d", "Labels of one document, scaled"), walk, colours)

        curves = curves_of(mixing, plotted)
        position, copying, key = bottom.subfigures(1, 3, width_ratios=[1, 1, 0.55])
        draw_curves(_panel(position, "e", "Mixing near pairs"), curves, POSITION, NEAR, colours)
        draw_curves(
            _panel(copying, "f", "Words from the sources"), curves, COPY_RATE, NEAR, colours
        )
        if curves:
            key.legend(handles=legend_of(curves, colours), loc="center left", fontsize=7)


def _panel(place: FigureBase, letter: str, title: str) -> Axes:
    place.suptitle(f"{letter}   {title}", x=0.005, ha="left", fontsize=9)
    return place.subplots()
