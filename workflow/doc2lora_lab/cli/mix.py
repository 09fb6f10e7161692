"""`doc2lora-lab mix`: what lies between two texts."""

from pathlib import Path
from typing import Annotated

import typer

from doc2lora_lab.cli import exploring, results
from doc2lora_lab.cli.options import Workdir
from doc2lora_lab.errors import InputError
from doc2lora_lab.rendering.escaping import terminal


def mix(
    a: exploring.Text,
    b: exploring.Text,
    weight: Annotated[
        list[float] | None,
        typer.Option(
            metavar="SHARE",
            help="B's share, from 0 to 1. Repeat it for several. The default is 0.5.",
        ),
    ] = None,
    prompt: exploring.Prompt = None,
    max_new_tokens: exploring.MaxNewTokens = None,
    out: exploring.Out = None,
    as_json: exploring.AsJson = False,
    checkpoint: exploring.Checkpoint = None,
    config: exploring.Config = None,
    space: exploring.SpaceName = None,
    workdir: Workdir = Path(),
) -> None:
    """Blend the embeddings of two texts, and write an abstract for the blend."""
    weights = weight or [0.5]
    if wrong := [share for share in weights if not 0 <= share <= 1]:
        raise InputError(f"--weight must be from 0 to 1, not {wrong[0]:g}.")
    prompt = None if prompt is None else exploring.typed(prompt, "--prompt")
    first, second = exploring.text_of(a, "A"), exploring.text_of(b, "B")
    out = results.output_file(out, results.TABLES, Path(a), Path(b))
    with exploring.working(
        "decoding", [], checkpoint, config, space, workdir, outputs=[out]
    ) as encoder:
        import pandas as pd

        from doc2lora_lab.explore.decoding import describe_mixtures

        texts = describe_mixtures(encoder, first, second, weights, prompt, max_new_tokens)
    if out or as_json:
        results.deliver(pd.DataFrame({"weight": weights, "text": texts}), out, as_json)
    elif len(texts) == 1:
        results.show(terminal(texts[0], keep_lines=True))
    else:
        blends = zip(weights, (terminal(text, keep_lines=True) for text in texts), strict=True)
        results.show("\n\n".join(f"Weight {share:g}\n{text}" for share, text in blends))
