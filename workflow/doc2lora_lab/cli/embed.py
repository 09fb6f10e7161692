"""`doc2lora-lab embed`: the papers' search vectors, as a file."""

from pathlib import Path
from typing import Annotated

import typer

from doc2lora_lab.cli import exploring, results
from doc2lora_lab.cli.options import Workdir


def embed(
    papers: exploring.PapersFiles,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .parquet file.")],
    checkpoint: exploring.Checkpoint = None,
    config: exploring.Config = None,
    space: exploring.SpaceName = None,
    adapted: exploring.Adapted = False,
    workdir: Workdir = Path(),
) -> None:
    """Write each paper's unit vector, in the columns paper_id and vector."""
    target = results.output_file(out, [".parquet"], *papers)
    assert target
    with exploring.working(
        "vectors", papers, checkpoint, config, space, workdir, adapted, [target]
    ) as encoder:
        from doc2lora_lab.explore.search import write_vectors

        read = encoder.papers()
        write_vectors(target, read.ids, encoder.vectors(read))
    results.wrote(target)
