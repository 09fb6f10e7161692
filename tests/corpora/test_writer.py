import json
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.tables import SCHEMAS, Corpus
from doc2lora_lab.corpora.writer import write_corpus
from doc2lora_lab.errors import InputError
from doc2lora_lab.store.files import sha256_of


def table(name, columns, rows):
    schema = pa.schema([SCHEMAS[name].field(column) for column in columns.split()])
    return pa.Table.from_pylist([dict(zip(schema.names, r, strict=True)) for r in rows], schema)


def rows_of(folder, name):
    return [tuple(row.values()) for row in pq.read_table(folder / f"{name}.parquet").to_pylist()]


def test_every_fault_is_removed_counted_and_located(tmp_path):
    source = tmp_path / "raw.txt"
    source.write_text("abc")
    tables = {
        "papers": table(
            "papers",
            "paper_id title abstract year doi",
            [
                ("b", "B", " \u00a0\n", 2001, "HTTPS://doi.org/10.1/X"),
                ("a", "A", None, 1999, None),
                ("a", "A", "Text", 1999, ""),
                (" ", "C", None, None, None),
            ],
        ),
        "authorships": table("authorships", "paper_id author_id", ["ax", "ax", "zx"]),
        "citations": table("citations", "citing cited", ["ba", "ba", "aa", "az", ("a", None)]),
        "topics": table(
            "topics", "scheme paper_id rank topic", [("s", "a", r, t) for r, t in enumerate(" yxy")]
        ),
        "tuples": table("tuples", " ".join(SCHEMAS["tuples"].names), ["abab", "abab", "abaz"]),
        "vectors": table("vectors", "paper_id vector", [("a", [1, 2]), ("b", [1, float("nan")])]),
    }
    folder = tmp_path / "corpus"
    manifest = write_corpus(folder, tables, Funnel(), sources=[source])

    assert rows_of(folder, "papers") == [
        ("a", "A", "Text", 1999, None, None, True),
        ("b", "B", None, 2001, None, "10.1/x", True),
    ]
    assert rows_of(folder, "topics") == [("s", "a", 0, "y"), ("s", "a", 1, "x")]
    assert rows_of(folder, "tuples") == [tuple("abab")] * 2
    assert rows_of(folder, "vectors") == [("a", [1, 2])]
    assert {stage["stage"]: stage["dropped"] for stage in manifest["funnel"]} == {
        "papers": {"duplicate": 1, "no id": 1},
        "authorships": {"duplicate": 1, "unknown paper": 1},
        "citations": {
            "duplicate": 1,
            "no id": 1,
            "paper outside the corpus": 1,
            "self-citation": 1,
        },
        "topics": {"blank": 1, "duplicate": 1},
        "tuples": {"unknown paper": 1},
        "vectors": {"not finite": 1},
    }
    assert ("citations", "paper outside the corpus", "", "a, z") in rows_of(folder, "rejected")
    assert manifest["counts"] == {
        "papers": 2,
        "eligible": 2,
        "with_abstract": 1,
        "authors": 1,
        "authorships": 1,
        "citations": 1,
        "signatures": 0,
        "first_year": 1999,
        "last_year": 2001,
        "topics": {"s": 2},
    }
    assert manifest["sources"] == [{"name": "raw.txt", "bytes": 3, "sha256": sha256_of(source)}]
    assert str(tmp_path) not in json.dumps(manifest)
    assert Corpus(folder / "corpus.json").manifest == manifest
    for name, schema in SCHEMAS.items():
        assert pq.read_schema(folder / f"{name}.parquet").equals(schema)
        assert sha256_of(folder / f"{name}.parquet") == manifest["tables"][name]
    assert not list(folder.glob(".*"))


ids = st.sampled_from("abcde")


@settings(max_examples=6)
@given(
    st.lists(st.tuples(ids, st.sampled_from("ST"), st.sampled_from([None, "x", "y"])), min_size=1),
    st.lists(st.tuples(ids, ids), min_size=4),
)
def test_bytes_do_not_depend_on_row_order(tmp_path_factory, papers, citations):
    checksums = []
    for seed in range(2):
        random.Random(seed).shuffle(papers)
        random.Random(seed).shuffle(citations)
        folder = tmp_path_factory.mktemp("corpus")
        tables = {
            "papers": table("papers", "paper_id title abstract", papers),
            "citations": table("citations", "citing cited", citations),
        }
        checksums.append(write_corpus(folder, tables, Funnel(), sources=[])["tables"])
    known = {paper[0] for paper in papers}
    expected = sorted({(a, b) for a, b in citations if a != b and {a, b} <= known})
    assert rows_of(folder, "citations") == expected
    assert checksums[0] == checksums[1]


def test_files_and_queries_serve_as_tables(tmp_path):
    parts = [tmp_path / f"{name}.parquet" for name in "ab"]
    for part in parts:
        pq.write_table(pa.table({"paper_id": [part.stem], "title": ["T"]}), part)
    query = duckdb.connect().sql("SELECT 'a' AS citing, 'b' AS cited")
    write_corpus(tmp_path / "c", {"papers": parts, "citations": query}, Funnel(), sources=[])
    assert rows_of(tmp_path / "c", "citations") == [("a", "b")]


def test_no_papers_is_an_error_that_leaves_no_manifest(tmp_path):
    (tmp_path / "corpus.json").write_text("{}")
    funnel = Funnel()
    funnel.drop("works", "no abstract", 1200)
    with pytest.raises(InputError, match=r"No papers.*1,200 no abstract"):
        write_corpus(tmp_path, {}, funnel, sources=[])
    assert not (tmp_path / "corpus.json").exists()


def test_funnels_of_parallel_jobs_add_up(tmp_path):
    total = Funnel()
    for job in range(2):
        funnel = Funnel()
        funnel.read("works", 10)
        funnel.drop("works", "other journal", 3)
        funnel.reject("works", "not JSON", f"part_{job}.gz", "line 4")
        funnel.save(tmp_path / "funnel.parquet")
        total.merge(Funnel.load(tmp_path / "funnel.parquet"))
    dropped = {"not JSON": 2, "other journal": 6}
    assert total.stages() == [{"stage": "works", "read": 20, "dropped": dropped, "kept": 12}]
    assert [record["file"] for record in total.rejected()] == ["part_0.gz", "part_1.gz"]
