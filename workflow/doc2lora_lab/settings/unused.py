"""The spaces and methods that a config defines, and that none of its experiments reads."""

from collections.abc import Iterator, Mapping
from typing import Any

from doc2lora_lab.settings.run import Settings

_NO_USE = ("skip", "transform.batch_size_by_space", "methods.")


def unused(settings: Settings) -> Iterator[str]:
    """A sentence on each. One that is skipped is left out on purpose."""
    methods = _named(settings, settings.methods)
    if settings.labeling.methods is None:
        methods |= set(settings.methods)
    spaces = _named(settings, settings.spaces) | {settings.space_of(name) for name in methods}
    spaces.add(settings.benchmarks.main or next(iter(settings.spaces)))
    for name in settings.active_spaces():
        if name not in spaces and settings.benchmarks.baselines is not None:
            yield f"Nothing uses the space {name}. For Table 2, add it to benchmarks.baselines."
    for name in settings.active_methods():
        if name not in methods:
            yield f"Nothing uses the method {name}. For Table 4, add it to labeling.methods."


def _named(settings: Settings, section: Mapping[str, Any]) -> set[Any]:
    return {
        name
        for key, names, defined in settings.references()
        if defined is section and not key.startswith(_NO_USE)
        for name in names
        if name is not None
    }
