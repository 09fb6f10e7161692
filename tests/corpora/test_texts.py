"""From papers to the strings, buckets and supplied vectors that embedding starts from."""

import subprocess
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from doc2lora_lab.corpora.bucket_index import read_digests
from doc2lora_lab.corpora.buckets import read_bucket, write_buckets
from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.sources.wheels import Wheel, download_wheel
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.corpora.texts import STANDARD_TEMPLATE, render
from doc2lora_lab.corpora.vectors import read_vectors
from doc2lora_lab.corpora.writer import write_corpus
from doc2lora_lab.errors import InputError
from doc2lora_lab.store.files import sha256_of


@pytest.mark.parametrize(
    ("template", "title", "abstract", "expected"),
    [
        (STANDARD_TEMPLATE, "On {x}", "We {0}.", "Title: On {x}\nAbstract: We {0}."),
        (STANDARD_TEMPLATE, "On {x}", None, "Title: On {x}"),
        ("{title}. {abstract}", "T", float("nan"), "T"),
        ("{abstract}", "T", "", "T"),
        ("A paper called {title}.", "T", None, "A paper called T."),
        ("{title}. {abstract}", None, None, "."),
    ],
)
def test_a_template_ends_after_the_title_without_an_abstract(template, title, abstract, expected):
    assert render(template, title, abstract) == expected


def test_one_new_paper_changes_one_bucket(tmp_path):
    def buckets(name, ids):
        papers = pa.table({"paper_id": ids, "title": [f"Title {paper}" for paper in ids]})
        write_corpus(tmp_path / name, {"papers": papers}, Funnel(), sources=[])
        write_buckets(Corpus(tmp_path / name / "corpus.json"), tmp_path / name / "b", 8, None)
        return read_digests(tmp_path / name / "b")

    ids = [f"{number:03}" for number in range(100)]
    before, after = buckets("before", ids), buckets("after", ["new", *reversed(ids)])
    assert len(before) == 8
    assert sum(before[bucket] != after[bucket] for bucket in before) == 1
    found = [p["paper_id"] for bucket in before for p in read_bucket(tmp_path / "before/b", bucket)]
    assert sorted(found) == ids


def vectors_file(folder, ids, vectors):
    pd.DataFrame({"Paper_ID": ids, "Vector": vectors}).to_parquet(folder / "vectors.parquet")
    return folder / "vectors.parquet"


def test_supplied_vectors_are_matched_by_id(tmp_path):
    path = vectors_file(tmp_path, [3, 1, 2], [[3, 0], [1, 0], [2, 0]])
    np.testing.assert_array_equal(read_vectors(path, ["1", "3"]), [[[1, 0]], [[3, 0]]])


def test_a_long_file_of_vectors_is_gathered_from_all_its_batches(tmp_path):
    order = np.random.default_rng(0).permutation(2040)
    path = vectors_file(tmp_path, order, [[number, -number] for number in order])
    wanted = np.arange(0, 2040, 7)
    found = read_vectors(path, list(map(str, wanted)), scratch=tmp_path)
    np.testing.assert_array_equal(found[:, 0], np.column_stack([wanted, -wanted]))
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("ids", "vectors", "message"),
    [
        (["a", "b"], [[1.0], None], "no vector for paper 'b'"),
        (["a", *["x"] * 2000, "b"], [*[[1.0]] * 2001, [2.0, 3.0]], r"lengths \[1, 2\]"),
        (["a", "c"], [[1.0], [2.0]], "no vector for paper 'b'"),
        (["a", "b", "b"], [[1.0], [2.0], [3.0]], "more than one vector"),
        (["a", "b"], [[1.0], [2.0, 3.0]], r"lengths \[1, 2\]"),
        (["a", "b"], ["[1]", "[2]"], "a list of numbers"),
    ],
)
def test_unusable_vectors_are_refused(tmp_path, ids, vectors, message):
    with pytest.raises(InputError, match=message):
        read_vectors(vectors_file(tmp_path, ids, vectors), ["a", "b"])


def test_a_wheel_is_kept_only_with_the_right_checksum(tmp_path, monkeypatch):
    served = tmp_path / "made_up-1-py3-none-any.whl"
    with zipfile.ZipFile(served, "w") as archive:
        metadata = "Metadata-Version: 2.1\nName: made-up\nVersion: 1\n"
        archive.writestr("made_up-1.dist-info/METADATA", metadata)
        archive.writestr("made_up-1.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    saved = tmp_path / "downloads/data.whl"

    with pytest.raises(InputError, match=r"Could not download made-up==2.*save the file as"):
        download_wheel(Wheel("made-up==2", "0"), saved)
    with pytest.raises(InputError, match="has SHA-256"):
        download_wheel(Wheel("made-up==1", "0"), saved)
    assert not saved.exists()
    download_wheel(Wheel("made-up==1", sha256_of(served)), saved)
    assert saved.read_bytes() == served.read_bytes()

    monkeypatch.delattr(subprocess, "run")  # A file that is there, however it came, is not fetched.
    download_wheel(Wheel("made-up==1", sha256_of(served)), saved)
