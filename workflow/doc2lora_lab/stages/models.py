"""Fetches a model and records what it is, so that later jobs need no network."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from doc2lora_lab.corpora.texts import STANDARD_TEMPLATE
from doc2lora_lab.errors import InputError
from doc2lora_lab.models.hub import fingerprint, size
from doc2lora_lab.progress import say
from doc2lora_lab.runner.precisions import expected_precision, precision_in_run, precision_on
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.models.spaces import FittedSpace, SpaceSettings
from doc2lora_lab.store.agreement import FULL_PRECISION, HALF_PRECISION
from doc2lora_lab.store.artefacts import read_versioned
from doc2lora_lab.store.earlier_keys import without_precision
from doc2lora_lab.store.files import digest_of, write_json
from doc2lora_lab.store.rechecks import Tolerance

FORMAT = 1

M = TypeVar("M", bound=Model)
Precisions = Callable[[str], str]
"""From the digest of a model's identity to what its `dtype: auto` stands for."""


def fetch(
    model: SpaceSettings, record: Path, run: Path | None = None, corpus: Sequence[Path] = ()
) -> None:
    """`corpus` is the one that the space is fitted on, if any."""
    say(f"Fetching {model.label}, unless it is cached")
    write_record(model, record, partial(precision_in_run, run) if run else None, *corpus)


def write_record(
    model: Model, record: Path, precisions: Precisions | None = None, corpus: Path | None = None
) -> None:
    model.prepare()
    describe(model, record, precisions, corpus)


def describe(
    model: Model, record: Path, precisions: Precisions | None = None, corpus: Path | None = None
) -> None:
    sources = model.sources()
    revisions = [fingerprint(source) for source in sources]
    names = [_short_name(source.name) for source in sources]
    key: dict[str, Any] = {"options": model.options(), "revisions": revisions}
    # One commit of a repository may hold several checkpoints.
    if files := [file for source in sources for file in source.files]:
        key["files"] = files
    if corpus:
        key["fitted_on"] = digest_of(_fitting_texts(model, corpus))
    if is_auto := model.precision == "auto":
        dtype = precisions(digest_of(key)) if precisions else precision_on("auto")
        key["options"] = model.in_precision(dtype).options()
    write_json(
        record,
        {
            "format": FORMAT,
            "identity": key,
            "auto": is_auto,
            "sources": dict(zip(names, revisions, strict=True)),
            "hub": {
                source.name: revision
                for source, revision in zip(sources, revisions, strict=True)
                if not Path(source.name).expanduser().exists()
            },
            "bytes": (sizes := list(map(size, sources))),
            "megabytes": round(sum(sizes) / 1e6),
            "description": named(model),
            **({"corpus": corpus.as_posix()} if corpus else {}),
        },
    )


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


def as_recorded(model: M, record: Path) -> M:
    """The model to load: in the record's precision, and only if its files are still the same."""
    recorded, dtype = without_precision(identity(record))
    if [fingerprint(source) for source in model.sources()] != recorded["revisions"]:
        raise InputError(
            f"The files of {model.label} have changed since {record} was written. "
            "Delete that record and run again."
        )
    if isinstance(model, FittedSpace) and "fitted_on" in recorded:
        texts = _fitting_texts(model, Path(read_versioned(record, FORMAT)["corpus"]))
        if digest_of(texts) != recorded["fitted_on"]:
            raise InputError(
                f"The papers that {model.label} is fitted on have changed since {record} was "
                "written. Run again."
            )
        return model.with_texts(texts)
    if not dtype and model.precision == "auto":
        # An earlier release wrote the record, in its run's folder `models`.
        dtype = expected_precision(record.parents[1], digest_of(recorded))
    return model.in_precision(dtype)


def runtime(model: Model, device: str) -> dict[str, str]:
    """The device and the precision, for a manifest."""
    from doc2lora_lab.models.devices import choose_device

    dtype = precision_on(device) if model.precision == "auto" else model.precision
    return {"device": choose_device(device).type, **({"dtype": dtype} if dtype else {})}


def tolerance_of(model: Model, device: str) -> Tolerance:
    def tolerance(stored: Mapping[str, Any]) -> float:
        if dtype := stored.get("dtype") or model.fixed_dtype or model.precision:
            return FULL_PRECISION if dtype == "float32" else HALF_PRECISION
        # A user's own class does not say, and seldom takes half precision on a CPU.
        devices = {stored["device"], runtime(model, device)["device"]} if "device" in stored else ()
        return FULL_PRECISION if all(each == "cpu" for each in devices) else HALF_PRECISION

    return tolerance


def _fitting_texts(model: Model, corpus: Path) -> list[str]:
    from doc2lora_lab.corpora.samples import sample_texts

    assert isinstance(model, FittedSpace)
    return sample_texts(corpus, model.template or STANDARD_TEMPLATE, model.fit_papers)


def _short_name(name: str) -> str:
    """A hub name without its revision; a path without the folders, which are the user's own."""
    return Path(name).name if Path(name).expanduser().exists() else name.partition("@")[0]
