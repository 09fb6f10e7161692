"""From a config as Snakemake read it to checked settings, with every mistake named at once."""

from collections.abc import Mapping
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from doc2lora_lab.errors import InputError
from doc2lora_lab.resources import packaged_configs
from doc2lora_lab.settings.protocols import PRESETS, merge, with_protocol
from doc2lora_lab.settings.run import LABELLED, Settings

BEFORE_BUNDLES_NAMED_THEM = {
    "transform": {"held_out": 0},
    "bootstrap": {"errors": "published"},
    "labeling": {"panel": "sound", "control": {"test_judges": False}},
}
"""Defaults that have changed. A bundle that does not name such a key was made with this value."""


def packaged(name: str) -> dict[str, Any]:
    """One of the configs under config/, whole."""
    files = packaged_configs()
    if name not in files:
        raise InputError(f"`extends` must name one of {', '.join(files)}, not {name!r}.")
    return extended(yaml.safe_load(files[name].read_bytes()))


def extended(config: Mapping[str, Any]) -> dict[str, Any]:
    """A config with the one that it `extends` beneath it."""
    base = config.get("extends")
    return _over(packaged(str(base)), dict(config)) if base is not None else dict(config)


def _over(below: Any, above: Any) -> Any:
    """Keys keep the order of `below`, and so do the rows and columns of the tables."""
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return merge(below, above)
    if above.get("kind", below.get("kind")) != below.get("kind"):
        return above
    return below | {key: _over(below.get(key), value) for key, value in above.items()}


def load_settings(config: Mapping[str, Any]) -> Settings:
    plain = extended(config)
    if plain.get("from_archive") is True:
        plain = merge(merge(packaged("paper"), {"archive": {"scores": True}}), plain)
    if plain.get("from_bundle") is True:
        plain = merge(BEFORE_BUNDLES_NAMED_THEM, plain)
    for name in PRESETS:
        if not isinstance(plain.get(name), dict | None):
            raise InputError(
                f"The key `{name}` holds the settings that apply under that protocol. "
                f"To choose it, write `protocol: {name}`."
            )
    try:
        # A mistake in either protocol's block is refused, whichever is chosen.
        each = {name: _without_removed(with_protocol(plain, name)) for name in PRESETS}
        under = {name: Settings.model_validate(whole) for name, whole in each.items()}
    except ValidationError as error:
        problems = [_describe(details, plain) for details in error.errors()]
        if not {"corpora", "spaces"} & set(plain):
            problems.append("To change the default run, put `--config demo` before your file.")
        raise InputError(_listed("The config is not valid", problems)) from None
    return under[under["appendix"].protocol]


def _without_removed(config: dict[str, Any]) -> dict[str, Any]:
    return config | {
        section: {name: entry for name, entry in entries.items() if entry is not False}
        for section in LABELLED
        if isinstance(entries := config.get(section), dict)
    }


def _require_scheme(settings: Settings) -> None:
    """Refuse a hierarchy whose scheme the corpus lacks, before the corpus is read and embedded."""
    own = settings.labeling
    corpus = own.corpus or next(iter(settings.corpora))
    schemes = settings.corpora[corpus].source.schemes()
    if not own.hierarchy or schemes is None or own.hierarchy.scheme in schemes:
        return
    listed = [*(settings.methods if own.methods is None else own.methods), *own.unjudged]
    running = [name for name in listed if name in settings.active_methods()]
    # Labels that come from a file need no papers.
    reading = [name for name in running if not settings.methods[name].builder().get("looks_up")]
    if reading and corpus not in settings.skip:
        raise InputError(
            f"labeling.hierarchy needs the scheme {own.hierarchy.scheme!r}, which the corpus "
            f"{corpus} lacks (it has: {', '.join(schemes) or 'none'}). Name another hierarchy or "
            "labeling.corpus, or set the hierarchy to null."
        )


def require_inputs(settings: Settings) -> None:
    if settings.reads_corpora:
        _require_scheme(settings)
    if not settings.from_bundle and (missing := settings.missing_inputs()):
        lines = [f"{path} ({key})" for key, paths in missing.items() for path in paths]
        raise InputError(
            _listed("These inputs are missing", lines)
            + ("\n" if len(lines) > 1 else ". ")
            + "Supply them, or leave a corpus or model out with `skip: [NAME]`."
        )


def _describe(details: ErrorDetails, config: Any) -> str:
    keys = []
    for key in details["loc"]:
        # pydantic puts the `kind` of an entry into the location, where the file has no such level.
        if isinstance(config, dict) and key not in config and key == config.get("kind"):
            continue
        keys.append(str(key))
        config = config.get(key) if isinstance(config, dict) else None
    message = details["msg"].removeprefix("Value error, ")
    if details["type"] == "union_tag_not_found":
        message = "needs a `kind`"
    elif isinstance(details["input"], str | int | float) and details["type"] != "value_error":
        message += f", not {details['input']!r}"
    return f"{'.'.join(keys)}: {message}" if keys else message


def _listed(heading: str, lines: list[str]) -> str:
    lines = list(dict.fromkeys(lines))
    return ("\n  " if len(lines) > 1 else " ").join([f"{heading}:", *lines])
