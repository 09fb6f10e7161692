"""How much of a node's name a label repeats, with no model involved."""

from collections.abc import Callable, Sequence
from typing import get_args

import pandas as pd
from rapidfuzz import fuzz, utils

from doc2lora_lab.corpora.hierarchy import Node, References
from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.stages.generations import with_cuts

AS_WRITTEN = "as written"
BARE = "lower case, no punctuation"
PROCESSORS: dict[str, Callable[[str], str] | None] = {
    AS_WRITTEN: None,
    "lower case": str.lower,
    BARE: utils.default_process,
}
COLUMNS = ["method", "node", "label", "words", "references", "processing", "overlap"]


def fuzzy_overlap(label: str, reference: str, processing: str = AS_WRITTEN) -> float:
    """The token-set ratio, from 0 to 1. Any subset of the reference's words scores 1."""
    spaced = " ".join(label.split())
    return fuzz.token_set_ratio(spaced, reference, processor=PROCESSORS[processing]) / 100


def common_labels(labels: pd.DataFrame, nodes: Sequence[Node]) -> pd.DataFrame:
    """The rows (`method`, `node`, `label`) of the nodes that every method has labelled."""
    wanted = labels[labels["node"].isin([node.code for node in nodes])]
    return wanted[wanted.groupby("node")["method"].transform("size") == wanted["method"].nunique()]


def score(labels: pd.DataFrame, nodes: Sequence[Node]) -> pd.DataFrame:
    """One row per label, kind of reference name and way to treat the strings."""
    by_code = {node.code: node for node in nodes}
    rows = [
        (
            *(method, code, label, len(label.split()), references, processing),
            fuzzy_overlap(label, by_code[code].reference(references), processing),
        )
        for method, code, label in common_labels(labels, nodes)[COLUMNS[:3]].to_numpy()
        for references in get_args(References)
        for processing in PROCESSORS
    ]
    cut = with_cuts(labels).set_index(COLUMNS[:2])["cut"].to_dict()
    return pd.DataFrame(rows, columns=COLUMNS).assign(cut=[cut[row[:2]] for row in rows])


def by_node(
    context: TableContext,
    scores: pd.DataFrame,
    value: str,
    references: str = "",
    processing: str = AS_WRITTEN,
) -> pd.DataFrame:
    """One column of the scores as nodes by methods, the methods in the context's order."""
    named = scores["references"] == (references or context.references)
    wide = scores[named & (scores["processing"] == processing)].pivot(
        index="node", columns="method", values=value
    )
    return wide[[method for method in context.methods if method in wide]]
