"""A corpus from a user's own files of papers, and perhaps a table of citations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from doc2lora_lab.corpora.database import MEMORY_MB, database
from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.identifiers import bare_doi_sql
from doc2lora_lab.corpora.own.columns import (
    LINK,
    OTHER_ID,
    TableFormat,
    hints,
    open_all,
    open_citations,
    survey,
)
from doc2lora_lab.corpora.own.merging import merged
from doc2lora_lab.corpora.own.records import CITATION, PAPER, citation_records, paper_records
from doc2lora_lab.corpora.writer import write_corpus
from doc2lora_lab.errors import InputError, SettingError

_ROWS_PER_BATCH = 4096

# Among rows with one id, the content decides which is kept, never the order.
_REPEATS = r"""
    CREATE TABLE repeats AS
    SELECT row, location, paper_id, letters != first(letters) OVER same AS clash
    FROM (
        SELECT *, rowid AS row, regexp_replace(lower(title), '[^\pL\pN]', '', 'g') AS letters
        FROM records
    )
    WHERE paper_id IN (SELECT paper_id FROM records GROUP BY ALL HAVING count(*) > 1)
    WINDOW same AS (PARTITION BY paper_id ORDER BY length(abstract) DESC, digest, row)
    QUALIFY row_number() OVER same > 1
"""
# Spellings of a topic that differ only in case take the commonest one.
_TOPICS = """
    WITH given AS (SELECT paper_id, unnest(topics, recursive := true) FROM records),
    names AS (
        SELECT scheme, key, first(topic ORDER BY papers DESC, topic) AS name
        FROM (SELECT scheme, key, topic, count(*) AS papers FROM given GROUP BY ALL) GROUP BY ALL
    )
    SELECT scheme, paper_id, rank, name AS topic FROM given JOIN names USING (scheme, key)
"""


def _doi_in(column: str) -> str:
    """The DOI that a cell is, or that a full reference holds."""
    # A DOI may hold a pair of brackets, and Web of Science puts a pair around several DOIs.
    doi = r"10\.\d{4,9}/(?:\[[^\s,\[\]]*\]|[^\s,\[\]])+"
    return f"rtrim(regexp_extract({bare_doi_sql(column)}, '{doi}'), '.')"


# Either end of a citation is a paper's id or, failing that, its DOI or an id that it alone has.
_CITATIONS = f"""
    CREATE TABLE resolved AS
    WITH dois AS (SELECT doi, min(paper_id) AS paper_id FROM records WHERE doi != '' GROUP BY ALL),
    others AS (
        SELECT other, min(paper_id) AS paper_id
        FROM (SELECT DISTINCT paper_id, unnest(other_ids) AS other FROM records)
        GROUP BY ALL HAVING count(*) = 1
    )
    SELECT ends.file, ends.location,
           coalesce(a.paper_id, a_doi.paper_id, a_other.paper_id, citing) AS citing,
           coalesce(b.paper_id, b_doi.paper_id, others.paper_id, cited) AS cited,
           coalesce(a.paper_id, a_doi.paper_id, a_other.paper_id) IS NOT NULL AS citing_found,
           coalesce(b.paper_id, b_doi.paper_id, others.paper_id) IS NOT NULL AS cited_found
    FROM (
        SELECT *, {_doi_in("citing")} AS citing_doi, {_doi_in("cited")} AS cited_doi
        FROM (
            SELECT 'citations' AS file, location, citing, cited FROM links
            UNION ALL SELECT 'papers', location, paper_id, unnest(refs) FROM records
        )
    ) ends
    LEFT JOIN records a ON citing = a.paper_id
    LEFT JOIN records b ON cited = b.paper_id
    LEFT JOIN dois a_doi ON citing_doi = a_doi.doi
    LEFT JOIN dois b_doi ON cited_doi = b_doi.doi
    LEFT JOIN others a_other ON citing = a_other.other
    LEFT JOIN others ON cited = others.other
"""


class Reading(NamedTuple):
    """How the tables were read."""

    manifest: dict[str, Any]
    columns: dict[str, str]
    ignored: list[str]
    rejected: list[dict[str, str]]
    hints: list[str]


def read_own_papers(
    papers: Path | Sequence[Path],
    folder: Path,
    *,
    citations: Path | None = None,
    form: TableFormat | None = None,
    attribution: str = "",
    memory_mb: int = MEMORY_MB,
) -> Reading:
    """Write the corpus into `folder`. Equal author names count as one person."""
    form, funnel = form or TableFormat(), Funnel()
    files = [papers] if isinstance(papers, Path) else list(papers)
    tables = open_all(files, form)
    links = open_citations(citations, form) if citations else None
    filled = [set[str]() for _ in tables]
    rows: Iterator[dict[str, Any]] = chain(
        *(paper_records(t, survey(t, form), funnel, f) for t, f in zip(tables, filled, strict=True))
    )
    # A lone table's ids are its maker's word on which rows are one paper.
    if len(tables) > 1 or tables[0].is_export or "id" not in tables[0].columns:
        rows = merged(rows, funnel, folder)
    with database(folder, memory_mb // 2) as connection:
        _store(connection, "records", PAPER, rows)
        _drop_repeats(connection, files[0], funnel)
        _store(
            connection, "links", CITATION, citation_records(links, funnel) if links else iter(())
        )
        connection.execute(_CITATIONS)
        if citations:
            _check_ids_agree(connection, files[0], citations)
        queries = {
            "papers": "SELECT paper_id, title, abstract, year, month, doi FROM records",
            "authorships": "SELECT paper_id, unnest(authors) AS author_id FROM records",
            "citations": "SELECT citing, cited FROM resolved",
            "topics": _TOPICS,
        }
        manifest = write_corpus(
            folder,
            {name: connection.sql(query) for name, query in queries.items()},
            funnel,
            sources=[*files, citations] if citations else files,
            attribution=attribution,
            memory_mb=memory_mb // 2,
        )
    names, ignored, advice = defaultdict[str, dict[str, None]](dict), list[str](), list[str]()
    for table, fields in zip(tables, filled, strict=True):
        advice += hints(table, fields, form)
        ignored += table.unused()
        for field, name in table.columns.items():
            if field in fields:
                kind = "other ids" if field.startswith(OTHER_ID) else field
                names["doi" if field.startswith(LINK) else kind][name] = None
            elif field.startswith(LINK):
                ignored.append(name)
    columns = {field: ", ".join(found) for field, found in names.items()}
    columns |= links.columns if links else {}
    return Reading(manifest, columns, list(dict.fromkeys(ignored)), funnel.rejected(), advice)


def _store(
    connection: duckdb.DuckDBPyConnection,
    name: str,
    schema: pa.Schema,
    rows: Iterator[dict[str, Any]],
) -> None:
    connection.from_arrow(schema.empty_table()).create(name)
    while batch := list(islice(rows, _ROWS_PER_BATCH)):
        connection.from_arrow(pa.Table.from_pylist(batch, schema)).insert_into(name)


def _drop_repeats(connection: duckdb.DuckDBPyConnection, papers: Path, funnel: Funnel) -> None:
    """Keep one row for each id, so that no paper takes on the authors of another."""
    connection.execute(_REPEATS)
    connection.execute("DELETE FROM records WHERE rowid IN (SELECT row FROM repeats)")
    repeats = connection.sql(
        "SELECT location, paper_id, clash FROM repeats ORDER BY row"
    ).fetchall()
    clashes = [(location, paper) for location, paper, clash in repeats if clash]
    ((kept,),) = connection.sql("SELECT count(*) FROM records").fetchall()
    if len(clashes) > kept / 10:
        raise SettingError(
            f"{papers.name}, {clashes[0][0]}: the id {clashes[0][1][:80]!r} belongs to papers with "
            f"different titles ({len(clashes):,} such rows in all).",
            "Give each paper its own id, or map `id` to another column.",
            setting="columns.id",
        )
    for location, _, clash in repeats:
        reason = "id of a paper with another title" if clash else "duplicate"
        funnel.reject("rows", reason, papers.name, location)


def _check_ids_agree(connection: duckdb.DuckDBPyConnection, papers: Path, citations: Path) -> None:
    """Citations may lead outside the corpus, but not because the two tables spell ids apart."""
    stripped = connection.sql("""
        SELECT ends.location, id, paper_id FROM (
            SELECT file, location, citing AS id FROM resolved WHERE NOT citing_found
            UNION ALL SELECT file, location, cited FROM resolved WHERE NOT cited_found
        ) ends JOIN records ON ltrim(id, '0') = ltrim(paper_id, '0')
        WHERE ends.file = 'citations'
        ORDER BY length(ends.location), ends.location, id LIMIT 1
    """).fetchall()
    if stripped:
        location, given, paper = stripped[0]
        raise InputError(
            f"{citations.name}, {location}: the id {given} is {paper} in {papers.name}, so one "
            "table has lost its leading zeros. Export it again, with its ids formatted as text."
        )
    ((example, found, paper),) = connection.sql("""
        SELECT min(citing || ' -> ' || cited), bool_or(citing_found AND cited_found),
               (SELECT min(paper_id) FROM records)
        FROM resolved WHERE file = 'citations'
    """).fetchall()
    if paper and not found:
        seen = (
            f"it has {example[:80]!r}; a paper's id is {paper[:80]!r}" if example else "it is empty"
        )
        raise InputError(
            f"No row of {citations.name} links two papers of {papers.name} ({seen}). "
            "Use the papers' ids or DOIs, or leave the citations out."
        )
