"""The rows of delimited text, Excel, JSON, Parquet and exports, before columns have meaning.

Delimited text goes through `csv`, once for each separator, and `tabular` picks the reading whose
header it knows. The sniffers of `csv` and DuckDB go by shape, and fail on a title above the header.
"""

import csv
import gzip
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from doc2lora_lab.corpora.readers.documents import INVISIBLE
from doc2lora_lab.corpora.readers.exports.json_papers import papers_in
from doc2lora_lab.errors import InputError, SettingError, first_line

MAX_RECORD_CHARACTERS = 16_000_000
MAX_NESTING = 32
MAX_DOCUMENT_CHARACTERS = 500_000_000
MAX_WORKBOOK_BYTES = 2_000_000_000
HEADER_WITHIN_ROWS = 50

# For a file of one column, whose commas are text.
_NO_DELIMITER = "\x1f"
_DELIMITERS = (_NO_DELIMITER, ",", ";", "\t", "|")
_NOT_READ = {
    "%0 ": "EndNote's tagged format",
    "<?xml": "XML",
    "<!DOCTYPE": "a web page or XML",
    "%PDF-": "a PDF",
}
_NO_OBJECT = "not a JSON object"
# An array, or an object that goes on in the next line.
_DOCUMENT = re.compile(r'\s*(\[|\{\s*\n|\{[^\n]*[\[{,]\n\s+["{])')
_QUOTED = re.compile(r'\s*"((?:[^"]|"")*+)"\s*')

# A location, and the row's cells or the reason why it has none.
Rows = Iterator[tuple[str, Sequence[Any] | str]]


class Layout(NamedTuple):
    """One way to read a file: a row that may be the header, and the rows from there on."""

    header: list[str]
    # Takes the positions of the columns that will be used; the others may come back as None.
    rows: Callable[[Sequence[int]], Rows]
    # Sheets and text, where people type, have the header as their first row.
    typed: bool = False
    sheet: str = ""
    start: int = 0  # The header's line or row, from 1.
    is_export: bool = False  # JSON or a reference manager's format, and not a table.


def layouts(path: Path, encoding: str, sheet: str | None) -> list[Layout]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in {".parquet", ".pq"}:
        return [_parquet(path)]
    if suffix in {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}:
        return _workbook(path, sheet)
    if suffix in {".jsonl", ".ndjson", ".json"}:
        return [_json_records(path, encoding)]
    if export := _export(path, encoding, suffix):
        return [export]
    return _delimited(path, encoding)


def too_long(path: Path, location: str) -> InputError:
    return InputError(
        f"{path.name}, {location}: the record has over {MAX_RECORD_CHARACTERS:,} characters, "
        "which is the limit. Remove it, or check that the file has one record a row."
    )


@contextmanager
def readable(path: Path, kind: str) -> Iterator[None]:
    """Turns what libraries raise for a damaged file into a message."""
    damage = (OSError, EOFError, zlib.error, zipfile.BadZipFile, CalamineError, pa.ArrowException)
    try:
        yield
    except damage as error:
        cause = first_line(error)
        raise InputError(
            f"{path.name} cannot be read as {kind} ({cause}). Check that the file is complete "
            "and that its extension names its format."
        ) from error


def _lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    with _opened(path, encoding) as stream:
        lines = iter(lambda: stream.readline(MAX_RECORD_CHARACTERS + 1), "")
        for number, line in enumerate(lines, 1):
            if len(line) > MAX_RECORD_CHARACTERS:
                raise too_long(path, f"line {number}")
            yield number, line.lstrip("\ufeff")


def _start(path: Path, encoding: str, characters: int) -> str:
    with _opened(path, encoding) as stream:
        return stream.read(characters).lstrip("\ufeff")


def _whole(path: Path, encoding: str) -> str:
    if len(text := _start(path, encoding, MAX_DOCUMENT_CHARACTERS + 2)) > MAX_DOCUMENT_CHARACTERS:
        raise InputError(
            f"{path.name} has over {MAX_DOCUMENT_CHARACTERS:,} characters, which is the limit for "
            "its format. Export it in several files, or as CSV or JSON Lines."
        )
    return INVISIBLE.sub("", text)


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[TextIO]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with readable(path, "text"), opener(path, "rt", encoding=encoding) as stream:
            yield stream
    except (UnicodeError, LookupError) as error:
        raise SettingError(
            f"{path.name} cannot be read as {encoding} text.",
            "Save it as UTF-8 (in Excel, 'CSV UTF-8'), or give its `encoding`, such as "
            f"{{{path.name}: cp1252}} or utf-16.",
            setting="encoding",
        ) from error


def _export(path: Path, encoding: str, suffix: str) -> Layout | None:
    """Exports are told by their lines, since many are saved as .txt."""
    from doc2lora_lab.corpora.readers.exports import bibtex, tagged

    top = _start(path, encoding, 100_000).strip().splitlines() or [""]
    for start, name in _NOT_READ.items():
        if top[0].startswith(start) and suffix not in {".csv", ".tsv"}:
            raise InputError(f"{path.name} is {name}. Export the papers as RIS, BibTeX or CSV.")
    # A table's cell may hold a whole reference.
    for line in top[:1] if suffix in {".csv", ".tsv"} else top:
        line = INVISIBLE.sub("", line)
        if suffix == ".bib" or bibtex.OPENING.match(line):
            return _held(path, bibtex.records(_whole(path, encoding)))
        for form in (tagged.RIS, tagged.MEDLINE, tagged.WEB_OF_SCIENCE):
            if form.opening.match(line):
                return _held(path, form.records(_whole(path, encoding)))
    return None


def _delimited(path: Path, encoding: str) -> list[Layout]:
    csv.field_size_limit(2 * MAX_RECORD_CHARACTERS)

    def layout(number: int, line: str, delimiter: str) -> Layout:
        header = _lenient(line, delimiter)
        return Layout(
            header, lambda _: _records(path, encoding, number, delimiter), typed=True, start=number
        )

    # No header is this long, and splitting fifty long records five ways would be slow.
    top = [(n, line[:100_000]) for n, line in islice(_lines(path, encoding), HEADER_WITHIN_ROWS)]
    return [
        layout(number, line, delimiter)
        for number, line in top
        for delimiter in _DELIMITERS
        if delimiter in line or delimiter == _NO_DELIMITER
    ]


def _records(path: Path, encoding: str, start: int, delimiter: str) -> Rows:
    # A tee of a tee can read ahead without consuming it.
    (lines,) = tee(islice(_lines(path, encoding), start - 1, None), 1)
    width = 0
    for number, line in lines:
        cells = line.split(delimiter)
        if '"' in line:
            # Web of Science does not quote its tab-separated text, so a quote mark may be text.
            whole = delimiter == "\t" and len(cells) == width and not cells[-1].startswith('"')
            if whole:
                # Unless it opens a cell with a tab and a line break, and a whole record follows.
                with suppress(InputError):
                    whole = len(_quoted(path, number, line, tee(lines)[1], "\t") or []) != width
            parsed = None if whole else _quoted(path, number, line, lines, delimiter)
            if parsed is not None:
                cells = parsed
            elif len(cells) == width:
                cells = [_unquoted(cell) for cell in cells]
            else:
                cells = _lenient(line, delimiter)
        width = width or len(cells)
        yield f"line {number}", cells


def _quoted(
    path: Path, number: int, line: str, lines: Iterator[tuple[int, str]], delimiter: str
) -> list[str] | None:
    """The record that starts at `line`, or None if that one line has a stray quote mark."""
    size, left_open = len(line), False

    def following() -> Iterator[str]:
        nonlocal size, left_open
        left_open = True
        for _, more in lines:
            size += len(more)
            if size > MAX_RECORD_CHARACTERS:
                raise too_long(path, f"line {number}")
            yield more

    reader = csv.reader(
        chain([line], following()), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        return next(reader)
    except csv.Error as error:
        if not left_open:
            return None
        raise InputError(
            f"{path.name}, line {number}: a quote mark opens a cell and is not properly closed. "
            'Close it, and write a quote mark inside a quoted cell twice ("").'
        ) from error


def _lenient(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _workbook(path: Path, wanted: str | None) -> list[Layout]:
    def layout(sheet: CalamineSheet, start: int, header: Sequence[Any]) -> Layout:
        def rows(_: Sequence[int]) -> Rows:
            for number, cells in islice(enumerate(sheet.iter_rows(), 1), start - 1, None):
                # One stray cell at the bottom of a sheet brings a million empty rows.
                if cells.count("") < len(cells):
                    yield f"row {number}", cells

        return Layout(
            [str(cell) for cell in header], rows, typed=True, sheet=sheet.name, start=start
        )

    with readable(path, "a workbook"):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                    raise InputError(
                        f"{path.name} unpacks to over {MAX_WORKBOOK_BYTES:,} bytes, which is the "
                        "limit for a workbook. Save it as CSV."
                    )
        with path.open("rb") as stream, closing(CalamineWorkbook.from_filelike(stream)) as book:
            if wanted is not None and wanted not in book.sheet_names:
                raise InputError(f"{path.name} has no sheet {wanted!r}, only {book.sheet_names}.")
            sheets = [_sheet(path, book, n) for n in ([wanted] if wanted else book.sheet_names)]
    return [
        layout(sheet, start, cells)
        for sheet in sheets
        if sheet.start is not None
        for start, cells in enumerate(islice(sheet.iter_rows(), HEADER_WITHIN_ROWS), 1)
    ]


def _sheet(path: Path, book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name)
    except CalamineError as error:
        # The library has one type for a damaged sheet and for one that spans too many cells.
        raise SettingError(
            f"{path.name}: the sheet {name!r} is damaged or spans too many cells "
            f"({first_line(error)}). Delete stray cells far from the table (Ctrl+End goes to the "
            "last), and save it again.",
            "If the table is on another sheet, choose it with `sheet`.",
            setting="sheet",
        ) from error


def _json_records(path: Path, encoding: str) -> Layout:
    """One object or API page a line, or else one document."""

    def records(where: str, value: Any) -> Iterator[tuple[str, Any]]:
        for count, record in enumerate(papers := list(papers_in(value)), 1):
            location = f"{where}record {count}" if len(papers) > 1 else where.rstrip(", ")
            yield location or "record 1", record if isinstance(record, dict) else _NO_OBJECT

    def by_line() -> Iterator[tuple[str, Any]]:
        for number, line in _lines(path, encoding):
            if line.strip():
                yield from records(f"line {number}, ", _json(path, number, line))

    start = _start(path, encoding, 10_000)
    if not _DOCUMENT.match(start) and (
        (lines := _keyed(path, by_line)).header or not start.strip()
    ):
        return lines
    try:
        document = json.loads(_whole(path, encoding), parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path.name}, line {error.lineno}: this is not valid JSON ({error.msg}). Mend it, or "
            "export it again."
        ) from error
    except RecursionError as error:
        raise _too_deep(path, 1) from error
    if _deeper(document, MAX_NESTING):
        raise _too_deep(path, 1)
    return _held(path, records("", document) if document else [])


def _held(path: Path, records: Iterable[tuple[str, Any]]) -> Layout:
    return _keyed(path, list(records).__iter__)


def _keyed(path: Path, records: Callable[[], Iterator[tuple[str, Any]]]) -> Layout:
    """Each record is a location with a dictionary, or with the reason why there is none."""

    def rows(_: Sequence[int]) -> Rows:
        for location, record in records():
            yield location, record if isinstance(record, str) else [record.get(k) for k in keys]

    # A key may first appear in the last record.
    keys: dict[str, None] = {}
    for _, record in records():
        if isinstance(record, dict):
            keys |= dict.fromkeys(record)
        if len(keys) > 10_000:
            raise InputError(f"{path.name} has over 10,000 different keys, which is the limit.")
    return Layout(list(keys), rows, is_export=True)


def _json(path: Path, number: int, line: str) -> Any:
    """The line's value, or None. Numbers stay as they were written."""
    try:
        # A line that was copied out of an array keeps its comma.
        value = json.loads(line.rstrip().removesuffix(","), parse_int=str, parse_float=str)
        if line.count("[") + line.count("{") <= MAX_NESTING or not _deeper(value, MAX_NESTING):
            return value
    except ValueError:
        return None
    except RecursionError:
        pass
    raise _too_deep(path, number)


def _too_deep(path: Path, number: int) -> InputError:
    return InputError(
        f"{path.name}, line {number}: lists and objects nest over {MAX_NESTING} deep, which is "
        "the limit. Flatten the record."
    )


def _deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return not levels or any(_deeper(item, levels - 1) for item in items)


def _parquet(path: Path) -> Layout:
    with readable(path, "Parquet"):
        names = pq.read_schema(path).names

    def rows(used: Sequence[int]) -> Rows:
        wanted = {names[position] for position in used}
        done = 0
        with readable(path, "Parquet"), pq.ParquetFile(path) as file:
            for batch in file.iter_batches(1024, columns=sorted(wanted), use_threads=False):
                unused = [None] * len(batch)
                columns = [batch[name].to_pylist() if name in wanted else unused for name in names]
                for cells in zip(*columns, strict=True):
                    done += 1
                    yield f"row {done}", cells

    return Layout(names, rows)
