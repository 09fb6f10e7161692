"""What the authors got from the inputs that a run can decode again. Methods go by their roles."""

import re
from collections.abc import Iterable
from typing import Generic, TypeVar

import pandas as pd
from pydantic import BaseModel

from doc2lora_lab.experiments.shared.pairs.sampling import FAR, NEAR
from doc2lora_lab.paper.archive.files import Archive, UnusableFileError

LABELS = {
    "d2l": "qwen_fullrank_field23",
    "icae": "icae_raw",
    "in_context": "incontext_labels",
    "keyllm": "keyllm_faithful_labels",
    "bertopic": "bertopic_labels",
    "vec2text": "vec2text_labels",
    "t2l": "t2l_hidden_labels",
    "t2l_encoder": "t2l_gte_labels",
    "t2l_factors": "t2l_dw_labels",
}
WALKS = {"d2l": "abstraction", "icae": "icae_abstraction", "vec2text": "vec2text_abstraction"}
CURVES = {"d2l": "doc2lora", "icae": "icae", "in_context": "incontext", "t2l": ""}
_STRATA = {NEAR: "L1", FAR: "L5"}
_CACHES = "data/pair_axis/results/pair_axis"
_T = TypeVar("_T")


class _Reconstruction(BaseModel):
    label: str | None = None


class _Step(BaseModel):
    alpha: float
    label: str


class Walk(BaseModel):
    seed: str
    steps: list[_Step]


class _Line(BaseModel):
    pts: dict[str, dict[float, float | None]] = {}


class _Ends(BaseModel, Generic[_T]):
    A: _T
    B: _T


class Pair(BaseModel, Generic[_T]):
    corners: _Ends[_T]


def pair_name(stratum: str, number: int) -> str:
    return f"{_STRATA[stratum]}_{number - 1:02}"


def labels(archive: Archive, method: str, needed: Iterable[str] = ()) -> dict[str, str]:
    """By node, as they were scored. The file must have those of the `needed` nodes."""
    name = f"data/labels/{LABELS[method]}.json"
    found = archive.json(name, dict[str, str | _Reconstruction | None])
    if absent := [node for node in needed if node not in found]:
        raise UnusableFileError(name, f"has no label for node {absent[0]}")
    # The authors score a null as an empty label.
    texts = {
        node: (own.label if isinstance(own, _Reconstruction) else own) or ""
        for node, own in found.items()
    }
    return {node: " ".join(re.sub("</?keywords>", " ", t).split()) for node, t in texts.items()}


def walks(archive: Archive, method: str) -> dict[str, Walk]:
    found = archive.json(name := f"data/labels/{WALKS[method]}_walk.json", dict[str, Walk])
    if not any(walk.steps for walk in found.values()):
        raise UnusableFileError(name, "has no steps")
    return found


def curve(archive: Archive, method: str, measure: str, stratum: str) -> pd.Series:
    """The `position` or `copy_rate` of each decode, by its pair's name and its weight on B."""
    name, key = f"{_CACHES}_metrics_pairaxis.json", CURVES[method]
    if method == "t2l":
        name, key = f"{_CACHES}_t2l_e1_pairaxis.json", "mix" if measure == "position" else "copy"
    elif measure == "copy_rate":
        name = f"{_CACHES}_copyrate_pairaxis_{_STRATA[stratum]}.json"
    lines = archive.json(name, dict[str, _Line | str | float | list[object] | None])
    points = {
        (pair.removeprefix("pair"), weight): value
        for pair, line in lines.items()
        if isinstance(line, _Line)
        for weight, value in line.pts.get(key, {}).items()
    }
    if not points:
        raise UnusableFileError(name, f"has no pair with {key!r}")
    return pd.Series(points, dtype=float).dropna()
