"""Where each decode lands between its two papers."""

from pathlib import Path

import pandas as pd

from doc2lora_lab.experiments.shared.pairs import measures
from doc2lora_lab.experiments.shared.scores import Decodes

POINT = ["method", "stratum", "pair", "a", "b", "weight_b"]
CURVES = [
    *POINT,
    "model",
    "paraphrase",
    "text",
    "position",
    "copy_rate",
    "chance",
    "empty",
    "counts",
]


def score_curves(
    min_words: int,
    plan: Path,
    generations: Path,
    assessment: Path,
    curves: Path,
    with_text: bool = True,
) -> None:
    own = Decodes(plan, generations, assessment)
    chance = pd.DataFrame(own.notes["chance"], columns=["stratum", "pair", "chance"])

    def placed(decodes: pd.DataFrame) -> pd.DataFrame:
        scores = measures.between(decodes, own.references, own.embed).merge(chance, how="left")
        return scores.assign(counts=scores["words"] >= min_words)

    columns = [*CURVES, "cut"] if with_text else [name for name in CURVES if name != "text"]
    own.write_scores(curves, columns, placed, example=own.notes.get("example", []))
