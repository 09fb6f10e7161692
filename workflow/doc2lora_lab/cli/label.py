"""`doc2lora-lab label`: a name for each group of papers."""

import math
from pathlib import Path
from typing import Annotated

import typer

from doc2lora_lab.cli import exploring, results
from doc2lora_lab.cli.options import Workdir
from doc2lora_lab.errors import InputError

_PICTURES = (".png", ".pdf", ".svg")


def label(
    papers: exploring.PapersFile,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Group papers by this column's values.")
    ] = None,
    clusters: Annotated[
        int | None, typer.Option(metavar="K", help="Find K groups of similar papers.")
    ] = None,
    scale: Annotated[
        float,
        typer.Option(metavar="FACTOR", help="Below 1 for broader names, above 1 for narrower."),
    ] = 1.0,
    top: Annotated[
        int | None, typer.Option(metavar="N", help="Name only the N largest groups.")
    ] = None,
    prompt: exploring.Prompt = None,
    out: exploring.Out = None,
    as_json: exploring.AsJson = False,
    members: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write each paper's group to a file, as for --out."),
    ] = None,
    picture: Annotated[
        Path | None,
        typer.Option("--map", metavar="FILE", help="Draw a labelled map: .png, .pdf or .svg."),
    ] = None,
    checkpoint: exploring.Checkpoint = None,
    config: exploring.Config = None,
    space: exploring.SpaceName = None,
    workdir: Workdir = Path(),
) -> None:
    """Name groups of papers by decoding their mean embeddings."""
    if (by is None) == (clusters is None):
        raise InputError("Give either --by COLUMN or --clusters K.")
    exploring.at_least_one(clusters, "--clusters")
    exploring.at_least_one(top, "--top")
    if not 0 < scale < math.inf:
        raise InputError(f"--scale must be a number above 0, not {scale:g}.")
    prompt = None if prompt is None else exploring.typed(prompt, "--prompt")
    out = results.output_file(out, results.TABLES, papers)
    members = results.output_file(members, results.TABLES, papers, out)
    picture = results.output_file(picture, _PICTURES, papers)

    with exploring.working(
        "decoding", papers, checkpoint, config, space, workdir, outputs=[out, members, picture]
    ) as encoder:
        from doc2lora_lab.explore.labeling import Labeling

        labeling = Labeling(encoder, by, clusters, top, scale, prompt)
        table = labeling.table()
        if members:
            results.write_table(labeling.members(), members)
        if picture:
            labeling.write_map(picture)
            results.wrote(picture)
    results.deliver(table, out, as_json)
