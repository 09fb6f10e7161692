"""The labeling experiments' scores, one row per unit and without source text.

Each table's `attrs` name its `models` and what was `not_run`, so the summaries need nothing else.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from doc2lora_lab.corpora.hierarchy import Hierarchy
from doc2lora_lab.experiments.labeling import incoherent, length
from doc2lora_lab.experiments.shared.nodes import overlap, round_robin
from doc2lora_lab.experiments.shared.nodes.membership import read_membership
from doc2lora_lab.experiments.shared.nodes.scores import (
    empty_nodes,
    models_of,
    read_labels,
    read_verdicts,
)
from doc2lora_lab.methods.stored_points import read_point, stored_point
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.settings.labeling import MemberSettings
from doc2lora_lab.stages.generations import write_table
from doc2lora_lab.store.receipts import verified_artefacts
from doc2lora_lab.store.shards import Embeddings

COLUMNS = {
    "overlap": overlap.COLUMNS,
    "similarity": ["method", "node", "label", "named", "cosine"],
    "round_robin": round_robin.DECISION_COLUMNS,
    "incoherent": incoherent.COLUMNS,
    "length": [*length.COLUMNS, "label"],
}


def score_nothing(name: str, scores: Path) -> None:
    write_table(pd.DataFrame(columns=COLUMNS[name]), scores)


def score_incoherent(generations: Path, verdicts: list[Path], scores: Path) -> None:
    table, judges, gaps = read_verdicts(verdicts)
    table, labels = table.reindex(columns=incoherent.COLUMNS), read_labels(generations)
    if len(table):
        norms = labels[incoherent.UNIT].assign(norm=labels["key"].map(_norm).astype(float))
        table = table.merge(norms, how="left")
    write_table(table, scores, models=[*models_of(labels), *judges], not_run=gaps)


def _norm(generation: str) -> float | None:
    """The length of the mean behind a label, or that to which it was scaled. The store keeps no
    mean of a very small cluster."""
    maker = dict(STORE.at("generations", generation).manifest()["parts"])
    request = maker.pop("request")
    maker["options"] = request.get("options", {})
    members = request.get("match", request["members"])
    point = stored_point(STORE, maker, request.get("max_tokens"), members)
    return float(np.linalg.norm(read_point(point))) if point.exists() else None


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
    stored = Embeddings(verified_artefacts(STORE, embeddings))
    # Where layers are averaged, the plain mean is stored first and g_θ's weighted means after it.
    layers = slice(1 if averages_layers else None)
    membership = read_membership(hierarchy, members, corpus)
    table = length.measure(membership, lambda i: stored.take(i)[:, layers], sample, members.seed)
    labels = read_labels(generations)
    own = labels[labels["method"] == main]
    table["label"] = table["node"].map(own.set_index("node")["label"])
    table["cut"] = table["node"].isin(own.loc[own["cut"], "node"])
    gaps = empty_nodes(hierarchy, hierarchy.nodes, table)
    write_table(table, scores, models=models_of(own), not_run=gaps)
