"""How a summary of curves names its rows, so that a figure can find them again."""

from typing import NamedTuple

POSITION, COPY_RATE = "Position", "Copy rate"


class Series(NamedTuple):
    measure: str
    stratum: str
    paraphrase: int
    label: str

    @property
    def row(self) -> str:
        return f"{self.measure}, {self.stratum}, prompt {self.paraphrase}, {self.label}"

    @classmethod
    def of_row(cls, row: str) -> "Series":
        measure, stratum, prompt, label = row.split(", ", 3)
        return cls(measure, stratum, int(prompt.removeprefix("prompt ")), label)
