"""Per-unit scores of the experiments that decode between papers. They hold no source text.

Each table's `attrs` name its `models` and what was `not_run`, so the summaries need nothing else.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from doc2lora_lab.experiments.actpatch import identification
from doc2lora_lab.experiments.actpatch.identification import IDENTIFY, MIDPOINT, PRIOR, SWEEP
from doc2lora_lab.experiments.mixing import measures
from doc2lora_lab.experiments.plans import read_notes, read_references
from doc2lora_lab.steps.assess import TextVectors
from doc2lora_lab.steps.generations import write_table

_LINE = ["method", "stratum", "pair", "a", "b", "weight_b"]
_POINT = ["mean_cosine", "min_cosine", "to_first", "identical", "distinct", "commonest", "null"]
_RANK = ["method", "paper", "cosine", "rank", "candidates", "repeats", "empty"]
COLUMNS = {
    "curves": [
        *_LINE,
        "model",
        "paraphrase",
        "text",
        "position",
        "copy_rate",
        "chance",
        "empty",
        "counts",
    ],
    "curve_points": ["method", "stratum", "pair", "weight_b", *_POINT, "empty", "prompts"],
    "prompt_points": ["task", "point", *_POINT, "empty", "prompts"],
    "identified": [*_RANK, "prior"],
    "swept": [*_RANK, *identification.VARIANT],
    "midpoints": [*_LINE, "gamma", "empty"],
    "recipes": ["method", "weight_b", "asked", "text"],
}


class _Experiment:
    def __init__(self, plan: Path, generations: Path, assessment: Path) -> None:
        self.notes, self.leads = read_notes(plan), read_references(plan)
        self.decodes, self.embed = pd.read_parquet(generations), TextVectors(assessment)

    def part(self, name: str) -> pd.DataFrame:
        return self.decodes[self.decodes["part"] == name] if len(self.decodes) else self.decodes

    def write(
        self,
        kind: str,
        path: Path,
        decodes: pd.DataFrame,
        score: Callable[[pd.DataFrame], pd.DataFrame],
        **notes: Any,
    ) -> None:
        scores = score(decodes)[COLUMNS[kind]] if len(decodes) else no_scores(kind)
        models = [*decodes["model"].unique(), f"scorer: {self.embed.model}"] if len(decodes) else []
        write_table(scores, path, **{"models": models, "not_run": self.notes["not_run"]} | notes)


def no_scores(kind: str) -> pd.DataFrame:
    return pd.DataFrame(columns=COLUMNS[kind])


def score_curves(
    min_words: int,
    plan: Path,
    generations: Path,
    assessment: Path,
    curves: Path,
    points: Path | None = None,
) -> None:
    """With `points`, also how alike each point's decodes are across the paraphrases."""
    own = _Experiment(plan, generations, assessment)
    chance = pd.DataFrame(own.notes["chance"], columns=["stratum", "pair", "chance"])

    def placed(decodes: pd.DataFrame) -> pd.DataFrame:
        scores = measures.between(decodes, own.leads, own.embed).merge(chance, how="left")
        return scores.assign(counts=scores["words"] >= min_words)

    own.write("curves", curves, own.decodes, placed, example=own.notes.get("example", []))
    if points:
        by_method = _consistency("method", ["stratum", "pair", "weight_b"], own.embed)
        own.write("curve_points", points, own.decodes, by_method)


def score_prompts(plan: Path, generations: Path, assessment: Path, points: Path) -> None:
    own = _Experiment(plan, generations, assessment)
    own.write("prompt_points", points, own.decodes, _consistency("task", ["point"], own.embed))


def _consistency(
    within: str, point: Sequence[str], embed: measures.Embed
) -> Callable[[pd.DataFrame], pd.DataFrame]:
    return lambda decodes: pd.concat(
        measures.consistency(own, [within, *point], embed)
        for _, own in decodes.groupby(within, sort=False)
    )


def score_actpatch(
    plan: Path, generations: Path, assessment: Path, identified: Path, swept: Path, midpoints: Path
) -> None:
    own = _Experiment(plan, generations, assessment)
    papers = own.notes["swept"]
    one_another = {paper: [other for other in papers if other != paper] for paper in papers}

    def identify(decodes: pd.DataFrame) -> pd.DataFrame:
        unpatched = decodes["method"].map(own.part(PRIOR).set_index("method")["text"])
        prior = measures.cosines(own.embed(unpatched), own.embed(decodes["paper"].map(own.leads)))
        ranks = identification.ranked(decodes, own.notes["rivals"], own.leads, own.embed)
        return ranks.assign(prior=prior)

    def rank(decodes: pd.DataFrame) -> pd.DataFrame:
        return identification.ranked(decodes, one_another, own.leads, own.embed)

    def place(decodes: pd.DataFrame) -> pd.DataFrame:
        return measures.between(decodes, own.leads, own.embed)

    own.write("identified", identified, own.part(IDENTIFY), identify)
    own.write("midpoints", midpoints, own.part(MIDPOINT), place)
    too_few = [] if papers else ["the sweep (actpatch.sweep.papers is 0, or no paper is left)"]
    own.write("swept", swept, own.part(SWEEP), rank, not_run=too_few)


def keep_recipes(plan: Path, generations: Path, recipes: Path) -> None:
    """There is no metric."""
    decodes = pd.read_parquet(generations)
    models = list(decodes["model"].unique())
    write_table(decodes[COLUMNS["recipes"]], recipes, models=models, **read_notes(plan))
