"""What the workflow needs to know of a bundle to build tables from it."""

import json
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from doc2lora_lab.errors import InputError
from doc2lora_lab.runner.checksums import cached_checksum
from doc2lora_lab.runner.kept_config import differences
from doc2lora_lab.store.artefacts import read_versioned
from doc2lora_lab.store.files import digest_of

FORMAT = 1
MANIFEST = "bundle.json"
CONFIG = "bundle.yaml"
FOLDERS = ("scores", "generations", "verdicts")
"""The folders of a run that go into a bundle whole."""
SUMMARIES = "summaries"
CREDIT = "ATTRIBUTION.md"

_FREE_FORM = ("body", "options")
_WITHHELD = "withheld"
_SECTIONS = ("corpora", "spaces", "methods", "judges")
_LOOKS = ("colour", "from_bundle", "fail_on_drift")
_PROSE = re.compile("prompt|message|template|question|^(label|note|attribution|discipline)$")


def shareable(config: Mapping[str, Any]) -> dict[str, Any]:
    """A config without its site and addresses, or the free-form blocks that could hold a key."""
    kept = {key: value for key, value in config.items() if key != "cluster"}
    return _withheld(json.loads(json.dumps(kept, default=str)))


def without_folders(value: Any, key: str = "", parent: str = "") -> Any:
    """A config with only the last part of each path that leaves the working directory."""
    if isinstance(value, dict):
        # Under `encoding`, the keys are paths.
        return {without_folders(k): without_folders(item, k, key) for k, item in value.items()}
    if isinstance(value, list):
        return [without_folders(item, key, parent) for item in value]
    # Under `files`, the keys are the user's names for corpora.
    is_prose = parent != "files" and _PROSE.search(key)
    if isinstance(value, str) and value.startswith(("/", "~", "../", "./../")) and not is_prose:
        return f"…/{PurePosixPath(value).name}"
    return value


def bundled_files(run: str, config: Mapping[str, Any]) -> list[str]:
    """The bundle's files, if its scores were made under this config. Only colours may differ."""
    path = Path(run, MANIFEST)
    if not path.is_file():
        raise InputError(
            f"`from_bundle` is set, but {run} holds no bundle. Run `doc2lora-lab bundle unpack`."
        )
    manifest = read_versioned(path, FORMAT)
    refuse_superseded(manifest["config"], path)
    # Earlier releases left the folders in.
    packed, given = map(without_folders, (manifest["config"], shareable(config)))
    for key, change in differences(packed, given).items():
        if key.rpartition(".")[2] not in _LOOKS:
            raise InputError(f"The bundle was made with other settings: {change}. Change it back.")
    for name, sha256 in manifest["files"].items():
        if not Path(run, name).is_file() or cached_checksum(Path(run, name)) != sha256:
            raise InputError(f"{run}/{name} is missing or damaged. Move {run} and unpack again.")
    return list(manifest["files"])


def refuse_superseded(config: Mapping[str, Any], bundle: Path) -> None:
    """Every bundle since the authors' published archive is read names `transform.held_out`."""
    has_their_scores = config.get("from_archive") or (config.get("archive") or {}).get("scores")
    if has_their_scores and "held_out" not in (config.get("transform") or {}):
        raise InputError(
            f"An earlier release made {bundle} from a version of the authors' archive that they "
            "have since replaced, and only that release builds its tables. "
            "`doc2lora-lab run --config archive` builds them from the published one."
        )


def _withheld(value: Any, key: str = "", parent: str = "") -> Any:
    is_setting = parent not in _SECTIONS
    if is_setting and key in ("url", "endpoint") and isinstance(value, str):
        return f"https://{_WITHHELD}.invalid"
    if not isinstance(value, dict):
        return value
    if is_setting and key in _FREE_FORM and value and list(value) != [_WITHHELD]:
        # Two judges may differ in nothing else. So short a digest confirms no guess at a key.
        return {_WITHHELD: digest_of(value)[:4]}
    return {name: _withheld(item, name, key) for name, item in value.items()}
