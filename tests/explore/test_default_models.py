"""The real MiniLM and D2L-small, on a few papers."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from typer.testing import CliRunner

from doc2lora_lab import Papers, SearchEncoder
from doc2lora_lab.cli import app
from doc2lora_lab.explore.language import MULTILINGUAL

FRAME = pd.DataFrame(
    [
        ("a", "The entropy of black holes", 2001, "sky"),
        ("b", "Black holes that rotate", None, "sky"),
        ("c", "Radiation from a black hole", "2003", "sky"),
        ("d", "Deep sleep and memory", 2004, "mind"),
        ("e", "How deep sleep repairs the brain", 2005, "mind"),
    ],
    columns=["id", "Title", "year", "area"],
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebook")


@pytest.fixture(scope="module")
def papers(folder):
    return Papers(FRAME.set_index("id"), workdir=folder)


def test_frames_in_and_out(papers):
    assert papers.table["year"].tolist() == [2001, pd.NA, 2003, 2004, 2005]
    assert papers.embed().index.equals(papers.table.index)
    assert papers.cluster(2)["group"].tolist() == list("11122")
    assert papers.search(["Hawking", "naps"], top=1)["paper_id"].isin(["d", "e"]).tolist() == [0, 1]
    for labels in (papers.label(clusters=2), papers.label(by="area")):
        assert labels["label"].str.lower().str[:10].tolist() == ["black hole", "deep sleep"]


def test_the_command_finds_the_same_in_the_cache(papers, folder):
    expected = papers.search("naps")
    FRAME.to_csv(folder / "papers.csv", index=False)
    asked = ["search", str(folder / "papers.csv"), "naps", "--json", "--workdir", str(folder)]
    done = CliRunner().invoke(app, asked, catch_exceptions=False)
    assert "Embedding" not in done.stderr
    found = pd.DataFrame(json.loads(done.stdout))
    assert found["paper_id"].tolist() == expected["paper_id"].tolist()
    assert found["score"].tolist() == pytest.approx(expected["score"].tolist(), abs=1e-4)


def test_scikit_learn_takes_the_encoder(papers, folder):
    encoder = clone(SearchEncoder(workdir=folder))
    model = make_pipeline(encoder, KNeighborsClassifier(1)).fit(FRAME["Title"], FRAME["area"])
    assert model.predict(["Event horizons", "Naps"]).tolist() == ["sky", "mind"]
    paper = encoder.encode(f"Title: {FRAME['Title'][0]}")
    assert np.dot(paper, papers.embed().loc["a"]) == pytest.approx(1, abs=1e-3)
    assert encoder.encode([]).shape == (0, len(paper))


def test_other_languages_are_pointed_out(papers, folder, capsys):
    papers.embed()
    assert "English" not in capsys.readouterr().err
    titles = ["Die Entropie der schwarzen Löcher und ihre Strahlung", "How sleep repairs the brain"]
    Papers(pd.DataFrame({"title": [f"{title} (1)" for title in titles]}), workdir=folder).embed()
    said = capsys.readouterr().err
    assert "50% of the papers are not in English" in said and MULTILINGUAL in said
