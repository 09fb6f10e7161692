"""Does pooling the rank rows keep the order of similarities?"""

from pathlib import Path

import numpy as np

from doc2lora_lab.corpora.samples import sample_texts
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.stages.keys.embeddings import VERSION, Embedding
from doc2lora_lab.stages.models import as_recorded, description, identity, runtime, tolerance_of
from doc2lora_lab.stats.summary import Cell, Summary
from doc2lora_lab.stats.vectors import normalise
from doc2lora_lab.store.agreement import TEXTS, distance, spread
from doc2lora_lab.store.artefacts import Artefact
from doc2lora_lab.store.code import code_digest
from doc2lora_lab.store.files import digest_of
from doc2lora_lab.store.locks import lock_missing
from doc2lora_lab.store.receipts import read_receipt, verified_artefacts, write_receipt
from doc2lora_lab.store.rechecks import recheck, unchecked

_COSINES = "cosines.npy"
_MIN_PAPERS = 3


def compare(
    embedding: Embedding,
    papers: int,
    seed: int,
    device: str,
    corpus: Path,
    model: Path,
    receipt: Path,
) -> None:
    """Store the cosines [2, pairs] of a sample of papers: at full rank, then pooled."""
    artefact, texts = sampled(embedding, papers, seed, corpus, model)
    if len(texts) < _MIN_PAPERS:
        write_receipt(receipt, [], not_run=f"it has fewer than {_MIN_PAPERS} papers")
        return
    code = code_digest(__name__, embedding.space)
    if unchecked([artefact], code) or not artefact.exists():
        recorded = as_recorded(embedding.space, model)
        space = recorded.load(device)

        def cosines(some: list[str]) -> np.ndarray:
            full = space.embed(some, embedding.max_tokens)
            units = [normalise(z.flatten(1).numpy().copy()) for z in (full, space.pool(full))]
            return np.array([(unit @ unit.T)[np.triu_indices(len(some), 1)] for unit in units])

        def agree(_: list[Artefact]) -> bool:
            artefact.require_sound()
            rows = spread(list(map(len, texts)), TEXTS)
            pairs = np.isin(np.triu_indices(len(texts), 1), rows).all(axis=0)
            stored = np.load(artefact.folder / _COSINES)[:, pairs]
            # Cosines may all be near 1, where a share of their size would hide any change.
            apart = distance(1 - stored, 1 - cosines([texts[row] for row in rows]))
            return apart <= tolerance_of(embedding.space, device)(artefact.manifest())

        recheck(STORE, [artefact], code, agree, f"the cosines of {embedding.space.label}")
        with lock_missing(STORE, [artefact]) as missing:
            if missing:
                notes = runtime(recorded, device)
                with artefact.create(rows=len(texts), code=code, **notes) as folder:
                    np.save(folder / _COSINES, cosines(texts))
    write_receipt(receipt, [artefact], model=description(model))


def sampled(
    embedding: Embedding, papers: int, seed: int, corpus: Path, model: Path
) -> tuple[Artefact, list[str]]:
    """Where the cosines are kept, and the texts that they compare."""
    texts = sample_texts(corpus, embedding.template, papers, seed)
    parts = {
        "model": identity(model),
        "max_tokens": embedding.max_tokens,
        "texts": digest_of(texts),
    }
    return STORE.artefact("pooling", {"version": VERSION, **parts}), texts


def summary_of(corpora: list[str]) -> Summary:
    """The table's title and caption, for the caller to add cells to."""
    caption = "Spearman correlation between papers' pairwise cosines at full rank and pooled."
    return Summary("Pooling", caption, [], "Space", corpora)


def summarise(labels: list[tuple[str, str]], receipts: list[Path], summary: Path) -> None:
    from scipy.stats import spearmanr

    table = summary_of([])
    for (space, corpus), receipt in zip(labels, receipts, strict=True):
        if reason := read_receipt(receipt).get("not_run"):
            table.not_run.append(f"{corpus} ({reason})")
            continue
        (artefact,) = verified_artefacts(STORE, [receipt])
        correlation = spearmanr(*np.load(artefact.folder / _COSINES)).statistic
        table.cells.append(Cell(space, corpus, correlation, n=artefact.manifest()["rows"]))
        table.corpora.append(corpus)
        table.models.append(read_receipt(receipt)["model"])
    if not receipts:
        table.not_run.append("no space with rank rows is scored on a field benchmark")
    table.write(summary)
