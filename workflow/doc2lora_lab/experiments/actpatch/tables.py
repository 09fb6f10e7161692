"""The tables of the comparison with ActPatch."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from doc2lora_lab.experiments.actpatch.identification import VARIANT
from doc2lora_lab.experiments.actpatch.scores import IDENTIFIED, MIDPOINTS, SWEPT
from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.errors import pair_names
from doc2lora_lab.experiments.shared.nodes import round_robin
from doc2lora_lab.experiments.shared.nodes.overlap import by_node
from doc2lora_lab.experiments.shared.nodes.panel import Panel
from doc2lora_lab.experiments.shared.scores import read_scores
from doc2lora_lab.stats.summary import Cell, Summary

_LATENT_QA = "LatentQA (the authors could not reproduce it, and report no result)"
_OWN_PROMPT = (
    "The node labels are decoded again, under this comparison's own prompt and token limit, so "
    "their overlap need not be that of Table 4."
)
_POINTS = {0.0: "A", 0.5: "the midpoint", 1.0: "B"}


def summarise(
    context: TableContext, pair_resamples: int, scores: list[Path], summary: Path
) -> None:
    columns = {"identified": IDENTIFIED, "midpoints": MIDPOINTS, "overlap": [], "decisions": []}
    tables = {name: read_scores(scores, name, own) for name, own in columns.items()}
    comparison(context, **tables, pair_resamples=pair_resamples).write(summary)


def summarise_sweep(context: TableContext, scores: list[Path], summary: Path) -> None:
    sweep(context, read_scores(scores, "swept", SWEPT)).write(summary)


def comparison(
    context: TableContext,
    identified: pd.DataFrame,
    midpoints: pd.DataFrame,
    overlap: pd.DataFrame,
    decisions: pd.DataFrame,
    pair_resamples: int,
) -> Summary:
    cells: list[Cell] = []
    for method, label in context.methods.items():
        cells += _identification(context, label, identified[identified["method"] == method])
        by_pair = replace(context, resamples=pair_resamples)
        cells += _gamma(by_pair, label, midpoints[midpoints["method"] == method])
    if len(overlap):
        cells += _nodes(context, "fuzzy overlap", by_node(context, overlap, "overlap"))
    notes = [_chance(int(identified["candidates"].max()))] if len(identified) else []
    if len(decisions):
        panel = Panel.of_round_robin(decisions, context.whole_panel)
        cells += _nodes(context, "judges' win rate", round_robin.win_rates(panel.counted))
        notes += panel.notes()
    caption = (
        "Decoding an embedding against patching a hidden state. Identification ranks a decode's "
        "source among papers of its subfield. γ is how much closer a decode is to both of its "
        "sources than they are to each other."
    )
    notes += [_OWN_PROMPT, context.error_note(), *context.reference_note()] if len(overlap) else []
    scores = [identified, midpoints, overlap, decisions]
    context = replace(context, not_run=(*context.not_run, _LATENT_QA))
    return context.summary("ActPatch", caption, cells, "Measure", scores, notes)


def sweep(context: TableContext, ranks: pd.DataFrame) -> Summary:
    cells = []
    for variant, own in ranks.groupby(VARIANT, sort=False):
        layer, slots, pooling, style = variant
        mrr = context.errors.mean(1 / own["rank"], own["paper"])
        plural = "" if slots == 1 else "s"
        cells.append(
            Cell.of(f"{style}, {pooling}, {slots:.0f} slot{plural}", f"Layer {layer:.0f}", mrr)
        )
    if cells:
        best = max(cell.value or 0 for cell in cells)
        cells = [replace(cell, rank=1) if cell.value == best else cell for cell in cells]
    caption = (
        "The mean reciprocal rank of a decode's source among the sweep's papers. The sweep is "
        "only reported: the comparison uses the settings of the config."
    )
    notes = [_chance(int(ranks["candidates"].max()))] if cells else []
    return context.summary(
        "ActPatch sweep", caption, cells, "Style, pooling, slots", [ranks], notes
    )


def _identification(context: TableContext, label: str, own: pd.DataFrame) -> Iterator[Cell]:
    if own.empty:
        return
    for row, values in {
        "Source ranked first": own["rank"] == 1,
        "Mean reciprocal rank": 1 / own["rank"],
        "Fidelity over the unpatched prompt": own["cosine"] - own["prior"],
    }.items():
        yield Cell.of(row, label, context.errors.mean(values, own["paper"]))
    yield Cell.count("Papers", label, len(own))
    yield Cell.count("Repetitive or very short decodes", label, own["repeats"].sum())
    yield Cell.count("Empty decodes", label, own["empty"].sum())


def _gamma(context: TableContext, label: str, own: pd.DataFrame) -> Iterator[Cell]:
    if own.empty:
        return
    for weight, name in _POINTS.items():
        points = own[own["weight_b"] == weight]
        estimate = context.errors.mean(points["gamma"], pair_names(points))
        yield Cell.of(f"γ at {name}", label, estimate, signed=True)
    middle = own[own["weight_b"] == 0.5]
    for name, pairs in [("All", middle), *middle.groupby("stratum", sort=False)]:
        row = f"{str(name).capitalize()} pairs with γ > 0 at the midpoint, of {len(pairs):,}"
        yield Cell.count(row, label, (pairs["gamma"] > 0).sum())


def _nodes(context: TableContext, measure: str, scores: pd.DataFrame) -> Iterator[Cell]:
    """`scores` are nodes by methods."""
    for method in (method for method in context.methods if method in scores):
        label, others = context.methods[method], scores.drop(columns=method)
        yield Cell.of(f"Node labels, {measure}", label, context.mean(scores[method]))
        if others.shape[1]:
            ahead = (scores[method] - others.max(axis=1) > 1e-9).sum()
            yield Cell.count(f"Nodes won on {measure}, of {len(scores):,}", label, ahead)


def _chance(candidates: int) -> str:
    mrr = (1 / np.arange(1, candidates + 1)).mean()
    return (
        f"By chance, the source is first of {candidates} in {1 / candidates:.1%} of cases, "
        f"with a mean reciprocal rank of {mrr:.3f}."
    )
