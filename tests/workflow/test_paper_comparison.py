"""The comparison, the claims and the rescoring, as the workflow builds them."""

import json
import re
from base64 import b64decode

import pytest
from support.labeling import cells
from support.paper_setup import CONFIG, faithful, setup_of
from support.reports import Page
from support.runs import PAPER, Run

from doc2lora_lab.paper import values
from doc2lora_lab.report.outline import TABLES
from doc2lora_lab.runner import bundled
from doc2lora_lab.stats.summary import Summary
from doc2lora_lab.store.files import sha256_of


def texts(run, table, column):
    return run.cells(table).set_index("row").query("column == @column")["text"]


def test_every_published_value_has_a_cell_in_the_papers_graph(tiny):
    setup, found = setup_of(), set()
    tables = {value.table for value in values.values()}
    summaries = {name: Summary.read(tiny.path(f"summaries/{name}.json")) for name in tables}
    for value in values.values():
        cell = value.find(summaries[value.table], setup)
        assert cell, value
        found.add((value.table, cell.row, cell.column))
    assert len(found) == len(values.values())
    counts = cells(Summary.read(tiny.path("summaries/corpora.json")))
    for line in values.read("corpora"):
        assert (setup.labels[f"corpus.{line['corpus']}"], line["count"]) in counts


def test_tiny_models_under_the_papers_names_reproduce_nothing(tiny):
    assert set(texts(tiny, "comparison", "Status")) == {"not comparable"}
    assert tiny.cells("comparison")["value"].isna().all()
    assert tiny.values("corpus_differences").at["Physics: embedded", "This run"] == 400
    assert set(texts(tiny, "claims", "Setup")) == {"not the paper's"}


def test_the_claims_rest_on_the_runs_own_tables(tiny):
    assert "not run" not in set(texts(tiny, "claims", "Verdict"))
    claims = cells(Summary.read(tiny.path("summaries/claims.json")))

    def estimate(statement):
        (row,) = {row for row, _ in claims if row.startswith(statement)}
        return claims[row, "Estimate"]

    gain = tiny.values("table7").at["D2L", "Mean change"]
    assert estimate("g_θ helps D2L").value == pytest.approx(gain)
    paired = cells(Summary.read(tiny.path("summaries/overlap_differences.json")))
    ours, theirs = estimate("D2L's labels beat ICAE's"), paired["D2L − ICAE", "Clustered"]
    assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high))
    rate = tiny.values("head_to_head").at["D2L", "KeyLLM"]
    assert estimate("Judges prefer D2L's labels to KeyLLM's").value == pytest.approx(rate)
    slopes = tiny.values("mixing_slopes").loc[["D2L, near", "D2L, far"], "Slope"]
    assert estimate("D2L's mixes track").value == pytest.approx(slopes.mean())


def test_drift_fails_the_run_and_leaves_the_table(tmp_path, python):
    """On a bundle of the paper's own config, whose summaries are planted."""
    run, tables = Run(tmp_path, [PAPER], "paper", python), faithful(setup_of())
    cells(tables["table4"])["ICAE", "Fuzzy overlap"].value = 0.1
    for name, summary in tables.items():
        summary.write(run.path(f"summaries/{name}.json"))
    run.path(bundled.CREDIT).touch()
    files = [bundled.CREDIT, *(f"summaries/{name}.json" for name in tables)]
    files = {name: sha256_of(run.path(name)) for name in files}
    manifest = {"format": 1, "config": bundled.shareable(CONFIG), "files": files}
    run.path(bundled.MANIFEST).write_text(json.dumps(manifest))
    flags = {"from_bundle": True, "fail_on_drift": True}
    output = run.snakemake("comparison", overrides=flags, check=False)
    assert "Drift from the paper in 1 of its values, first in “Table 4: ICAE; Fuzzy" in output
    assert texts(run, "comparison", "Status").value_counts()["drift"] == 1


def test_the_papers_outputs_are_rescored_in_an_empty_folder(tmp_path, python):
    run = Run(tmp_path, [PAPER.with_name("demo.yaml")], "demo", python)
    run.snakemake("published", "published_lead")
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["demo"]
    assert not run.path("corpora").exists() and not run.path("models").exists()
    labels, judges = run.values("published_labels"), run.values("published_judges")
    assert len(labels) == 6 and len(judges) == 15 + 5 + 1
    assert (labels["Fuzzy overlap"] - labels["Printed overlap"]).abs().max() < 0.0006
    assert (labels["Words"] - labels["Printed words"]).abs().max() < 0.05
    gaps = (judges["Rate"] - judges["Printed rate"]).abs()
    assert gaps.max() < 0.005 and gaps.filter(regex="against").max() < 0.0005
    lead = run.cells("published_lead").query("column == 'Difference'")
    assert lead["value"].round(3).tolist() == [0.069, 0.076, 0.086, 0.031, 0.046, 0.055]
    assert (lead["low"] > 0).tolist() == [True] * 3 + [False] * 3


def test_the_page_holds_each_verdicts_estimate_and_each_tables_files_and_jobs(tiny):
    html = tiny.path("report/index.html").read_text()
    page, rows = Page(html), dict(re.findall(r'<tr id="([\w-]+)">(.*)', html))
    estimate = re.compile(r'data-column="Estimate">(.+?)</td>')
    verdicts = [row for name, row in rows.items() if name.startswith("claims-")]
    assert len(verdicts) == 35
    for row in verdicts:
        evidence = rows[re.search(r'href="#(.+?)"', row)[1]]
        assert estimate.search(evidence)[1] == estimate.search(row)[1]
        assert re.search(r'href="#(.+?)"', evidence)[1] in page.values("figure", "id")
    held = {own["download"]: own["href"] for _, own in page.elements if "download" in own}
    for name in set(page.values("figure", "id")).intersection(TABLES):
        for file in (f"{name}.csv", f"{name}.tex"):
            assert (
                b64decode(held[file].partition(",")[2]) == tiny.path(f"tables/{file}").read_bytes()
            )
    table4 = Page(html.partition('<figure id="table4">')[2].partition("</figure>")[0]).text
    order = ["scores/labeling/overlap.parquet", "generate.generate", "generations.collect"]
    assert sorted(order, key=table4.index) == order and "retrieval" not in table4
