"""Figure 2: the mixing curves under each paraphrase."""

import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path

from doc2lora_lab.experiments.shared.pairs.panels import curves_of, draw_curves, legend_of
from doc2lora_lab.experiments.shared.pairs.sampling import FAR, NEAR
from doc2lora_lab.experiments.shared.pairs.series import COPY_RATE, POSITION
from doc2lora_lab.rendering.figures import figure
from doc2lora_lab.stats.summary import Summary


def draw(colours: dict[str, str], summaries: list[Path], files: list[Path]) -> None:
    draw_figure2(Summary.read(summaries[0]), colours, files)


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
