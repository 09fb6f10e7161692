"""A user's own table and vectors, through the workflow."""

import numpy as np
import pandas as pd
from support import planted
from support.reports import Page
from support.runs import Run, write_config


def run_on(folder, python, papers, **spaces):
    folder.mkdir(exist_ok=True)
    papers.to_csv(folder / "papers.csv", index=False)
    corpus = {"source": {"kind": "table", "papers": "papers.csv"}, "anchors": [2010], "shards": 2}
    config = {
        "corpora": {"papers": corpus},
        "spaces": {
            name: {"kind": "vectors", "files": {"papers": f"{name}.parquet"}} for name in spaces
        },
        "transform": {"steps": 3, "batch_size": 8},
        "benchmarks": {"collaboration": {"min_positives": 1}},
        "bootstrap": {"resamples": 20},
    }
    for name, vectors in spaces.items():
        vectors.to_parquet(folder / f"{name}.parquet")
    return Run(folder, [write_config(folder / "config.yaml", config)], "run", python)


def test_a_planted_order_of_methods_is_recovered_whatever_the_order_of_rows(tmp_path, python):
    made, rng = pd.DataFrame(planted.papers(300, 0, 0)), np.random.default_rng(0)
    papers = made[["id", "title", "abstract", "year"]].assign(
        journal=made["topic"].map("Journal {}".format),
        authors=made["authors"].map(lambda team: "; ".join(f"Author {a}" for a in team)),
        references=made["references"].map(lambda cited: "; ".join(map(str, cited))),
    )
    spaces = {
        name: pd.DataFrame(
            {
                "paper_id": made["id"].astype(str),
                "vector": list(np.eye(4)[made["topic"]] + rng.normal(0, noise, (300, 4))),
            }
        )
        for name, noise in {"fair": 0.6, "sharp": 0.05, "blind": 100}.items()
    }
    shuffled = {name: vectors.sample(frac=1, random_state=0) for name, vectors in spaces.items()}
    first = run_on(tmp_path / "first", python, papers, **spaces)
    second = run_on(tmp_path / "second", python, papers.sample(frac=1, random_state=1), **shuffled)
    first.snakemake("table2")
    second.snakemake("table2")
    ranks = first.values("table2").loc["Mean rank"]
    assert ranks["sharp"] < ranks["fair"] < ranks["blind"]
    pd.testing.assert_frame_equal(first.cells("table2"), second.cells("table2"))


def test_titles_alone_give_every_target_with_its_reasons(tmp_path, python):
    papers = pd.DataFrame({"id": ["007", "008"], "Title": ["First", "Second"]})
    vectors = pd.DataFrame({"paper_id": papers["id"], "vector": [[1.0, 0.0], [0.0, 1.0]]})
    run = run_on(tmp_path, python, papers, mine=vectors)
    run.snakemake("all", "texts")
    exported = pd.read_parquet(run.path("texts/papers.parquet"))
    assert exported.to_numpy().tolist() == [["007", "Title: First"], ["008", "Title: Second"]]
    assert run.cells("table2")["value"].isna().all()
    assert "Next paper: papers (the papers have no years)" in run.markdown("table2")
    assert "Topic: papers (the papers have no topics)" in run.markdown("table2")
    for table in run.path("tables").glob("table*.md"):
        assert "Not run" in table.read_text(), table.name
    report = Page(run.path("report/index.html").read_text())
    assert {"table2", "claims", "funnels"} & set(report.values("figure", "id")) == {"funnels"}
    assert "Topic: papers (the papers have no topics)" in report.text
