"""The papers that an experiment may draw on."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from doc2lora_lab.corpora.database import database
from doc2lora_lab.corpora.identifiers import bare_doi
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.errors import InputError
from doc2lora_lab.methods.requests import Paper

_LONG_ENOUGH = """
    SELECT paper_id FROM read_parquet($papers)
    WHERE eligible AND length(coalesce(abstract, '')) >= $characters ORDER BY paper_id
"""


def with_abstract(corpus: Path, min_abstract: int) -> pd.Index:
    source = Corpus(corpus)
    parameters = {"papers": str(source.path("papers")), "characters": min_abstract}
    with database(source.folder) as connection:
        return pd.Index(connection.execute(_LONG_ENOUGH, parameters).df()["paper_id"])


def subfields_of(corpus: Path, ids: pd.Index, scheme: str, prefix: int | None) -> pd.Series:
    """The leading characters of each classified paper's primary topic."""
    topics = Corpus(corpus).primary_topics(scheme)
    return topics[topics.index.isin(ids) & ~topics.index.duplicated()].str.casefold().str[:prefix]


def read_papers(corpus: Path, ids: Iterable[str]) -> dict[str, Paper]:
    if not (wanted := list(set(ids))):
        return {}
    rows = Corpus(corpus).read("papers", list(Paper._fields), [("paper_id", "in", wanted)])
    return {row[0]: Paper(*row) for row in rows.fillna("").itertuples(index=False)}


def find_paper(corpus: Path, name: str, key: str) -> str:
    """The id of the paper with this id or DOI, which the config gives under `key`."""
    either = [[("paper_id", "==", name)], [("doi", "==", bare_doi(name) or name)]]
    found = Corpus(corpus).read("papers", ["paper_id"], either)["paper_id"]
    if found.empty:
        raise InputError(
            f"{key} names {name!r}, which is not an id or DOI in the corpus "
            f"{corpus.parent.name}. Name another paper, or set it to null."
        )
    return name if name in set(found) else found.iloc[0]
