"""The tables that need labels but no judge. They read the per-node scores of `overlap`."""

import itertools

import numpy as np
import pandas as pd

from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.nodes.overlap import PROCESSORS, by_node
from doc2lora_lab.stages.generations import with_cuts
from doc2lora_lab.stats.summary import Cell, Summary, shortened

MEAN = "Mean over nodes"
NAMES = {"own": "Own names", "published": "Published names"}

_LABEL_CHARACTERS = 58


def table3(context: TableContext, scores: pd.DataFrame) -> Summary:
    cells = [
        Cell(context.methods[method], column, text=text)
        for method in context.judged(scores["method"])
        for column, text in context.descriptions[method].items()
    ]
    caption = "The labeling methods, and what each is given. Each is scored on its native output."
    return context.summary("Table 3", caption, cells, "Method", [scores])


def table12(context: TableContext, scores: pd.DataFrame) -> Summary:
    labels, cut = (by_node(context, with_cuts(scores), column) for column in ("label", "cut"))
    cells = [
        Cell(
            "· " * (node.depth - 1) + node.title,
            context.methods[method],
            text=shortened(label, _LABEL_CHARACTERS),
            cut=bool(cut.at[node.code, method]),
        )
        for node in context.hierarchy.nodes
        if node.code in labels.index
        for method, label in labels.loc[node.code, context.judged(labels)].items()
    ]
    caption = f"Each method's label for each node, shortened to {_LABEL_CHARACTERS} characters."
    return context.summary("Table 12", caption, cells, "Node", [scores])


def node_overlap(context: TableContext, scores: pd.DataFrame) -> Summary:
    """The numbers of Figure 1a."""
    overlap = by_node(context, scores, "overlap")
    methods = context.judged(overlap)
    cells = [
        Cell(node.title, context.methods[method], overlap.at[node.code, method], show="value")
        for node in context.hierarchy.nodes
        if node.code in overlap.index
        for method in methods
    ]
    cells += [
        Cell.of(MEAN, context.methods[m], context.mean(overlap[m]), "interval") for m in methods
    ]
    caption = "The fuzzy overlap of each label with its node's name; the mean has a 95% interval."
    return context.summary(
        "Overlap by node", caption, cells, "Node", [scores], context.reference_note()
    )


def overlap_variants(context: TableContext, scores: pd.DataFrame) -> Summary:
    differ = any(node.name != node.published_name for node in context.hierarchy.scored())
    cells = []
    for references, processing in itertools.product(NAMES if differ else ["own"], PROCESSORS):
        row = f"{NAMES[references]}, {processing}"
        overlap = by_node(context, scores, "overlap", references, processing)
        means = {context.methods[method]: context.mean(overlap[method]) for method in overlap}
        cells += [Cell.of(row, label, mean) for label, mean in means.items()]
        for main, rival in list(itertools.pairwise(means))[:1]:
            difference = means[main] - means[rival]
            cells.append(Cell.of(row, f"{main} − {rival}", difference, "interval", signed=True))
    caption = (
        "How mean fuzzy overlap moves with the reference names and with case folding "
        "(± bootstrap sd; the paired difference has a 95% interval)."
    )
    notes = [context.error_note()]
    return context.summary("Overlap variants", caption, cells, "References", [scores], notes)


def paired(context: TableContext, row: str, gaps: pd.Series) -> list[Cell]:
    """`gaps` are one method's scores minus another's, by node."""
    lead, beside = context.mean(gaps), []
    if lead.clustered:
        beside = [
            Cell.of(row, "Clustered", lead.clustered, "interval", signed=True),
            Cell(row, "Lead", text=lead.survival),
        ]
    return [
        Cell.of(row, "Difference", lead, "interval", signed=True),
        *beside,
        Cell.count(row, "Wins", (gaps > 0).sum()),
        Cell.count(row, "Losses", (gaps < 0).sum()),
        Cell.count(row, "Ties", (gaps == 0).sum()),
    ]


def overlap_differences(context: TableContext, scores: pd.DataFrame) -> Summary:
    overlap, cells = by_node(context, scores, "overlap"), []
    for rival in overlap.columns[1:]:
        gaps = overlap.iloc[:, 0] - overlap[rival]
        row = f"{context.methods[overlap.columns[0]]} − {context.methods[rival]}"
        cells += paired(context, row, gaps)
    caption = "Differences in fuzzy overlap, paired by node, with 95% intervals."
    notes = [context.error_note(), *context.reference_note()]
    summary = context.summary("Overlap differences", caption, cells, "Methods", [scores], notes)
    if len(overlap.columns) == 1:
        summary.not_run.append("there is only one method")
    return summary


def over_other_nodes(fits: pd.DataFrame) -> pd.Series:
    """By node, its label's fit to its own name, less the mean fit to the other nodes' names."""
    square = fits[fits.index].to_numpy()
    own = pd.Series(square.diagonal(), fits.index)
    return own - (square.sum(1) - own) / (len(own) - 1)


def shuffled_labels(context: TableContext, similarities: pd.DataFrame) -> Summary:
    """`similarities` has the `cosine` of a `method`'s `label` of a `node` to each one `named`."""
    context, cells = context.clustered(), []
    for method, row in context.methods.items():
        own = similarities[similarities["method"] == method]
        table = own.pivot(index="node", columns="named", values="cosine")
        if (nodes := len(table)) < 2:
            continue
        cosines = table[table.index].to_numpy()
        matched = pd.Series(cosines.diagonal(), table.index)
        others = (cosines.sum(1) - matched) / (nodes - 1)
        rng = np.random.default_rng(context.seed)
        orders = rng.permuted(np.tile(np.arange(nodes), (context.resamples, 1)), axis=1)
        # The tolerance makes shuffles of identical labels tie, whatever the order of summation.
        as_good = (cosines[orders, np.arange(nodes)].mean(1) >= matched.mean() - 1e-9).sum()
        cells += [
            Cell.count(row, "Nodes", nodes),
            Cell.count(row, "Distinct labels", own["label"].str.casefold().nunique()),
            Cell.of(row, "Own node", context.mean(matched)),
            Cell.of(row, "Shuffled", context.mean(others)),
            Cell.of(row, "Difference", context.mean(matched - others), "interval", signed=True),
            Cell(row, "p", (as_good + 1) / (context.resamples + 1), show="value"),
        ]
    caption = (
        "The cosine of a label to its own node's name, and on average to the other nodes' names. "
        f"p is the share of {context.resamples:,} shuffles across nodes that do as well."
    )
    notes = context.reference_note()
    return context.summary("Shuffled labels", caption, cells, "Method", [similarities], notes)
