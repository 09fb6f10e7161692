"""Follows docs/extend.md, block by block, in a copy of the repository."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from support.runs import write_config
from support.small_run import write_small_run

from doc2lora_lab.resources import workflow_root

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("extending")]

MANUAL = (workflow_root() / "docs/extend.md").read_text("utf-8")
PARTS = {part.partition("\n")[0]: part for part in MANUAL.split("\n## ") if part.startswith("Add")}
OWN_FOLDERS = {
    "Add a corpus source": "corpora/sources/",
    "Add a kind of encoder": "models/baselines/",
    "Add a benchmark task": "experiments/retrieval/tasks/",
    "Add an experiment": "experiments/titles/",
}


def changes(part):
    """Each file's name, with the text to replace in it, if it is not new, and the text to write."""
    for kind, head, body in re.findall(r"```(python|yaml|diff)\n(.*?)\n(.*?)```", part, re.S):
        lines = body.splitlines(keepends=True)
        if kind == "diff":
            old, new = ("".join(x[1:] for x in lines if x[0] != sign) for sign in "+-")
            yield head.removeprefix("--- "), old, new
        else:
            yield head.removeprefix("# "), None, body


def in_copy(folder, *arguments):
    variables = os.environ | {"PYTHONPATH": str(folder / "workflow")}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def extended(tmp_path_factory, endpoint):
    """With all the additions, on a small stand-in for the default run that has its names."""
    folder = tmp_path_factory.mktemp("extended")
    for name in ("workflow", "config", "envs"):
        shutil.copytree(workflow_root() / name, folder / name)
    shutil.copy(workflow_root() / "Snakefile", folder)
    for name, old, new in (change for part in PARTS.values() for change in changes(part)):
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        assert path.read_text().count(old) == 1 if old else not path.exists(), name
        path.write_text(path.read_text().replace(old, new) if old else new)

    small = yaml.safe_load((folder / write_small_run(folder, endpoint)).read_text())
    demo = {
        "corpora": {"motor_learning": small["corpora"]["papers"]},
        "spaces": {"d2l_small": small["spaces"]["letters"], "minilm": small["spaces"]["titles"]},
        "methods": {
            name: {"kind": "space", "space": "d2l_small", "label": name}
            for name in ("d2l_small", "in_context", "keyllm", "bertopic")
        },
        "judges": small["judges"],
        "labeling": small["labeling"] | {"panel": "whole"},
        "scorer": "minilm",
        # A quarter of so few citations could not show the planted signal.
        "transform": small["transform"] | {"held_out": 0},
        "bootstrap": small["bootstrap"],
    }
    write_config(folder / "small.yaml", demo)
    for paper in pd.read_csv(folder / "papers.csv").itertuples():
        (topic := folder / "notes" / paper.journal).mkdir(parents=True, exist_ok=True)
        (topic / f"{paper.id}.txt").write_text(f"{paper.title}\n{paper.abstract}")
    names = ("small", "my_encoder", "my_labeler", "notes", "words", "citation", "titles")
    in_copy(folder, "-m", "doc2lora_lab.cli", "run", *(f"--config={n}.yaml" for n in names))
    return folder


@pytest.mark.parametrize("heading", OWN_FOLDERS)
def test_each_addition_touches_at_most_three_files_outside_its_folder(heading):
    code = {name for name, _, _ in changes(PARTS[heading]) if Path(name).suffix != ".yaml"}
    assert len(code) > 0 and len([n for n in code if OWN_FOLDERS[heading] not in n]) <= 3


def test_a_kind_of_encoder_a_task_and_an_experiment_have_numbers_and_show_in_the_report(extended):
    table2, titles = (
        pd.read_csv(extended / f"results/run/tables/{name}.csv").set_index(["row", "column"])
        for name in ("table2", "titles")
    )
    # The planted papers cite within their topic, of whose random words they share a few.
    citation = table2.loc["Citation: motor_learning"]
    assert citation.at["Hashed words", "value"] > 0.5 + 3 * citation.at["Hashed words", "sd"]
    assert titles.at[("d2l_small", "Papers"), "value"] == 20
    assert 0 <= titles.at[("d2l_small", "Cosine to the title"), "value"] <= 1
    page = (extended / "results/run/report/index.html").read_text("utf-8")
    for text in ("Hashed words", "Citation: motor_learning", "Can a title be read back?"):
        assert text in page


def test_ones_own_encoder_labeler_and_source_are_in_the_tables(extended):
    table2, table4, table12 = (
        pd.read_csv(extended / f"results/run/tables/{name}.csv").set_index(["row", "column"])
        for name in ("table2", "table4", "table12")
    )
    for row in ("Topic: motor_learning", "Topic: notes"):
        scores = table2.loc[row, "value"]
        assert min(scores["Common words"], scores["Common words + g_θ"]) > scores["Chance"]
    assert "minilm + g_θ" not in scores
    assert 0 <= table4.at[("Common phrase", "Win rate"), "value"] <= 1
    phrases = table12.xs("Common phrase", level="column")["text"]
    abstracts = " ".join(pd.read_csv(extended / "papers.csv")["abstract"]).lower()
    assert len(phrases) == 2 and all(phrase in abstracts for phrase in phrases)


def test_the_fifth_task_leaves_the_papers_14_benchmarks(extended):
    script = """
import yaml
from doc2lora_lab.experiments.retrieval.jobs import RetrievalJobs
from doc2lora_lab.experiments.retrieval.tasks import TASKS
from doc2lora_lab.paper.jobs import PaperJobs
from doc2lora_lab.settings.loading import load_settings
settings = load_settings(yaml.safe_load(open("config/paper.yaml")))
setup = PaperJobs(settings).comparison()["setup"]
print(len(TASKS), len(RetrievalJobs(settings).suite.benchmarks()), "benchmarks" in setup.labels)
"""
    assert in_copy(extended, "-c", script).split() == ["5", "14", "True"]
