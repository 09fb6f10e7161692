"""The selection that comes with a corpus of chosen papers, in place of drawing one from it."""

import io
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.errors import InputError
from doc2lora_lab.store.files import sha256_of

KEY, MEANS_FILE = "chosen", "means.npz"
"""Its key in `corpus.json`, and the file beside that which has each node's mean point."""
CENTRAL, PAIRS, MIDPOINTS = "central", "pairs", "midpoints"


class ChosenPair(BaseModel):
    stratum: str
    number: int
    keywords: dict[str, list[str]]
    """The keywords of papers A and B, by their ids."""


class Chosen(BaseModel):
    central: dict[str, list[str]] = {}
    """By node, its most central papers, nearest first."""
    means: str = ""
    """The SHA-256 of `MEANS_FILE`."""
    labels: dict[str, dict[str, str]] = {}
    """The authors' labels, by method and node."""
    pairs: list[ChosenPair] = []
    example_weights: list[float] = []
    public_titles: dict[str, str] = {}
    """By id, the titles that may be shown although the texts are licensed."""
    midpoints: list[tuple[str, str]] = []
    gaps: dict[str, list[str]] = {}
    """Why a part is lacking: `CENTRAL`, one of the `PAIRS`, `MIDPOINTS`, or what is `given`."""

    @classmethod
    def of(cls, corpus: Path) -> "Chosen | None":
        written = Corpus(corpus).manifest.get(KEY)
        return None if written is None else cls.model_validate(written)

    def read_means(self, corpus: Path) -> dict[str, bytes]:
        """Each node's mean point, as the content of an .npy file."""
        if sha256_of(path := corpus.with_name(MEANS_FILE)) != self.means:
            raise InputError(f"{path} has changed. Delete {corpus}, and run again.")
        points = {}
        with np.load(path) as file:
            for node, mean in file.items():
                np.save(content := io.BytesIO(), mean)
                points[node] = content.getvalue()
        return points
