"""The paper's own inputs, as a corpus that brings its selection and its nodes' mean points."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.hierarchy import ROOT
from doc2lora_lab.corpora.writer import write_corpus
from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.labeling import walk
from doc2lora_lab.experiments.shared import chosen
from doc2lora_lab.experiments.shared.pairs.sampling import EXAMPLE, EXAMPLE_WEIGHTS, FAR, NEAR
from doc2lora_lab.methods.plans import write_plan
from doc2lora_lab.methods.requests import MEANS, Paper, RequestBuilder
from doc2lora_lab.paper.archive import outputs, printed
from doc2lora_lab.paper.archive.files import Archive, UnusableFileError
from doc2lora_lab.paper.recognition import pacs
from doc2lora_lab.store.files import atomic, sha256_of, write_json
from doc2lora_lab.store.receipts import write_receipt

_NODES, _MEANS = "data/labels/nodes.json", "data/labels/qwen_fullrank_means.npz"
_SAMPLE, _MIDPOINTS = "data/groupc/fidelity/sample.parquet", "data/groupc/psens/psens_fusion.json"
_PAIRS_IN_A_STRATUM = 50
_ATTRIBUTION = (
    "Papers of the American Physical Society, as chosen by Mansuri, Zachariah and Kojaku and "
    "quoted in their archive (https://doi.org/10.5281/zenodo.22842861). The texts are licensed, so "
    "neither they nor the passages that decodes repeat from them are in a bundle or the report."
)


class _Document(BaseModel):
    pid: int
    title: str
    abstract: str


class _Node(BaseModel):
    kind: str
    ref: str
    fid: int | None = None
    docs: list[_Document]
    children: list["_Node"] = []


class _Corner(BaseModel):
    name: str
    lead: str
    words: list[str] | str
    doi: str | None = None


class _Midpoints(BaseModel):
    units: dict[str, object]


def read(indexes: list[Path], manifest: Path, means: Path) -> None:
    reader = _Reader(Archive(indexes))
    reader.read_central()
    reader.read_pairs()
    reader.read_midpoints()
    reader.read_labels()
    with atomic(means) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, **reader.read_means())
    if not reader.papers:
        raise InputError(
            f"None of the paper's inputs can be read: {reader.gaps[chosen.CENTRAL][0]}. "
            f"To run the rest, add `--skip {manifest.parent.name}`."
        )
    tables = {"papers": pa.Table.from_pylist([p._asdict() for p in reader.papers.values()])}
    written = write_corpus(
        manifest.parent, tables, Funnel(), sources=[], attribution=_ATTRIBUTION, licensed=True
    )
    selection = reader.chosen.model_copy(update={"means": sha256_of(means), "gaps": reader.gaps})
    write_json(manifest, written | {chosen.KEY: selection.model_dump(mode="json")})


def plan_walk(
    builders: list[RequestBuilder], scales: list[float], indexes: list[Path], plan: Path
) -> None:
    try:
        walks = outputs.walks(Archive(indexes), "d2l")
    except UnusableFileError as error:
        write_plan(plan, [], not_run=[f"the walk ({error.reason})"])
        return
    texts = {name: each.seed for name, each in walks.items()}
    write_plan(plan, [step for builder in builders for step in walk.plan(builder, texts, scales)])


def read_transform(checkpoint: str, indexes: list[Path], receipt: Path) -> None:
    """If the authors' g_θ is unusable, the tables lose its column and say why."""
    from doc2lora_lab.paper.archive import transforms

    try:
        transforms.load(checkpoint, indexes, receipt)
    except UnusableFileError as error:
        write_receipt(receipt, [], not_run=error.reason)


class _Reader:
    """The files cut a paper's text in different ways, so each use of it has an id of its own."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self.chosen = archive, chosen.Chosen()
        self.papers: dict[str, Paper] = {}
        self.gaps: dict[str, list[str]] = defaultdict(list)

    def read_central(self) -> None:
        with self._part(chosen.CENTRAL):
            pending = [self._archive.json(_NODES, _Node)]
            for node in pending:
                pending += node.children
                code = {"root": ROOT, "field": str(node.fid)}.get(node.kind, node.ref)
                self.chosen.central[code] = [
                    self._add(f"central-{paper.pid}", paper.title, paper.abstract)
                    for paper in node.docs
                ]

    def read_means(self) -> dict[str, np.ndarray]:
        with self._part(MEANS):
            nodes, means = self._archive.arrays(_MEANS, "nodes", "means")
            is_sound = means.ndim == 4 and means.dtype.kind == "f" and np.isfinite(means).all()
            if not is_sound or nodes.shape != means.shape[:1]:
                raise UnusableFileError(_MEANS, "does not hold one point for each node")
            return dict(zip(map(str, nodes), means.astype(np.float32), strict=True))
        return {}

    def read_labels(self) -> None:
        # Labels are scored on the nodes that all methods have, so a gap would cost the others too.
        nodes = [node.code for node in pacs().scored()]
        for method in outputs.LABELS:
            with self._part(method):
                self.chosen.labels[method] = outputs.labels(self._archive, method, nodes)

    def read_pairs(self) -> None:
        for stratum in (NEAR, FAR):
            for number in range(1, _PAIRS_IN_A_STRATUM + 1):
                self._read_pair(stratum, number, outputs.pair_name(stratum, number))
        self._read_pair(EXAMPLE, 1, "CSML_00")
        try:
            self.chosen.example_weights = printed.example_weights(self._archive)
        except UnusableFileError:
            self.chosen.example_weights = list(EXAMPLE_WEIGHTS)

    def read_midpoints(self) -> None:
        with self._part(chosen.MIDPOINTS):
            units = self._archive.json(_MIDPOINTS, _Midpoints).units
            columns = dict.fromkeys(Paper._fields, object)
            sample = self._archive.table(_SAMPLE, columns)[list(columns)].fillna("")
            texts = {str(paper): rest for paper, *rest in sample.astype(str).to_numpy()}
            pairs = [unit.partition("+")[::2] for unit in units]
            if not pairs or any(paper not in texts for pair in pairs for paper in pair):
                raise UnusableFileError(_MIDPOINTS, f"does not name pairs of papers of {_SAMPLE}")
            self.chosen.midpoints = [
                (self._add(f"sample-{a}", *texts[a]), self._add(f"sample-{b}", *texts[b]))
                for a, b in pairs
            ]

    def _read_pair(self, stratum: str, number: int, name: str) -> None:
        with self._part(f"{chosen.PAIRS}.{stratum}.{number}"):
            file, keywords = f"data/pair_axis/corners_pair{name}.json", {}
            for side, corner in self._archive.json(file, outputs.Pair[_Corner]).corners:
                # The parts of `{title}. {abstract}`, so that this template gives the lead again.
                start = len(corner.name.rstrip(".")) if corner.lead.startswith(corner.name) else 0
                title, _, abstract = corner.lead[start:].partition(". ")
                words = [corner.words] if isinstance(corner.words, str) else corner.words
                paper = corner.doi if stratum == EXAMPLE and corner.doi else f"{name}-{side}"
                keywords[self._add(paper, corner.lead[:start] + title, abstract)] = words
                if stratum == EXAMPLE:  # The paper prints these two.
                    self.chosen.public_titles[paper] = corner.name
            pair = chosen.ChosenPair(stratum=stratum, number=number, keywords=keywords)
            self.chosen.pairs.append(pair)

    def _add(self, paper: str, title: str, abstract: str) -> str:
        self.papers[paper] = Paper(paper, title, abstract)
        return paper

    @contextmanager
    def _part(self, part: str) -> Iterator[None]:
        try:
            yield
        except UnusableFileError as error:
            self.gaps[part].append(error.reason)
