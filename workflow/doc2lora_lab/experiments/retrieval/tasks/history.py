"""Who wrote what, and when."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from doc2lora_lab.experiments.retrieval.tasks.task import NotRunError

PAST_YEARS = 4
"""Up to and including an anchor year."""
FUTURE_YEARS = 3


@dataclass(frozen=True)
class History:
    """Papers and authors are numbered in the order of their ids."""

    paper_ids: np.ndarray
    author_ids: np.ndarray
    years: np.ndarray
    months: np.ndarray
    usable: np.ndarray
    """The papers that have vectors. The others only link coauthors."""
    wrote: sparse.csr_array
    """[authors, papers]"""

    @classmethod
    def of(cls, papers: pd.DataFrame, authorships: pd.DataFrame) -> "History":
        """`papers` has paper_id, year, month and usable. Those without a year are left out."""
        papers = papers.dropna(subset="year").sort_values("paper_id")
        if papers.empty:
            raise NotRunError("the papers have no years")
        columns = pd.Index(papers["paper_id"]).get_indexer(authorships["paper_id"])
        rows, authors = pd.factorize(authorships["author_id"][columns >= 0], sort=True)
        if not len(authors):
            raise NotRunError("the papers have no authors")
        entries = np.ones(len(rows), np.int64), (rows, columns[columns >= 0])
        return cls(
            papers["paper_id"].to_numpy(object),
            np.asarray(authors, dtype=object),
            papers["year"].to_numpy(np.int64),
            papers["month"].fillna(0).to_numpy(np.int64),
            papers["usable"].to_numpy(bool),
            sparse.csr_array(entries, shape=(len(authors), len(papers))),
        )

    def past(self, anchor: int) -> np.ndarray:
        return (self.years > anchor - PAST_YEARS) & (self.years <= anchor)

    def future(self, anchor: int) -> np.ndarray:
        return (self.years > anchor) & (self.years <= anchor + FUTURE_YEARS)

    def authorships(self, papers: np.ndarray) -> sparse.csr_array:
        """`wrote`, with only the papers that a mask selects."""
        selected = sparse.csr_array(self.wrote.multiply(papers))
        selected.eliminate_zeros()
        selected.sort_indices()
        return selected

    def papers_by(self, authors: np.ndarray, authorships: sparse.csr_array) -> list[np.ndarray]:
        """The ids of each author's papers."""
        starts, papers = authorships.indptr, authorships.indices
        return [self.paper_ids[papers[starts[a] : starts[a + 1]]] for a in authors]


def paper_counts(authorships: sparse.csr_array) -> np.ndarray:
    return np.diff(authorships.indptr)
