"""Mixing curves, as Figures 1e, 1f and 2 draw them."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from doc2lora_lab.experiments.shared.pairs.series import POSITION, Series
from doc2lora_lab.rendering.figures import GREY, not_run, panel
from doc2lora_lab.stats.summary import UNRELATED_LABEL, Cell, Summary

# Shapes tell the methods apart where colour does not.
_MARKERS = "osD^vPX<>"
_GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "zorder": 1}
_PARAPHRASE: dict[str, Any] = {"linewidth": 0.7, "linestyle": (0, (4, 2))}
_DOTTED = (0, (1, 2))


def curves_of(summary: Summary, only: Collection[str] | None = None) -> dict[Series, list[Cell]]:
    """The chance lines, and the curves of all methods or of `only` some."""
    curves = defaultdict(list)
    for cell in summary.cells:
        series = Series.of_row(cell.row)
        if only is None or series.label in (UNRELATED_LABEL, *only):
            curves[series].append(cell)
    return curves


def draw_curves(
    axes: Axes,
    curves: Mapping[Series, list[Cell]],
    measure: str,
    stratum: str,
    colours: Mapping[str, str],
    bands: bool = True,
) -> None:
    """The first prompt solid, its paraphrases dashed."""
    own = {s: cells for s, cells in curves.items() if (s.measure, s.stratum) == (measure, stratum)}
    if not own:
        not_run(axes)
        return
    styles = _styles(curves, colours)
    for series, cells in own.items():
        x, y = [float(cell.column) for cell in cells], [cell.value or 0 for cell in cells]
        if series.label == UNRELATED_LABEL:
            axes.axhline(y[0], linestyle=_DOTTED, **_GUIDE)
        elif series.paraphrase > 1:
            axes.plot(x, y, color=colours[series.label], **_PARAPHRASE)
        else:
            axes.plot(x, y, zorder=3, **styles[series.label])
            if bands:
                low, high = [cell.low or 0 for cell in cells], [cell.high or 0 for cell in cells]
                axes.fill_between(x, low, high, color=colours[series.label], alpha=0.15, lw=0)
    if measure == POSITION:
        axes.plot([0, 1], [0, 1], **_GUIDE)
        axes.set_ylabel("Position (0: A, 1: B)")
    else:
        axes.set(ylim=(0, 1), ylabel=measure)
    axes.set_xticks([0, 0.25, 0.5, 0.75, 1])
    axes.set(xlim=(-0.03, 1.03), xlabel="Weight on paper B")


def save_curves(
    file: Path,
    origin: str,
    curves: Mapping[Series, list[Cell]],
    measure: str,
    stratum: str,
    colours: Mapping[str, str],
    bands: bool = True,
) -> None:
    """One panel in a file of its own, where it needs its own legend."""
    with panel(file, origin, height=2.6) as axes:
        draw_curves(axes, curves, measure, stratum, colours, bands)
        if axes.axison:
            *lines, diagonal, unrelated = legend_of(curves, colours)
            lines.append(diagonal if measure == POSITION else unrelated)
            axes.figure.legend(handles=lines, loc="outside upper center", ncols=2, fontsize=7)


def legend_of(curves: Mapping[Series, list[Cell]], colours: Mapping[str, str]) -> list[Line2D]:
    lines = [
        Line2D([], [], label=name, **style) for name, style in _styles(curves, colours).items()
    ]
    if any(series.paraphrase > 1 for series in curves):
        lines.append(Line2D([], [], label="Paraphrased prompts", color="black", **_PARAPHRASE))
    return [
        *lines,
        Line2D([], [], label="Position = weight", **_GUIDE),
        Line2D([], [], label=UNRELATED_LABEL, linestyle=_DOTTED, **_GUIDE),
    ]


def _styles(
    curves: Mapping[Series, list[Cell]], colours: Mapping[str, str]
) -> dict[str, dict[str, Any]]:
    """A method's shape, like its colour, is the same in every figure."""
    order = list(colours)
    return {
        label: {
            "color": colours[label],
            "marker": _MARKERS[order.index(label) % len(_MARKERS)],
            "markersize": 3,
            "linewidth": 1.3,
        }
        for label in dict.fromkeys(
            series.label for series in curves if series.label != UNRELATED_LABEL
        )
    }
