"""Figure 2: the mixing curves under each paraphrase."""

import itertools
from pathlib import Path

from doc2lora_lab.experiments.shared.pairs.panels import (
    curves_of,
    draw_curves,
    legend_of,
    save_curves,
)
from doc2lora_lab.experiments.shared.pairs.sampling import FAR, NEAR
from doc2lora_lab.experiments.shared.pairs.series import COPY_RATE, POSITION
from doc2lora_lab.rendering.figures import figure
from doc2lora_lab.stats.summary import Summary

_SHOWN = list(itertools.product([POSITION, COPY_RATE], [NEAR, FAR]))


def draw(
    colours: dict[str, str],
    origin: str,
    summaries: list[Path],
    files: list[Path],
    panels: list[Path],
) -> None:
    curves = curves_of(summary := Summary.read(summaries[0]))
    with figure(files, [summary], height=4.8, width=6.2, origin=origin) as canvas:
        grid = canvas.subplots(2, 2, sharey="row").flat
        for axes, letter, (measure, stratum) in zip(grid, "abcd", _SHOWN, strict=True):
            draw_curves(axes, curves, measure, stratum, colours, bands=False)
            axes.set_title(f"{letter}   {stratum.capitalize()} pairs")
            axes.label_outer()
        if curves:
            lines = legend_of(curves, colours)
            canvas.legend(handles=lines, loc="outside upper center", ncols=3, fontsize=7)
    for file, (measure, stratum) in zip(panels, _SHOWN, strict=True):
        save_curves(file, origin, curves, measure, stratum, colours, bands=False)
