"""Where a command's results go: standard output, or files that are none of its inputs."""

import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from doc2lora_lab.errors import InputError
from doc2lora_lab.progress import say
from doc2lora_lab.rendering.escaping import spreadsheet, terminal

if TYPE_CHECKING:
    import pandas as pd

TABLES = (".csv", ".json", ".parquet")
_WIDEST_COLUMN = 60


def output_file(path: Path | None, suffixes: Sequence[str], *others: Path | None) -> Path | None:
    """An absolute path that can be written or replaced. `others` are the command's other files."""
    if path is None:
        return None
    refuse_overwriting(path, filter(None, others))
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"The name {path} must end in {' or '.join(suffixes)}.")
    return writable(path)


def refuse_overwriting(path: Path, others: Iterable[Path]) -> None:
    for other in others:
        same = os.path.realpath(path) == os.path.realpath(other)
        # A file system may ignore the case of letters.
        if same or (all(map(os.path.exists, (path, other))) and path.samefile(other)):
            raise InputError(
                f"{path} is another of this command's files, and would be overwritten. "
                "Choose another name."
            )


def writable(path: Path) -> Path:
    """Try writing there now, since the work before the first real write may take hours."""
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{path} cannot be written in {folder}: {error.strerror}.") from error
    return path.absolute()


def deliver(table: "pd.DataFrame", out: Path | None, as_json: bool) -> None:
    if out:
        write_table(table, out)
    if as_json:
        show(_json(table))
    elif not out:
        show("\n".join(_lines(table)))


def show_each(table: "pd.DataFrame", column: str) -> None:
    """The rows of each value of a column, under that value."""
    parts = (
        "\n".join([terminal(str(value)), *_lines(rows.drop(columns=column))])
        for value, rows in table.groupby(column, sort=False)
    )
    show("\n\n".join(parts))


def show(text: str) -> None:
    """Print what is already fit for a terminal."""
    try:
        encoding = sys.stdout.encoding or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except BrokenPipeError as error:
        # Otherwise Python would try to flush the rest as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise InputError("The output was closed before all results were written.") from error


def write_table(table: "pd.DataFrame", path: Path) -> None:
    from doc2lora_lab.store.files import atomic

    with atomic(path) as temporary:
        match path.suffix.lower():
            case ".parquet":
                table.to_parquet(temporary, index=False)
            case ".json":
                temporary.write_text(_json(table) + "\n")
            case _:
                texts = table.select_dtypes(exclude=["number", "bool"]).map(spreadsheet)
                table.assign(**texts).to_csv(temporary, index=False)
    wrote(path)


def wrote(path: Path, more: str = "") -> None:
    say(terminal(f"Wrote {path}{more}"))


def _json(table: "pd.DataFrame") -> str:
    return json.dumps(table.to_dict("records"), indent=1)


def _lines(table: "pd.DataFrame") -> Iterator[str]:
    """Columns of numbers are set to the right. One without any value is left out."""
    from rich.cells import cell_len

    columns = []
    for name, values in table.dropna(axis=1, how="all").items():
        texts = values.map("{:.3f}".format) if values.dtype.kind == "f" else values.astype("string")
        cells = [str(name), *map(terminal, texts.fillna(""))]
        width = min(_WIDEST_COLUMN, max(map(cell_len, cells)))
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        pairs = zip(*((gaps, cells) if values.dtype.kind in "if" else (cells, gaps)), strict=True)
        columns.append([left + right for left, right in pairs])
    return ("  ".join(row).rstrip() for row in zip(*columns, strict=True))
