"""Draws Figures 1 and 2."""

from pathlib import Path

from doc2lora_lab.reporting.decoding_figures import draw_figure1, draw_figure2
from doc2lora_lab.stats.summary import Summary


def figure1(
    colours: dict[str, str], plotted: list[str], summaries: list[Path], files: list[Path]
) -> None:
    draw_figure1([Summary.read(path) for path in summaries], plotted, colours, files)


def figure2(colours: dict[str, str], summary: Path, files: list[Path]) -> None:
    draw_figure2(Summary.read(summary), colours, files)
