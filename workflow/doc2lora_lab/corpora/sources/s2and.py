"""S2AND's author-name disambiguation sets, from the files of its JSON release."""

import gzip
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.readers.array_pickles import read_keyed_matrix
from doc2lora_lab.corpora.readers.records import check_size
from doc2lora_lab.corpora.readers.table_formats import readable
from doc2lora_lab.corpora.sources.s2and_files import VECTORS, find_files, parts
from doc2lora_lab.corpora.tables import SCHEMAS
from doc2lora_lab.corpora.writer import write_corpus
from doc2lora_lab.errors import InputError

_MAX_JSON_BYTES = 4096 * 2**20
_ATTRIBUTION = (
    "S2AND: Subramanian, King, Downey and Feldman (2021), S2AND: A Benchmark and Evaluation System "
    "for Author Name Disambiguation. Open Data Commons Attribution licence (ODC-BY)."
)


def read_s2and(
    folder: Path,
    destination: Path,
    *,
    subset: str,
    block: str = "block",
    vectors: bool = True,
    attribution: str | None = None,
) -> dict[str, Any]:
    """Write the corpus of the subset in `folder`, with SPECTER vectors if they are there."""
    files = find_files(folder, subset, vectors)
    if missing := [f"{subset}_{part}" for part in parts(vectors=False) if part not in files]:
        raise InputError(
            f"{folder} has no {' and no '.join(missing)}, neither in it nor under {subset}/. "
            "Complete the folder, or leave out `folder` to have the subset downloaded."
        )
    funnel = Funnel()
    signatures = read_signatures(files["signatures.json"], files["clusters.json"], funnel, block)
    signed = set(signatures["paper_id"].to_pylist())
    tables = {"papers": _papers(files["papers.json"], signed, funnel), "signatures": signatures}
    if VECTORS in files:
        tables["vectors"] = _vectors(files[VECTORS], signed, funnel)
        tables["papers"] = _eligible_with(tables["vectors"], tables["papers"])
    sources, credit = list(files.values()), attribution or _ATTRIBUTION
    return write_corpus(destination, tables, funnel, sources=sources, attribution=credit)


def read_signatures(
    signatures: Path, clusters: Path, funnel: Funnel, block: str = "block"
) -> pa.Table:
    """Each signature with its paper, its `block` (or `given_block`) and its gold cluster."""
    members = _records(clusters, funnel, lambda record: list(record["signature_ids"]))
    gold: dict[str, str] = {}
    for cluster, ids in members.items():
        for signature in map(str, ids):
            if gold.setdefault(signature, cluster) != cluster:
                raise InputError(
                    f"{clusters.name} puts signature {signature} in both {gold[signature]} and "
                    f"{cluster}. Keep it in one cluster."
                )

    def parse(record: dict[str, Any]) -> dict[str, str | None]:
        return {"paper_id": str(record["paper_id"]), "block": _text(record["author_info"][block])}

    rows = [
        row | {"signature_id": signature, "cluster_id": gold.get(signature)}
        for signature, row in _records(signatures, funnel, parse).items()
    ]
    return pa.Table.from_pylist(rows, SCHEMAS["signatures"])


def _papers(path: Path, signed: set[str], funnel: Funnel) -> pa.Table:
    def parse(record: dict[str, Any]) -> dict[str, Any]:
        year = record.get("year")
        return {
            "title": _text(record["title"]),
            "abstract": _text(record.get("abstract")),
            "year": int(year) if isinstance(year, int | float) and 0 < year < 10_000 else None,
        }

    papers = _records(path, funnel, parse)
    # The release also lists the papers that these cite.
    rows = [row | {"paper_id": paper} for paper, row in papers.items() if paper in signed]
    funnel.drop(_stage(path), "no signature", len(papers) - len(rows))
    return pa.Table.from_pylist(rows, SCHEMAS["papers"])


def _eligible_with(vectors: pa.Table, papers: pa.Table) -> pa.Table:
    """Every space embeds the same papers, so one without a distributed vector is left out."""
    rows = zip(vectors["paper_id"].to_pylist(), vectors["vector"].to_numpy(), strict=True)
    covered = {paper for paper, vector in rows if np.isfinite(vector).all()}
    eligible = [not covered or paper in covered for paper in papers["paper_id"].to_pylist()]
    return papers.drop_columns("eligible").append_column("eligible", pa.array(eligible, pa.bool_()))


def _vectors(path: Path, signed: set[str], funnel: Funnel) -> pa.Table:
    matrix, keys = read_keyed_matrix(path)
    rows = [row for row, key in enumerate(keys) if key in signed]
    funnel.read(_stage(path), len(keys))
    funnel.drop(_stage(path), "no signature", len(keys) - len(rows))
    offsets = np.arange(len(rows) + 1, dtype=np.int32) * matrix.shape[1]
    vectors = pa.ListArray.from_arrays(offsets, matrix[rows].ravel())
    return pa.table([[keys[row] for row in rows], vectors], SCHEMAS["vectors"])


def _records(path: Path, funnel: Funnel, parse: Callable[[Any], Any]) -> dict[str, Any]:
    """The file's records by id, parsed. One that lacks a field is rejected."""
    opener: Any = gzip.open if path.suffix == ".gz" else open
    try:
        with readable(path, "JSON"), opener(path, "rb") as stream:
            # Seeking finds a gzipped file's size without holding what it unpacks to.
            stream.seek(_MAX_JSON_BYTES)
            check_size(_MAX_JSON_BYTES + len(stream.read(1)), str(path), _MAX_JSON_BYTES)
            stream.seek(0)
            records = json.load(stream, object_hook=_slim)
        entries = records.items()
    except InputError:
        raise
    except (ValueError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a JSON object of records by id ({error}). Download it again."
        ) from error
    funnel.read(_stage(path), len(records))
    parsed = {}
    for key, record in entries:
        try:
            parsed[key] = parse(record)
        except (KeyError, TypeError, AttributeError):
            funnel.reject(_stage(path), "malformed record", path.name, key)
    if not parsed:
        raise InputError(
            f"{path} has no record in S2AND's layout. Check that it is the right file."
        )
    return parsed


def _slim(record: dict[str, Any]) -> dict[str, Any]:
    """Author and reference lists are most of a papers file, and would fill memory."""
    if "title" in record:
        return {key: record.get(key) for key in ("title", "abstract", "year")}
    return record


def _stage(path: Path) -> str:
    return path.name.removesuffix(".gz")


def _text(value: str | None) -> str | None:
    # JSON may hold half of a surrogate pair, which UTF-8 cannot.
    return None if value is None else value.encode(errors="replace").decode()
