"""Fetches a model and records what it is, so that later jobs need no network."""

from pathlib import Path
from typing import Any, get_args

from doc2lora_lab.errors import InputError
from doc2lora_lab.models.hub import Source, fingerprint, local_files, size
from doc2lora_lab.progress import say
from doc2lora_lab.runner.provenance import portable
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.models.spaces import SpaceSettings
from doc2lora_lab.store.artefacts import read_versioned
from doc2lora_lab.store.files import write_json

FORMAT = 1


def fetch(model: SpaceSettings, record: Path) -> None:
    say(f"Fetching {model.label}, unless it is cached")
    write_record(model, record)


def write_record(model: Model, record: Path) -> None:
    model.prepare()
    describe(model, record)


def describe(model: Model, record: Path) -> None:
    sources = model.sources()
    revisions = [fingerprint(source) for source in sources]
    names = [_short_name(source.name) for source in sources]
    key: dict[str, Any] = {"options": model.options(), "revisions": revisions}
    # One commit of a repository may hold several checkpoints.
    if files := [file for source in sources for file in source.files]:
        key["files"] = files
    write_json(
        record,
        {
            "format": FORMAT,
            "identity": key,
            "sources": dict(zip(names, revisions, strict=True)),
            "hub": {
                source.name: revision
                for source, revision in zip(sources, revisions, strict=True)
                if not Path(source.name).expanduser().exists()
            },
            "folders": [
                {"path": portable(path), "patterns": list(source.files), "held": held_by(source)}
                for source in sources
                if (path := Path(source.name).expanduser()).is_dir()
            ],
            "megabytes": round(sum(map(size, sources)) / 1e6),
            "description": named(model),
        },
    )


def held_by(source: Source) -> list[str]:
    """The files of a local folder that its fingerprint covers."""
    folder = Path(source.name).expanduser()
    return [file.relative_to(folder).as_posix() for file in local_files(source)]


def named(model: Model) -> str:
    """Its label, with the models behind it."""
    names = [*(_short_name(source.name) for source in model.sources()), *model.hosted_models()]
    return f"{model.label} ({', '.join(names)})" if names else model.label


def identity(record: Path) -> dict[str, Any]:
    """The part of a cache key that stands for the model."""
    return read_versioned(record, FORMAT)["identity"]


def description(record: Path) -> str:
    """How tables and figures name the model."""
    return read_versioned(record, FORMAT)["description"]


def require_unchanged(model: Model, record: Path) -> None:
    """Call before loading: what is computed now is stored under the recorded identity."""
    if [fingerprint(source) for source in model.sources()] != identity(record)["revisions"]:
        raise InputError(
            f"The files of {model.label} have changed since {record} was written. "
            "Delete that record and run again."
        )


def runtime(model: Model, device: str) -> dict[str, str]:
    """What "auto" came to on this machine, for a manifest."""
    from doc2lora_lab.models.devices import choose_device, choose_dtype

    chosen = choose_device(device)
    dtype = str(choose_dtype(model.dtype, chosen)).removeprefix("torch.")
    # Workers and users' own classes ignore it, so their shards must not seem to differ in it.
    heeded = dtype in get_args(type(model).model_fields["dtype"].annotation)
    return {"device": chosen.type, **({"dtype": dtype} if heeded else {})}


def _short_name(name: str) -> str:
    """A hub name without its revision; a path without the folders, which are the user's own."""
    return Path(name).name if Path(name).expanduser().exists() else name.partition("@")[0]
