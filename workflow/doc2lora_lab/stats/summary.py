"""Summaries: the numbers of a table or figure, with what must be said beside them."""

import base64
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from doc2lora_lab.store.artefacts import read_versioned
from doc2lora_lab.store.files import write_json

if TYPE_CHECKING:
    from doc2lora_lab.stats.bootstrap import Estimate

FORMAT = 1
NOT_RUN = "not run"
CUT = "[cut]"
# The controls, whose labels no space or method may take.
CHANCE_LABEL, NO_TEXT_LABEL, UNRELATED_LABEL = "Chance", "No text", "Unrelated abstracts"


def shortened(text: str, characters: int) -> str:
    """On one line, with an ellipsis where it is cut."""
    line = " ".join(text.split())
    return line if len(line) <= characters else f"{line[: characters - 1]}…"


@dataclass
class Cell:
    row: str
    column: str
    value: float | None = None
    sd: float | None = None
    low: float | None = None
    high: float | None = None
    n: int | None = None
    text: str = ""
    """Shown where there is no value."""
    show: Literal["value", "sd", "interval", "count", "percent", "tenths", "hundredths"] = "sd"
    signed: bool = False
    rank: int | None = None
    """Its place among the cells it competes with: the first is bold, the second underlined."""
    replicates: str = field(default="", repr=False, compare=False)
    """The clustered bootstrap's replicates in base64, to compare with the paper or another run."""
    draws: str = field(default="", repr=False, compare=False)
    cut: bool = False
    """Whether its text is a decode that ends at the token limit."""
    link: str = ""
    """Where it leads in the report: a table's name, or `NAME-3` for the third row."""

    def __post_init__(self) -> None:
        # NumPy scalars and NaN have no place in JSON.
        for name in ("value", "sd", "low", "high"):
            number = getattr(self, name)
            setattr(self, name, None if number is None or math.isnan(number) else float(number))
        self.n = None if self.n is None else int(self.n)

    @classmethod
    def of(
        cls,
        row: str,
        column: str,
        estimate: "Estimate",
        show: Literal["value", "sd", "interval", "percent"] = "sd",
        signed: bool = False,
    ) -> "Cell":
        low, high = estimate.interval
        cell = cls(row, column, estimate.value, estimate.sd, low, high, estimate.units)
        honest = estimate.honest
        packed = base64.b64encode((honest.replicates - honest.value).astype("<f4")).decode()
        return replace(cell, show=show, signed=signed, replicates=packed, draws=honest.draws)

    def estimate(self) -> "Estimate | None":
        """The clustered estimate, whichever error the cell shows. An earlier release kept none."""
        import numpy as np

        from doc2lora_lab.stats.bootstrap import Estimate

        if self.value is None or not self.replicates:
            return None
        deviations = np.frombuffer(base64.b64decode(self.replicates), "<f4").astype(float)
        return Estimate(self.value, self.value + deviations, self.n or 0, self.draws)

    @classmethod
    def count(cls, row: str, column: str, count: int) -> "Cell":
        return cls(row, column, count, show="count")


@dataclass
class Summary:
    """Rows and columns appear in the order of their first cell. All strings are plain text."""

    title: str
    caption: str
    cells: list[Cell]
    row_header: str = ""
    corpora: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    """What is absent, each with its reason."""

    @property
    def rows(self) -> list[str]:
        return list(dict.fromkeys(cell.row for cell in self.cells))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(cell.column for cell in self.cells))

    @property
    def has_results(self) -> bool:
        return any(cell.value is not None or cell.text != NOT_RUN for cell in self.cells)

    @classmethod
    def joined(cls, title: str, caption: str, parts: Sequence["Summary"]) -> "Summary":
        """A figure's summary, made from the summaries of its panels."""
        notes = " ".join(dict.fromkeys(note for part in parts for note in part.notes))
        return cls(
            title,
            caption,
            [cell for part in parts for cell in part.cells],
            corpora=[corpus for part in parts for corpus in part.corpora],
            models=[model for part in parts for model in part.models],
            notes=[notes] if notes else [],
            not_run=[gap for part in parts for gap in part.not_run],
        )

    def footnotes(self) -> list[str]:
        """The sentences that go under the table or figure."""
        named = {"Corpora": self.corpora, "Models": self.models, "Not run": self.not_run}
        lists = [
            f"{heading}: {'; '.join(dict.fromkeys(item.rstrip('.') for item in items))}."
            for heading, items in named.items()
            if items
        ]
        cut = [f"{CUT} marks a decode that ends at its token limit."]
        return [*self.notes, *cut * any(cell.cut for cell in self.cells), *lists]

    def paragraphs(self) -> list[str]:
        """The footnotes for a page: the notes run together, then the lists."""
        sentences, split = self.footnotes(), len(self.notes)
        return [" ".join(part) for part in (sentences[:split], sentences[split:]) if part]

    def write(self, path: Path) -> None:
        write_json(path, {"format": FORMAT, **asdict(self)})

    @classmethod
    def read(cls, path: Path) -> "Summary":
        record = read_versioned(path, FORMAT)
        del record["format"]
        record["cells"] = [Cell(**cell) for cell in record["cells"]]
        return cls(**record)
