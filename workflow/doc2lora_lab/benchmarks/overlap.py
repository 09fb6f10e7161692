"""How much of each benchmarked corpus g_θ was trained on (appendix A)."""

import pandas as pd

from doc2lora_lab.stats.summary import Cell

_MIN_TITLE = 16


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

    def share(column: str, count: int, total: int) -> Cell:
        return Cell(label, column, count / total if total else None, n=total, show="percent")

    return [
        Cell(label, "Matched by", text=by),
        Cell.count(label, "Shared papers", len(shared)),
        share("Of the corpus", trained_on.sum(), len(papers)),
        share("Of the training papers", len(shared), len(pool)),
        share("Citations with both ends inside", ends.all(axis=1).sum(), len(ends)),
        share("With either end", ends.any(axis=1).sum(), len(ends)),
    ]


def _keys(papers: pd.DataFrame) -> pd.DataFrame:
    titles = papers["title"].str.lower().str.replace(r"[^a-z0-9]+", " ", regex=True).str.strip()
    long_enough = titles.where(titles.str.len() >= _MIN_TITLE)
    # Unrelated tables number their rows alike, so an id counts only together with its title.
    ids = papers["paper_id"] + " " + titles
    # On Arrow's strings, pandas' `isin` converts the values one at a time.
    return pd.DataFrame({"id": ids, "DOI": papers["doi"], "title": long_enough}, dtype=object)
