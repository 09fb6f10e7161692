import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import planted
from support.runs import write_config

from doc2lora_lab import Papers
from doc2lora_lab.rendering.paper_map import MAX_GROUPS, Region, draw_regions


def sizes(done):
    return [(row["group"], row["papers"]) for row in done.json()]


@pytest.mark.parametrize("scale", [1, 0.5])
def test_a_label_is_the_decode_of_the_scaled_mean(letters, scale):
    done = letters("label", "papers.parquet", "--by", "region", "--scale", scale, "--json")
    north, south = done.json()
    assert sizes(done) == [("North", 3), ("South", 1)]
    assert json.loads(north["label"]) == pytest.approx([4 * scale, 2 / 3 * scale, 0, 0])
    assert json.loads(south["label"]) == [0, 0, 4 * scale, 0]
    assert north["central_title"] == "aaaaab"
    assert "in no group: 1" in done.err


@pytest.mark.parametrize(
    ("column", "groups"),
    [
        ("themes", [("x", 3), ("y", 2)]),
        ("Authors", [("Ann Lee", 3), ("Bo Wu", 2)]),
        ("year", [("2001", 3), ("2002", 1)]),
        ("id", [(paper, 1) for paper in ["007", "008", "009", "010", "011"]]),
    ],
)
def test_any_column_gives_groups(letters, column, groups):
    assert sizes(letters("label", "papers.parquet", "--by", column, "--json")) == groups


def test_a_field_is_found_under_the_name_that_an_export_gives_it(letters):
    Path("scopus.csv").write_text(
        "Title,Source title,Cover date\na,Cell,2001-05-06\nb,Cell,2002-01-01\nc,Mind,2002-03-04\n"
    )
    by = ["label", "scopus.csv", "--json", "--by"]
    assert sizes(letters(*by, "journal")) == [("Cell", 2), ("Mind", 1)]
    assert sizes(letters(*by, "year")) == [("2002", 2), ("2001", 1)]


def test_planted_topics_are_found_from_titles_whatever_the_order_of_rows(letters):
    rng = np.random.default_rng(0)
    topics = np.repeat(["aaa", "aab", "abb", "bbb"], [12, 9, 6, 3])
    titles = [f"{topic * 20}{planted.words(rng, 0, 1, 1)} {n}" for n, topic in enumerate(topics)]
    for name, rows in {"first": titles, "second": titles[::-1]}.items():
        pd.DataFrame({"title": rows}).to_csv(f"{name}.csv", index=False)
        asked = ["--clusters", 4, "--top", 3, "--members", f"{name}.parquet", "--json"]
        assert sizes(letters("label", f"{name}.csv", *asked)) == [("1", 12), ("2", 9), ("3", 6)]
    members = pd.read_parquet("first.parquet")
    assert members["title"].str[:3].tolist() == topics.tolist()
    assert (members["label"] == "").tolist() == (members["group"] == "4").tolist()
    pd.testing.assert_frame_equal(members, pd.read_parquet("second.parquet"))


@pytest.mark.parametrize("titles", [["a"], ["a", "c"], [f"a {n}" for n in range(9)]])
def test_a_map_of_few_or_equal_papers(letters, titles):
    pd.DataFrame({"title": titles}).to_csv("few.csv", index=False)
    assert letters("label", "few.csv", "--clusters", 1, "--map", "map.svg").status == 0
    assert f"cluster 1 ({len(titles)})" in Path("map.svg").read_text()
    assert letters("label", "few.csv", "--clusters", 1, "--map", "map.html").status == 0
    assert f'"{titles[-1]}"' in Path("map.html").read_text()


def test_phrases_come_with_their_support(letters):
    titles = ["Cell walls in aaaa", "On the cell wall", "Aaa growth", "Dark bbb matter halos"]
    pd.DataFrame({"title": titles, "area": list("xxxy")}).to_csv("few.csv")
    asked = ["--by", "area", "--method", "phrases", "--members", "members.csv", "--json"]
    first, _ = letters("label", "few.csv", *asked).json()
    assert list(first)[:4] == ["group", "papers", "label", "central_title"]
    assert (first["label"].lower()[:9], first["support"]) == ("cell wall", 2)
    assert set(first["supporting_titles"].split(" | ")) == set(titles[:2])
    members = pd.read_csv("members.csv")
    assert members.loc[~members["supports_label"], "title"].tolist() == ["Aaa growth"]


def test_labels_of_groups_in_one_spot_neither_overlap_nor_leave_the_map():
    places = np.random.default_rng(0).normal(size=(300, 2))
    label, detail = "Wide words of a very long label " * 3, "W" * 20 + " (10,000)"
    regions = [Region(label, detail, np.arange(300))] * MAX_GROUPS
    axes = Figure(figsize=(9, 7)).add_axes((0, 0, 1, 1))
    labels = draw_regions(axes, places, regions)
    axes.figure.draw_without_rendering()
    boxes = [label.get_bbox_patch().get_window_extent() for label in labels]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(axes.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_text_stays_text_in_a_terminal_and_a_spreadsheet(letters):
    rows = [{"id": "@1", "title": "=a\x9b2J\u202e", "area": "+b\x1b[31m"}]
    pd.DataFrame(rows).to_parquet("odd.parquet")
    shown = letters("label", "odd.parquet", "--by", "area", "--members", "members.csv").out
    assert shown.replace("\n", "").isprintable()
    assert shown.endswith("=a2J\n")
    written = pd.read_csv("members.csv").iloc[0]
    assert [written[name][:3] for name in ("paper_id", "group", "title")] == ["'@1", "'+b", "'=a"]


WORDY = """
import os

class Wordy:
    def embed(self, texts):
        return [[len(text)] for text in texts]

    def decode(self, points, prompts, max_new_tokens):
        return [f"{max_new_tokens} tokens\\n{os.getcwd()}"] * len(points)
"""


@pytest.fixture
def wordy(letters):
    Path("wordy.py").write_text(WORDY)
    space = {"kind": "custom", "class": "wordy.py:Wordy", "files": ["letters.py"]}
    return write_config(Path("wordy.yaml"), {"spaces": {"wordy": space}}).absolute()


def test_a_longer_answer_is_given_whole(lab, wordy):
    asked = ["label", "papers.parquet", "--clusters", 1, "--json", "--config", wordy]
    assert lab(*asked, "--prompt", "Describe them").json()[0]["label"] == "16 tokens"
    assert lab(*asked, "--max-new-tokens", 60).json()[0]["label"] == f"60 tokens\n{Path.cwd()}"


def test_python_leaves_the_directory_of_the_process_alone(wordy, tmp_path, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    papers = Papers(wordy.with_name("papers.parquet"), config=wordy, workdir=wordy.parent)
    assert papers.label(clusters=1, max_new_tokens=9)["label"][0] == f"9 tokens\n{elsewhere}"
    assert len(papers.search("aaaa")) == 5
    assert list(wordy.parent.glob("results/store/embeddings/*")) and not list(elsewhere.iterdir())
