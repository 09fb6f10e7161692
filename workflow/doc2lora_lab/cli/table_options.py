"""Options that say how a table of papers is read."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from doc2lora_lab.errors import InputError, SettingError

Citations = Annotated[Path | None, typer.Option(help="A table of citing and cited ids.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=NAME", help="Read a field from this column, or from none."),
]
TopicColumns = Annotated[
    list[str] | None, typer.Option(help="A further column that classifies the papers.")
]
AuthorSeparator = Annotated[
    str | None, typer.Option(help="What stands between names, such as ';', ',' or 'and'.")
]
DayFirst = Annotated[
    bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")
]
Encoding = Annotated[str, typer.Option(help="The encoding of text files.")]
Sheet = Annotated[str | None, typer.Option(help="The workbook's sheet of papers.")]

_ADVICE = {
    "columns": "Rename the column, or give --column FIELD=NAME.",
    "columns.id": "Give each paper its own id, or give --column id=NAME.",
    "columns.year": "Write four-digit years or dates like 2024-01-31, or give --column year=NAME.",
    "day_first": "Give --day-first or --month-first, or write dates as 2024-01-31.",
    "author_separator": "Put semicolons between people, or set --author-separator to ',' "
    "(John Smith, Kim Lee) or 'and' (Smith, John and Lee, Kim).",
    "encoding": "Save it as UTF-8 (in Excel, 'CSV UTF-8'), or give its --encoding, such as cp1252 "
    "or utf-16.",
    "sheet": "Choose the sheet of papers with --sheet.",
}


@contextlib.contextmanager
def advising_options() -> Iterator[None]:
    """The readers' advice names a config's keys, for which these options stand."""
    try:
        yield
    except SettingError as error:
        raise InputError(f"{error.problem} {_ADVICE[error.setting]}") from error


def column_mapping(options: list[str] | None) -> dict[str, str | None]:
    if malformed := [option for option in options or [] if "=" not in option]:
        raise InputError(f"Write --column {malformed[0]!r} as FIELD=NAME, such as title=Titel.")
    pairs = (option.split("=", 1) for option in options or [])
    return {field.strip().lower(): name or None for field, name in pairs}
