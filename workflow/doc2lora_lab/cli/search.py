"""`doc2lora-lab search`: the papers nearest to a query."""

from pathlib import Path
from typing import Annotated

import typer

from doc2lora_lab.cli import exploring, results
from doc2lora_lab.cli.options import Workdir


def search(
    papers: exploring.PapersFile,
    query: Annotated[str, typer.Argument(help="A few words, a title or an abstract.")],
    top: Annotated[int, typer.Option(metavar="N", help="How many papers to list.")] = 10,
    out: exploring.Out = None,
    as_json: exploring.AsJson = False,
    checkpoint: exploring.Checkpoint = None,
    config: exploring.Config = None,
    space: exploring.SpaceName = None,
    adapted: exploring.Adapted = False,
    workdir: Workdir = Path(),
) -> None:
    """List the papers that are most like a query, best match first."""
    query = exploring.typed(query, "The query")
    exploring.at_least_one(top, "--top")
    out = results.output_file(out, results.TABLES, papers)
    with exploring.working(
        "queries", papers, checkpoint, config, space, workdir, adapted, [out]
    ) as encoder:
        from doc2lora_lab.explore.search import ranked

        read = encoder.papers()
        found = ranked(read, encoder.vectors(read), encoder.query(query), top)
    results.deliver(found, out, as_json)
