"""Draws Figure 3."""

from pathlib import Path

from doc2lora_lab.reporting import gain_figure
from doc2lora_lab.stats.summary import Summary


def draw(colours: dict[str, str], summary: Path, files: list[Path]) -> None:
    gain_figure.draw(Summary.read(summary), colours, files)
