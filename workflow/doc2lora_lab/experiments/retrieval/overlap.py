"""How much of each benchmarked corpus g_θ was trained on (appendix A)."""

from pathlib import Path

import pandas as pd

from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.stats.summary import Cell, Summary

SHARES = [
    *("Of the corpus", "Of the training papers"),
    *("Citations with both ends inside", "With either end"),
]
_MIN_TITLE = 16


def summary_of(corpora: list[str]) -> Summary:
    """The table's title and caption, for the caller to add cells to."""
    caption = (
        "The papers of g_θ's training tuples that are in each benchmarked corpus, as a share of "
        "either side, and the share of training citations inside the corpus."
    )
    return Summary("Overlap with g_θ's training papers", caption, [], "Corpus", corpora)


def summarise(
    labels: list[str], corpora: list[Path], training: list[Path], tuples: list[Path], summary: Path
) -> None:
    """`training` and `tuples` are empty where the training corpus is skipped."""
    table = summary_of(labels)
    drawn = pd.read_parquet(tuples[0]) if tuples else pd.DataFrame()
    if drawn.empty:
        table.not_run.append("there are no training tuples")
    else:
        pool = _papers(training[0])
        pool = pool[pool["paper_id"].isin(drawn.to_numpy().ravel())]
        for label, corpus in zip(labels, corpora, strict=True):
            table.cells += overlap(label, _papers(corpus), pool, drawn)
    table.write(summary)


def overlap(
    label: str, papers: pd.DataFrame, pool: pd.DataFrame, tuples: pd.DataFrame
) -> list[Cell]:
    """One corpus's row. `papers` and `pool`, the training papers, have paper_id, doi and title."""
    ours, theirs = _keys(papers), _keys(pool)
    matches = {
        key: (ours[key].dropna().isin(theirs[key]), theirs[key].dropna().isin(ours[key]))
        for key in ours
    }
    # Titles are the last resort, since different papers can share one.
    by = next((key for key in ("id", "DOI") if matches[key][0].any()), "title")
    trained_on, benchmarked = matches[by]
    shared = pool.loc[benchmarked.index[benchmarked], "paper_id"].tolist()
    ends = tuples[["anchor", "positive"]].drop_duplicates().isin(shared)
    counts = trained_on.sum(), len(shared), ends.all(axis=1).sum(), ends.any(axis=1).sum()
    totals = len(papers), len(pool), len(ends), len(ends)
    return [
        Cell(label, "Matched by", text=by),
        Cell.count(label, "Shared papers", len(shared)),
        *(
            Cell(label, column, count / total if total else None, n=total, show="percent")
            for column, count, total in zip(SHARES, counts, totals, strict=True)
        ),
    ]


def _keys(papers: pd.DataFrame) -> pd.DataFrame:
    titles = papers["title"].str.lower().str.replace(r"[^a-z0-9]+", " ", regex=True).str.strip()
    long_enough = titles.where(titles.str.len() >= _MIN_TITLE)
    # Unrelated tables number their rows alike, so an id counts only together with its title.
    ids = papers["paper_id"] + " " + titles
    # On Arrow's strings, pandas' `isin` converts the values one at a time.
    return pd.DataFrame({"id": ids, "DOI": papers["doi"], "title": long_enough}, dtype=object)


def _papers(corpus: Path) -> pd.DataFrame:
    return Corpus(corpus).read("papers", ["paper_id", "doi", "title"], [("eligible", "==", True)])
