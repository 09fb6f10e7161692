"""What the pilot shares with the paper."""

import numpy as np
import pytest
import yaml
from support.made_pools import signature_table
from support.paper_setup import setup_of
from support.runs import PAPER

from doc2lora_lab.check import costs
from doc2lora_lab.experiments.labeling.jobs import LabelingJobs, WalkJobs
from doc2lora_lab.experiments.mixing.jobs import MixingJobs
from doc2lora_lab.experiments.prompts.jobs import CurveJobs, PointJobs
from doc2lora_lab.experiments.retrieval.jobs import RetrievalJobs
from doc2lora_lab.experiments.retrieval.tasks import disambiguation
from doc2lora_lab.paper import values
from doc2lora_lab.paper.setup import paper_settings
from doc2lora_lab.settings.config_files import read_configs
from doc2lora_lab.settings.loading import load_settings

PILOT = yaml.safe_load(PAPER.with_name("pilot.yaml").read_text())


def test_its_disambiguation_rows_and_its_decodes_are_compared():
    compared = values.comparable(setup_of(PILOT))
    searched = [value for value in compared if value.table == "table2"]
    assert len(searched) == 5 * 6
    assert all(value.row.startswith("Disambiguation") for value in searched)
    assert {"Table 4", "Table 6", "Figure 1e", "Figure 2"} < {value.place for value in compared}
    # Neither the authors' own labels nor a local judge's verdicts are held against the paper.
    assert not any({"method.bertopic", "judges"} & set(value.needs) for value in compared)


def test_with_the_hosted_models_it_asks_all_that_the_paper_asks():
    hosted = read_configs([PAPER.with_name(f"{name}.yaml") for name in ("pilot", "hosted")])
    assert not setup_of(hosted).lacks(["judges", "method.keyllm"])
    ours, theirs = load_settings(hosted), paper_settings()
    for method in ("icae", "in_context", "keyllm", "vec2text"):
        assert LabelingJobs(ours).builders[method] == LabelingJobs(theirs).builders[method]
    assert WalkJobs(ours, "d2l").builders == WalkJobs(theirs, "d2l").builders
    for jobs in (PointJobs, CurveJobs):
        asked = [
            {**jobs(each).requests(), "labeler": None, "hierarchy": None} for each in (ours, theirs)
        ]
        assert asked[0] == asked[1]
    assert MixingJobs(ours).requests()["builders"] == MixingJobs(theirs).requests()["builders"][:4]


def test_its_decodes_take_an_afternoon():
    settings = load_settings(PILOT)
    asked = [("mixing", method) for method in MixingJobs(settings).methods]
    asked += [("paraphrases", method) for method in CurveJobs(settings).methods]
    decodes, hours = costs.decoding(settings, asked)
    assert decodes == 13 * (100 * 4 + 40 * 3 * 3)
    assert hours == pytest.approx((2860 * (2 + 14.5 / 8) + 1300 * 14.5 / 8 * 64 / 260) / 3600)


def test_it_tests_on_the_blocks_that_the_authors_drew():
    signatures = signature_table(800)
    np.random.default_rng(42).shuffle(blocks := sorted(set(signatures["block"])))
    sampling = RetrievalJobs(load_settings(PILOT)).samples()["qian"]["sampling"]
    units = disambiguation.sample(signatures, sampling.split_seed, sampling.tuning_share)
    assert set(units.loc[units["test"], "block"]) == set(blocks[60:])
