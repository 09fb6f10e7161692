"""What all figures share: type, colours, the line that names corpora and models, and the files."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doc2lora_lab.stats.summary import Summary
from doc2lora_lab.store.files import atomic

GREY = "#777777"
PAGE_WIDTH = 7.2

_STYLE = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    # Labels come from users and models, where a dollar sign is a dollar sign.
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "savefig.bbox": "tight",
}
_FOOTNOTE_CHARACTERS_PER_INCH = 21


def not_run(axes: Axes) -> None:
    """Stands in a panel without data. The footnote gives the reason."""
    axes.text(0.5, 0.5, "Not run", ha="center", va="center", color=GREY, transform=axes.transAxes)
    axes.set_axis_off()


@contextmanager
def figure(
    files: Iterable[Path],
    summaries: Sequence[Summary],
    height: float,
    width: float = PAGE_WIDTH,
    origin: str = "",
) -> Iterator[Figure]:
    """A figure to draw on, saved to each file above its origin and its summaries' footnotes."""
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        canvas = Figure(figsize=(width, height), layout="constrained")
        yield canvas
        # A figure is passed on without its tables, so it repeats their caveats.
        merged = Summary.joined("", "", summaries)
        columns = int(width * _FOOTNOTE_CHARACTERS_PER_INCH)
        lines = [textwrap.fill(note, columns) for note in [origin, *merged.footnotes()] if note]
        canvas.text(0, -0.05 / height, "\n".join(lines), va="top", fontsize=6, color=GREY)
        for path in files:
            undated = {"CreationDate": None} if path.suffix == ".pdf" else {}
            with atomic(path) as temporary:
                canvas.savefig(temporary, metadata=undated)


@contextmanager
def panel(file: Path, origin: str, height: float, width: float = PAGE_WIDTH / 2) -> Iterator[Axes]:
    """On its own, for a manuscript. It has no notes, but it must not pass for the paper's."""
    with figure([file], [], height, width, origin) as canvas:
        yield canvas.subplots()
