"""The stored decodes of the mixed pairs, as the report's slider goes through them."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, NotRequired, TypedDict

from doc2lora_lab.experiments.shared.pairs.sampling import EXAMPLE

if TYPE_CHECKING:
    import pandas as pd


class Decode(TypedDict):
    text: str
    position: float | None
    copy_rate: float | None
    cut: NotRequired[bool]
    """Whether it ends at the token limit. The bundles of earlier releases do not say."""


class Decodes(TypedDict):
    method: str
    """Its label."""
    steps: list[Decode]
    """One for each weight."""


class MixedPair(TypedDict):
    stratum: str
    number: int
    a: str
    b: str
    """The papers' ids."""
    weights: list[float]
    decodes: list[Decodes]


def mixed_pairs(scores: "pd.DataFrame", labels: Mapping[str, str]) -> list[MixedPair]:
    """From the scores of the mixing curves. Table 1's pair comes last, unless it was sampled."""
    pairs: list[MixedPair] = []
    if scores.attrs.get("withholds_texts"):
        return pairs
    for _, own in scores.groupby(["stratum", "pair"], sort=False):
        first, own = own.iloc[0], own.sort_values("weight_b")
        decodes = [
            Decodes(method=label, steps=_steps(rows))
            for method, label in labels.items()
            if len(rows := own[own["method"] == method])
        ]
        pairs.append(
            MixedPair(
                stratum=first["stratum"],
                number=int(first["pair"]),
                a=first["a"],
                b=first["b"],
                weights=own["weight_b"].unique().tolist(),
                decodes=decodes,
            )
        )
    sampled = [pair for pair in pairs if pair["stratum"] != EXAMPLE]
    ends = {(pair["a"], pair["b"]) for pair in sampled}
    return sampled + [pair for pair in pairs if (pair["a"], pair["b"]) not in ends]


def _steps(rows: "pd.DataFrame") -> list[Decode]:
    return [
        Decode(
            text=row["text"],
            position=_rounded(row["position"]),
            copy_rate=_rounded(row["copy_rate"]),
            cut=row.get("cut", False),
        )
        for row in rows.to_dict("records")
    ]


def _rounded(number: float) -> float | None:
    return None if math.isnan(number) else round(float(number), 3)
