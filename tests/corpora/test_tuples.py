import random
from collections import Counter

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.openalex_runs import from_snapshot, rows, stage
from support.raw_corpora import write_snapshot

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.corpora.tuples import ROLES, draw_tuples, read_tuples, sample_tuples
from doc2lora_lab.corpora.writer import write_corpus
from doc2lora_lab.errors import InputError


def draw(edges, pool, **limits):
    with duckdb.connect(config={"threads": 1}) as db:
        db.register("citations", pd.DataFrame(edges, columns=["citing", "cited"]))
        db.register("pool", pa.table({"paper_id": pool, "abstract_length": [200] * len(pool)}))
        limits = {"max_tuples": 10**5, "max_papers": 10**5, "min_abstract": 200, "seed": 0} | limits
        return [tuple(map(int, row)) for row in draw_tuples(db, **limits).to_numpy()]


def random_edges(papers, count):
    rng = random.Random(0)
    return sorted({(rng.randrange(papers), rng.randrange(papers)) for _ in range(count)})


def assert_specter(tuples, edges, pool):
    edges = set(edges)
    for anchor, positive, hard, easy in tuples:
        assert {anchor, positive, hard, easy} <= set(pool)
        assert anchor not in (positive, hard, easy)
        assert {(anchor, positive), (positive, hard)} <= edges
        assert not {(anchor, hard), (anchor, easy)} & edges
    assert len({row[:2] for row in tuples}) == len(tuples)


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=10), st.randoms())
def test_tuples_obey_the_rules_whatever_the_row_order(edges, rng):
    pool = list(range(1, 30))
    tuples = draw(edges, pool)
    assert_specter(tuples, edges, pool)
    assert draw(rng.sample(edges, len(edges)), pool[::-1]) == tuples


def test_every_edge_with_a_hard_negative_is_used():
    edges = random_edges(100, 150)
    cites = {paper: {b for a, b in edges if a == paper} for paper in range(100)}
    admitted = {(a, b) for a, b in edges if a != b and cites[b] - cites[a] - {a}}
    # In so large a pool, no easy negative happens to be a reference.
    assert {row[:2] for row in draw(edges, list(range(50_000)))} == admitted


def test_limits_cut_the_same_sample_short():
    edges, pool = random_edges(300, 600), list(range(100, 300))
    everything = draw(edges, pool)
    assert draw(edges, pool, max_tuples=7) == everything[:7]
    few = draw(edges, pool, max_papers=40)
    assert few == everything[: len(few)]
    assert len(set().union(*few)) <= 40 < len(set().union(*everything[: len(few) + 1]))
    assert draw(edges, pool, seed=1) != everything
    assert draw(edges, pool, min_abstract=201) == []


def test_the_hard_negative_is_uniform():
    edges = [*((anchor, 0) for anchor in range(4, 904)), (0, 1), (0, 2), (0, 3)]
    counts = Counter(row[2] for row in draw(edges, list(range(2000))))
    assert all(250 < counts[hard] < 350 for hard in (1, 2, 3))  # 300 ± 3.5 standard deviations


def test_a_corpus_gives_eligible_papers_and_a_cutoff_gives_a_subset(tmp_path):
    ids = range(100)
    papers = {
        "paper_id": list(ids),
        "abstract": ["x" * (199 if n % 10 == 1 else 200) for n in ids],
        "year": [2010 + n % 11 for n in ids],
        "eligible": [n % 10 > 0 for n in ids],
    }
    citations = pa.table(list(zip(*random_edges(100, 400), strict=True)), ["citing", "cited"])
    write_corpus(
        tmp_path, {"papers": pa.table(papers), "citations": citations}, Funnel(), sources=[]
    )
    corpus = Corpus(tmp_path / "corpus.json")

    tuples = sample_tuples(corpus).astype(int)
    assert set((tuples % 10).to_numpy().ravel()) == set(range(2, 10))
    earlier = tuples[(2010 + tuples % 11 < 2018).all(axis=1)]
    assert 0 < len(earlier) < len(tuples)
    assert (
        sample_tuples(corpus, before_year=2018).astype(int).equals(earlier.reset_index(drop=True))
    )


def test_the_training_pool_is_sampled_or_read_from_ids(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edges = random_edges(100, 400)
    papers = [
        {
            "id": n,
            "title": "T",
            "abstract": {0: None, 1: "x" * 199}.get(n % 10, "x" * 200),
            "xpac": n % 10 == 2,
            "references": [b for a, b in edges if a == n],
        }
        for n in range(100)
    ]
    root = write_snapshot(tmp_path / "oa", papers, per_part=30, deleted=[3])
    ids = tmp_path / "ids.csv"
    ids.write_text(
        "Anchor;Positive;Hard negative;Easy negative\n"
        "https://openalex.org/W4;w5;6;W12\nW4;W5;W6;W3\nW4;W5;W6;W11\n"
    )
    pool = {"kind": "openalex_tuples"}
    corpora = from_snapshot(root, 2, sampled=pool | {"max_tuples": 50}, given=pool | {"file": ids})

    tuples = sample_tuples(corpora["sampled"])
    numbers = [tuple(int(work[1:]) for work in row) for row in tuples.to_numpy()]
    assert_specter(numbers, edges, [n for n in range(4, 100) if n % 10 > 2])
    short = {"an abstract under 200 characters": 50 - len(tuples)}
    assert stage(corpora["sampled"], "training tuples") == (50, short)
    assert set(corpora["sampled"].read("papers")["paper_id"]) == set(tuples.to_numpy().ravel())
    assert rows(corpora["given"], "tuples") == [("W4", "W5", "W6", "W12")]
    assert sample_tuples(corpora["given"], before_year=2010).empty


def test_a_file_of_tuples_keeps_leading_zeros_and_names_a_gap(tmp_path):
    path = tmp_path / "ids.csv"
    path.write_text(f"{','.join(ROLES)}\n01,02,03,04\n")
    assert read_tuples(path).to_numpy().tolist() == [["01", "02", "03", "04"]]
    path.write_text(f"{','.join(ROLES)}\n01,02,03,04\n01,,03,04\n")
    with pytest.raises(InputError, match="line 3: an id is missing"):
        read_tuples(path)
