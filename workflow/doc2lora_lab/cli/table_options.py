"""Options that say how a table of papers is read."""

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


def column_mapping(options: list[str] | None) -> dict[str, str | None]:
    if malformed := [option for option in options or [] if "=" not in option]:
        raise InputError(f"Write --column {malformed[0]!r} as FIELD=NAME, such as title=Titel.")
    pairs = (option.split("=", 1) for option in options or [])
    return {field.strip().lower(): name or None for field, name in pairs}
