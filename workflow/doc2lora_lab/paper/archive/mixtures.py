"""What the authors decoded between two papers, and where they measured it to land.

The papers are licensed, and a decode may repeat them. Of all these texts, only the openings that
the paper prints in Table 1 go into a table of scores.
"""

from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, Field

from doc2lora_lab.experiments.mixing.tables import opening
from doc2lora_lab.experiments.shared.pairs.sampling import EXAMPLE, EXAMPLE_WEIGHTS, FAR, NEAR
from doc2lora_lab.experiments.shared.pairs.scores import CURVES
from doc2lora_lab.methods.words import copy_rate
from doc2lora_lab.paper.archive import outputs, printed
from doc2lora_lab.paper.archive.files import Archive, Gaps, UnusableFileError, described
from doc2lora_lab.paper.archive.manifest import METHODS
from doc2lora_lab.stages.generations import write_table

DECODERS = ["d2l", "icae", "in_context"]
STEPS = 12
_RESULTS = "data/pair_axis/results"
_EXAMPLE = "CSML_00"
_MOST_PAIRS = 100
_UNIT = ["method", "stratum", "pair", "weight_b"]


class _Paper(BaseModel):
    lead: str


class _Named(BaseModel):
    name: str
    doi: str | None = None


class _Decode(BaseModel):
    abs: str


class _Cell(BaseModel):
    bary: list[int] = Field(min_length=2)
    doc2lora: _Decode | None = None
    incontext: _Decode | None = None
    icae: _Decode | None = None


class _Cells(BaseModel):
    cells: list[_Cell]


def read_curves(
    labels: dict[str, str], roles: dict[str, str], indexes: list[Path], scores: Path
) -> None:
    archive, gaps, example_gaps = Archive(indexes), Gaps(), Gaps()
    measured: dict[tuple[str, str, int, float], dict[str, float]] = {}
    for method, label in labels.items():
        if (role := roles.get(method, "")) not in outputs.CURVES:
            gaps.lacks(label)
            continue
        for stratum in (NEAR, FAR):
            for measure in ("position", "copy_rate"):
                with gaps.of(f"{label}'s {measure.replace('_', ' ')}"):
                    if not (values := _cached(archive, role, stratum, measure)):
                        gaps.lacks(f"{label}'s {stratum} pairs")
                    for point, value in values.items():
                        measured.setdefault((method, stratum, *point), {})[measure] = value
    rows: list[dict[str, Any]] = [
        dict(zip(_UNIT, unit, strict=True)) | own for unit, own in measured.items()
    ]
    sources = {}
    for stratum, number in dict.fromkeys((stratum, number) for _, stratum, number, _ in measured):
        with gaps.of("some of the unrelated abstracts"):
            sources[stratum, number] = leads(archive, outputs.pair_name(stratum, number))
    chance = chance_rates(sources)
    rows = [row | {"chance": chance.get((row["stratum"], row["pair"]))} for row in rows]
    openings, named = _example(archive, labels, roles, example_gaps)
    curves = pd.DataFrame([*rows, *openings], columns=CURVES).astype({"chance": float})
    curves["chance"] = curves["chance"].fillna(
        curves.groupby("stratum")["chance"].transform("mean")
    )
    models = {method: described(label) for method, label in labels.items()}
    write_table(
        curves.assign(model=curves["method"].map(models), paraphrase=1, counts=True),
        scores,
        models=[models[method] for method in dict.fromkeys(row["method"] for row in rows)],
        not_run=gaps.lines(),
        example=named,
        example_not_run=example_gaps.lines(),
        withholds_texts=True,
    )


def leads(archive: Archive, pair: str) -> tuple[str, str]:
    """The texts of papers A and B."""
    ends = archive.json(f"data/pair_axis/corners_pair{pair}.json", outputs.Pair[_Paper]).corners
    return ends.A.lead, ends.B.lead


def decodes(archive: Archive, pair: str, role: str, paraphrase: int = 1) -> dict[int, str]:
    """By the twelfths of paper B."""
    end = f"_p{paraphrase - 1}" * (paraphrase > 1) + "_icae" * (role == "icae")
    name, theirs = f"{_RESULTS}/absfollow_pair{pair}_pairaxis{end}.json", METHODS.get(role, role)
    cells = {cell.bary[1]: getattr(cell, theirs) for cell in archive.json(name, _Cells).cells}
    if sorted(step for step, decode in cells.items() if decode) != list(range(STEPS + 1)):
        raise UnusableFileError(name, f"does not have {STEPS + 1} decodes of {theirs}")
    return {step: cells[step].abs for step in range(STEPS + 1)}


def chance_rates(sources: dict[tuple[str, int], tuple[str, str]]) -> dict[tuple[str, int], float]:
    """For each pair, the copy rate of the other pairs' papers, which need no copying."""
    return {
        pair: copy_rate(" ".join(others), own)
        for pair, own in sources.items()
        if (others := [text for both in sources.values() for text in both if text not in own])
    }


def _cached(
    archive: Archive, role: str, stratum: str, measure: str
) -> dict[tuple[int, float], float]:
    """By the pair's number and the weight. A decode that was too short has no value."""
    numbers = {outputs.pair_name(stratum, number): number for number in range(1, _MOST_PAIRS + 1)}
    return {
        (numbers[pair], round(weight * STEPS) / STEPS): value
        for (pair, weight), value in sorted(outputs.curve(archive, role, measure, stratum).items())
        if pair in numbers
    }


def _example(
    archive: Archive, labels: dict[str, str], roles: dict[str, str], gaps: Gaps
) -> tuple[list[dict[str, Any]], list[str]]:
    """The cells of Table 1, and the lines that name its two papers."""
    rows, named, weights = [], [], list(EXAMPLE_WEIGHTS)
    with gaps.of("the printed weights"):
        weights = printed.example_weights(archive)
    with gaps.of("the papers' names"):
        name = f"{_RESULTS}/colorband_pair{_EXAMPLE}_pairaxis.json"
        ends = archive.json(name, outputs.Pair[_Named]).corners
        named = [
            f"{end}: {paper.name.rstrip('.')}{f' ({paper.doi})' if paper.doi else ''}."
            for end, paper in ends
        ]
    for method, label in labels.items():
        if (role := roles.get(method, "")) in DECODERS:
            with gaps.of(label):
                texts = decodes(archive, _EXAMPLE, role)
                cell = {"method": method, "stratum": EXAMPLE, "pair": 1}
                steps = [round(weight * STEPS) for weight in weights]
                rows += [cell | {"weight_b": k / STEPS, "text": opening(texts[k])} for k in steps]
    return rows, named
