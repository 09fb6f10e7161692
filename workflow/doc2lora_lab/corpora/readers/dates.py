"""Years and months, from dates in the spellings that exports and spreadsheets use.

Papers' dates are often partial or ranges. dateutil refuses PubMed's "2019 Jan-Feb", and reads
"15-19 June 2019" as a day of 2015.
"""

import functools
import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH_NAME = re.compile(rf"(?<![a-z])({'|'.join(_MONTHS)})")
_YEAR = r"(1[5-9]\d\d|2[01]\d\d)"
_YEAR_FIRST = re.compile(rf"{_YEAR}(?:[-/]|\.(?=\d+\.)|(?=\d{{4}}$))(\d\d?)")
_YEAR_LAST = re.compile(rf"(?:(\d\d?)[-/.] ?)?(\d\d?)[-/.] ?{_YEAR}(?!\d)")
_YEAR_IN_WORDS = re.compile(rf"(?<![\d.]){_YEAR}(?!\d)")


class YearMonth(NamedTuple):
    year: int | None = None
    month: int | None = None


@functools.lru_cache(maxsize=65_536)
def year_month(date: str, day_first: bool = False) -> YearMonth:
    """What a date states; nothing if it is unreadable. `day_first` settles 01/02/2024."""
    text = unicodedata.normalize("NFKC", date[:100]).lower()
    if found := _YEAR_FIRST.match(text):
        return _instant(text) or YearMonth(int(found[1]), _valid(int(found[2])))
    if found := _YEAR_LAST.match(text):
        month = found[2] if day_first or not found[1] else found[1]
        return YearMonth(int(found[3]), _valid(int(month)))
    if (number := _number(text)) is not None:
        return YearMonth(int(number) if 1500 <= number < 2200 else None)
    year, name = _YEAR_IN_WORDS.search(text), _MONTH_NAME.search(text)
    return YearMonth(int(year[1]) if year else None, _MONTHS.index(name[1]) + 1 if name else None)


def month_of(text: str, day_first: bool = False) -> int | None:
    """A month column's number or English name."""
    number = _number(text)
    return year_month(text, day_first).month if number is None else _valid(number)


def day_comes_first(dates: Iterable[str]) -> bool | str:
    """Whether a column's dates put the day before the month; or a date that leaves it open."""
    orders, undecided = set(), ""
    for date in dates:
        found = _YEAR_LAST.match(date)
        if found and found[1] and (first := int(found[1])) != (second := int(found[2])):
            undecided = undecided or date
            if max(first, second) > 12 or "." in found[0]:
                orders.add(second <= 12)
    return orders.pop() if len(orders) == 1 else undecided or False


def _instant(text: str) -> YearMonth | None:
    """A time with an offset, in UTC, so that the exporter's time zone moves no paper."""
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        return None
    moment = moment.astimezone(UTC) if moment.tzinfo else moment
    return YearMonth(moment.year, moment.month)


def _number(text: str) -> float | None:
    # A spreadsheet may group a year's digits (2,019) or give it a decimal comma (2019,0).
    ungrouped = re.sub(r"^([12])[,. ](?=\d{3}(?:$|[,.]))", r"\1", text)
    try:
        return float(ungrouped.replace(",", "."))
    except ValueError:
        return None


def _valid(month: float) -> int | None:
    return int(month) if 1 <= month <= 12 else None
