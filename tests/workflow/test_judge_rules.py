"""Snakemake asks again for questions that a finished run left open, and then rests."""

import subprocess
import sys

import pandas as pd
from support.mock_endpoint import Raw, always_a, mock_endpoint
from support.runs import write_config

from doc2lora_lab.resources import workflow_root

SNAKEFILE = """
include: "{rules}/common.smk"
include: "{rules}/corpus.smk"
include: "{rules}/questions.smk"
QUESTION_SETS.append("pairs")
include: "{rules}/judge.smk"
include: "{rules}/stamps.smk"

rule judged:
    input: verdicts_of("pairs"), stamps.all()

include: "{rules}/resources.smk"
"""


def test_open_questions_are_asked_again_by_the_next_run(tmp_path):
    (tmp_path / "Snakefile").write_text(SNAKEFILE.format(rules=workflow_root() / "workflow/rules"))
    (tmp_path / "results/run/questions").mkdir(parents=True)
    pairs = pd.DataFrame({"reference": "Optics", "first": ["Light", "Lenses"], "second": "Tax"})
    pairs.to_parquet(tmp_path / "results/run/questions/pairs.parquet")

    def run():
        command = [sys.executable, "-m", "snakemake", "judged", "-c1", "--configfile", "run.yaml"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        verdicts = pd.read_parquet(tmp_path / "results/run/verdicts/pairs/hosted.parquet")
        return verdicts["status"].tolist(), "Nothing to be done" in done.stderr

    with mock_endpoint(lambda r: Raw(400) if "Lenses" in str(r) else always_a(r)) as endpoint:
        config = {
            "corpora": {"papers": {"source": {"kind": "motor_learning"}}},
            "spaces": {"small": {"kind": "d2l"}},
            "judges": {"hosted": endpoint.settings()},
            "judging": {"max_unanswered": 0.5},
        }
        write_config(tmp_path / "run.yaml", config)
        assert run() == (["answered", "failed"], False)
        endpoint.answer = always_a
        assert run() == (["answered", "answered"], False)
        assert run() == (["answered", "answered"], True)
    assert len(endpoint.requests) == 3
