"""What Snakemake makes of the judging job: questions that are left open, and retries."""

import subprocess
import sys

import pandas as pd
import pytest
from support.mock_endpoint import Raw, always_a, mock_endpoint
from support.runs import write_config

from doc2lora_lab.resources import workflow_root

SNAKEFILE = """
from doc2lora_lab.experiments import registry
from doc2lora_lab.scheduling import snakemake_internals, snakemake_module

GIVEN = snakemake_internals.command_line(workflow)
prefix = snakemake_module.Prefix(workflow)
registry.question_sets = lambda settings: ["pairs"]

include: "{rules}/common.smk"
include: "{rules}/judge.smk"
include: "{rules}/run.smk"

rule judged:
    input: verdicts_of("pairs")
"""


def prepare(folder, endpoint, **judging):
    (folder / "Snakefile").write_text(SNAKEFILE.format(rules=workflow_root() / "workflow/rules"))
    (folder / "results/run/questions").mkdir(parents=True)
    pairs = pd.DataFrame({"reference": "Optics", "first": ["Light", "Lenses"], "second": "Tax"})
    pairs.to_parquet(folder / "results/run/questions/pairs.parquet")
    config = {
        "corpora": {"papers": {"source": {"kind": "motor_learning"}}},
        "spaces": {"small": {"kind": "d2l"}},
        "judges": {"hosted": endpoint.settings()},
        "judging": judging,
    }
    write_config(folder / "run.yaml", config)


def snakemake(folder, *options):
    command = [sys.executable, "-m", "snakemake", "judged", "-c1", "--configfile", "run.yaml"]
    return subprocess.run([*command, *options], cwd=folder, capture_output=True, text=True)


def test_open_questions_are_asked_again_by_the_next_run(tmp_path):
    def run():
        done = snakemake(tmp_path)
        assert done.returncode == 0, done.stderr
        verdicts = pd.read_parquet(tmp_path / "results/run/verdicts/pairs/hosted.parquet")
        return verdicts["status"].tolist(), "Nothing to be done" in done.stderr

    with mock_endpoint(lambda r: Raw(400) if "Lenses" in str(r) else always_a(r)) as endpoint:
        prepare(tmp_path, endpoint, max_unanswered=0.5)
        assert run() == (["answered", "failed"], False)
        endpoint.answer = always_a
        assert run() == (["answered", "answered"], False)
        assert run() == (["answered", "answered"], True)
    assert len(endpoint.requests) == 3


@pytest.mark.slow
def test_snakemakes_retries_share_one_cap(tmp_path):
    with mock_endpoint(lambda request: "Hard to say.") as endpoint:
        prepare(tmp_path, endpoint, max_calls=5)
        done = snakemake(tmp_path, "--retries", "2")
    assert done.returncode and "this run has made 5" in done.stderr, done.stderr
    assert len(endpoint.requests) == 5
