"""The smallest run that fills every part of the store, and the commands that look at it."""

import json
import shutil
from pathlib import Path

import pandas as pd
from support import counting_space, planted
from support.runs import write_config
from typer.testing import CliRunner

from doc2lora_lab.audit import auditing, opening, repair
from doc2lora_lab.cli import app

TARGETS = ["table2", "table5"]
SECRET = "sk-never-in-a-bundle"


def write_small_run(folder, endpoint):
    """Write the inputs, and return the config, whose paths are relative to `folder`."""
    made = pd.DataFrame(planted.papers(100, 1, 0))
    papers = made[["id", "title", "abstract", "year"]].assign(
        journal=made["topic"].map("J{}".format),
        references=made["references"].map(lambda cited: "; ".join(map(str, cited))),
    )
    papers.to_csv(folder / "papers.csv", index=False)
    shutil.copy(counting_space.__file__, folder / "letters.py")
    (folder / "weights.bin").write_bytes(b"first")
    letters = {"kind": "custom", "class": "letters.py:Letters", "options": {"log": "calls.log"}}
    corpus = {"source": {"kind": "table", "papers": "papers.csv"}, "tasks": ["topic"], "shards": 2}
    config = {
        "corpora": {"papers": corpus},
        "spaces": {
            "letters": letters | {"files": ["weights.bin"]},
            "titles": letters | {"template": "{title}"},
        },
        "methods": {"letters": {"kind": "space", "space": "letters"}},
        "judges": {"mock": endpoint.settings(body={"user": SECRET})},
        "labeling": {
            "hierarchy": {"scheme": "journal", "nodes": ["J0", "J1"]},
            "members": {"sample": 16, "min_characters": 0},
            "control": {"draws": 1},
        },
        "transform": {"steps": 2, "batch_size": 8, "seed": 7},
        "bootstrap": {"resamples": 10},
    }
    return write_config(folder / "config.yaml", config).relative_to(folder)


def audit_files(run, repairing=False, recompute=0):
    """The audit without its comparison of settings, which takes a Snakemake of its own."""
    with opening.opened(run.path("")) as opened:
        report = auditing.audit_against(opened, None, recompute)
        if repairing:
            repair.repair(opened, report)
    return report


def findings(report):
    return {item.path.as_posix(): item.state for item in report.findings}


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def shards(run, space="letters"):
    receipt = json.loads(run.path(f"embeddings/{space}/papers/all-0.json").read_text())
    return [run.folder / "results/store/embeddings" / e["key"] for e in receipt["artefacts"]]


def products(run):
    """The bytes of every table and figure, and of their parts."""
    files = [
        file for name in ("tables", "figures", "manuscript") for file in run.path(name).glob("*")
    ]
    return {Path(file.parent.name, file.name): file.read_bytes() for file in files}
