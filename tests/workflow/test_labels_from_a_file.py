"""Labels from a file through the workflow, with no corpus and no model."""

import csv

import pandas as pd
import pytest
from support.labeling import HOSTILE, published
from support.mock_endpoint import always_a, mock_endpoint
from support.runs import Run, write_config

from doc2lora_lab.experiments.labeling.jobs import SCORES_BY_TABLE

NOTHING = {
    "corpora": {"unused": {"source": {"kind": "motor_learning"}}},
    "spaces": {"d2l": {"kind": "d2l"}},
    "skip": ["unused"],
}


def run_in(folder, python, **config):
    return Run(folder, [write_config(folder / "config.yaml", NOTHING | config)], "run", python)


def from_file(path, method):
    return {"kind": "file", "file": str(path), "node_column": "code", "where": {"method": method}}


def test_the_papers_labels_give_the_papers_scores(reference, tmp_path, python):
    labels = published(reference, "pacs_labels")
    path = reference / "paper/results/pacs_labels.tsv"
    order = dict.fromkeys(["d2l", "icae", *labels["method"]])
    run = run_in(
        tmp_path,
        python,
        protocol="as_published",
        methods={f"{m}_file": from_file(path, m) | {"label": m} for m in order},
        labeling={"hierarchy": "pacs"},
    )
    run.snakemake("table4", "node_overlap", "overlap_differences", "overlap_variants")

    nodes = run.cells("node_overlap")
    nodes = nodes.assign(code=nodes["row"].str.split().str[0], method=nodes["column"])
    both = labels.merge(nodes, on=["code", "method"])
    assert len(both) == 224
    assert both["value"].tolist() == pytest.approx(both["fuzzy"].tolist(), abs=5.1e-5)

    table4 = run.markdown("table4")
    for row in (
        "| Reference name | 4.04 | 1.000 |",
        "| d2l | 2.39 | **.642 ± .055** | not run |",
        "| icae | 2.36 | <u>.573 ± .058</u> |",
        "| incontext | 2.39 | .499 ± .051 |",
        r"| t2l\_taskencoder | 2.00 | .277 ± .010 |",
    ):
        assert row in table4
    assert "7 nodes are scored against a name that is not their own" in table4
    difference = run.values("overlap_differences").loc["d2l − icae"].dropna().round(3).to_dict()
    assert difference == {
        "Difference": 0.069,
        "Clustered": 0.069,
        "Wins": 12,
        "Losses": 1,
        "Ties": 15,
    }
    assert (
        round(run.values("overlap_variants").at["Own names, as written", "d2l − icae"], 3) == 0.031
    )


def test_hostile_labels_reach_the_judge_as_text_and_always_a_gives_a_half(tmp_path, python):
    rows = [
        (node, method, label)
        for method, labels in {"one": HOSTILE[:3], "two": HOSTILE[3:]}.items()
        for node, label in zip("abc", labels, strict=True)
    ]
    with (tmp_path / "labels.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("code", "method", "label"), *rows])
    with mock_endpoint(always_a) as endpoint:
        run = run_in(
            tmp_path,
            python,
            methods={method: from_file("labels.csv", method) for method in ("one", "two")},
            labeling={"hierarchy": {"scheme": "keyword", "nodes": list("abc")}},
            judges={"lazy": endpoint.settings()},
        )
        run.snakemake("table4", "table12")
    assert run.values("table4")["Win rate"].dropna().tolist() == [0.5, 0.5]
    assert set(run.cells("table12")["text"].str.removeprefix("'")) == set(HOSTILE)
    lines = {line for r in endpoint.requests for line in r["messages"][-1]["content"].splitlines()}
    assert {f'  {side}. "{label}"' for side in "AB" for label in HOSTILE} <= lines


def test_with_no_methods_judges_or_nodes_every_table_says_so(tmp_path, python):
    run, tables = run_in(tmp_path, python), [*SCORES_BY_TABLE, "table11"]
    run.snakemake(*tables)
    for table in tables:
        assert pd.read_csv(run.path(f"tables/{table}.csv")).empty
        reason = "no model was chosen" if table == "table11" else "no method was chosen"
        assert reason in run.markdown(table).partition("Not run: ")[2], table
