"""One line of the report."""

from collections.abc import Iterable
from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "warning", "problem"]
    """A problem would stop the run."""
    text: str
    skip: tuple[str, ...] = ()
    """The corpora, spaces, methods or judges without which it would not arise."""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str) -> Finding:
    return Finding("warning", text)


def problem(text: str, of: Iterable[str] = ()) -> Finding:
    """`of` are the keys of the config's entries that it concerns, such as `spaces.gte`."""
    return Finding("problem", text, tuple(key.partition(".")[2] for key in of if "." in key))


def amount(megabytes: float) -> str:
    return f"{megabytes / 1000:,.1f} GB" if megabytes >= 1000 else f"{megabytes:,.0f} MB"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
