"""A map of papers as one HTML file to hover, zoom and search. It needs no other, and loads none."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from doc2lora_lab.rendering.escaping import hashed, terminal
from doc2lora_lab.rendering.paper_map import COLOURS, Region, densest, fitted
from doc2lora_lab.store.files import write_text

_TEMPLATES = Path(__file__).parent / "templates"


class Mapped(NamedTuple):
    title: str
    year: int | None
    doi: str | None


def write_page(
    path: Path, places: np.ndarray, papers: Sequence[Mapped], regions: Sequence[Region], note: str
) -> None:
    """`places` is [n, 2]. A paper in several regions takes the colour of the last."""
    places = fitted(places).astype(float).round(4)
    data = {
        "papers": [
            [x, y, terminal(paper.title), paper.year, paper.doi]
            for (x, y), paper in zip(places.tolist(), papers, strict=True)
        ],
        "groups": [
            {
                "label": terminal(region.label),
                "detail": terminal(region.detail),
                "alternatives": terminal(region.alternatives),
                "colour": COLOURS[number % len(COLOURS)],
                "rows": region.rows.tolist(),
                "anchor": densest(places[region.rows]).tolist(),
            }
            for number, region in enumerate(regions)
        ],
    }
    style, script = ((_TEMPLATES / name).read_text("utf-8") for name in ("map.css", "map.js"))
    policy = f"default-src 'none'; style-src {hashed(style)}; script-src {hashed(script)}"
    templates = Environment(
        loader=FileSystemLoader(_TEMPLATES), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template("map.html").render(
        data=data, note=note, policy=policy, style=Markup(style), script=Markup(script)
    )
    write_text(path, page)
