"""The authors' labels before judges whose verdicts are known."""

import pandas as pd
import pytest
import yaml
from support.runs import PAPER

from doc2lora_lab.experiments.registry import question_sets
from doc2lora_lab.paper import pacs_round_robin, values
from doc2lora_lab.paper.jobs import PaperJobs
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.stages.generations import write_table
from doc2lora_lab.stats.summary import Summary


def settings_of(config):
    return load_settings(yaml.safe_load(config.read_text()))


def test_a_judge_that_prefers_the_shorter_label_stands_beside_the_papers_panel(tmp_path):
    settings = settings_of(PAPER.with_name("demo.yaml"))
    job = PaperJobs(settings).pacs_round_robin()
    questions, verdicts, scores = (tmp_path / f"{n}.parquet" for n in ("q", "v", "decisions"))
    pacs_round_robin.ask(**job, off_topic=["x" * 200], questions=questions)
    asked = pd.read_parquet(questions)
    assert len(asked) == question_sets(settings)["pacs"]
    longer = asked["first"].str.len() - asked["second"].str.len()
    verdict = longer.clip(-1, 1).map({-1: "A", 0: "tie", 1: "B"})
    write_table(asked.assign(judge="Brief", status="answered", verdict=verdict), verdicts, model="")
    pacs_round_robin.score([verdicts], scores)
    pacs_round_robin.summarise(**job, scores=[scores], summary=tmp_path / "summary.json")

    cells = Summary.read(tmp_path / "summary.json").cells
    rates = {cell.column: cell.value for cell in cells if cell.row == "D2L against ICAE"}
    labels = pd.DataFrame(values.read("labels")).pivot(index="node", columns="method")["label"]
    shorter = (labels["icae"].str.len() - labels["d2l"].str.len()).clip(-1, 1)
    assert rates["Brief"] == rates["Brief, own names"] == pytest.approx(0.5 + shorter.mean() / 2)
    assert rates["The paper's panel"] == pytest.approx((32 + 103 / 2) / 140)


def test_no_paid_judge_is_asked_unless_the_config_says_so(tmp_path):
    settings = settings_of(PAPER)
    assert "pacs" not in question_sets(settings)
    job = PaperJobs(settings).pacs_round_robin()
    pacs_round_robin.summarise(**job, scores=[], summary=tmp_path / "summary.json")
    summary = Summary.read(tmp_path / "summary.json")
    assert not summary.cells and "were not put to the judges" in summary.not_run[0]
