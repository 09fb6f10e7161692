"""Which works a corpus wants, chosen in the same way from a snapshot's index or the API's pages."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import duckdb
import pandas as pd
import pyarrow as pa

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.openalex.works import work_number
from doc2lora_lab.corpora.readers.records import BadRecord
from doc2lora_lab.errors import InputError
from doc2lora_lab.store.files import atomic, read_json, sha256_of, write_json

FORMAT = 1
_CREDIT = "OpenAlex (Priem, Piwowar and Orr, 2022), CC0"

_KEYS = {"issn": "unnest(issns)", "doi": "doi", "id": "id"}
_STAGES = {"issn": "ISSNs", "doi": "DOIs", "id": "work ids"}


class Query(NamedTuple):
    """Works by their journal's ISSN (`1234-567X`), their bare DOI, or their number."""

    key: Literal["issn", "doi", "id"]
    values: Sequence[str] | Sequence[int]
    xpac: bool = False
    """Whether the lower-quality records that OpenAlex hides by default may match."""
    tuples: pd.DataFrame | None = None
    """The training tuples, as work numbers, that the works are wanted for."""


def tuples_query(tuples: pd.DataFrame, name: str = "The tuples") -> Query:
    """The works that some tuples name, by URL, as `W123` or by number."""
    try:
        numbers = tuples.map(lambda work: work_number(str(work).strip().upper()))
    except BadRecord as error:
        raise InputError(f"{name}: '{error}' is not an OpenAlex work id such as W123.") from None
    return Query("id", sorted(set(numbers.to_numpy().ravel().tolist())), True, numbers)


class Selection:
    """A folder that lists the wanted works, given by its `selection.json`."""

    def __init__(self, receipt: Path) -> None:
        self.receipt = receipt
        self.wanted = receipt.with_name("wanted.parquet")
        self.tuples = receipt.with_name("tuples.parquet")
        self._funnel = receipt.with_name("funnel.parquet")

    def choose(
        self, db: duckdb.DuckDBPyConnection, query: Query, funnel: Funnel, origin: str
    ) -> None:
        """Match a query against the view `candidates`, which has one row of `INDEX` per work."""
        kind = pa.int64() if query.key == "id" else pa.string()
        db.register("asked", pa.table({"value": pa.array(query.values, kind).unique()}))
        db.execute(f"""
            CREATE TABLE matches AS
            FROM (SELECT id, place, xpac, has_abstract, {_KEYS[query.key]} AS value FROM candidates)
            SEMI JOIN asked USING (value);
            CREATE TABLE allowed AS FROM matches WHERE {query.xpac} OR NOT xpac
        """)
        first = "QUALIFY row_number() OVER (PARTITION BY value ORDER BY has_abstract DESC, id) = 1"
        db.execute(f"""
            CREATE TABLE wanted AS
            SELECT DISTINCT id, place FROM allowed {first if query.key == "doi" else ""}
        """)
        self._account(db, query, funnel)
        with atomic(self.wanted) as temporary:
            db.sql("FROM wanted ORDER BY place").write_parquet(str(temporary))
        if query.tuples is not None:
            with atomic(self.tuples) as temporary:
                query.tuples.to_parquet(temporary, index=False)
        funnel.save(self._funnel)
        files = [self.wanted, self._funnel, *([] if query.tuples is None else [self.tuples])]
        checksums = {file.name: sha256_of(file) for file in files}
        write_json(self.receipt, {"format": FORMAT, "origin": origin, "files": checksums})

    def _account(self, db: duckdb.DuckDBPyConnection, query: Query, funnel: Funnel) -> None:
        stage = _STAGES[query.key]
        absent = db.sql("FROM asked ANTI JOIN allowed USING (value) ORDER BY value").fetchall()
        funnel.read(stage, len(set(query.values)))
        funnel.reject_all(stage, "no work in OpenAlex", "", (str(value) for (value,) in absent))
        matched, allowed, wanted = (
            db.sql(f"SELECT count(DISTINCT id) FROM {table}").fetchall()[0][0]
            for table in ("matches", "allowed", "wanted")
        )
        funnel.read("matching works", matched)
        funnel.drop("matching works", "xpac record", matched - allowed)
        funnel.drop("matching works", "repeats a DOI", allowed - wanted)

    def open(self, db: duckdb.DuckDBPyConnection, files: Sequence[Path]) -> Funnel:
        """Make the view `works` from files that may hold other corpora's works too."""
        paths = [str(path) for path in files]
        db.read_parquet(paths, hive_partitioning=False).create_view("extracted")
        db.read_parquet(str(self.wanted), hive_partitioning=False).create_view("wanted")
        db.execute("CREATE VIEW works AS FROM extracted SEMI JOIN wanted USING (id, place)")
        if db.sql("FROM wanted ANTI JOIN extracted USING (id, place) LIMIT 1").fetchall():
            raise InputError(
                f"Works listed in {self.wanted} were not found again. If the snapshot has changed "
                f"since it was indexed, delete {files[0].parent} and run again."
            )
        funnel = Funnel.load(self._funnel)
        unreadable = "SELECT 'W' || id FROM works WHERE has_abstract AND abstract IS NULL"
        lost = sorted(work for (work,) in db.sql(unreadable).fetchall())
        funnel.read("abstracts", len(db.sql("FROM works WHERE has_abstract")))
        funnel.reject_all("abstracts", "unreadable inverted index", "", lost)
        return funnel

    def attribution(self) -> str:
        return f"{_CREDIT}: {read_json(self.receipt)['origin']}."
