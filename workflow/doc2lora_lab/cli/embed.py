"""`doc2lora-lab embed`: the papers' search vectors, as a file."""

from pathlib import Path
from typing import Annotated

import typer

from doc2lora_lab.cli import exploring, results
from doc2lora_lab.cli.options import Workdir
from doc2lora_lab.errors import InputError


def embed(
    papers: exploring.PapersFile,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new .parquet file. It is required.")
    ] = None,
    checkpoint: exploring.Checkpoint = None,
    config: exploring.Config = None,
    space: exploring.SpaceName = None,
    adapted: exploring.Adapted = False,
    workdir: Workdir = Path(),
) -> None:
    """Write each paper's unit vector, in the columns paper_id and vector."""
    if not (out := results.new_file(out, [".parquet"], papers)):
        raise InputError("Say where the vectors go, as in --out vectors.parquet.")
    with exploring.working(
        "vectors", papers, checkpoint, config, space, workdir, adapted
    ) as encoder:
        from doc2lora_lab.explore.papers import Papers
        from doc2lora_lab.explore.search import write_vectors

        read = Papers(encoder.choice.corpus)
        write_vectors(out, read.ids, encoder.vectors(read))
    results.wrote(out)
