"""Word matching: BM25 on stemmed words, by SQLite's full-text search."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from doc2lora_lab.errors import InputError
from doc2lora_lab.explore.papers import Papers

_INDEX = "words.sqlite"
_TITLE_WEIGHT = 3.0
_MAX_WORDS = 500
_CREATE = """
    CREATE VIRTUAL TABLE words
    USING fts5(title, abstract, content = '', tokenize = 'porter unicode61 remove_diacritics 2')
"""
_MATCH = f"SELECT rowid, -bm25(words, {_TITLE_WEIGHT}, 1) FROM words WHERE words MATCH ?"


def word_scores(papers: Papers, queries: Sequence[str]) -> np.ndarray:
    """[queries, papers], as shares of each query's best score."""
    folder = papers.derived(__name__, lambda folder: _index(papers, folder / _INDEX))
    scores = np.zeros((len(queries), len(papers.ids)), np.float32)
    with closing(sqlite3.connect(folder / _INDEX)) as connection:
        for row, query in zip(scores, queries, strict=True):
            # In quotes, a word such as NOT or NEAR is no operator.
            words = list(dict.fromkeys(re.findall(r"[^\W_]+", query.lower())))[:_MAX_WORDS]
            any_word = " OR ".join(f'"{word}"' for word in words)
            if words and (found := connection.execute(_MATCH, [any_word]).fetchall()):
                places, values = zip(*found, strict=True)
                row[list(places)] = np.array(values) / max(values)
    return scores


def _index(papers: Papers, path: Path) -> None:
    texts = papers.texts().fillna("")
    rows = zip(range(len(texts)), texts["title"], texts["abstract"], strict=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        try:
            connection.execute(_CREATE)
        except sqlite3.OperationalError as error:
            raise InputError(
                f"This Python's SQLite cannot match words ({error}). Give --words 0."
            ) from error
        connection.executemany("INSERT INTO words (rowid, title, abstract) VALUES (?, ?, ?)", rows)
