"""What the commands do with one's own papers, in Python. Import the classes from `doc2lora_lab`."""

import tempfile
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from doc2lora_lab.errors import InputError
from doc2lora_lab.explore.clusters import components, find_clusters
from doc2lora_lab.explore.labeling import Labeling, Method, Steering
from doc2lora_lab.explore.search import WORDS, ranked
from doc2lora_lab.session import Session

File = str | PathLike[str]


class Papers:
    """Your papers in one space, on the same cache as the commands.

    `source` is a file, several files or a DataFrame, whose columns are matched as a file's are. The
    other arguments are the commands' options of the same names.
    """

    def __init__(
        self,
        source: File | Iterable[File] | pd.DataFrame,
        *,
        space: str | None = None,
        checkpoint: str | None = None,
        config: File | Iterable[File] = (),
        adapted: bool = False,
        workdir: File = ".",
    ) -> None:
        if isinstance(source, pd.DataFrame):
            self._folder = tempfile.TemporaryDirectory(prefix="doc2lora-lab-")
            source = _written(source, Path(self._folder.name, "DataFrame.jsonl"))
        if not (files := _paths(source)):
            raise InputError("The list of files is empty.")
        self._session = Session(
            "vectors", files, checkpoint, _paths(config), space, Path(workdir), adapted
        )
        with self._session.working() as encoder:
            self._papers = encoder.papers()

    def __len__(self) -> int:
        return len(self._papers.ids)

    def __repr__(self) -> str:
        return (
            f"<{len(self):,} papers of {self._papers.name} in {self._session.choice.space.label}>"
        )

    @property
    def table(self) -> pd.DataFrame:
        """The papers as they were read, by `paper_id`."""
        corpus = self._papers.corpus
        table = corpus.read("papers").drop(columns="eligible").set_index("paper_id")
        authors = corpus.read("authorships").groupby("paper_id")["author_id"].agg(list)
        table = table.astype({"year": "Int64", "month": "Int64"})
        return table.assign(journal=corpus.primary_topics("journal"), authors=authors)

    def embed(self) -> pd.DataFrame:
        """Unit vectors, in the rows of `table`."""
        with self._session.working() as encoder:
            vectors = encoder.vectors(self._papers)(self._papers.ids)
        return pd.DataFrame(vectors, self._papers.table.index)

    def search(
        self, queries: str | Iterable[str], top: int = 10, words: float = WORDS
    ) -> pd.DataFrame:
        """The best matches. For a list of queries, the first column says whose they are."""
        asked = [queries] if isinstance(queries, str) else list(queries)
        with self._session.working() as encoder:
            found = ranked(encoder, self._papers, asked, top, words)
        return found.drop(columns="query") if isinstance(queries, str) else found

    def cluster(self, clusters: int) -> pd.DataFrame:
        """Each paper's `group` and `title`, in the rows of `table`. `label` finds the same."""
        ids = self._papers.ids
        self._papers.require_at_least(clusters)
        with self._session.working() as encoder:
            groups = find_clusters(ids, components(ids, encoder.vectors(self._papers)), clusters)
        group_of = {paper: group for group, members in groups.items() for paper in members}
        return self._papers.table.assign(group=[group_of[p] for p in ids])[["group", "title"]]

    def label(
        self,
        *,
        by: str | None = None,
        clusters: int | None = None,
        top: int | None = None,
        method: Method | None = None,
        scale: float = 1.0,
        prompt: str | None = None,
        max_new_tokens: int | None = None,
        map: File | None = None,
    ) -> pd.DataFrame:
        """A row for each value of the column `by`, or for each of so many `clusters`."""
        picture = None if map is None else Path(map).absolute()
        with self._session.working() as encoder:
            papers = self._papers if by is None else encoder.papers(by)
            steering = Steering(scale, prompt, max_new_tokens)
            labeling = Labeling(encoder, papers, clusters, top, method, steering)
            if picture:
                labeling.write_map(picture)
            return labeling.table()


class SearchEncoder(TransformerMixin, BaseEstimator):
    """The search vectors of any texts, as sentence-transformers and scikit-learn ask for them."""

    def __init__(
        self,
        space: str | None = None,
        *,
        checkpoint: str | None = None,
        config: File | Sequence[File] = (),
        adapted: bool = False,
        workdir: File = ".",
    ) -> None:
        self.space, self.checkpoint, self.config = space, checkpoint, config
        self.adapted, self.workdir = adapted, workdir
        self._loaded: tuple[dict[str, Any], Session] | None = None

    def encode(self, sentences: str | Iterable[str], **_: Any) -> np.ndarray:
        """Unit vectors [texts, width], or one for a single text. Texts are embedded as given."""
        from doc2lora_lab.models.points import checked_texts

        if isinstance(sentences, str):
            return self.encode([sentences])[0]
        if not self._loaded or self._loaded[0] != self.get_params():
            options = (self.checkpoint, _paths(self.config), self.space, Path(self.workdir))
            self._loaded = self.get_params(), Session("queries", [], *options, self.adapted)
        with self._loaded[1].working() as encoder:
            return encoder.encode(checked_texts(list(sentences)))

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """There is nothing to learn."""
        return self

    def transform(self, X: Iterable[str]) -> np.ndarray:
        return self.encode(X)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __getstate__(self) -> dict[str, Any]:
        # A saved pipeline loads the model again.
        return vars(self) | {"_loaded": None}


def _paths(files: File | Iterable[File]) -> list[Path]:
    return [Path(files)] if isinstance(files, str | PathLike) else list(map(Path, files))


def _written(frame: pd.DataFrame, path: Path) -> Path:
    """JSON Lines, unlike Parquet, takes a column of mixed types."""
    if frame.index.name is not None and frame.index.name not in frame:
        frame = frame.reset_index()
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The DataFrame has two columns named {twice!r}. Rename or remove one.")
    frame.to_json(path, orient="records", lines=True, date_format="iso", default_handler=str)
    return path
