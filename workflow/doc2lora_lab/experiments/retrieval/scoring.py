"""Scores a method on a benchmark's units, and bootstraps the scores."""

import pandas as pd

from doc2lora_lab.experiments.retrieval.tasks import TASKS
from doc2lora_lab.settings.benchmarks import Scoring
from doc2lora_lab.stats.bootstrap import Estimate, bootstrap
from doc2lora_lab.stats.vectors import SearchVectors

POOLED = "pooled"


def score_units(
    task: str, units: pd.DataFrame, vectors: SearchVectors | None, scoring: Scoring
) -> pd.DataFrame:
    """Per-unit scores of a method, or without `vectors` of the task's no-text control."""
    if vectors is None:
        return TASKS[task].without_text(units)
    return TASKS[task].score(units, vectors, scoring)


def estimate(task: str, scores: pd.DataFrame, scoring: Scoring) -> dict[str, Estimate]:
    """The task's metric over all units, and over those of each anchor year."""
    windows = {POOLED: scores}
    if "anchor" in scores:
        windows |= {str(anchor): rows for anchor, rows in scores.groupby("anchor")}
    return {
        window: bootstrap(
            TASKS[task].statistic(rows),
            rows["unit"].nunique(),
            scoring.resamples,
            scoring.seed,
            strata=rows.get("block") if scoring.within_blocks else None,
        )
        for window, rows in windows.items()
    }
