"""Scores of node labels, one row per unit. Their `attrs` name `models` and what was `not_run`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from doc2lora_lab.corpora.hierarchy import Hierarchy, Node
from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.nodes import overlap, round_robin
from doc2lora_lab.stages.assess import TextVectors
from doc2lora_lab.stages.generations import write_table

NO_PAPERS = "the judging (no node has an eligible paper)"


def read_labels(generations: Path) -> pd.DataFrame:
    """The generations, with `text` as `label`. An empty plan has no `node` tag, so it is added."""
    table = pd.read_parquet(generations).rename(columns={"text": "label"})
    return table if "node" in table else table.assign(node="")


def score_overlap(context: TableContext, generations: Path, scores: Path) -> None:
    labels, nodes = read_labels(generations), context.hierarchy.scored()
    table = overlap.score(labels, nodes)
    idle = [label for name, label in context.methods.items() if name not in set(table["method"])]
    gaps = [f"{', '.join(idle)} (no node has an eligible paper)"] if idle else []
    gaps = [*labels.attrs.get("not_run", [])] or gaps
    gaps += empty_nodes(context.hierarchy, nodes, table)
    write_table(table, scores, models=models_of(labels), not_run=gaps)


def score_similarity(
    context: TableContext, generations: Path, assessment: Path, scores: Path
) -> None:
    labels = overlap.common_labels(read_labels(generations), context.hierarchy.scored())
    vectors, named = TextVectors(assessment), pd.Series(labels["node"].unique(), name="named")
    pairs = labels[["method", "node", "label"]].merge(named, how="cross")
    cosines = vectors(labels["label"]) @ vectors(named.map(context.names())).T if len(pairs) else []
    models = [*models_of(labels), f"scorer: {vectors.model}"]
    gaps = empty_nodes(context.hierarchy, context.hierarchy.scored(), pairs)
    write_table(pairs.assign(cosine=np.ravel(cosines)), scores, models=models, not_run=gaps)


def score_round_robin(generations: Path, verdicts: list[Path], scores: Path) -> None:
    (table, judges, gaps), labels = read_verdicts(verdicts), read_labels(generations)
    decisions = round_robin.decide(table)
    models = [*models_of(labels[labels["method"].isin(decisions["b"])]), *judges]
    write_table(decisions, scores, models=models, not_run=gaps)


def empty_nodes(hierarchy: Hierarchy, nodes: Sequence[Node], scores: pd.DataFrame) -> list[str]:
    scored = set(scores["node"])
    empty = ", ".join(node.code for node in nodes if node.code not in scored)
    reason = f"no eligible paper has their topics in the scheme {hierarchy.scheme!r}"
    return [f"nodes {empty} ({reason})"] if empty else []


def models_of(generations: pd.DataFrame) -> list[str]:
    return list(generations["model"].unique())


def read_verdicts(paths: Sequence[Path]) -> tuple[pd.DataFrame, list[str], list[str]]:
    """All judges' verdicts, how tables name those judges, and what was not run."""
    found = [pd.read_parquet(path) for path in paths]
    gaps = [gap for table in found for gap in table.attrs.get("not_run", [])]
    if not (tables := [table for table in found if len(table)]):
        return pd.DataFrame(), [], gaps or [NO_PAPERS]
    judges = [f"judge: {table.attrs['model']}" for table in tables]
    return pd.concat(tables, ignore_index=True), judges, gaps
