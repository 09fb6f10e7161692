"""The paper's round robin again: the authors' labels of the PACS nodes before this run's judges."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pandas as pd

from doc2lora_lab.corpora.hierarchy import References
from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.nodes import round_robin
from doc2lora_lab.experiments.shared.nodes.panel import Panel
from doc2lora_lab.experiments.shared.nodes.scores import read_verdicts
from doc2lora_lab.experiments.shared.scores import read_scores
from doc2lora_lab.paper import rescoring, values
from doc2lora_lab.stages.generations import write_table
from doc2lora_lab.stats.bootstrap import Estimate
from doc2lora_lab.stats.summary import Cell, Summary

_PANEL = "The paper's panel"
_SUFFIX = {"published": "", "own": ", own names"}
_CAPTION = (
    "The authors' labels of the 28 PACS nodes, judged again by this run's judges, beside the "
    "paper's five. A rate is the share of comparisons won, with a tie as half (± sd over branches "
    "of nodes). The paper's panel was shown the published names, which give some subdivisions "
    "their parent's. The columns “own names” show each node's own."
)


def ask(context: TableContext, off_topic: list[str], data: str, questions: Path) -> None:
    labels, tables = pd.DataFrame(values.read("labels")), []
    for references in get_args(References):
        names = replace(context, references=references).names()
        tables.append(round_robin.questions(labels, names, off_topic).assign(names=references))
    asked = pd.concat(tables, ignore_index=True)
    write_table(asked[asked["kind"].isin([round_robin.METHODS, round_robin.OFF_TOPIC])], questions)


def score(verdicts: list[Path], scores: Path) -> None:
    table, judges, gaps = read_verdicts(verdicts)
    sets = table.groupby("names") if len(table) else [("", table)]
    decisions = pd.concat(round_robin.decide(own).assign(names=names) for names, own in sets)
    write_table(decisions, scores, models=judges, not_run=gaps)


def summarise(context: TableContext, data: str, scores: list[Path], summary: Path) -> None:
    table(context, read_scores(scores, "decisions")).write(summary)


def table(context: TableContext, decisions: pd.DataFrame) -> Summary:
    cells, notes = [], []
    if len(decisions):
        published = rescoring.judge_rates().drop("reference").drop("reference", level="b")
        rates = {(a,): rate for a, rate in published.groupby("a").mean().items()} | dict(published)
        ranked = sorted(published.index.unique("a"), key=lambda method: -rates[method,])
        rows: dict[tuple[str, ...], str] = {
            (a,): f"{context.methods[a]} against all" for a in ranked
        }
        pairs = list(itertools.combinations(ranked, 2))
        rows |= {(a, b): f"{context.methods[a]} against {context.methods[b]}" for a, b in pairs}
        cells += [Cell(row, _PANEL, rates[key], show="value") for key, row in rows.items()]
        for judge, names in itertools.product(decisions["judge"].unique(), _SUFFIX):
            own = decisions[(decisions["judge"] == judge) & (decisions["names"] == names)]
            by_node = {(a,): each for a, each in round_robin.win_rates(own).items()}
            by_node |= round_robin.pair_rates(own).items()
            found: dict[tuple[str, ...], Estimate] = {
                key: context.mean(each) for key, each in by_node.items()
            }
            column = f"{judge}{_SUFFIX[names]}"
            cells += [Cell.of(row, column, found[key]) for key, row in rows.items() if key in found]
            same = sum((found[p].value - 0.5) * (rates[p] - 0.5) > 0 for p in pairs if p in found)
            notes.append(f"{column} has the panel's winner in {same} of {len(pairs)} pairs.")
        notes += Panel.of_round_robin(decisions, whole=False).notes()
        notes.append("BERTopic is left out of all rates, as its labels were not saved.")
        notes.append(f"{values.CREDIT} The labels and the panel's counts are the draft's.")
    return context.summary("The PACS round robin", _CAPTION, cells, "Rate of", [decisions], notes)
