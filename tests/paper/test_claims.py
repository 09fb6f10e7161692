"""Each claim on scores with a planted answer."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.claims import JOB, all_claims, decoding, planted, search
from support.labeling import PACS, cells, judged
from support.paper_setup import plan_of, setup_of

from doc2lora_lab.experiments.retrieval.suite import Benchmark
from doc2lora_lab.experiments.shared.nodes import overlap, round_robin
from doc2lora_lab.experiments.shared.nodes.members import length_and_scatter
from doc2lora_lab.paper import values, verdicts
from doc2lora_lab.paper.decoding_claims import DecodingClaims
from doc2lora_lab.paper.setup import Setup, roles
from doc2lora_lab.paper.verdicts import POSITIVE, Claim, Region
from doc2lora_lab.rendering.tables import as_csv, as_markdown
from doc2lora_lab.report.outline import TABLES
from doc2lora_lab.stats.bootstrap import Estimate

YES, NO, OPEN, ABSENT = "supported", "contradicted", "inconclusive", "not run"
VOID = "uninformative"


def spanning(low, high, units=100):
    return Estimate((low + high) / 2, np.repeat([low, high], 50), units)


def decided(claims):
    return {claim.statement: claim.decide()[0] for claim in claims}


@given(st.lists(st.integers(-9, 9), min_size=4, max_size=4))
def test_a_verdict_is_where_the_whole_interval_lies(ends):
    (low, high), (above, below) = sorted(ends[:2]), (min(ends[2:]) - 0.5, max(ends[2:]) + 0.5)
    inside = [above < x < below for x in range(low, high + 1)]
    expected = YES if all(inside) else OPEN if any(inside) else NO
    assert Region(above, below).verdict(spanning(low, high)) == expected


def test_ties_and_a_few_units_decide_nothing():
    assert POSITIVE.verdict(spanning(0, 0)) == POSITIVE.verdict(spanning(1, 2, units=4)) == OPEN


def test_the_least_favourable_comparison_decides():
    evidence = {"good": spanning(1, 2), "wide": spanning(-9, 9), "bad": spanning(-2, -1)}
    verdict, compared, _ = Claim("", "", POSITIVE, evidence).decide()
    assert (verdict, compared) == (NO, "bad; the least favourable of 3")


def test_a_run_of_other_models_says_so_in_every_format():
    claims = [Claim("A", "here", POSITIVE, {"x": spanning(1, 2)}), Claim("B", "", POSITIVE, "why")]
    small = verdicts.table(claims, Setup(foreign=("D2L-small",)))
    assert "neither reproduce nor refute the paper's numbers" in as_markdown(small)
    assert "A (here),Setup,,,,,,not the paper's" in as_csv(small)
    assert small.not_run == ["1 claim (why)"]
    assert cells(verdicts.table(claims, Setup(roles())))["A (here)", "Setup"].text == "the paper's"


@pytest.mark.parametrize(
    ("changes", "scope"),
    [
        ({}, "the paper's"),
        ({"skip": ["economics", "psychology"]}, "part of the paper's"),
        ({"skip": ["icae"]}, "part of the paper's"),
        ({"benchmarks": {"baselines": ["sbert"]}}, "not the paper's"),
    ],
)
def test_verdicts_on_part_of_the_papers_setup_say_so(changes, scope):
    table = verdicts.table([Claim("A", "", POSITIVE, {"x": spanning(1, 2)})], setup_of(**changes))
    assert cells(table)["A ()", "Setup"].text == scope
    assert ("neither reproduce nor refute" in table.caption) == bool(changes)


def test_the_papers_mean_scores_support_its_claims_about_search(tmp_path):
    scores = {"d2l": (0.666, 0.734, 0.732), "icae": (0.563, 0.741), "sbert": (0.750, 0.743)}
    found = decided(search(tmp_path, scores | {"gte": (0.738, 0.747)}))
    assert list(found.values()) == [YES] * 8


def test_opposite_scores_contradict_them(tmp_path):
    scores = {"d2l": (0.8, 0.6, 0.5), "icae": (0.9, 0.7), "sbert": (0.7, 0.7), "gte": (0.6, 0.65)}
    assert list(decided(search(tmp_path, scores)).values()) == [NO] * 8


def test_a_gain_that_is_not_significant_is_not_thereby_small(tmp_path):
    scores = {"d2l": (0.7, 0.7, 0.7), "icae": (0.7, 0.7), "sbert": (0.7, 0.7)}
    assert list(decided(search(tmp_path, scores, spread=0.2)).values()) == [OPEN] * 8


def test_a_transform_that_helps_nothing_supports_no_claim_of_a_small_effect(tmp_path):
    found = decided(search(tmp_path, {"d2l": (0.7, 0.7, 0.7), "sbert": (0.7, 0.7)}))
    assert found["g_θ hardly helps any text encoder"] == VOID
    assert found["Training g_θ on earlier citations hardly matters"] == VOID


def test_spaces_at_chance_support_nothing(tmp_path):
    scores = {"d2l": (0.29, 0.3, 0.3), "icae": (0.28, 0.3), "sbert": (0.3, 0.3)}
    found = decided(search(tmp_path, scores))
    assert found.pop("Training g_θ on earlier citations hardly matters") == YES
    assert set(found.values()) == {VOID}


def test_nothing_stands_in_for_an_absent_space(tmp_path):
    spaces = plan_of(skip=["icae"], benchmarks={"main": "sbert"}).claims()["players"].spaces
    assert spaces["d2l"] == spaces["icae"] == []
    found = decided(search(tmp_path, {"sbert": (0.7, 0.7), "d2l": (0.1, 0.9)}, spaces=spaces))
    assert found.pop("g_θ hardly helps any text encoder") == VOID
    assert set(found.values()) == {ABSENT}


def test_papers_that_trained_the_transform_are_left_out(tmp_path):
    suite = replace(JOB["suite"], training_corpus="physics", tasks={"physics": ["topic"]})
    gain = {Benchmark("topic", "physics"): 0.9, Benchmark("topic", "physics", "unseen"): 0.4}
    verdict, compared, _ = search(tmp_path, {"d2l": (0.5, gain.get)}, suite)[0].decide()
    assert verdict == NO and "without g_θ's training papers" in compared


def test_claims_without_the_transform_use_every_paper(tmp_path):
    suite = replace(JOB["suite"], training_corpus="physics", tasks={"physics": ["topic"]})
    sbert = {Benchmark("topic", "physics"): 0.9, Benchmark("topic", "physics", "unseen"): 0.4}
    claims = search(tmp_path, {"d2l": (0.5,), "sbert": (sbert.get,)}, suite)
    ((verdict, compared, _),) = (claim.decide() for claim in claims if "trails" in claim.statement)
    assert verdict == YES and "training papers" not in compared


@pytest.mark.parametrize(("sign", "verdict"), [(1, YES), (-1, NO)])
def test_planted_decodes_decide_every_claim(sign, verdict):
    found = decided(decoding(planted(sign)))
    assert len(found) == 27 and found == dict.fromkeys(found, verdict)


def test_nothing_stands_in_for_an_absent_method_or_experiment():
    assert set(decided(decoding({})).values()) == {ABSENT}
    scores = {name: table for name, table in planted(1).items() if name.startswith("mixing")}
    found = decided(decoding(scores, plan_of(skip=["icae"]).claims()["players"]))
    assert found["D2L's mixes track the weight"] == YES
    assert {verdict for claim, verdict in found.items() if "ICAE" in claim} == {ABSENT}


def test_a_lead_that_rests_on_case_and_punctuation_is_uninformative():
    rows = []
    for node, name in JOB["context"].names().items():
        listed = ", ".join([*name.lower().split(), *"abcdefgh"])
        rows += [("d2l", node, name[:-1] + "x"), ("bertopic", node, listed)]
    labels = pd.DataFrame(rows, columns=["method", "node", "label"])
    claims = decoding({"labeling/overlap": overlap.score(labels, PACS.scored())})
    (claim,) = (claim for claim in claims if "beat BERTopic's" in claim.statement)
    verdict, compared, estimate = claim.decide()
    assert verdict == VOID and "letter case" in compared and estimate.interval[0] > 0


def test_no_broken_rival_yields_support():
    scores, rng = planted(1), np.random.default_rng(0)
    labels = scores["labeling/overlap"][["method", "node", "label"]].drop_duplicates()
    labels.loc[labels["method"] != "d2l", "label"] = "Neuroscience"
    for name in ("labeling/overlap", "actpatch_nodes/overlap"):
        scores[name] = overlap.score(labels, PACS.scored())
    ranks, curves = scores["actpatch/identified"], scores["mixing/curves"].copy()
    ranks.loc[ranks["method"] == "actpatch", "rank"] = rng.integers(1, 101, 20)
    curves.loc[curves["method"] == "in_context", "position"] = 0.5
    found = decided(decoding(scores | {"mixing/curves": curves}))
    rivalries = [c for c in found if re.search("D2L's labels|ActPatch|more than In-context", c)]
    assert len(rivalries) == 17 and {found[claim] for claim in rivalries} == {VOID}


@pytest.mark.parametrize(("own_cosine", "verdict"), [(0.6, YES), (0.2, VOID)])
def test_actpatchs_labels_may_fit_their_nodes_in_meaning_alone(own_cosine, verdict):
    scores = planted(1)
    labels = scores["labeling/overlap"][["method", "node", "label"]].drop_duplicates()
    labels.loc[labels["method"] != "d2l", "label"] = "Xyzzy"
    pairs = labels.merge(pd.Series(labels["node"].unique(), name="named"), how="cross")
    scores["actpatch_nodes/overlap"] = overlap.score(labels, PACS.scored())
    scores["actpatch_nodes/similarity"] = pairs.assign(
        cosine=np.where(pairs["node"] == pairs["named"], own_cosine, 0.2)
    )
    assert decided(decoding(scores))["D2L's labels overlap more than ActPatch"] == verdict


def broken(name, a, b):
    """Whatever is not the real name wins against it, and among labels D2L's wins."""
    return "tie" if a == b else "A" if a == "Tax law" or (a == name and b != "Tax law") else "B"


def test_no_broken_judge_yields_support():
    scores, name = planted(1), JOB["context"].names()
    labels = scores["labeling/overlap"][["method", "node", "label"]].drop_duplicates()
    decisions = judged(round_robin.questions(labels, name, ["Tax law"]), broken=broken)
    verdicts = scores["labeling/incoherent"]
    verdicts.loc[verdicts["cluster"] == "named", "verdict"] = "no"
    scores |= dict.fromkeys(["labeling/round_robin", "actpatch_verdicts/decisions"], decisions)
    found = decided(decoding(scores))
    rested = [claim for claim in found if re.search("Judges|rejected", claim)]
    assert len(rested) == 8 and {found[claim] for claim in rested} == {VOID}


def test_means_that_grow_only_as_random_subsets_do_are_uninformative():
    rng = np.random.default_rng(0)
    vectors = rng.normal(0.3, 1, (4096, 400))
    ids = {node.code: rng.permutation(4096)[: 4096 >> 3 * node.depth] for node in PACS.nodes}
    rows = [
        (code, len(own), *length_and_scatter(own, vectors.__getitem__)) for code, own in ids.items()
    ]
    lengths = pd.DataFrame(rows, columns=["node", "sampled", "length", "scatter"])
    (claim,) = (c for c in decoding({"labeling/length": lengths}) if "longer" in c.statement)
    verdict, _, estimate = claim.decide()
    assert verdict == VOID and estimate.interval[0] > 0


def test_curves_stay_paired_when_one_methods_decodes_are_dropped():
    curves = planted(1)["mixing/curves"].copy()
    curves["copy_rate"] = curves["pair"] / 10 + 0.01 * (curves["method"] == "icae")
    curves.loc[(curves["method"] == "d2l") & (curves["pair"] == 0), "counts"] = False
    (claim,) = (c for c in decoding({"mixing/curves": curves}) if "copies" in c.statement)
    verdict, _, estimate = claim.decide()
    assert (verdict, estimate.units) == (YES, 10) and estimate.interval == pytest.approx(
        (0.01,) * 2
    )


@pytest.mark.parametrize(("references", "verdict"), [("published", VOID), ("own", OPEN)])
def test_the_papers_lead_over_icae_rests_on_its_names_and_on_letter_case(references, verdict):
    scores = {"labeling/overlap": overlap.score(pd.DataFrame(values.read("labels")), PACS.scored())}
    context = replace(JOB["context"], references=references)
    found = decided(DecodingClaims(context, JOB["players"], scores, 2))
    assert found["D2L's labels beat ICAE's on overlap"] == verdict
    assert found["D2L's labels beat KeyLLM's on overlap"] == YES
    assert found["D2L's labels beat BERTopic's on overlap"] == ABSENT


def test_only_a_run_with_the_papers_models_has_tables_without_a_disclaimer():
    small = plan_of(spaces={"d2l_gemma": {"checkpoint": None}})
    assert plan_of().origin() == "" and small.origin().startswith("From small models")


def test_each_verdict_leads_to_its_estimate_and_the_two_terms_of_a_difference(tmp_path):
    claims = all_claims(tmp_path)
    table, evidence = verdicts.table(claims, Setup()), verdicts.evidence(claims)
    shown, behind = cells(table), cells(evidence)
    assert len(table.rows) == 35 and len(evidence.rows) == sum(len(c.evidence) for c in claims)
    for claim, row in zip(claims, table.rows, strict=True):
        own = evidence.rows[int(shown[row, "Verdict"].link.removeprefix("evidence-")) - 1]
        assert own.startswith(claim.statement)
        assert replace(behind[own, "Estimate"], row=row) == shown[row, "Estimate"]
    terms = {row: [behind[row, c].value for c in ("First", "Second")] for row in evidence.rows}
    for row, (first, second) in terms.items():
        assert behind[row, "Scores in"].link in TABLES
        if "minus" in row:
            assert first - second == pytest.approx(behind[row, "Estimate"].value), row
    assert terms[evidence.rows[0]] == pytest.approx([0.734, 0.666])
