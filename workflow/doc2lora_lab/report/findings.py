"""What came out of a run, in a few plain sentences for the report's opening."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from doc2lora_lab.paper.verdicts import DECIDED
from doc2lora_lab.rendering.tables import decimal
from doc2lora_lab.stats.summary import Cell, Summary


class Finding(NamedTuple):
    text: str
    table: str
    """The table that it is read from."""


def findings(summaries: Mapping[str, Summary]) -> list[Finding]:
    readers = {"table2": _search, "table4": _labels, "mixing_slopes": _mixing, "claims": _claims}
    return [
        Finding(text, name)
        for name, read in readers.items()
        if name in summaries
        for text in read(summaries[name].cells)
    ]


def _search(cells: list[Cell]) -> Iterator[str]:
    ranks = {c.column: c.value or 0 for c in cells if c.row.startswith("Mean rank")}
    if len(ranks) > 1:
        listed = ", ".join(
            f"{name} {rank:.1f}" for name, rank in sorted(ranks.items(), key=lambda each: each[1])
        )
        yield f"In search, the mean ranks over the benchmarks are {listed}. Lower is better."


def _labels(cells: list[Cell]) -> Iterator[str]:
    rates = {c.row: c.value for c in cells if c.column == "Win rate" and c.value is not None}
    if rates:
        first, best = next(iter(rates)), max(rates, key=rates.__getitem__)
        rest = f", against {rates[best]:.0%} for {best}" if best != first else ", the most of all"
        yield f"{first}'s cluster labels win {rates[first]:.0%} of the judged comparisons{rest}."


def _mixing(cells: list[Cell]) -> Iterator[str]:
    for cell in [c for c in cells if c.column == "Slope" and c.value is not None][:1]:
        yield (
            f"Between two papers, the decoded text follows their weights with a slope of "
            f"{decimal(cell.value or 0)} ({cell.row} pairs), where 1 is in step and 0 is flat."
        )


def _claims(cells: list[Cell]) -> Iterator[str]:
    counts = Counter(cell.text for cell in cells if cell.column == "Verdict")
    if checked := sum(counts[verdict] for verdict in DECIDED):
        tally = ", ".join(f"{counts[v]} {v}" for v in DECIDED if counts[v])
        yield f"Of the paper's {counts.total()} claims, this run could check {checked}: {tally}."
