"""What the commands on a user's own papers and texts share: options, inputs and surroundings."""

import contextlib
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from doc2lora_lab.cli.options import config_files
from doc2lora_lab.cli.results import refuse_overwriting
from doc2lora_lab.errors import InputError

if TYPE_CHECKING:
    from doc2lora_lab.explore.choices import Need
    from doc2lora_lab.explore.encoder import Encoder

_MODEL = "Model"
PapersFiles = Annotated[
    list[Path],
    typer.Argument(
        metavar="PAPERS...",
        help="CSV, Excel, Parquet, BibTeX, RIS, MEDLINE, Web of Science or JSON files.",
    ),
]
Text = Annotated[str, typer.Argument(help="A text, or a UTF-8 text file.")]
Checkpoint = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A released hypernetwork: qwen3, gemma2, mistral, a path or a Hugging Face name. "
        "The default is the shipped D2L-small.",
        rich_help_panel=_MODEL,
    ),
]
Config = Annotated[
    list[Path] | None,
    typer.Option(
        "--config",
        metavar="FILE",
        help="Use this config's settings and spaces. Later files override earlier ones.",
        rich_help_panel=_MODEL,
    ),
]
SpaceName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="d2l, minilm or sbert; with --config, one of its spaces; or a sentence encoder as "
        "OWNER/NAME or ./FOLDER.",
        rich_help_panel=_MODEL,
    ),
]
Adapted = Annotated[
    bool,
    typer.Option(
        "--adapted",
        help="Through the g_θ that the config's run has trained.",
        rich_help_panel=_MODEL,
    ),
]
Prompt = Annotated[
    str | None, typer.Option(metavar="TEXT", help="What to ask. The default is the paper's prompt.")
]
MaxNewTokens = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="The most tokens of an answer."),
]
Out = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write to a .csv, .json or .parquet file.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_QUIET_LIBRARIES = {
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_VERBOSITY": "error",
    "TRANSFORMERS_VERBOSITY": "error",
}
_DOCUMENT_SUFFIXES = (".txt", ".text", ".md", ".rst", ".tex", ".html", ".pdf", ".doc", ".docx")
_INTERRUPTED = 130


@contextlib.contextmanager
def working(
    need: "Need",
    papers: Sequence[Path],
    checkpoint: str | None,
    config: list[Path] | None,
    space: str | None,
    workdir: Path,
    adapted: bool = False,
    outputs: Sequence[Path | None] = (),
) -> Iterator["Encoder"]:
    """The chosen space, inside the working directory. Whatever is printed here is progress."""
    checkpoint = None if checkpoint is None else typed(checkpoint, "--checkpoint")
    files = config_files(config)
    for name, value in _QUIET_LIBRARIES.items():
        os.environ.setdefault(name, value)
    with _plain_interruption(), contextlib.redirect_stdout(sys.stderr), warnings.catch_warnings():
        from doc2lora_lab.session import Session

        if not sys.warnoptions:
            warnings.showwarning = lambda *_, **__: None
        session = Session(need, papers, checkpoint, files, space, workdir, adapted, is_command=True)
        with contextlib.closing(session), session.working() as encoder:
            for output in filter(None, outputs):
                refuse_overwriting(output, [*files, *session.choice.settings.input_paths()])
            yield encoder


def typed(text: str, name: str) -> str:
    """Text from the command line, which must say something."""
    if not text.strip():
        raise InputError(f"{name} is empty.")
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError(f"{name} is not UTF-8 text. Set your terminal to that encoding.")
    return text.strip()


def text_of(argument: str, name: str) -> str:
    """A file's text, or the argument itself unless it looks like the name of a file."""
    from doc2lora_lab.corpora.readers.documents import read_text_file

    # Unlike Path.exists, this takes a text that is too long to be a name.
    if os.path.exists(argument):  # noqa: PTH110
        return read_text_file(Path(argument))
    if argument.lower().endswith(_DOCUMENT_SUFFIXES) or argument.startswith(("/", "./", "../")):
        raise InputError(f"There is no file {argument}.")
    return typed(argument, name)


@contextlib.contextmanager
def _plain_interruption() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        cause: BaseException | None = error
        # DuckDB and a half-done import turn Ctrl-C into errors of their own.
        while cause and not isinstance(cause, KeyboardInterrupt):
            cause = cause.__cause__ or cause.__context__
        if not cause:
            raise
        print("Interrupted. What has been embedded is kept.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None
