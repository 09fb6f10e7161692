"""`doc2lora-lab init`: a config for the whole workflow on one's own papers."""

import re
import shlex
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from doc2lora_lab.cli import options, results
from doc2lora_lab.cli.exploring import PapersFiles
from doc2lora_lab.errors import InputError
from doc2lora_lab.progress import say


def init(
    papers: PapersFiles,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write to a new .yaml file, whose name the run takes."),
    ] = None,
    citations: options.Citations = None,
    column: options.Columns = None,
    topic_column: options.TopicColumns = None,
    author_separator: options.AuthorSeparator = None,
    day_first: options.DayFirst = None,
    encoding: options.Encodings = None,
    sheet: options.Sheet = None,
) -> None:
    """Write a commented config, with anchor years and topic classes that suit the papers."""
    target = results.output_file(out, [".yaml", ".yml"])
    if target and target.exists():
        raise InputError(
            f"{out} exists, and may hold your edits. Remove it, or choose another name."
        )

    from doc2lora_lab.corpora.own.columns import TableFormat
    from doc2lora_lab.corpora.own.papers import read_own_papers
    from doc2lora_lab.explore.starter_config import starter_config
    from doc2lora_lab.store.files import write_text

    columns, encodings = options.column_mapping(column), options.encodings(encoding)
    form = TableFormat(columns, topic_column or [], author_separator, day_first, encodings, sheet)
    defaults = vars(TableFormat(topic_columns=[]))
    given = {key: value for key, value in vars(form).items() if value != defaults[key]}
    first, names = papers[0], list(map(str, papers))
    files = {"papers": names if len(names) > 1 else names[0]}
    files |= {"citations": str(citations)} if citations else {}
    with tempfile.TemporaryDirectory() as folder, options.advising_options():
        for hint in read_own_papers(papers, Path(folder), citations=citations, form=form).hints:
            say(f"Warning: {hint}")
        config = starter_config(
            Path(folder, "corpus.json"),
            name=_run_name(out or first),
            label=first.name.split(".")[0] or first.name,
            source={"kind": "table", **files, **given},
        )
    if target:
        write_text(target, config)
        results.wrote(target, f". Next: doc2lora-lab run --config {shlex.quote(str(out))}")
    else:
        results.show(config.rstrip())


def _run_name(file: Path) -> str:
    from doc2lora_lab.settings.run import SHARED_FOLDERS

    name = "_".join(re.findall(r"[A-Za-z0-9]+", file.stem)) or "papers"
    # The packaged configs' runs may be in the same folder.
    return f"my_{name}" if name.lower() in (*SHARED_FOLDERS, "demo", "paper") else name
