"""`embed: used`, and how often a job loads its model."""

import pandas as pd
from support import planted
from support.runs import Run, write_config
from support.small_run import audit_files, command, findings

PAPERS = 400
SPACE = """
from pathlib import Path

class Letters:
    def __init__(self):
        with Path("loads").open("a") as log:
            log.write("x")

    def embed(self, texts):
        with Path("titles").open("a") as log:
            log.writelines(f"{text}\\n" for text in texts)
        return [[text.count(letter) + 1 for letter in "agmsbhnt"] for text in texts]
"""


def write_run(folder, python):
    made = pd.DataFrame(planted.papers(PAPERS, 0.5, 0))
    made[["id", "title", "abstract", "year"]].assign(
        journal=made["topic"].map("Journal {}".format),
        authors=made["authors"].map(lambda team: "; ".join(f"Author {a}" for a in team)),
        references=made["references"].map(lambda cited: "; ".join(map(str, cited))),
    ).to_csv(folder / "papers.csv", index=False)
    (folder / "letters.py").write_text(SPACE)
    corpus = {"source": {"kind": "table", "papers": "papers.csv"}, "anchors": [2010], "shards": 4}
    used = {"embed": "used", "template": "{title}", "published_counts": {"eligible": PAPERS}}
    config = {
        "device": "cpu",
        "corpora": {"papers": corpus | used},
        "spaces": {"letters": {"kind": "custom", "class": "letters.py:Letters"}},
        "transform": {"steps": 3, "batch_size": 8, "tuples": {"max_tuples": 10}},
        "benchmarks": {
            "next_paper": {"max_queries": 10},
            "topic": {"max_papers": 30},
            "collaboration": {"max_pairs": 20, "min_positives": 1},
        },
        "bootstrap": {"resamples": 20},
    }
    return Run(folder, [write_config(folder / "config.yaml", config)], "run", python)


def test_the_papers_in_use_give_the_tables_of_the_whole_corpus(tmp_path, python, monkeypatch):
    run = write_run(tmp_path, python)
    monkeypatch.chdir(tmp_path)
    assert "not yet drawn: papers" in command("check", "--config", "config.yaml").stdout

    run.snakemake("table2", "texts")
    embedded = (tmp_path / "titles").read_text().splitlines()
    assert 60 < len(embedded) < PAPERS * 0.75
    assert sorted(embedded) == sorted(pd.read_parquet(run.path("texts/papers.parquet"))["text"])
    assert (tmp_path / "loads").read_text() == "x" and len(run.stored("embeddings")) == 4
    assert findings(audit_files(run)) == {}
    assert run.values("table2")["letters + g_θ"].count() == 4  # Three tasks and the mean rank.

    def scores():
        return {path: path.read_bytes() for path in run.path("scores").rglob("*.*")}

    table, per_unit = run.markdown("table2"), scores()
    run.snakemake("table2", overrides={"corpora": {"papers": {"embed": "all"}}})
    assert len((tmp_path / "titles").read_text().splitlines()) == len(embedded) + PAPERS
    assert (run.markdown("table2"), scores()) == (table, per_unit)
