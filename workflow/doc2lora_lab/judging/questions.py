"""What judges are asked and what they answer, as Parquet tables.

A question set has one row per question. An experiment adds any columns of its own, such as the
node and the two methods, and finds them again in the verdicts. Each order of a pair is a row.
Rows may repeat: identical questions are asked once, across sets too.

    reference, first, second   strings   a pairwise question: `first` is shown as A, `second` as B
    label, titles              string, list of strings   a belonging question

A set holds one kind of question, known by its columns. A judge's verdicts are the same rows in the
same order, with these columns more:

    judge      the judge's name in tables
    status     "answered"; "failed", if no usable reply came; "abstained", if the judge cannot
               answer this kind of question
    verdict    "A", "B" or "tie"; "yes", "partial" or "no"; null unless answered
    altitude   "specific", "broad" or "generic" where the judge gives it; else null
"""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    import pandas as pd

ANSWERED, FAILED, ABSTAINED = "answered", "failed", "abstained"
ALTITUDES = ("specific", "broad", "generic")


@dataclass(frozen=True)
class Pairwise:
    """Which of two labels is closer in meaning to the reference?"""

    reference: str
    first: str
    second: str

    options: ClassVar[tuple[str, ...]] = ("A", "B", "tie")


@dataclass(frozen=True)
class Belonging:
    """Does the label name an area that these papers share?"""

    label: str
    titles: tuple[str, ...]

    options: ClassVar[tuple[str, ...]] = ("yes", "partial", "no")


Question = Pairwise | Belonging


def questions_of(table: "pd.DataFrame") -> list[Question]:
    """The question in each row."""
    if table.empty:
        return []
    if {field.name for field in fields(Pairwise)} <= set(table.columns):
        return list(map(Pairwise, table["reference"], table["first"], table["second"]))
    return list(map(Belonging, table["label"], map(tuple, table["titles"])))
