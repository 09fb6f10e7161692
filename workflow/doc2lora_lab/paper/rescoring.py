"""The paper's own labels and judge counts, through the scorers of every run."""

import itertools
from typing import get_args

import pandas as pd

from doc2lora_lab.corpora.hierarchy import Hierarchy, References
from doc2lora_lab.experiments.labeling import label_tables
from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.nodes import overlap, round_robin
from doc2lora_lab.paper import values
from doc2lora_lab.paper.setup import paper_settings
from doc2lora_lab.stats.summary import Cell, Summary

_NOTES = [
    "These are the authors' saved outputs, scored again. No model of this run made them.",
    f"{values.CREDIT} The labels and counts are the draft's.",
]
_CLUSTERED = (
    "The paper's errors treat nested nodes as independent. The clustered interval resamples the "
    "eight divisions, each with its subdivisions and half of its field."
)
_NO_BERTOPIC = "BERTopic (the authors' saved results hold neither its labels nor its counts)"


def labels(pacs: Hierarchy) -> Summary:
    context, scores = _scored(pacs)
    printed, cells = values.printed("table4"), []
    overlaps, words = (overlap.by_node(context, scores, name) for name in ("overlap", "words"))
    for method in overlaps:
        row = _names()[method]
        cells += [
            Cell.of(row, "Fuzzy overlap", context.mean(overlaps[method])),
            *_beside(row, "overlap", printed[row, "Fuzzy overlap"]),
            Cell(row, "Words", words[method].mean(), show="hundredths"),
            *_beside(row, "words", printed[row, "Words"]),
        ]
    caption = (
        "Table 4 from the authors' labels of the 28 PACS nodes, against the names that they "
        "scored against (± bootstrap sd over nodes)."
    )
    title = "The paper's labels, rescored"
    return Summary(title, caption, cells, "Method", notes=_NOTES, not_run=[_NO_BERTOPIC])


def lead(pacs: Hierarchy) -> Summary:
    context, scores = _scored(pacs)
    cells = []
    for references, processing in itertools.product(get_args(References)[::-1], overlap.PROCESSORS):
        row = f"{label_tables.NAMES[references]}, {processing}"
        table = overlap.by_node(context, scores, "overlap", references, processing)
        cells += [Cell.of(row, _names()[m], context.mean(table[m])) for m in ("d2l", "icae")]
        cells += label_tables.paired(context, row, table["d2l"] - table["icae"])
    borrowed = sum(node.name != node.published_name for node in pacs.scored())
    difference = values.printed("overlap_differences")["D2L − ICAE", "Difference"]
    caption = (
        "Fuzzy overlap of the authors' labels, and D2L minus ICAE paired by node, with its 95% "
        f"interval. The first row is the paper's scoring, printed as {difference.printed}. The "
        f"published names give {borrowed} subdivisions their parent's name; own names do not."
    )
    notes = [_CLUSTERED, *_NOTES]
    return Summary("D2L's lead over ICAE in the paper", caption, cells, "References", notes=notes)


def judges(pacs: Hierarchy) -> Summary:
    counts, rates = _judge_counts(), judge_rates()
    pairs, ties = values.printed("head_to_head"), values.printed("against_reference")
    cells = []
    for (a, b), (wins, losses, tied) in counts.iterrows():
        if a == "reference":
            row, value = f"{_names()[b]} ties with the reference", ties.get((_names()[b], "Tie"))
            wins, losses, rate = losses, wins, tied / (wins + losses + tied)
        else:
            row, value = f"{_names()[a]} against {_names()[b]}", pairs[_names()[a], _names()[b]]
            rate = rates[a, b]
        if value:
            outcomes = {"Wins": wins, "Losses": losses, "Ties": tied}
            cells += [Cell.count(row, column, count) for column, count in outcomes.items()]
            cells += [Cell(row, "Rate", rate, n=wins + losses + tied), *_beside(row, "rate", value)]
    row = "D2L's win rate, with the printed rate against BERTopic"
    own = [*rates["d2l"].drop("reference"), pairs["D2L", "BERTopic"].number]
    cells.append(Cell(row, "Rate", sum(own) / len(own)))
    cells += _beside(row, "rate", values.printed("table4")["D2L", "Win rate"])
    caption = (
        f"Figure 1b from the authors' counts over five judges and {len(pacs.scored())} nodes; a "
        "tie is half a win, and against the reference the rate is the share of ties. Single "
        "verdicts were not published, so the rates have no interval, clustered or not, and cannot "
        "be had under other reference names."
    )
    title = "The paper's judge counts, rescored"
    return Summary(title, caption, cells, "Pair", notes=_NOTES, not_run=[_NO_BERTOPIC])


def judge_rates() -> pd.Series:
    """Of `a` against `b`, from the authors' counts. Either may be the reference."""
    rows = _judge_counts().reset_index().itertuples(index=False)
    totals = round_robin.from_totals((round_robin.METHODS, *row) for row in rows)
    return round_robin.head_to_head(totals)["rate"]


def _judge_counts() -> pd.DataFrame:
    return pd.DataFrame(values.read("judge_counts")).set_index(["a", "b"]).astype(int)


def _scored(pacs: Hierarchy) -> tuple[TableContext, pd.DataFrame]:
    scores = overlap.score(pd.DataFrame(values.read("labels")), pacs.scored())
    return TableContext(pacs, _names(), references="published", published_errors=True), scores


def _beside(row: str, measure: str, value: values.Value) -> list[Cell]:
    printed = value.cell(row, f"Printed {measure}")
    return [printed, Cell(row, f"Source of {measure}", text=value.source)]


def _names() -> dict[str, str]:
    return {key: method.label for key, method in paper_settings().methods.items()}
