"""Length as abstraction: the broader a node, the shorter the mean of its papers' vectors."""

import pandas as pd

from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.nodes.members import (
    Membership,
    Vectors,
    draw,
    length_and_scatter,
)
from doc2lora_lab.stats.summary import Cell, Summary

COLUMNS = ["node", "papers", "sampled", "length", "scatter"]


def measure(membership: Membership, vectors: Vectors, sample: int, seed: int) -> pd.DataFrame:
    rows = []
    for node in membership.hierarchy.nodes:
        if len(ids := membership.of(node)):
            drawn = draw(ids, sample, seed)
            rows.append((node.code, len(ids), len(drawn), *length_and_scatter(drawn, vectors)))
    return pd.DataFrame(rows, columns=COLUMNS)


def centroid_length(context: TableContext, lengths: pd.DataFrame) -> Summary:
    """The numbers of Figure 1c. `lengths` also has the `label` of the method under study."""
    hierarchy, measured = context.hierarchy, lengths.set_index("node")
    titles = {node.code: node.title for node in hierarchy.nodes}
    nodes, cells = [node for node in hierarchy.nodes if node.code in measured.index], []
    for node in nodes:
        row, own = node.title, measured.loc[node.code]
        label = own["label"] if isinstance(own["label"], str) else ""
        cells += [
            Cell(row, "Level", text=hierarchy.levels[node.depth]),
            Cell(row, "Parent", text=titles.get(node.parent or "", "")),
            Cell.count(row, "Papers", own["papers"]),
            Cell(row, "Length", own["length"], n=own["sampled"], show="value"),
            Cell(row, "Scatter", own["scatter"], n=own["sampled"], show="value"),
            Cell(row, next(iter(context.methods.values())), text=label, cut=bool(own.get("cut"))),
        ]
    notes = []
    if measured["length"].nunique() > 2:
        depth = pd.Series({node.code: node.depth for node in nodes})
        means = measured["length"].groupby(depth).mean()
        by_level = ", ".join(f"{hierarchy.levels[d]} {mean:.3f}" for d, mean in means.items())
        with_depth, with_scatter = map(measured["length"].corr, (depth, measured["scatter"]))
        notes = [
            f"Mean length by level: {by_level}.",
            f"Pearson's r of length with depth {with_depth:.3f}, with scatter {with_scatter:.3f}.",
            "The mean of a small sample is longer by chance alone.",
        ]
    caption = (
        "The length of the mean pooled vector of each node, its members' scatter (1 − mean cosine "
        "to it), and the label decoded from the full-rank mean."
    )
    return context.summary("Centroid length", caption, cells, "Node", [lengths], notes)
