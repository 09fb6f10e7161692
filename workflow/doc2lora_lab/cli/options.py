"""Options that several commands share."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from doc2lora_lab.errors import InputError, SettingError
from doc2lora_lab.progress import say
from doc2lora_lab.resources import packaged_configs

Configs = Annotated[
    list[Path] | None,
    typer.Option(
        "--config",
        metavar="FILE",
        help="A config file, or a packaged one: demo, archive, pilot, open, paper or hosted. Later "
        "files override earlier ones. The default is demo.",
    ),
]
Skip = Annotated[
    str,
    typer.Option(
        metavar="NAMES",
        help="Corpora, spaces, methods or judges to leave out, with commas between them.",
        show_default=False,
    ),
]
Workdir = Annotated[
    Path,
    typer.Option(
        file_okay=False, help="Where results/ goes, and where a config's relative paths start."
    ),
]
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
Encodings = Annotated[
    list[str] | None,
    typer.Option(metavar="[FILE=]NAME", help="The encoding of a text file, if it is not UTF-8."),
]
Sheet = Annotated[str | None, typer.Option(help="The workbook's sheet of papers.")]

_ADVICE = {
    "columns": "Rename the column, or give --column FIELD=NAME.",
    "columns.id": "Give each paper its own id, or give --column id=NAME.",
    "columns.year": "Write four-digit years or dates like 2024-01-31, or give --column year=NAME.",
    "day_first": "Give --day-first or --month-first, or write dates as 2024-01-31.",
    "author_separator": "Put semicolons between people, or set --author-separator to ',' "
    "(John Smith, Kim Lee) or 'and' (Smith, John and Lee, Kim).",
    "encoding": "Save it as UTF-8 (in Excel, 'CSV UTF-8'), or give its --encoding, such as "
    "FILE=cp1252 or FILE=utf-16.",
    "sheet": "Choose the sheet of papers with --sheet.",
}


def config_files(given: list[Path] | None) -> list[Path]:
    """Absolute paths, since jobs run in the working directory."""
    packaged = packaged_configs()
    files = [path if path.is_file() else packaged.get(str(path), path) for path in given or []]
    for path in files:
        if not path.is_file():
            hint = " To set one key, write `run -- --config KEY=VALUE`." * ("=" in str(path))
            raise InputError(f"There is no config file {path}.{hint}")
    return [path.resolve() for path in files]


def note_default(given: list[Path] | None) -> None:
    """Beside a config of one's own, `--config` is easily forgotten."""
    if not given and any(Path().glob("*.yaml")):
        say("There is no --config, so this is the default run, demo.")


def skipped(config: Mapping[str, Any], more: str) -> str:
    """What a config skips itself, and then these names, as the value of its key `skip`."""
    from doc2lora_lab.settings.loading import extended

    own = extended(config).get("skip") or []
    return ",".join([*map(str, own if isinstance(own, list) else [own]), more])


@contextlib.contextmanager
def advising_options() -> Iterator[None]:
    """The readers' advice names a config's keys, for which these options stand."""
    try:
        yield
    except SettingError as error:
        raise InputError(f"{error.problem} {_ADVICE[error.setting]}") from error


def encodings(options: list[str] | None) -> str | dict[str, str]:
    given = {file or "*": name for file, _, name in (o.rpartition("=") for o in options or [])}
    return given if given.keys() - {"*"} else given.get("*", "utf-8")


def column_mapping(options: list[str] | None) -> dict[str, str | None]:
    if malformed := [option for option in options or [] if "=" not in option]:
        raise InputError(f"Write --column {malformed[0]!r} as FIELD=NAME, such as title=Titel.")
    pairs = (option.split("=", 1) for option in options or [])
    return {field.strip().lower(): name or None for field, name in pairs}
