"""The archive's files, each verified when it is read, and refused if its layout is unexpected."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from doc2lora_lab.errors import InputError, first_line
from doc2lora_lab.stats.vectors import SearchVectors
from doc2lora_lab.store.artefacts import read_versioned
from doc2lora_lab.store.files import sha256_of, write_json

FORMAT = 1
_T = TypeVar("_T")


def write_index(path: Path, files: Mapping[str, tuple[Path, str]]) -> None:
    """`files` has the place and the SHA-256 of each, by its path in the manifest."""
    entries = {name: [str(place), sha256] for name, (place, sha256) in files.items()}
    write_json(path, {"format": FORMAT, "files": entries})


def described(label: str) -> str:
    """How a table names a model whose outputs come from the archive."""
    return f"{label} (from the authors' archive)"


class Archive:
    def __init__(self, indexes: Iterable[Path]) -> None:
        self._files = {
            name: (Path(place), sha256, index)
            for index in indexes
            for name, (place, sha256) in read_versioned(index, FORMAT)["files"].items()
        }

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def path(self, name: str) -> Path:
        if name not in self:
            raise InputError(f"The archive's manifest does not list {name}.")
        place, sha256, index = self._files[name]
        if not place.is_file() or sha256_of(place) != sha256:
            raise InputError(f"{place} is missing or has changed. Delete {index}, and run again.")
        return place

    def table(self, name: str, columns: Sequence[str]) -> pd.DataFrame:
        """All its columns, which must include these. Those of a CSV file are text."""
        path = self.path(name)
        try:
            table = pd.read_csv(path, dtype=str) if path.suffix == ".csv" else pd.read_parquet(path)
        except ValueError as error:
            raise unexpected(name, f"is no table ({first_line(error)})") from error
        if absent := [column for column in columns if column not in table]:
            raise unexpected(name, f"has no column {absent[0]!r}")
        if table.empty:
            raise unexpected(name, "has no rows")
        return table

    def json(self, name: str, layout: type[_T]) -> _T:
        try:
            return TypeAdapter(layout).validate_json(self.path(name).read_bytes())
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "its top level"
            raise unexpected(name, f"has another layout at {where} ({first['msg']})") from error

    def arrays(self, name: str, *keys: str) -> list[np.ndarray]:
        path = self.path(name)
        try:
            with np.load(path, allow_pickle=False) as file:
                held = {key: file[key] for key in keys if key in file}
        except ValueError as error:
            raise unexpected(name, "holds something other than plain arrays") from error
        if absent := [key for key in keys if key not in held]:
            raise unexpected(name, f"has no array {absent[0]!r}")
        return list(held.values())

    def vectors(self, name: str) -> tuple[pd.Index, SearchVectors]:
        """The papers of a file of S2AND vectors, and those vectors."""
        key = "embeddings" if Path(name).stem.startswith("genes_") else "vecs"
        papers, table = self.arrays(name, "paper_ids", key)
        ids = pd.Index(papers.astype(str), dtype=object)

        def read(wanted: np.ndarray) -> np.ndarray:
            if ((rows := ids.get_indexer(wanted)) < 0).any():
                raise unexpected(name, f"has no vector for paper {wanted[rows.argmin()]}")
            return table[rows]

        return ids, SearchVectors(read, table.shape[1])


def vectors_file(subset: str, stem: str) -> str:
    return f"data/s2and/proc/{subset}/{stem}.npz"


def unexpected(name: str, fault: str) -> InputError:
    return InputError(f"The archive's {name} {fault}, so this version cannot read it.")
