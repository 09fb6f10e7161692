"""Scores a method on a benchmark's units, and bootstraps the scores."""

from dataclasses import dataclass

import pandas as pd

from doc2lora_lab.benchmarks import disambiguation, topic
from doc2lora_lab.benchmarks.vectors import SearchVectors, group_cosines
from doc2lora_lab.stats.bootstrap import Estimate, Statistic, bootstrap
from doc2lora_lab.stats.metrics import b_cubed_f1, macro_f1, roc_auc

POOLED = "pooled"


@dataclass(frozen=True)
class Scoring:
    neighbours: int
    threshold_step: float
    within_blocks: bool
    resamples: int
    seed: int

    def score(self, task: str, units: pd.DataFrame, vectors: SearchVectors | None) -> pd.DataFrame:
        """Per-unit scores of a method, or without `vectors` of the task's no-text control."""
        match task, vectors:
            case "topic", None:
                return topic.without_text(units)
            case "topic", SearchVectors() as given:
                return topic.score(units, given, self.neighbours)
            case "disambiguation", None:
                return disambiguation.without_text(units)
            case "disambiguation", SearchVectors() as given:
                return disambiguation.score(units, given, self.threshold_step)
        left, right = units["left"], units["right"]
        scores = units["counts"] if vectors is None else group_cosines(left, right, vectors)
        return units.filter(["unit", "anchor", "label"]).assign(score=scores)

    def estimate(self, task: str, scores: pd.DataFrame) -> dict[str, Estimate]:
        """The task's metric over all units, and over those of each anchor year."""
        windows = {POOLED: scores}
        if "anchor" in scores:
            windows |= {str(anchor): rows for anchor, rows in scores.groupby("anchor")}
        return {
            window: bootstrap(
                _statistic(task, rows),
                rows["unit"].nunique(),
                self.resamples,
                self.seed,
                strata=rows.get("block") if self.within_blocks else None,
            )
            for window, rows in windows.items()
        }


def _statistic(task: str, scores: pd.DataFrame) -> Statistic:
    if task == "topic":
        return macro_f1(scores["topic"], scores["predicted"])
    if task == "disambiguation":
        return b_cubed_f1(scores["precision"], scores["recall"])
    return roc_auc(scores["label"], scores["score"], pd.factorize(scores["unit"])[0])
