"""`doc2lora-lab label`: a name for each group of papers."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from doc2lora_lab.cli import exploring, results
from doc2lora_lab.cli.options import Workdir
from doc2lora_lab.errors import InputError

_PICTURES = (".png", ".pdf", ".svg", ".html")


def label(
    papers: exploring.PapersFiles,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Group papers by this column's values.")
    ] = None,
    clusters: Annotated[
        int | None, typer.Option(metavar="K", help="Find K groups of similar papers.")
    ] = None,
    method: Annotated[
        Literal["phrases", "decode"] | None,
        typer.Option(
            help="Choose among the papers' own phrases, or decode each group's mean as the paper "
            "does. The default is to decode with --prompt, --scale, or a decoder other than "
            "D2L-small.",
        ),
    ] = None,
    scale: Annotated[
        list[float] | None,
        typer.Option(metavar="FACTOR", help="Below 1 for broader names, above 1 for narrower."),
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", help="Name only the N largest groups.")
    ] = None,
    prompt: exploring.Prompt = None,
    max_new_tokens: exploring.MaxNewTokens = None,
    out: exploring.Out = None,
    as_json: exploring.AsJson = False,
    members: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write each paper's group to a file, as for --out."),
    ] = None,
    picture: Annotated[
        Path | None,
        typer.Option("--map", metavar="FILE", help="Draw a map: .html, .png, .pdf or .svg."),
    ] = None,
    checkpoint: exploring.Checkpoint = None,
    config: exploring.Config = None,
    space: exploring.SpaceName = None,
    workdir: Workdir = Path(),
) -> None:
    """Name groups of papers: clusters of similar ones, or the values of a column."""
    if scale and len(set(scale)) > 1:
        raise InputError("Give --scale once. For names at another scale, run the command again.")
    prompt = None if prompt is None else exploring.typed(prompt, "--prompt")
    out = results.output_file(out, results.TABLES, *papers)
    members = results.output_file(members, results.TABLES, *papers, out)
    picture = results.output_file(picture, _PICTURES, *papers)

    with exploring.working(
        "labels", papers, checkpoint, config, space, workdir, outputs=[out, members, picture]
    ) as encoder:
        from doc2lora_lab.explore.labeling import Labeling, Steering

        steering = Steering(scale[0] if scale else 1.0, prompt, max_new_tokens)
        labeling = Labeling(encoder, encoder.papers(by), clusters, top, method, steering)
        table = labeling.table()
        if members:
            results.write_table(labeling.members(), members)
        if picture:
            labeling.write_map(picture)
            results.wrote(picture)
    if "support" in table and not (out or as_json):
        table = table[["group", "papers", "label", "support", "alternatives", "central_title"]]
    results.deliver(table, out, as_json)
