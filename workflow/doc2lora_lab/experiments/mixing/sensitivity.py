"""Table 6, and the other statistics of paraphrased prompts (appendix H)."""

import pandas as pd

from doc2lora_lab.experiments.labeling.study import Study
from doc2lora_lab.experiments.mixing.tables import slope_spread
from doc2lora_lab.stats.bootstrap import bootstrap_mean
from doc2lora_lab.stats.summary import Cell, Summary

LABELS, MIDPOINTS = "Node labels", "Midpoints"
_NULL = "Different points"


def table6(study: Study, points: pd.DataFrame) -> Summary:
    cells = []
    for row, own in points.groupby("task", sort=False):
        cells += [
            Cell.count(str(row), "Points", len(own)),
            Cell.count(str(row), "Prompts", own["prompts"].max()),
            _mean(study, str(row), "Mean pairwise cosine", own["mean_cosine"]),
            _mean(study, str(row), "Cosine to prompt 1", own["to_first"]),
            Cell(str(row), "Identical pairs", own["identical"].mean(), n=len(own), show="percent"),
            Cell(str(row), _NULL, own["null"].mean(), show="value"),
        ]
    caption = (
        "How alike a point's decodes are under paraphrased prompts, by the scorer's cosine. "
        "The last column is the null: the mean cosine of different points under prompt 1."
    )
    return study.summary("Table 6", caption, cells, "Decoded", [points])


def wording(study: Study, points: pd.DataFrame) -> Summary:
    cells = []
    for row, own in points.groupby("task", sort=False):
        cells += [
            _mean(study, str(row), "Lowest cosine, mean over points", own["min_cosine"]),
            Cell(str(row), "Lowest cosine of all", own["min_cosine"].min(), show="value"),
            _mean(study, str(row), "Distinct answers", own["distinct"]),
            Cell(str(row), "Commonest answer", own["commonest"].mean(), n=len(own), show="percent"),
            Cell.count(str(row), "Empty", own["empty"].sum()),
        ]
    caption = "Further statistics of the decodes of Table 6. Letter case is ignored."
    return study.summary("Wording", caption, cells, "Decoded", [points])


def abstracts(study: Study, points: pd.DataFrame, decodes: pd.DataFrame) -> Summary:
    cells, spread = [], slope_spread(study, decodes)
    for method, row in study.methods.items():
        if len(own := points[points["method"] == method]):
            by_pair = own.groupby(["stratum", "pair"])["mean_cosine"].mean()
            cells += [
                Cell.count(row, "Decodes", own["prompts"].sum()),
                _mean(study, row, "Same point", by_pair),
                Cell(row, _NULL, own["null"].mean(), show="value"),
                Cell(row, "Largest change of slope", spread.get(method), show="value"),
            ]
    caption = (
        "The cosine of abstracts decoded at one point under different prompts, against that of "
        "different points under prompt 1, and the most that a paraphrase moves a slope."
    )
    return study.summary("Paraphrased abstracts", caption, cells, "Method", [points])


def _mean(study: Study, row: str, column: str, values: pd.Series) -> Cell:
    return Cell.of(row, column, bootstrap_mean(values, study.resamples, study.seed))
