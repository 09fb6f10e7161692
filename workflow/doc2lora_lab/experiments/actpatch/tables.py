"""The tables of the comparison with ActPatch."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from doc2lora_lab.experiments.actpatch.identification import VARIANT
from doc2lora_lab.experiments.labeling import round_robin
from doc2lora_lab.experiments.labeling.label_tables import by_node
from doc2lora_lab.experiments.labeling.study import Study
from doc2lora_lab.stats.bootstrap import bootstrap_mean
from doc2lora_lab.stats.summary import Cell, Summary

_LATENT_QA = "LatentQA (the authors could not reproduce it, and report no result)"
_POINTS = {0.0: "A", 0.5: "the midpoint", 1.0: "B"}


def comparison(
    study: Study,
    identified: pd.DataFrame,
    midpoints: pd.DataFrame,
    overlap: pd.DataFrame,
    decisions: pd.DataFrame,
    pair_resamples: int,
) -> Summary:
    cells: list[Cell] = []
    for method, label in study.methods.items():
        cells += _identification(study, label, identified[identified["method"] == method])
        by_pair = replace(study, resamples=pair_resamples)
        cells += _gamma(by_pair, label, midpoints[midpoints["method"] == method])
    if len(overlap):
        cells += _nodes(study, "fuzzy overlap", by_node(study, overlap, "overlap"))
    if len(decisions):
        cells += _nodes(study, "judges' win rate", round_robin.win_rates(decisions))
    caption = (
        "Decoding an embedding against patching a hidden state. Identification ranks a decode's "
        "source among papers of its subfield. γ is how much closer a decode is to both of its "
        "sources than they are to each other."
    )
    notes = [_chance(int(identified["candidates"].max()))] if len(identified) else []
    notes += study.reference_note() if len(overlap) else []
    scores = [identified, midpoints, overlap, decisions]
    study = replace(study, not_run=(*study.not_run, _LATENT_QA))
    return study.summary("ActPatch", caption, cells, "Measure", scores, notes)


def sweep(study: Study, ranks: pd.DataFrame) -> Summary:
    cells = []
    for variant, own in ranks.groupby(VARIANT, sort=False):
        layer, slots, pooling, style = variant
        mrr = bootstrap_mean(1 / own["rank"], study.resamples, study.seed)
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
    return study.summary("ActPatch sweep", caption, cells, "Style, pooling, slots", [ranks], notes)


def _identification(study: Study, label: str, own: pd.DataFrame) -> Iterator[Cell]:
    if own.empty:
        return
    for row, values in {
        "Source ranked first": own["rank"] == 1,
        "Mean reciprocal rank": 1 / own["rank"],
        "Fidelity over the unpatched prompt": own["cosine"] - own["prior"],
    }.items():
        yield Cell.of(row, label, bootstrap_mean(values, study.resamples, study.seed))
    yield Cell.count("Papers", label, len(own))
    yield Cell.count("Repetitive or very short decodes", label, own["repeats"].sum())
    yield Cell.count("Empty decodes", label, own["empty"].sum())


def _gamma(study: Study, label: str, own: pd.DataFrame) -> Iterator[Cell]:
    if own.empty:
        return
    for weight, name in _POINTS.items():
        values = own.loc[own["weight_b"] == weight, "gamma"]
        estimate = bootstrap_mean(values, study.resamples, study.seed)
        yield Cell.of(f"γ at {name}", label, estimate, signed=True)
    middle = own[own["weight_b"] == 0.5]
    for name, pairs in [("All", middle), *middle.groupby("stratum", sort=False)]:
        row = f"{str(name).capitalize()} pairs with γ > 0 at the midpoint, of {len(pairs):,}"
        yield Cell.count(row, label, (pairs["gamma"] > 0).sum())


def _nodes(study: Study, measure: str, scores: pd.DataFrame) -> Iterator[Cell]:
    """`scores` are nodes by methods."""
    for method in (method for method in study.methods if method in scores):
        label, others = study.methods[method], scores.drop(columns=method)
        yield Cell.of(f"Node labels, {measure}", label, study.mean(scores[method]))
        if others.shape[1]:
            ahead = (scores[method] - others.max(axis=1) > 1e-9).sum()
            yield Cell.count(f"Nodes won on {measure}, of {len(scores):,}", label, ahead)


def _chance(candidates: int) -> str:
    mrr = (1 / np.arange(1, candidates + 1)).mean()
    return (
        f"By chance, the source is first of {candidates} in {1 / candidates:.1%} of cases, "
        f"with a mean reciprocal rank of {mrr:.3f}."
    )
