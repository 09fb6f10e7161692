"""Finds what the first two releases stored under `dtype: auto`, whose keys name no precision.

The manifest says which precision made such a result, and it serves for that one alone.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from doc2lora_lab.store.files import digest_of, read_json

ANY_MODEL = "any"
_TO_MODEL = ("made_by", "model", "judge")
_TO_DTYPE = (*_TO_MODEL, "options", "chat")
_DAMAGE = (OSError, ValueError, KeyError, TypeError)


def without_precision(
    parts: Mapping[str, Any], path: Sequence[str] = _TO_DTYPE
) -> tuple[dict[str, Any], str | None]:
    """Splits the parts of a key, or a model's identity, into the rest and the precision."""
    rest = dict(parts)
    for depth, name in enumerate(path, 1):
        if isinstance(rest.get(name), Mapping) and "dtype" not in rest:
            rest[name], dtype = without_precision(rest[name], path[depth:])
            return rest, dtype
    return rest, rest.pop("dtype", None)


def stored_parts(kind: Path, parts: Mapping[str, Any]) -> Mapping[str, Any]:
    """The parts of the earlier key if only that key holds this result, and otherwise `parts`."""
    earlier, dtype = without_precision(parts)
    if not dtype or (kind / digest_of(parts)).exists():
        return parts
    made_in = set(_described(kind / digest_of(earlier))[1])
    if None in made_in:
        # The first release noted no precision for points and verdicts.
        usual = _usual_in_store(kind.parent.absolute())
        made_in = made_in - {None} | {usual.get(_model_in(earlier), usual[ANY_MODEL])}
    return earlier if made_in == {dtype} else parts


def usual_precisions(folders: Iterable[Path]) -> dict[str, str]:
    """The precision in which each model made most of its rows under earlier keys."""
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for parts, made_in in map(_described, sorted(folders)):
        if not without_precision(parts)[1]:
            for model in (_model_in(parts), ANY_MODEL):
                rows[model].update({dtype: count for dtype, count in made_in.items() if dtype})
    return {model: counts.most_common(1)[0][0] for model, counts in rows.items() if counts}


@cache
def _usual_in_store(root: Path) -> dict[str, str]:
    return {ANY_MODEL: "float32"} | usual_precisions(root.glob("*/[!.]*"))


def _model_in(parts: Mapping[str, Any]) -> str:
    for name in _TO_MODEL:
        parts = parts[name] if isinstance(parts.get(name), Mapping) else parts
    return digest_of(parts)


def _described(folder: Path) -> tuple[dict[str, Any], Mapping[str | None, int]]:
    """An artefact's or a journal's parts, and its rows by precision. Empty if it is unreadable."""
    with suppress(*_DAMAGE):
        manifest = read_json(folder / "manifest.json")
        return dict(manifest["parts"]), {manifest.get("dtype"): manifest["rows"]}
    made_in = Counter[str | None]()
    for file in folder.glob("*.jsonl"):
        for line in file.read_bytes().splitlines():
            with suppress(*_DAMAGE, AttributeError):
                made_in[json.loads(line)["value"].get("dtype")] += 1
    with suppress(*_DAMAGE):
        return dict(read_json(folder / "journal.json")["parts"]), made_in
    return {}, {}
