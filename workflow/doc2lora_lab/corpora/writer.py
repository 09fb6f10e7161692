"""The one place that puts a reader's rows into canonical form and writes a corpus."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from doc2lora_lab.corpora.database import MEMORY_MB, database
from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.identifiers import bare_doi_sql
from doc2lora_lab.corpora.tables import FORMAT, SCHEMAS
from doc2lora_lab.errors import InputError
from doc2lora_lab.store.files import atomic, sha256_of, write_json

# Rows in memory, a Parquet file or several, or a query on the reader's own connection.
Rows: TypeAlias = pa.Table | Path | Sequence[Path] | duckdb.DuckDBPyRelation

# A slice of a field cites tens of millions of papers outside it. All are counted; these are listed.
_LOCATED_PER_REASON = 10_000
_ROWS_PER_GROUP = 32_768
_SQL_TYPES = {
    pa.string(): "VARCHAR",
    pa.int32(): "INTEGER",
    pa.bool_(): "BOOLEAN",
    pa.list_(pa.float32()): "FLOAT[]",
}


class _Form(NamedTuple):
    """What makes a table canonical."""

    key: str  # the columns that identify a row
    faults: dict[str, str]  # reason -> SQL condition; a row is counted under the first it meets
    prefer: str = ""  # orders the rows that share a key; the first is kept
    repeats: bool = False


def _outside(*columns: str) -> str:
    return " OR ".join(f"{column} NOT IN (SELECT paper_id FROM papers)" for column in columns)


def _missing(*columns: str) -> str:
    return " OR ".join(f"{column} IS NULL" for column in columns)


_TUPLE = SCHEMAS["tuples"].names
_FORMS = {
    "papers": _Form(
        "paper_id",
        {"no id": _missing("paper_id")},
        prefer="eligible DESC, length(abstract) DESC, title, abstract, year, month, doi",
    ),
    "authorships": _Form(
        "paper_id, author_id",
        {"no id": _missing("paper_id", "author_id"), "unknown paper": _outside("paper_id")},
    ),
    "citations": _Form(
        "citing, cited",
        {
            "no id": _missing("citing", "cited"),
            "paper outside the corpus": _outside("citing", "cited"),
            "self-citation": "citing = cited",
        },
    ),
    "topics": _Form(
        "scheme, paper_id, topic",
        {"blank": _missing("scheme", "paper_id", "topic"), "unknown paper": _outside("paper_id")},
        prefer="rank",
    ),
    "signatures": _Form(
        "signature_id",
        {
            "no id": _missing("signature_id", "paper_id"),
            "no block": _missing("block"),
            "no gold cluster": _missing("cluster_id"),
            "unknown paper": _outside("paper_id"),
        },
        prefer="paper_id, block, cluster_id",
    ),
    # Tuples are drawn with replacement, so a repeat carries weight.
    "tuples": _Form(
        ", ".join(_TUPLE),
        {"no id": _missing(*_TUPLE), "unknown paper": _outside(*_TUPLE)},
        repeats=True,
    ),
    "vectors": _Form(
        "paper_id",
        {
            "no id": _missing("paper_id"),
            "unknown paper": _outside("paper_id"),
            "not finite": "NOT coalesce(isfinite(list_sum(vector)), false)",
        },
        prefer="vector",
    ),
}
_TIDIED = {
    "title": "coalesce({}, '')",
    "doi": bare_doi_sql("{}"),
    "eligible": "coalesce({}, true)",
    "rank": "coalesce({}, 0)",
}
# Closing the gaps leaves each classified paper exactly one topic of rank 0.
_RERANKED = """
    SELECT scheme, paper_id,
           row_number() OVER (PARTITION BY scheme, paper_id ORDER BY rank, topic) - 1 AS rank, topic
    FROM topics
"""


def write_corpus(
    folder: Path,
    tables: Mapping[str, Rows],
    funnel: Funnel,
    *,
    sources: Sequence[Path],
    attribution: str = "",
    licensed: bool = False,
    memory_mb: int = MEMORY_MB,
) -> dict[str, Any]:
    """Write every canonical table, `rejected.parquet`, and last `corpus.json`, which is returned.

    A table or column that `tables` lacks is empty or null; `eligible` is then true. Each table
    given adds a stage of its own name to `funnel`. Every file in `sources` is hashed whole.
    """
    if unknown := set(tables) - set(SCHEMAS):
        raise KeyError(f"not canonical tables: {sorted(unknown)}")
    (folder / "corpus.json").unlink(missing_ok=True)
    with database(folder, memory_mb) as connection:
        for name, schema in SCHEMAS.items():
            _load(connection, name, tables.get(name, schema.empty_table()))
            _sift(connection, name, funnel if name in tables else Funnel())
            if name == "papers" and not _count(connection, "papers"):
                names = ", ".join(source.name for source in sources[:3]) or "the source"
                losses = funnel.losses() or "there are no records"
                raise InputError(f"No papers are left from {names} ({losses}).")
            _export(connection, name, folder / f"{name}.parquet")
        counts = _counts(connection)
    funnel.save(folder / "rejected.parquet")
    manifest = {
        "format": FORMAT,
        "counts": counts,
        "funnel": funnel.stages(),
        "attribution": attribution,
        "sources": [
            {"name": source.name, "bytes": source.stat().st_size, "sha256": sha256_of(source)}
            for source in sources
        ],
        "tables": {name: sha256_of(folder / f"{name}.parquet") for name in SCHEMAS},
    }
    manifest |= {"licensed": True} if licensed else {}
    write_json(folder / "corpus.json", manifest)
    return manifest


def _load(connection: duckdb.DuckDBPyConnection, name: str, rows: Rows) -> None:
    """Copy the rows into the table `raw`, typed, with blank text as null and each one's fault."""
    if isinstance(rows, duckdb.DuckDBPyRelation):
        given = connection.from_arrow(pa.RecordBatchReader.from_stream(rows))
    elif isinstance(rows, pa.Table):
        given = connection.from_arrow(rows)
    else:
        paths = [rows] if isinstance(rows, Path) else rows
        given = connection.read_parquet([str(path) for path in paths], hive_partitioning=False)
    given.create_view("given")
    columns = []
    for field in SCHEMAS[name]:
        column = f'"{field.name}"' if field.name in given.columns else "NULL"
        value = f"CAST({column} AS {_SQL_TYPES[field.type]})"
        if field.type == pa.string():
            value = rf"CASE WHEN regexp_matches({value}, '[^\s\pZ]') THEN {value} END"
        columns.append(f"{_TIDIED.get(field.name, '{}').format(value)} AS {field.name}")
    cases = " ".join(f"WHEN {test} THEN '{reason}'" for reason, test in _FORMS[name].faults.items())
    connection.execute(
        f"CREATE OR REPLACE TABLE raw AS SELECT *, CASE {cases} END AS fault "
        f"FROM (SELECT {', '.join(columns)} FROM given)"
    )


def _sift(connection: duckdb.DuckDBPyConnection, name: str, funnel: Funnel) -> None:
    """Move the sound rows of `raw` into the table `name`, and account for the others."""
    form = _FORMS[name]
    funnel.read(name, _count(connection, "raw"))
    if not form.repeats:
        # Only the rows that share a key are ranked, so that abstracts are seldom sorted twice.
        connection.execute(f"""
            UPDATE raw SET fault = 'duplicate' WHERE rowid IN (
                SELECT raw.rowid FROM raw SEMI JOIN (
                    SELECT {form.key} FROM raw WHERE fault IS NULL GROUP BY ALL HAVING count(*) > 1
                ) USING ({form.key})
                WHERE fault IS NULL
                QUALIFY row_number() OVER (
                    PARTITION BY {form.key} ORDER BY {form.prefer or form.key}
                ) > 1
            )
        """)
    faults = "SELECT fault, count(*) FROM raw WHERE fault IS NOT NULL GROUP BY ALL ORDER BY ALL"
    for reason, count in connection.execute(faults).fetchall():
        located = connection.execute(
            f"SELECT concat_ws(', ', {form.key}) FROM raw WHERE fault = ? ORDER BY ALL LIMIT ?",
            [reason, _LOCATED_PER_REASON],
        ).fetchall()
        funnel.reject_all(name, reason, "", (key for (key,) in located))
        funnel.drop(name, reason, count - len(located))
    connection.execute(f"ALTER TABLE raw RENAME TO raw_{name}")
    connection.execute(
        f"CREATE VIEW {name} AS SELECT * EXCLUDE (fault) FROM raw_{name} WHERE fault IS NULL"
    )


def _export(connection: duckdb.DuckDBPyConnection, name: str, path: Path) -> None:
    schema = SCHEMAS[name]
    rows = f"({_RERANKED})" if name == "topics" else name
    order = "scheme, paper_id, rank" if name == "topics" else _FORMS[name].key
    batches = connection.sql(f"FROM {rows} ORDER BY {order}").to_arrow_reader(_ROWS_PER_GROUP)
    with (
        atomic(path) as temporary,
        pq.ParquetWriter(temporary, schema, compression="zstd") as writer,
    ):
        for batch in batches:
            writer.write_batch(batch.cast(schema))


def _count(connection: duckdb.DuckDBPyConnection, table: str) -> int:
    return connection.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0]


def _counts(connection: duckdb.DuckDBPyConnection) -> dict[str, Any]:
    totals = connection.sql("""
        SELECT count(*) AS papers,
               count(*) FILTER (eligible) AS eligible,
               count(abstract) AS with_abstract,
               (SELECT count(DISTINCT author_id) FROM authorships) AS authors,
               (SELECT count(*) FROM authorships) AS authorships,
               (SELECT count(*) FROM citations) AS citations,
               (SELECT count(*) FROM signatures) AS signatures,
               min(year) AS first_year,
               max(year) AS last_year
        FROM papers
    """)
    classes = "SELECT scheme, count(DISTINCT topic) FROM topics GROUP BY ALL ORDER BY ALL"
    counts = dict(zip(totals.columns, totals.fetchall()[0], strict=True))
    return counts | {"topics": dict(connection.execute(classes).fetchall())}
