"""The labeling experiments' scores, one row per unit and without source text.

Each table's `attrs` name its `models` and what was `not_run`, so the summaries need nothing else.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from doc2lora_lab.experiments.labeling import incoherent, length, overlap, round_robin
from doc2lora_lab.experiments.labeling.nodes import Hierarchy, Node
from doc2lora_lab.experiments.labeling.study import Study
from doc2lora_lab.settings.labeling import MemberSettings
from doc2lora_lab.steps.assess import TextVectors
from doc2lora_lab.steps.clusters import read_membership
from doc2lora_lab.steps.generations import write_table
from doc2lora_lab.steps.labeling_requests import read_labels
from doc2lora_lab.steps.layout import STORE
from doc2lora_lab.store.receipts import redeem
from doc2lora_lab.store.shards import Embeddings

_NO_PAPERS = "the judging (no node has an eligible paper)"
_COLUMNS = {
    "overlap": overlap.COLUMNS,
    "similarity": ["method", "node", "label", "named", "cosine"],
    "round_robin": round_robin.DECISION_COLUMNS,
    "incoherent": incoherent.COLUMNS,
    "length": [*length.COLUMNS, "label"],
}


def score_nothing(name: str, scores: Path) -> None:
    write_table(pd.DataFrame(columns=_COLUMNS[name]), scores)


def score_overlap(study: Study, generations: Path, scores: Path) -> None:
    labels, nodes = read_labels(generations), study.hierarchy.scored()
    table = overlap.score(labels, nodes)
    idle = [label for name, label in study.methods.items() if name not in set(table["method"])]
    gaps = [f"{', '.join(idle)} (no node has an eligible paper)"] if idle else []
    gaps += _empty_nodes(study.hierarchy, nodes, table)
    write_table(table, scores, models=_models(labels), not_run=gaps)


def score_similarity(study: Study, generations: Path, assessment: Path, scores: Path) -> None:
    labels = overlap.common_labels(read_labels(generations), study.hierarchy.scored())
    vectors, named = TextVectors(assessment), pd.Series(labels["node"].unique(), name="named")
    pairs = labels[["method", "node", "label"]].merge(named, how="cross")
    cosines = vectors(labels["label"]) @ vectors(named.map(study.names())).T if len(pairs) else []
    models = [*_models(labels), f"scorer: {vectors.model}"]
    gaps = _empty_nodes(study.hierarchy, study.hierarchy.scored(), pairs)
    write_table(pairs.assign(cosine=np.ravel(cosines)), scores, models=models, not_run=gaps)


def score_round_robin(generations: Path, verdicts: list[Path], scores: Path) -> None:
    (table, judges, gaps), labels = _read_verdicts(verdicts), read_labels(generations)
    decisions = round_robin.decide(table)
    models = [*_models(labels[labels["method"].isin(decisions["b"])]), *judges]
    write_table(decisions, scores, models=models, not_run=gaps)


def score_incoherent(generations: Path, verdicts: list[Path], scores: Path) -> None:
    table, judges, gaps = _read_verdicts(verdicts)
    models = [*_models(read_labels(generations)), *judges]
    write_table(table.reindex(columns=incoherent.COLUMNS), scores, models=models, not_run=gaps)


def score_length(
    main: str,
    sample: int,
    averages_layers: bool,
    hierarchy: Hierarchy,
    members: MemberSettings,
    corpus: Path,
    embeddings: list[Path],
    generations: Path,
    scores: Path,
) -> None:
    stored = Embeddings(redeem(STORE, embeddings))
    # Where layers are averaged, the plain mean is stored first and g_θ's weighted means after it.
    layers = slice(1 if averages_layers else None)
    membership = read_membership(hierarchy, members, corpus)
    table = length.measure(membership, lambda i: stored.take(i)[:, layers], sample, members.seed)
    labels = read_labels(generations)
    own = labels[labels["method"] == main]
    table["label"] = table["node"].map(own.set_index("node")["label"])
    gaps = _empty_nodes(hierarchy, hierarchy.nodes, table)
    write_table(table, scores, models=_models(own), not_run=gaps)


def _empty_nodes(hierarchy: Hierarchy, nodes: Sequence[Node], scores: pd.DataFrame) -> list[str]:
    scored = set(scores["node"])
    empty = ", ".join(node.code for node in nodes if node.code not in scored)
    reason = f"no eligible paper has their topics in the scheme {hierarchy.scheme!r}"
    return [f"nodes {empty} ({reason})"] if empty else []


def _models(generations: pd.DataFrame) -> list[str]:
    return list(generations["model"].unique())


def _read_verdicts(paths: Sequence[Path]) -> tuple[pd.DataFrame, list[str], list[str]]:
    """All judges' verdicts, how tables name those judges, and what was not run."""
    found = [pd.read_parquet(path) for path in paths]
    gaps = [gap for table in found for gap in table.attrs.get("not_run", [])]
    if not (tables := [table for table in found if len(table)]):
        return pd.DataFrame(), [], gaps or [_NO_PAPERS]
    judges = [f"judge: {table.attrs['model']}" for table in tables]
    return pd.concat(tables, ignore_index=True), judges, gaps
