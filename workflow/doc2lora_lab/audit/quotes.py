"""Keeps the papers' texts out of a bundle's files, also where a decode repeats them."""

import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.methods.withholding import Passages, copied, without

_SOURCE_TEXT = {"titles"}
"""The columns in which questions, and so verdicts, quote papers."""


def quoted_passages(generations: Iterable[Path], corpora: Iterable[Corpus]) -> Passages:
    """The passages that decodes repeat from any abstract, since a decoder may know them all."""
    tables = (table for table in map(pq.read_table, generations) if "raw" in table.column_names)
    decodes = {text for table in tables for text in table["raw"].to_pylist() if text}

    def abstracts() -> Iterator[str]:
        for corpus in corpora:
            for batch in pq.ParquetFile(corpus.path("papers")).iter_batches(columns=["abstract"]):
                yield from filter(None, batch["abstract"].to_pylist())

    return copied(decodes, abstracts()) if decodes else set()


def without_quotes(path: Path, passages: Passages) -> bytes:
    """The bytes of a table or a JSON file without the passages, unchanged if it quotes none."""
    if path.suffix == ".parquet" and (passages or _SOURCE_TEXT & set(pq.read_schema(path).names)):
        table = pq.ParquetFile(path).read()
        if not (kept := _table_without(table, passages)).equals(table):
            pq.write_table(kept, stream := io.BytesIO())
            return stream.getvalue()
    data = path.read_bytes()
    if path.suffix == ".json" and passages:
        whole = json.loads(data)
        if (cut := _json_without(whole, passages)) != whole:
            return json.dumps(cut, indent=1, ensure_ascii=False).encode()
    return data


def _table_without(table: pa.Table, passages: Passages) -> pa.Table:
    table = table.drop_columns(list(_SOURCE_TEXT & set(table.column_names)))
    for position, field in enumerate(table.schema):
        if passages and field.type in (pa.string(), pa.large_string()):
            whole = table[position].unique()
            cut = pa.array([text and without(text, passages) for text in whole.to_pylist()])
            column = cut.cast(field.type).take(pc.index_in(table[position], whole))
            table = table.set_column(position, field, column)
    return table


def _json_without(value: Any, passages: Passages) -> Any:
    if isinstance(value, dict):
        return {key: _json_without(item, passages) for key, item in value.items()}
    if isinstance(value, list):
        return [_json_without(item, passages) for item in value]
    return without(value, passages) if isinstance(value, str) else value
