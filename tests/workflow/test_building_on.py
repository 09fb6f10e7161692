"""Follows docs/build-on.md from a wheel, whose default config is replaced by a small one."""

import os
import re
import subprocess
import sys
import zipfile

import pytest
import yaml
from hatchling.builders.wheel import WheelBuilder
from support.browser import program
from support.latex import pages_of
from support.runs import Run, write_config
from support.small_run import audit_files, findings, write_small_run

from doc2lora_lab.resources import workflow_root

pytestmark = pytest.mark.xdist_group("building on")

ORIGIN = "than the paper's: no reproduction of its values."


def printed_files(page, names):
    text = (workflow_root() / "docs" / page).read_text("utf-8")
    blocks = dict(re.findall(r"(?s)```\w+\n[#%] (\S+)\n(.*?)```", text))
    return {name: blocks[name] for name in names}


def snakemake(run, *arguments):
    variables = os.environ | {"PYTHONPATH": str(run.folder.parent / "site packages")}
    command = [sys.executable, "-m", "snakemake", *arguments, "--cores", "2"]
    done = subprocess.run(
        [*command, "--scheduler", "greedy"],
        cwd=run.folder,
        env=variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-6000:]


@pytest.fixture(scope="module")
def own(tmp_path_factory, endpoint):
    top = tmp_path_factory.mktemp("building on")
    (wheel,) = WheelBuilder(str(workflow_root())).build(directory=str(top), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(top / "site packages")
    (folder := top / "my paper").mkdir()
    classes = [f"my_{what}.{kind}" for what in ("encoder", "labeler") for kind in ("py", "yaml")]
    files = printed_files("build-on.md", ["Snakefile", "paper.tex"])
    for name, text in (files | printed_files("extend.md", classes)).items():
        (folder / name).write_text(text, "utf-8")

    small = yaml.safe_load((folder / write_small_run(folder, endpoint)).read_text())
    demo = small | {
        "name": "demo",
        "corpora": {"motor_learning": small["corpora"]["papers"]},
        "spaces": {"d2l_small": small["spaces"]["letters"]},
        "methods": {
            name: {"kind": "space", "space": "d2l_small", "label": name}
            for name in ("d2l_small", "in_context", "keyllm", "bertopic")
        },
        "labeling": small["labeling"] | {"panel": "whole"},
    }
    write_config(top / "site packages/doc2lora_lab/_workflow/config/demo.yaml", demo)
    snakemake(run := Run(folder, [], "demo"))
    return run


@pytest.mark.slow
def test_ones_own_encoder_and_labeler_are_in_tables_2_and_4(own):
    scores = own.values("table2").loc["Topic: motor_learning"]
    assert min(scores["Common words"], scores["Common words + g_θ"]) > scores["Chance"]
    assert 0 <= own.values("table4").at["Common phrase", "Win rate"] <= 1
    assert own.path("manuscript/table4.tex").exists() and findings(audit_files(own)) == {}


@pytest.mark.slow
def test_snakemakes_report_holds_tables_and_figures_with_their_captions(own):
    snakemake(own, "lab_figure3")
    snakemake(own, "tables", "lab_figure3", "--report", "report.zip")
    with zipfile.ZipFile(own.folder / "report.zip") as archive:
        held = {name.rpartition("/")[2]: archive.read(name) for name in archive.namelist()}
    for file in ("tables/table2.csv", "tables/table4.csv", "figures/figure3.png"):
        assert held[own.path(file).name] == own.path(file).read_bytes()
    for words in ("Table 2. Retrieval benchmarks.", "no reproduction", "Figure 3. Gain by task."):
        assert words in held["report.html"].decode()


@pytest.mark.rendering
def test_the_manuscript_has_two_pages_that_follow_the_run(own):
    program("pdflatex")
    snakemake(own, "paper")
    search, labels = pages_of(own.folder / "paper.pdf")
    row = ("Topic: motor_learning", "Common words")
    cell = own.cells("table2").set_index(["row", "column"]).loc[row]
    value, low, high = (f"{cell[part]:.3f}".removeprefix("0") for part in ("value", "low", "high"))
    assert f"scores {value}, with the interval [{low}, {high}] (Table 1)" in search
    verdict = own.cells("claims").iloc[0]
    assert verdict["row"].startswith("g_θ helps D2L") and f"is “{verdict['text']}”" in search
    assert f"{value} ±" in search and "Common phrase" in labels
    assert ORIGIN in search and ORIGIN in labels and "Models:" not in search + labels
    assert "doc2lora-lab Warning: table2: From other" in (own.folder / "paper.log").read_text(
        "latin1"
    )
