"""What a run keeps of its config and its models' commits, and how two sets of settings differ."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from doc2lora_lab.models import revisions
from doc2lora_lab.release import release
from doc2lora_lab.resources import workflow_root
from doc2lora_lab.runner.checksums import portable
from doc2lora_lab.store.artefacts import UNREADABLE
from doc2lora_lab.store.files import read_json, write_text

FORMAT = 1
KEPT_CONFIG = "config.json"
KEPT_REVISIONS = "revisions.json"
KEPT_PRECISIONS = "precisions.json"
_UNSET = "unset"


def keep_config(
    run: str, files: Iterable[Path], overrides: Mapping[str, Any], config: Mapping[str, Any]
) -> None:
    """`config` is the sum of the files and of the `overrides` on the command line."""
    packaged = workflow_root() / "config"
    kept = {
        "format": FORMAT,
        "files": [path.stem if path.parent == packaged else portable(path) for path in files],
        "overrides": dict(overrides),
        "config": config,
        "release": release(),
    }
    write_text(Path(run, KEPT_CONFIG), json.dumps(kept, indent=1, default=str))
    # Before Snakemake deletes the records of the jobs that it runs again.
    revisions.keep(Path(run, KEPT_REVISIONS), kept_commits(Path(run)))


def freeze_config(folder: Path, config: Mapping[str, Any]) -> Path:
    """A config file that no later edit changes. It is YAML, because JSON has no numbers as keys."""
    write_text(path := folder / "config.yaml", yaml.safe_dump(plain(config), sort_keys=False))
    return path


def plain(value: Any) -> Any:
    """A copy that YAML can hold."""
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def kept_commits(run: Path) -> dict[str, str]:
    """What the names of a run's models stand for."""
    return recorded_commits(run) | revisions.read_kept(run / KEPT_REVISIONS)


def recorded_commits(run: Path) -> dict[str, str]:
    """Those in its models' records, which is the only place where the first release kept them."""
    commits: dict[str, str] = {}
    for record in sorted([*run.glob("models/**/*.json"), *run.glob("methods/*.json")]):
        with suppress(*UNREADABLE):
            commits |= read_json(record)["hub"]
    return commits


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Nested settings by their dotted keys. A list of plain values counts as one setting."""
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        yield key, value
        return
    for name, item in value.items():
        yield from leaves(item, f"{key}.{name}".lstrip("."))


def differences(old: Any, new: Any) -> dict[str, str]:
    """By key, how each setting has changed."""
    before, after = (
        {k: json.dumps(v, ensure_ascii=False) for k, v in leaves(s)} for s in (old, new)
    )
    return {
        key: f"{key} was {before.get(key, _UNSET)} and is now {after.get(key, _UNSET)}"
        for key in before | after
        if before.get(key) != after.get(key)
    }
