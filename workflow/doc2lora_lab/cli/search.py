"""`doc2lora-lab search`: the papers that best match a query."""

import os
from pathlib import Path
from typing import Annotated

import typer

from doc2lora_lab.cli import exploring, results
from doc2lora_lab.cli.options import Workdir
from doc2lora_lab.errors import InputError


def search(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="PAPERS... QUERY",
            help="Tables or exports of papers, and then a few words, a title or an abstract.",
        ),
    ],
    query: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="A query, in place of QUERY. Repeat it for several."),
    ] = None,
    queries: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A text file with a query a line, in place of QUERY."),
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", help="How many papers to list.")] = 10,
    words: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="The share of word matching in the score. The default is 0.5, and with 0 the "
            "score is the cosine.",
        ),
    ] = None,
    out: exploring.Out = None,
    as_json: exploring.AsJson = False,
    checkpoint: exploring.Checkpoint = None,
    config: exploring.Config = None,
    space: exploring.SpaceName = None,
    adapted: exploring.Adapted = False,
    workdir: Workdir = Path(),
) -> None:
    """List the papers that best match a query, by its meaning and its words."""
    several = bool(query or queries)
    if not several:
        *arguments, last = arguments
        query = [last]
        if not arguments or (Path(last).suffix and os.path.isfile(last)):  # noqa: PTH113
            raise InputError("Give a file of papers, and then a query.")
        if absent := [name for name in arguments[1:] if not Path(name[:255]).exists()]:
            raise InputError(f"There is no file {absent[0]}. Put a query's words in quotes.")
    asked = [exploring.typed(text, "The query") for text in query or []]
    if queries:
        from doc2lora_lab.corpora.readers.documents import read_text_file

        asked += filter(None, read_text_file(queries).splitlines())
    papers = list(map(Path, arguments))
    out = results.output_file(out, results.TABLES, *papers, queries)
    with exploring.working(
        "queries", papers, checkpoint, config, space, workdir, adapted, [out]
    ) as encoder:
        from doc2lora_lab.explore.search import WORDS, ranked

        found = ranked(encoder, encoder.papers(), asked, top, WORDS if words is None else words)
    if not several:
        results.deliver(found.drop(columns="query"), out, as_json)
    elif out or as_json:
        results.deliver(found, out, as_json)
    else:
        results.show_each(found, "query")
