"""Figure 1a-d. Each function draws one panel from its summary, inside `figures.figure`."""

import itertools
import re
import textwrap
from collections import Counter
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from doc2lora_lab.rendering.figures import GREY, not_run
from doc2lora_lab.rendering.tables import decimal
from doc2lora_lab.stats.summary import Cell, Summary, shortened

_SMALL = 6.5
_PALE = "#EBEBEB"
_BANDWIDTH = 0.05


def draw_overlap(axes: Axes, summary: Summary, colours: Mapping[str, str]) -> None:
    """Panel a, from `node_overlap`: each node's score, their density, and the mean's interval."""
    if not summary.cells:
        not_run(axes)
        return
    grid = np.linspace(0, 1, 201)
    for y, method in enumerate(summary.columns):
        *nodes, mean = (cell for cell in summary.cells if cell.column == method)
        scores, colour = np.array([cell.value for cell in nodes]), colours[method]
        # Mirrored at both ends, because many scores are exactly 1.
        centres = np.concatenate([scores, -scores, 2 - scores])
        density = np.exp(-0.5 * ((grid[:, None] - centres) / _BANDWIDTH) ** 2).sum(1)
        axes.fill_between(
            grid, y, y - 0.5 * density / density.max(), color=colour, alpha=0.35, lw=0
        )
        jitter = np.random.default_rng(0).uniform(0.12, 0.32, len(scores))
        axes.scatter(scores, y + jitter, s=4, color=colour, linewidths=0)
        axes.hlines(y, mean.low or 0, mean.high or 0, color="black", linewidth=1.1)
        axes.plot(mean.value or 0, y, "o", color=colour, markersize=4.5, mec="black", mew=0.7)
    _name_rows(axes, summary.columns)
    axes.set(xlim=(-0.02, 1.02), ylim=(len(summary.columns) - 0.5, -0.6))
    axes.set_xlabel("Fuzzy overlap with the node's name")


def draw_head_to_head(axes: Axes, summary: Summary, colours: Mapping[str, str]) -> None:
    """Panel b, from `head_to_head`: how often the row beats the column, and its win rate."""
    if not summary.cells:
        not_run(axes)
        return
    methods = summary.rows
    values = {(cell.row, cell.column): cell.value for cell in summary.cells}
    rates = np.array([[values[a, b] for b in methods] for a in methods], dtype=float)
    edges = np.arange(len(methods) + 1) - 0.5
    # Greys, because the colours belong to the methods.
    axes.pcolormesh(edges, edges, rates, cmap="Greys", vmin=-0.15, vmax=1.3, ec="white", lw=0.6)
    for (y, x), rate in np.ndenumerate(rates):
        text = "–" if np.isnan(rate) else f"{rate:.2f}".removeprefix("0")
        ink = "white" if rate > 0.68 else "black"
        axes.text(x, y, text, ha="center", va="center", fontsize=_SMALL, color=ink)
    last, mean_column = len(methods) + 0.25, summary.columns[-1]
    for y, method in enumerate(methods):
        fill = to_rgba(colours[method], 0.4)
        axes.add_patch(Rectangle((last - 0.6, y - 0.5), 1.2, 1, fc=fill, ec="white", lw=0.6))
        mean = decimal(values[method, mean_column] or 0)
        axes.text(last, y, mean, ha="center", va="center", fontsize=_SMALL, fontweight="bold")
    _name_rows(axes, methods)
    ticks = [*range(len(methods)), last]
    axes.set_xticks(ticks, [*methods, mean_column], rotation=35, ha="right", rotation_mode="anchor")
    axes.set(xlim=(-0.5, last + 0.6), ylim=(len(methods) - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines["bottom"].set_visible(False)


def draw_length(axes: Axes, summary: Summary, colours: Mapping[str, str]) -> None:
    """Panel c, from `centroid_length`. The line of descent through the largest nodes is named."""
    if not summary.cells:
        not_run(axes)
        return
    method = summary.columns[-1]
    level, parent, label = (_texts(summary, column) for column in ("Level", "Parent", method))
    length, papers = _values(summary, "Length"), _values(summary, "Papers")
    levels, colour = list(dict.fromkeys(level.values())), colours[method]
    place = {node: (length[node], levels.index(level[node])) for node in summary.rows}
    lineage = summary.rows[:1]
    while children := [node for node in place if parent[node] == lineage[-1]]:
        lineage.append(max(children, key=papers.__getitem__))

    for node, (x, y) in place.items():
        named = node in lineage
        if parent[node] in place:
            xs, ys = zip(place[parent[node]], (x, y), strict=True)
            ink, weight = (colour, 1.1) if named else ("#CCCCCC", 0.5)
            axes.plot(xs, ys, color=ink, linewidth=weight, zorder=1 + named)
        area = 420 * papers[node] / max(papers.values())
        fill, edge = (colour, "black") if named else (to_rgba(colour, 0.3), colour)
        axes.scatter(x, y, s=area, facecolor=fill, edgecolor=edge, linewidths=0.5, zorder=3 + named)
    for node in lineage:
        decoded = f"“{shortened(label[node], 34)}”" if label[node] else ""
        for text, ink, side in [(decoded, "black", "bottom"), (shortened(node, 44), GREY, "top")]:
            axes.annotate(
                text,
                (1, place[node][1]),
                (4, 0.5 if side == "bottom" else -1.5),
                xycoords=axes.get_yaxis_transform(),
                textcoords="offset points",
                va=side,
                color=ink,
                fontsize=_SMALL,
            )
    _name_rows(axes, [name[:1].upper() + name[1:] for name in levels])
    axes.margins(x=0.07)
    axes.set_ylim(len(levels) - 0.5, -0.6)
    axes.set_xlabel("Length of the centroid (area: papers)")


def draw_walk(axes: Axes, summary: Summary, colours: Mapping[str, str]) -> None:
    """Panel d, from `figure1d`: runs of equal labels, grey where another document has the same."""
    if not summary.cells:
        not_run(axes)
        return
    scales = sorted({cell.value or 0 for cell in summary.cells}, reverse=True)
    sharing = Counter(label for label, _ in {(_folded(c), c.row) for c in summary.cells})
    # About 19 characters fit in an inch, and the row names take nearly one.
    inches = axes.figure.bbox.width / axes.figure.dpi - 0.9
    for y, document in enumerate(summary.rows):
        x = 0
        for label, cells in itertools.groupby(
            (cell for cell in summary.cells if cell.row == document), _folded
        ):
            run, shared = list(cells), sharing[label] > 1
            fill = _PALE if shared else to_rgba(colours[run[0].column], 0.3)
            axes.add_patch(Rectangle((x - 0.5, y - 0.5), len(run), 1, fc=fill, ec="white", lw=1.5))
            text, size = _fitted(run[0].text, 19 * inches * len(run) / len(scales))
            ink, middle = "#555555" if shared else "black", x + (len(run) - 1) / 2
            axes.text(middle, y, text, ha="center", va="center", size=size, c=ink, linespacing=1)
            x += len(run)
    _name_rows(axes, [shortened(document, 16) for document in summary.rows])
    axes.set_xticks(range(len(scales)), [f"{scale:g}" for scale in scales])
    axes.set(xlim=(-0.5, len(scales) - 0.5), ylim=(len(summary.rows) - 0.5, -0.5))
    axes.set_xlabel("Scale α (grey: a label that another document gets too)")
    axes.tick_params(length=0)
    axes.spines["bottom"].set_visible(False)


def _fitted(text: str, characters: float) -> tuple[str, float]:
    """Wrapped, with its font size. For a long word the type shrinks, and only then is it cut."""
    parts = re.split(r"\s+|(?<=-)", text)
    width = max(4, int(characters), min(max(map(len, parts)), int(1.4 * characters)))
    cut = re.sub(rf"([^\s-]{{{width - 1}}})[^\s-]{{2,}}", r"\1…", text)
    return textwrap.fill(cut, width, max_lines=3, placeholder="…"), 6 * min(1, characters / width)


def _name_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _texts(summary: Summary, column: str) -> dict[str, str]:
    return {cell.row: cell.text for cell in summary.cells if cell.column == column}


def _values(summary: Summary, column: str) -> dict[str, float]:
    return {cell.row: cell.value or 0 for cell in summary.cells if cell.column == column}


def _folded(cell: Cell) -> str:
    return cell.text.casefold()
