"""Options that say how a table of papers is read."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from doc2lora_lab.errors import InputError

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

_AS_OPTIONS = {
    "map it in the settings": "give --column FIELD=NAME",
    "map `id` to another column": "give --column id=NAME",
    "map `year` to another column": "give --column year=NAME",
    "Set `day_first` to true or false": "Give --day-first or --month-first",
    "`author_separator`": "--author-separator",
    "`encoding`": "--encoding",
    "`sheet`": "--sheet",
}


@contextlib.contextmanager
def advising_options() -> Iterator[None]:
    """The readers' advice names a config's keys, for which these options stand."""
    try:
        yield
    except InputError as error:
        message = str(error)
        for setting, option in _AS_OPTIONS.items():
            message = message.replace(setting, option)
        raise InputError(message) from error


def column_mapping(options: list[str] | None) -> dict[str, str | None]:
    if malformed := [option for option in options or [] if "=" not in option]:
        raise InputError(f"Write --column {malformed[0]!r} as FIELD=NAME, such as title=Titel.")
    pairs = (option.split("=", 1) for option in options or [])
    return {field.strip().lower(): name or None for field, name in pairs}
