"""`python -m bench.quality.search`: the mean reciprocal rank of the paper that a query is from."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.feature_extraction.text import TfidfVectorizer

from bench.quality.samples import SEARCH_FIELDS, queries
from bench.quality.scoring import with_interval
from doc2lora_lab.explore.search import WORDS, blended
from doc2lora_lab.explore.words import word_scores
from doc2lora_lab.session import Session

DEFAULT = "Blend (the default)"


def scores_of(field: str, folder: Path) -> dict[str, dict[str, np.ndarray]]:
    """For each kind of query and each method, [queries, papers]. The diagonal is right."""
    table = queries(field, folder)
    table[["id", "title", "abstract"]].to_parquet(file := folder / f"{field}-search.parquet")
    found = {}
    with Session("queries", [file], None, [], None, folder).working() as encoder:
        papers = encoder.papers()
        vectors, texts = encoder.vectors(papers)(papers.ids), papers.texts()
        tfidf = TfidfVectorizer(stop_words="english", sublinear_tf=True)
        documents = tfidf.fit_transform(texts["title"] + " " + texts["abstract"])
        for kind in ("keyword query", "sentence query"):
            asked = table.set_index("id").loc[papers.ids, kind].tolist()
            cosines, words = encoder.queries(asked) @ vectors.T, word_scores(papers, asked)
            found[kind] = {
                DEFAULT: blended(cosines, words, WORDS),
                "Cosine": cosines,
                "BM25": words,
                "TF-IDF": (tfidf.transform(asked) @ documents.T).toarray(),
            }
    return found


def reciprocal_ranks(scores: np.ndarray) -> np.ndarray:
    return 1 / rankdata(-scores, axis=1).diagonal()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.quality.search", description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("results/quality"))
    (folder := parser.parse_args().folder.absolute()).mkdir(parents=True, exist_ok=True)
    columns = {}
    for field, title in SEARCH_FIELDS.items():
        for kind, scores in scores_of(field, folder).items():
            ranks = {name: reciprocal_ranks(own) for name, own in scores.items()}
            column = {name: with_interval(own) for name, own in ranks.items()}
            for name in list(ranks)[1:]:
                column[f"Blend less {name}"] = with_interval(ranks[DEFAULT] - ranks[name], "+")
            columns[title, kind] = column
    print(pd.DataFrame(columns).to_string())


if __name__ == "__main__":
    main()
