"""Which papers and methods a config puts into the labeling experiments."""

import pandas as pd
import pytest
import yaml
from support.labeling import PACS
from support.runs import PAPER

from doc2lora_lab.experiments.labeling.jobs import LabelingJobs
from doc2lora_lab.experiments.shared.nodes.membership import open_clusters
from doc2lora_lab.models.d2l.prompts import LABEL_PROMPT
from doc2lora_lab.settings.labeling import MemberSettings
from doc2lora_lab.settings.loading import load_settings


def plan_of(**changes):
    return LabelingJobs(load_settings(yaml.safe_load(PAPER.read_text()) | changes))


@pytest.mark.parametrize(
    ("protocol", "caps", "among", "references"),
    [
        ("appendix", {"in_context": 20, "keyllm": 1}, "sample", "own"),
        (
            "as_published",
            {"icae": 8, "in_context": 20, "keyllm": 1, "vec2text": 20},
            "node",
            "published",
        ),
    ],
)
def test_the_protocols(protocol, caps, among, references):
    plan = plan_of(protocol=protocol)
    central = {name: u.members for name, u in plan.builders.items() if u.pick == "central"}
    assert central == {name: u.members for name, u in plan.builders.items() if u.members} == caps
    assert plan.clusters()["members"].central_among == among
    assert plan.context().references == references
    assert (plan.builders["t2l"].prompt == LABEL_PROMPT) == (protocol == "appendix")


def test_table_3_gives_a_single_document_no_upper_bound():
    rows = plan_of().context().descriptions
    assert rows["keyllm"]["Documents per node"] == "1, most central"
    assert rows["icae"]["Documents per node"] == "up to 8, most central"


def test_no_method_stands_in_for_the_one_under_study():
    plan = plan_of(skip=["d2l"])
    assert plan.runs("round_robin") and not plan.runs("incoherent") and not plan.runs("length")
    assert plan.context("length").not_run[0] == "D2L (skipped in the config)"


def test_without_the_reference_space_only_central_members_are_lost():
    plan = plan_of(skip=["sbert"])
    assert list(plan.builders) == ["d2l", "bertopic", "t2l", "t2l_encoder", "t2l_factors"]
    assert plan.context().not_run[0].startswith("ICAE, In-context, KeyLLM, vec2text (no space was")


def test_a_member_has_a_first_code_and_300_characters(tmp_path):
    # "Title: T\nAbstract: " takes 19.
    lengths = {"long": 281, "short": 280, "second": 281, "ineligible": 281}
    papers = [(name, "T", "x" * n, name != "ineligible") for name, n in lengths.items()]
    topics = [("pacs", name, int(name == "second"), "42.50.Ar") for name in lengths]
    topics += [("journal", "second", 0, "42.50")]
    columns = ["paper_id", "title", "abstract", "eligible"]
    pd.DataFrame(papers, columns=columns).to_parquet(tmp_path / "papers.parquet")
    columns = ["scheme", "paper_id", "rank", "topic"]
    pd.DataFrame(topics, columns=columns).to_parquet(tmp_path / "topics.parquet")
    (tmp_path / "corpus.json").write_text("{}")
    clusters = open_clusters(PACS, MemberSettings(), tmp_path / "corpus.json")
    requests = dict(clusters.label_requests(plan_of().builders["d2l"], PACS.scored()))
    assert [node.code for node in requests] == ["2", "42", "42.50"]
    assert {request.members.ids for request in requests.values()} == {("long",)}
