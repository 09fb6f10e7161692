"""`doc2lora-lab export-adapter`: a document's LoRA, for peft."""

import os
from pathlib import Path
from typing import Annotated

import typer

from doc2lora_lab.cli import exploring, results
from doc2lora_lab.cli.options import Workdir
from doc2lora_lab.errors import InputError

_FILES = {"adapter_config.json", "adapter_model.safetensors"}


def export_adapter(
    doc: exploring.Text,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or that of an earlier export.")
    ],
    checkpoint: exploring.Checkpoint = None,
    config: exploring.Config = None,
    space: exploring.SpaceName = None,
    workdir: Workdir = Path(),
) -> None:
    """Write a document's LoRA adapter, for peft's PeftModel.from_pretrained."""
    text = exploring.text_of(doc, "DOC")
    held = {file.name for file in folder.iterdir()} if folder.is_dir() else set()
    if held - _FILES or (os.path.lexists(folder) and not folder.is_dir()):
        raise InputError(f"{folder} exists and is not an exported adapter. Choose another name.")
    folder = results.writable(folder / "adapter_config.json").parent
    with exploring.working("adapters", [], checkpoint, config, space, workdir) as encoder:
        from doc2lora_lab.models.d2l.export import write_adapter
        from doc2lora_lab.models.d2l.model import Doc2Lora

        model = encoder.space
        assert isinstance(model, Doc2Lora)
        base = write_adapter(model, model.embed([text], encoder.choice.max_tokens)[0], folder)
    results.wrote(folder, f", an adapter for {base}")
