"""A map of papers, with each group's label beside its densest part."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgb
from matplotlib.text import Text
from scipy.spatial.distance import cdist

from doc2lora_lab.rendering.escaping import terminal
from doc2lora_lab.rendering.figures import figure
from doc2lora_lab.stats.summary import Summary, shortened

MAX_GROUPS = 20
"""As many as colours can tell apart."""

_TAB20 = [to_hex(mpl.colormaps["tab20"](index)) for index in range(20)]
# Strong colours first. Grey is for papers in no group, so two others stand in for it.
COLOURS = [*_TAB20[0:14:2], *_TAB20[16::2], "#332288", *_TAB20[1:14:2], *_TAB20[17::2], "#44AA99"]
_UNGROUPED = "#D5D5D5"
_WIDTH, _HEIGHT = 9.0, 7.0
_GAP_POINTS = 5
_GRID = 90


class Region(NamedTuple):
    label: str
    detail: str
    rows: np.ndarray
    """Which of the places are its papers'."""
    alternatives: str = ""


def draw_map(path: Path, places: np.ndarray, regions: Sequence[Region], note: str) -> None:
    """`places` is [n, 2]. A paper in several regions takes the colour of the last."""
    with figure([path], [Summary("", "", [], notes=[terminal(note)])], _HEIGHT, _WIDTH) as canvas:
        canvas.set_layout_engine("none")
        draw_regions(canvas.add_axes((0, 0, 1, 1)), places, regions)


def draw_regions(axes: Axes, places: np.ndarray, regions: Sequence[Region]) -> list[Text]:
    """Returns the labels."""
    places = fitted(places)
    colours = np.tile(to_rgb(_UNGROUPED), (len(places), 1))
    grouped = np.zeros(len(places), bool)
    for region, colour in zip(regions, COLOURS, strict=False):
        colours[region.rows], grouped[region.rows] = to_rgb(colour), True
    area = np.clip(9000 / len(places), 7, 40)
    for layer in (~grouped, grouped):
        x, y = places[layer].T
        axes.scatter(x, y, s=area, c=colours[layer], linewidths=0, alpha=0.85)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.set_axis_off()

    anchors = np.array([densest(places[region.rows]) for region in regions])
    labels = [_label(axes, r, colour) for r, colour in zip(regions, COLOURS, strict=False)]
    centres = _free_centres(anchors, _half_sizes(axes, labels), places)
    for label, anchor, centre, colour in zip(labels, anchors, centres, COLOURS, strict=False):
        label.set_position(centre)
        axes.plot(*np.transpose([anchor, centre]), color="#444444", linewidth=0.6, zorder=2)
        axes.plot(*anchor, "o", color=colour, markersize=6, mec="black", mew=0.8, zorder=2)
    return labels


def fitted(places: np.ndarray) -> np.ndarray:
    """In the unit square, with a margin."""
    middle, span = (places.max(0) + places.min(0)) / 2, np.ptp(places, axis=0)
    return 0.5 + 0.84 * (places - middle) / np.where(span > 0, span, 1)


def _label(axes: Axes, region: Region, colour: str) -> Text:
    lines = textwrap.wrap(shortened(terminal(region.label), 44), 24, max_lines=2, placeholder="…")
    detail = terminal(region.detail)
    box = {"boxstyle": "round,pad=0.3", "fc": "white", "ec": colour, "lw": 1.4, "alpha": 0.95}
    text = "\n".join([*lines, detail])
    return axes.text(0.5, 0.5, text, ha="center", va="center", fontsize=8.5, bbox=box, zorder=3)


def densest(places: np.ndarray) -> np.ndarray:
    """A paper's place, since the mean of a scattered group may lie among others."""
    places = places[:: 1 + len(places) // 2000]
    return places[np.exp(-cdist(places, places, "sqeuclidean") / 0.08**2).sum(1).argmax()]


def _half_sizes(axes: Axes, labels: Sequence[Text]) -> np.ndarray:
    """Half the width and height of each label with its margin, as shares of the axes."""
    renderer = FigureCanvasAgg(axes.figure).get_renderer()  # type: ignore[arg-type]
    sizes = np.array([label.get_window_extent(renderer).size for label in labels])
    return (sizes / 2 + renderer.points_to_pixels(_GAP_POINTS)) / axes.bbox.size


def _free_centres(anchors: np.ndarray, halves: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each label in turn takes a near spot that hides few papers, and no label or anchor."""
    ticks = np.linspace(0, 1, _GRID)
    spots = np.stack(np.meshgrid(ticks, ticks), -1).reshape(-1, 2)
    centres = np.empty((0, 2))

    def covered(points: np.ndarray, reach: np.ndarray) -> np.ndarray:
        across, down = (abs(spots[:, [i]] - points[:, i]) < reach[..., i] for i in (0, 1))
        return (across & down).sum(1)

    papers = places[:: max(1, len(places) // 500)]
    for anchor, half in zip(anchors, halves, strict=True):
        outside = (abs(spots - 0.5) > 0.5 - half).any(1)
        clashes = outside + covered(centres, half + halves[: len(centres)])
        hidden = covered(anchors, half + 0.004) + covered(papers, half) / len(papers) * 3
        cost = 100 * clashes + hidden + np.linalg.norm(spots - anchor, axis=1)
        centres = np.vstack([centres, spots[cost.argmin()]])
    return centres
