"""Released checkpoint files: where they are, and reading them without running their code."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from doc2lora_lab.errors import InputError, first_line
from doc2lora_lab.models import hub
from doc2lora_lab.models.pretrained import read_config

Shapes = Mapping[str, tuple[int, ...]]


def checkpoint_source(name: str | Path, files: Sequence[str]) -> hub.Source:
    """The source for a path or for `owner/repository[/folder][/file][@revision]`.

    `files` are what a checkpoint's folder holds. If that is a single file, the name may end in
    a file instead.
    """
    path = Path(name).expanduser()
    if path.is_file() and len(files) == 1:
        return hub.Source(str(path))
    if path.is_dir():
        if missing := [file for file in files if not (path / file).is_file()]:
            raise InputError(f"{path} is not a checkpoint's folder: it has no {missing[0]}.")
        return hub.Source(str(path), tuple(files))
    if path.is_file():
        raise InputError(f"Give the folder that holds {', '.join(files)}, not the file {path}.")
    location, at, revision = str(name).partition("@")
    parts = location.strip("/").split("/")
    if isinstance(name, Path) or path.is_absolute() or len(parts) < 2 or Path(parts[0]).exists():
        raise InputError(
            f"There is no checkpoint at {path}. Give a path, or a name on Hugging Face such as "
            "owner/repository/folder."
        )
    inside = parts[2:]
    if len(files) == 1 and inside and inside[-1].endswith((".bin", ".pt", ".safetensors")):
        inside, files = inside[:-1], inside[-1:]
    return hub.Source(
        "/".join(parts[:2]) + at + revision, tuple("/".join([*inside, file]) for file in files)
    )


def locate_files(source: hub.Source) -> list[Path]:
    """The local paths of a checkpoint's files, in the source's order."""
    root = hub.locate(*source)
    return [root / file for file in source.files] or [root]


def read_torch_file(
    path: Path, stand_ins: Sequence[tuple[Callable[..., Any], str]] = ()
) -> dict[str, Any]:
    """The dictionary in a `torch.save` file. A tensor is read from disk only when it is used.

    `stand_ins` are harmless classes to build in place of the named ones. Any other is refused.
    """
    with torch.serialization.safe_globals(list(stand_ins)):
        try:
            if unlisted := torch.serialization.get_unsafe_globals_in_checkpoint(path):
                raise InputError(
                    f"{path} names {', '.join(sorted(unlisted))}, which a released checkpoint "
                    "does not. Loading it could run code, so it is refused."
                )
            content = torch.load(path, weights_only=True, map_location="cpu", mmap=True)
        except InputError:
            raise
        except (RuntimeError, ValueError, OSError, EOFError, pickle.UnpicklingError) as error:
            raise damaged(path, error) from error
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a checkpoint: it holds no dictionary of tensors.")
    return content


def damaged(path: Path, error: Exception) -> InputError:
    # Only the first sentence: torch goes on to suggest loading the file unsafely.
    cause = first_line(error).partition(". ")[0]
    return InputError(
        f"{path} is truncated, damaged or not a checkpoint ({cause}). Download it again."
    )


def shape_of(tensors: Mapping[str, Any], key: str, axes: int, path: Path) -> tuple[int, ...]:
    """The shape of a tensor that sizes are taken from."""
    if not isinstance(tensor := tensors.get(key), Tensor) or tensor.ndim != axes:
        raise other_variant(path, f"it has no tensor {key} with {axes} axes")
    return tuple(tensor.shape)


def check_shapes(tensors: Mapping[str, Any], expected: Shapes, path: Path) -> None:
    """Refuse a file that does not hold exactly the expected tensors."""
    for key, shape in expected.items():
        if (found := shape_of(tensors, key, len(shape), path)) != shape:
            raise other_variant(path, f"{key} has shape {list(found)}, not {list(shape)}")
    if unknown := [key for key in tensors if key not in expected]:
        raise other_variant(path, f"it has an unknown entry {unknown[0]}")


def other_variant(path: Path, why: str) -> InputError:
    return InputError(f"{path} is not of the supported variant: {why}.")


def check_base_model(name: str | Path, trained_for: str, **sizes: int) -> None:
    """Refuse a base model whose config has other sizes, before its weights are loaded."""
    config = read_config(hub.locate(name))
    for field, size in sizes.items():
        if (found := getattr(config, field, None)) != size:
            raise InputError(
                f"The base model {name} does not fit the checkpoint: its {field} is {found}, "
                f"not {size}. Use {trained_for}."
            )
