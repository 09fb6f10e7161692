"""How a table is fitted to printed pages. Lengths are estimated in characters."""

import textwrap
from collections.abc import Iterator, Sequence

LINE = 108
"""What fits across a page in the normal size. A wider table is scaled down."""

_GUTTER = 3
_NARROWEST = 28
_LONGEST_WORD = 60
_LINES_ON_A_PAGE = 42


def column_widths(grid: Sequence[Sequence[str]], wraps: Sequence[bool]) -> list[int]:
    """The widest columns that may wrap are narrowed until the table fits. Headers always wrap."""
    columns = list(zip(*grid, strict=True))
    whole = [max(map(len, [*cells, *header.split(), " "])) for header, *cells in columns]
    words = [
        max(map(len, " ".join(column).replace("/", "/ ").split()), default=1) for column in columns
    ]
    for limit in range(LINE, _NARROWEST - 1, -1):
        widths = [
            min(width, max(limit, min(word, _LONGEST_WORD))) if wrap else width
            for width, word, wrap in zip(whole, words, wraps, strict=True)
        ]
        if _total(widths) <= LINE:
            break
    return widths


def header_lines(header: str, widths: Sequence[int], column: int) -> list[str]:
    """On as few lines as the room that is left over allows."""
    room = widths[column] + max(0, LINE - _total(widths)) // len(widths) + 1
    joined = header.replace("+ ", "+\N{NO-BREAK SPACE}")
    return textwrap.wrap(joined, room, break_long_words=False, break_on_hyphens=False)


def pages(body: Sequence[Sequence[str]], widths: Sequence[int]) -> Iterator[slice]:
    room = _LINES_ON_A_PAGE * max(1, _total(widths) / LINE)
    start, used = 0, 0
    for number, row in enumerate(body):
        lines = max(1, *(len(textwrap.wrap(t, w)) for t, w in zip(row, widths, strict=True)))
        # The last two rows get no page of their own: the table is scaled down instead.
        if used and used + lines > room and number < len(body) - 2:
            yield slice(start, number)
            start, used = number, 0
        used += lines
    yield slice(start, None)


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + _GUTTER * len(widths)
