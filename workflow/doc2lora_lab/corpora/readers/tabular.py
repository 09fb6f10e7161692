"""Tables as people save them: in any format, with a header somewhere near the top."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.readers.documents import INVISIBLE
from doc2lora_lab.corpora.readers.table_formats import (
    MAX_RECORD_CHARACTERS,
    Layout,
    layouts,
    too_long,
)
from doc2lora_lab.errors import InputError, SettingError

_NAME_KEYS = (["id"], ["name"], ["display_name"], ["full_name"], ["family", "given"])

Cell = str | list[str]


class Record(NamedTuple):
    location: str  # "line 7" or "row 7"
    cells: dict[str, Cell]  # by field; blank is ""

    def text(self, field: str) -> str:
        """A cell as one line; blank if the table has no such column."""
        cell = self.cells.get(field)
        return " ".join((cell if isinstance(cell, str) else " ".join(cell)).split()) if cell else ""


class Table:
    """A table or an export, with its columns matched to fields.

    `spellings` gives the column names that each field may have, best first; case, spaces and
    punctuation are ignored. The header is the row near the top that matches most fields, the
    `required` ones among them. With `headerless`, a file that has no such row is read from its
    first line, its columns being the required fields in order.
    """

    def __init__(
        self,
        path: Path,
        spellings: Mapping[str, Sequence[str]],
        required: Collection[str],
        *,
        encoding: str = "utf-8",
        sheet: str | None = None,
        headerless: bool = False,
    ) -> None:
        self.path = path
        candidates = [c for c in layouts(path, encoding, sheet) if any(map(str.strip, c.header))]
        if not candidates:
            raise InputError(f"{path.name} has no records. Export it again.")
        layout = self._best(candidates, spellings, required)
        found = _matches(layout.header, spellings)
        missing = [field for field in required if field not in found]
        self._has_header = layout.typed
        if missing and headerless and (bare := _headerless(candidates, len(required))):
            layout, self._has_header = bare, False
            found = {field: [position] for position, field in enumerate(required)}
        elif missing:
            names = ", ".join(name.strip()[:30] for name in layout.header[:30] if name.strip())
            raise SettingError(
                f"{path.name} has no {missing[0]} column: none is named "
                f"{' or '.join(map(repr, spellings[missing[0]][:4]))} (it has: {names}).",
                "Rename the column, or map it in the settings.",
                setting="columns",
            )
        for field, positions in found.items():
            if len(positions) > 1:
                names = " and ".join(repr(layout.header[position]) for position in positions[:2])
                raise InputError(
                    f"{path.name} has two columns that could be the {field}: {names}. "
                    "Rename or remove one."
                )
        self._layout, self._above = layout, _records_above(layout, candidates)
        self._positions = {field: positions[0] for field, positions in found.items()}
        self.header = [name.strip() for name in layout.header]
        self.columns = {field: self.header[position] for field, position in self._positions.items()}
        self.is_export, self._matched = layout.is_export, set(found)

    def unused(self) -> list[str]:
        """The names of the columns that no field is read from."""
        return [name for name in self.header if name and name not in self.columns.values()]

    def use(self, field: str, name: str) -> None:
        """Read a further field from a column."""
        self._positions[field], self.columns[field] = self.header.index(name), name

    def sample(self, names: Sequence[str], rows: int = 200) -> dict[str, list[str]]:
        """The text in the first rows of some columns."""
        positions = {name: self.header.index(name) for name in names}
        top = islice(self._layout.rows(list(positions.values())), self._has_header, rows)
        cells = [row for _, row in top if not isinstance(row, str)]
        return {
            name: [
                text if isinstance(text, str) else "; ".join(text)
                for row in cells
                if position < len(row) and (text := self._cell(row[position], "", "the top"))
            ]
            for name, position in positions.items()
        }

    def records(self, funnel: Funnel, stage: str, only: Collection[str] = ()) -> Iterator[Record]:
        """Each row that is not empty. All are counted under `stage`, and bad ones rejected."""
        positions = {f: at for f, at in self._positions.items() if f in only or not only}
        rows = self._layout.rows(list(positions.values()))
        header = {field: self.columns[field] for field in positions}
        if self._has_header:
            next(rows)
        funnel.read(stage, len(self._above))
        funnel.reject_all(stage, "above the header", self.path.name, self._above)
        for location, row in rows:
            if self._layout.typed and not any(str(cell).strip() for cell in row):
                continue
            funnel.read(stage)
            if fault := row if isinstance(row, str) else self._fault(row):
                funnel.reject(stage, fault, self.path.name, location)
                continue
            cells = {
                field: self._cell(row[position], field, location) if position < len(row) else ""
                for field, position in positions.items()
            }
            if self._has_header and cells == header:
                funnel.reject(stage, "repeated header", self.path.name, location)
            else:
                yield Record(location, cells)

    def _best(
        self,
        candidates: list[Layout],
        spellings: Mapping[str, Sequence[str]],
        required: Collection[str],
    ) -> Layout:
        matches = [_matches(layout.header, spellings) for layout in candidates]
        complete = [all(field in found for field in required) for found in matches]
        scores = [
            len(found) if whole or not any(complete) else 0
            for found, whole in zip(matches, complete, strict=True)
        ]
        best = [c for c, score in zip(candidates, scores, strict=True) if score == max(scores)]
        if not max(scores):
            # The first row of several cells is the one to show in the message.
            best = [layout for layout in best if _filled(layout) > 1] or best
        elif len(sheets := sorted({layout.sheet for layout in best})) > 1:
            raise SettingError(
                f"{self.path.name} has such a table in each of the sheets {sheets}.",
                "Choose one with `sheet`, or put the rows in one sheet.",
                setting="sheet",
            )
        return min(best, key=lambda layout: (layout.start, -_filled(layout)))

    def _fault(self, row: Sequence[Any]) -> str:
        width = len(self.header)
        if self._has_header and any(str(cell).strip() for cell in row[width:]):
            return "more cells than the header (an unquoted separator?)"
        return (
            "a lone cell (a note, or an unquoted line break?)" if len(row) == 1 < width - 1 else ""
        )

    def _cell(self, value: Any, field: str, location: str) -> Cell:
        if isinstance(value, str) and len(value) < 100 and value.isascii() and value.isprintable():
            # Most cells, and a citations table has millions. ="007" keeps Excel from reading 7.
            return value[2:].rstrip('" ') if value.startswith('="') else value.strip()
        if isinstance(value, list):
            cells = [self._cell(item, field, location) for item in value]
            return [
                text
                for cell in cells
                for text in ([cell] if isinstance(cell, str) else cell)
                if text
            ] or ""
        if isinstance(value, dict):
            for keys in _NAME_KEYS:
                if parts := [value[key] for key in keys if value.get(key)]:
                    return ", ".join(_text(part) for part in parts)
            # An unknown author or journal; Parquet writes one as an object of nulls.
            unknown = not any(value.values()) or any(keys[0] in value for keys in _NAME_KEYS)
            if unknown or field not in self._matched:
                return ""
            raise InputError(
                f"{self.path.name}, {location}: {self.columns[field]!r} holds an object with no "
                "`id` or `name`. Flatten it to text, or map another column."
            )
        text = _text(value)
        if len(text) > MAX_RECORD_CHARACTERS:
            raise too_long(self.path, location)
        return text


def name_key(name: str) -> str:
    """A name without what differs between spellings of it: case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def _matches(header: Sequence[str], spellings: Mapping[str, Sequence[str]]) -> dict[str, list[int]]:
    """For each field that the header has, the positions of its best spelling."""
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(header):
        positions.setdefault(name_key(name[:200]), []).append(position)
    found = {}
    for field, names in spellings.items():
        if keys := [key for key in map(name_key, names) if key and key in positions]:
            found[field] = positions[keys[0]]
    return found


def _filled(layout: Layout) -> int:
    return sum(1 for name in layout.header if name.strip())


def _records_above(header: Layout, candidates: list[Layout]) -> list[str]:
    """Where rows as full as records precede the header, as when a sort has moved it down."""
    starts = {
        row.start
        for row in candidates
        if (row.sheet, len(row.header)) == (header.sheet, len(header.header))
        and row.start < header.start
        and _filled(row) > max(1, _filled(header) / 2)
    }
    return [f"{'row' if header.sheet else 'line'} {start}" for start in sorted(starts)]


def _headerless(candidates: list[Layout], width: int) -> Layout | None:
    return next((c for c in candidates if c.typed and _filled(c) >= width), None)


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        # Spreadsheets and data frames hold the id 123 as 123.0.
        return "" if math.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, date):
        return value.isoformat()
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if not text.isprintable():
        text = INVISIBLE.sub("", text)
    return unicodedata.normalize("NFC", text).strip()
