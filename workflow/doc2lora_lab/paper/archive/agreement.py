"""Whether our code gives the authors' outputs: their labels, walks, curves and S2AND vectors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.shared.nodes.overlap import BARE, fuzzy_overlap
from doc2lora_lab.experiments.shared.pairs.sampling import FAR, NEAR
from doc2lora_lab.experiments.shared.pairs.series import COPY_RATE, POSITION
from doc2lora_lab.paper.archive import outputs
from doc2lora_lab.paper.archive.files import Archive, Gaps, UnusableFileError, vectors_file
from doc2lora_lab.rendering.tables import decimal
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.stages.generations import write_table
from doc2lora_lab.stages.models import description
from doc2lora_lab.stats.summary import Cell, Summary, shortened
from doc2lora_lab.stats.vectors import normalise
from doc2lora_lab.store.receipts import verified_artefacts
from doc2lora_lab.store.shards import Embeddings

_PAPERS = 2000
_CHARACTERS = 58
"""As much of a label as the paper prints."""
_THEIRS = "{}, the authors'"
_ROUNDING = "Another GPU rounds otherwise, which can change a few."
_Methods = dict[str, tuple[str, str]]
"""By name, the kind and the label of each of the run's."""


def summarise(
    name: str,
    methods: _Methods,
    not_run: list[str],
    summary: Path,
    ours: Sequence[Path] = (),
    indexes: Sequence[Path] = (),
) -> None:
    title, caption, header, kinds, add = _TABLES[name]
    table = Summary(title, caption, [], header, not_run=not_run)
    for rows in map(pd.read_parquet, ours):
        table.not_run += rows.attrs.get("not_run", [])
        for method, (kind, label) in methods.items():
            if kind in kinds and len(own := rows[rows["method"] == method]):
                table.models.append(own["model"].iloc[0])
                with (gaps := Gaps()).of(f"the authors' side of {label}"):
                    add(table, Archive(indexes), kind, label, own)
                table.not_run += gaps.lines()
    table.write(summary)


def _add_labels(table: Summary, archive: Archive, kind: str, label: str, own: pd.DataFrame) -> None:
    theirs = outputs.labels(archive, kind)
    both = [(n, text, theirs[n]) for n, text in own[["node", "text"]].to_numpy() if n in theirs]
    for node, *texts in both:
        for column, text in zip([label, _THEIRS.format(label)], texts, strict=True):
            table.cells.append(Cell(node, column, text=shortened(text, _CHARACTERS)))
    _count(table, label, [texts for _, *texts in both])


def _add_walk(table: Summary, archive: Archive, kind: str, label: str, own: pd.DataFrame) -> None:
    walks, both = outputs.walks(archive, kind), []
    theirs = {(name, step.alpha): step.label for name, walk in walks.items() for step in walk.steps}
    for document, scale, text in own[["document", "scale", "text"]].to_numpy():
        if (document, scale) in theirs:
            both.append([text, theirs[document, scale]])
            for row, shown in zip([label, _THEIRS.format(label)], both[-1], strict=True):
                table.cells.append(Cell(f"{row}, {scale:g}", document, text=shown))
    _count(table, label, both)


def _add_curves(table: Summary, archive: Archive, kind: str, label: str, own: pd.DataFrame) -> None:
    for stratum in (NEAR, FAR):
        decodes = own[(own["stratum"] == stratum) & own["counts"]]
        places = [
            (outputs.pair_name(stratum, pair), round(weight, 4))
            for pair, weight in zip(decodes["pair"], decodes["weight_b"], strict=True)
        ]
        for heading, measure in {POSITION: "position", COPY_RATE: "copy_rate"}.items():
            row = f"{heading}, {stratum}, {label}"
            with (gaps := Gaps()).of(_THEIRS.format(row)):
                theirs = outputs.curve(archive, kind, measure, stratum).to_dict()
                both = decodes.assign(theirs=[theirs.get(place, np.nan) for place in places])
                both = both.dropna(subset="theirs")
                for name, column in {row: measure, _THEIRS.format(row): "theirs"}.items():
                    table.cells += [
                        Cell(name, f"{weight:.4g}", values.mean(), n=len(values), show="value")
                        for weight, values in both.groupby("weight_b")[column]
                    ]
                if len(both):
                    apart = (both[measure] - both["theirs"]).abs().mean()
                    table.cells.append(Cell(row, "Apart", apart, n=len(both), show="value"))
            table.not_run += gaps.lines()


def _count(table: Summary, label: str, both: list[list[str]]) -> None:
    if both:
        same = sum(ours.split() == theirs.split() for ours, theirs in both)
        overlap = np.mean([fuzzy_overlap(ours, theirs, BARE) for ours, theirs in both])
        table.caption += (
            f" {label} gives {same} of the {len(both)} letter for letter, with a mean fuzzy "
            f"overlap of {decimal(float(overlap))}."
        )


_TABLES = {
    "authors_labels": (
        "Node labels, beside the authors'",
        f"The labels of the authors' own mean points and central papers. {_ROUNDING}",
        *("Node", outputs.LABELS, _add_labels),
    ),
    "authors_walk": (
        "The walk, beside the authors'",
        f"What the authors' documents decode to when their points are scaled by α. {_ROUNDING}",
        *("Method, α", outputs.WALKS, _add_walk),
    ),
    "authors_curves": (
        "Mixing curves, beside the authors'",
        "Means at each weight on paper B, over the decodes that both runs have. Apart is the mean "
        "absolute difference between the two decodes of one mixture.",
        *("Curve", outputs.CURVES, _add_curves),
    ),
}


def compare_vectors(
    theirs: str,
    subset: str,
    labels: tuple[str, str],
    model: Path,
    embeddings: list[Path],
    indexes: list[Path],
    scores: Path,
) -> None:
    """For a sample of the papers. `labels` are those of the space and the corpus."""
    name = vectors_file(subset, "genes_qwen" if theirs == "qwen3" else theirs)
    try:
        ids, vectors = Archive(indexes).vectors(name)
    except UnusableFileError as error:
        write_table(pd.DataFrame(), scores, not_run=[f"{': '.join(labels)} ({error.reason})"])
        return
    stored = Embeddings(verified_artefacts(STORE, embeddings))
    shared = np.sort(ids[ids.isin(set(stored.ids))].to_numpy())
    if len(shared) < 2 or vectors.width != np.prod(stored.shape):
        raise InputError(
            f"{labels[0]} on {labels[1]} does not have the papers and width of the archive's "
            f"{name}. Check which model `archive.compare` says that it is."
        )
    papers = np.random.default_rng(0).permutation(shared)[:_PAPERS]
    ours = normalise(stored.take(papers).reshape(len(papers), -1).astype(np.float32))
    cosines = {
        column: np.einsum("ij,ij->i", ours, vectors(np.roll(papers, shift)))
        for column, shift in {"cosine": 0, "to_another": 1}.items()
    }
    table = pd.DataFrame({"paper_id": papers, **cosines})
    write_table(table, scores, labels=labels, model=description(model))


def summarise_vectors(not_run: list[str], scores: list[Path], summary: Path) -> None:
    caption = (
        "The cosine of this run's vector of a paper to the authors' vector of the same paper, "
        "which should be close to 1, and to their vector of another paper."
    )
    table = Summary("The authors' vectors", caption, [], "Space and corpus", not_run=not_run)
    for cosines in map(pd.read_parquet, scores):
        if cosines.empty:
            table.not_run += cosines.attrs["not_run"]
            continue
        row = ": ".join(cosines.attrs["labels"])
        table.cells += [
            Cell.count(row, "Papers", len(cosines)),
            Cell(row, "Mean", cosines["cosine"].mean(), show="value"),
            Cell(row, "Lowest", cosines["cosine"].min(), show="value"),
            Cell(row, "To another paper", cosines["to_another"].mean(), show="value"),
        ]
        table.models.append(cosines.attrs["model"])
        table.corpora.append(cosines.attrs["labels"][1])
    table.write(summary)
