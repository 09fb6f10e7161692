"""What a run keeps of its config, and how two sets of settings differ."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from doc2lora_lab.resources import workflow_root
from doc2lora_lab.runner.provenance import portable
from doc2lora_lab.store.files import write_text

FORMAT = 1
KEPT_CONFIG = "config.json"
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
    }
    write_text(Path(run, KEPT_CONFIG), json.dumps(kept, indent=1, default=str))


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
