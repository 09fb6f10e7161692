"""A seeded sample of a corpus's texts."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.corpora.texts import render


def sample_texts(corpus: Path, template: str, papers: int, seed: int = 0) -> list[str]:
    """The texts of up to `papers` eligible papers, in the order of their ids."""
    source = Corpus(corpus)
    ids = source.read("papers", ["paper_id"], [("eligible", "==", True)])["paper_id"].to_numpy()
    drawn = np.random.default_rng(seed).permutation(ids)[:papers].tolist()
    chosen = pc.field("paper_id").isin(pa.array(drawn, pa.string()))
    sample = source.read("papers", ["title", "abstract"], chosen)
    return [render(template, *paper) for paper in sample.itertuples(index=False)]
