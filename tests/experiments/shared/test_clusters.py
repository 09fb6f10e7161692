"""From a hierarchy in a config to each method's requests."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from sklearn.metrics.pairwise import cosine_similarity
from support.labeling import PACS

from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.labeling import incoherent, walk
from doc2lora_lab.experiments.shared.nodes import members
from doc2lora_lab.experiments.shared.nodes.clusters import Clusters
from doc2lora_lab.experiments.shared.nodes.members import Membership, draw
from doc2lora_lab.methods.requests import Paper, RequestBuilder
from doc2lora_lab.settings.hierarchy import HierarchySettings

CODES = ["03.65.Ud", "03.30.+p", "05.45.-a", "11.10.Ef", "21.10.Dr", "61.43.Fs", "71.20.Nr"]
TOPICS = pd.DataFrame(
    [(f"{code}/{n}", code) for code in CODES for n in range(30)], columns=["paper_id", "topic"]
)
MEMBERSHIP = Membership(PACS, TOPICS)
NODE = {node.code: node for node in PACS.nodes}
VECTORS = pd.DataFrame(np.random.default_rng(0).normal(0.5, 1, (210, 6)), TOPICS["paper_id"])
USAGE = RequestBuilder("m", "M", "Name it.", 16)


def vectors(ids):
    return VECTORS.loc[ids].to_numpy()


def clusters(**settings):
    return Clusters(
        MEMBERSHIP, lambda ids: [Paper(i, i, "text") for i in ids], 12, vectors=vectors, **settings
    )


def request(source, code, **builder):
    return next(source.label_requests(replace(USAGE, **builder), [NODE[code]]))[1]


def codes(ids):
    return Counter(paper[:5] for paper in ids)


def test_a_field_holds_all_its_papers_and_its_code_is_no_pacs_digit():
    assert set(codes(MEMBERSHIP.of(NODE["3"]))) == {"61.43", "71.20"}
    assert set(codes(MEMBERSHIP.of(NODE["6"]))) == {"11.10"}
    assert set(codes(MEMBERSHIP.of(NODE["03"]))) == {"03.65", "03.30"}
    assert len(MEMBERSHIP.of(NODE["root"])) == 210
    assert not list(clusters().label_requests(USAGE, [NODE["42"]]))


def test_keywords_match_whole_in_any_case_and_a_theme_holds_each_paper_once():
    children = ["Gait", {"name": "Sleep", "topics": ["sleep", "Night  rest"]}]
    nodes = [{"name": "Life", "children": children}, "Stroke"]
    hierarchy = HierarchySettings(scheme="keyword", nodes=nodes).flatten()
    rows = [("a", "gait"), ("a", "SLEEP"), ("b", "night rest"), ("c", "gait analysis")]
    rows += [("a", "stroke"), ("d", "stroke")]
    membership = Membership(hierarchy, pd.DataFrame(rows, columns=TOPICS.columns))
    found = {node.code: "".join(membership.of(node)) for node in hierarchy.nodes}
    assert found == {"root": "abcd", "Life": "ab", "Gait": "a", "Sleep": "ab", "Stroke": "ad"}
    assert list(membership.incoherent(hierarchy.nodes[2], 5, 0)) == ["d"]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([{"name": "Noise", "code": 5.4}], "must be in quotes"),
        ([{"name": "A", "children": ["A"]}], "two nodes are called 'A'"),
        ([{"name": "A", "role": "context"}], "at least one node"),
        ([{"name": "A", "childs": []}], "did you mean 'children'"),
    ],
)
def test_a_faulty_hierarchy_is_explained(nodes, message):
    with pytest.raises(ValidationError, match=message):
        HierarchySettings(scheme="pacs", nodes=nodes)


@given(st.permutations(list(TOPICS["paper_id"][:40])), st.integers(1, 50), st.integers(0, 99))
def test_a_sample_ignores_row_order_and_begins_any_larger_one(ids, size, seed):
    whole = draw(np.array(sorted(ids)), 40, seed)
    assert sorted(whole) == sorted(ids)
    assert list(draw(np.array(ids), size, seed)) == list(whole[:size])


def test_samples_are_uniform():
    ids = TOPICS["paper_id"].to_numpy()[:10]
    counts = Counter(paper for seed in range(1000) for paper in draw(ids, 3, seed))
    assert all(abs(counts[paper] - 300) < 55 for paper in ids)


def test_by_the_appendix_every_method_draws_on_one_sample():
    source = clusters()
    sample = request(source, "0").members
    assert len(sample) == 12 and sum(sample.weights) == pytest.approx(1)
    for builder in [{"members": 4}, {"members": 4, "pick": "central"}]:
        ids = request(source, "0", **builder).members.ids
        assert len(ids) == 4 and set(ids) < set(sample.ids)
    assert set(request(source, "0", contrasts=True).members.ids) == set(sample.ids)


def test_as_published_central_members_come_from_the_whole_node(monkeypatch):
    monkeypatch.setattr(members, "_ROWS_AT_ONCE", 7)
    ids = MEMBERSHIP.of(NODE["0"])
    units = vectors(ids) / np.linalg.norm(vectors(ids), axis=1, keepdims=True)
    nearest = ids[np.argsort(-cosine_similarity(units, [units.mean(0)])[:, 0])[:8]]
    picked = request(clusters(central_among="node"), "0", members=8, pick="central")
    assert list(picked.members.ids) == list(nearest)


def test_a_contrasting_method_sees_every_large_group_of_the_level():
    asked = request(clusters(min_group=30), "03.65", contrasts=True)
    assert sorted(next(iter(codes(group.ids))) for group in asked.among) == [
        c[:5] for c in sorted(CODES)
    ]
    assert asked.members in asked.among
    assert len(request(clusters(min_group=31), "03.65", contrasts=True).among) == 4


def test_a_control_has_its_nodes_size_in_equal_shares_of_the_other_fields():
    planned = list(incoherent.plan(clusters(), USAGE, size=9, draws=2))
    own = {
        (p.tags["cluster"], p.tags["draw"]): p.request for p in planned if p.tags["node"] == "03"
    }
    assert set(codes(own["real", 0].members.ids)) <= {"03.65", "03.30"}
    assert own["real", 0].members.ids != request(clusters(), "03", members=9).members.ids
    assert own["incoherent", 0].members != own["incoherent", 1].members
    for number in (0, 1):
        control, matched = own["incoherent", number], own["matched", number]
        shares = codes(control.members.ids)
        assert (shares["11.10"], shares["21.10"], shares["61.43"] + shares["71.20"]) == (3, 3, 3)
        assert matched == replace(control, match=own["real", 0].members)
    root = next(p for p in planned if (p.tags["node"], p.tags["cluster"]) == ("root", "matched"))
    assert len({paper[0] for paper in root.request.members.ids}) >= 4


def test_length_and_scatter(monkeypatch):
    monkeypatch.setattr(members, "_ROWS_AT_ONCE", 50)
    mean = VECTORS.mean().to_numpy()
    expected = np.linalg.norm(mean), 1 - cosine_similarity(VECTORS, [mean]).mean()
    assert members.length_and_scatter(VECTORS.index.to_numpy(), vectors) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,text\n", "no documents"),
        ("name,text\na,x\na,y\n", "line 3: give each"),
        ("name,text\na,one, two\n", "unquoted separator"),
        ("name,body\na,x\n", "no text column"),
        ("name,text\n" + "".join(f"n{n},x\n" for n in range(51)), "over 50"),
    ],
)
def test_faulty_walk_documents_are_explained(tmp_path, text, message):
    (tmp_path / "seeds.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        walk.read_documents(tmp_path / "seeds.csv")
