"""The paper's claims on scores with a planted answer."""

import itertools

import numpy as np
import pandas as pd
from support.labeling import PACS, judged
from support.paper_setup import plan_of

from doc2lora_lab.experiments.retrieval.results import Results, write_estimates
from doc2lora_lab.experiments.retrieval.suite import Method
from doc2lora_lab.experiments.shared.nodes import overlap, round_robin
from doc2lora_lab.paper.decoding_claims import DecodingClaims
from doc2lora_lab.paper.search_claims import search_claims
from doc2lora_lab.stats.bootstrap import Estimate

JOB = plan_of(bootstrap={"resamples": 200, "centre": "sample"}).claims()
NODES = [node.code for node in PACS.scored()]


def search(folder, scores, suite=JOB["suite"], spaces=JOB["players"].spaces, spread=0.001):
    """`scores` are by space: raw, adapted and early. All share a large error, as paired ones do."""
    rng, folders = np.random.default_rng(0), []
    benchmarks = [*suite.benchmarks(), *suite.benchmarks("unseen")]
    shared = {benchmark: rng.normal(0, 0.2, 100) for benchmark in benchmarks}
    for space, own in ({"_chance": (0.3,)} | scores).items():
        for variant, score in zip(["raw", "adapted", "early"], own, strict=False):
            at = {b: score(b) if callable(score) else score for b in benchmarks}
            estimates = {
                b: {"pooled": Estimate(at[b], at[b] + shared[b] + rng.normal(0, spread, 100), 500)}
                for b in benchmarks
            }
            folders.append(folder / space / variant)
            write_estimates(folders[-1], Method(space, variant), "", estimates, {})
    return list(search_claims(Results(suite, *suite.grids()["gains"], folders), spaces))


def decoding(scores, players=JOB["players"]):
    return list(DecodingClaims(JOB["context"], players, scores, 200))


def planted(sign):
    """Every table of decodes. The paper is right with a `sign` of 1, and wrong with -1."""
    rng, right = np.random.default_rng(0), sign > 0
    methods, name = list(JOB["players"].methods), JOB["context"].names()
    labels = pd.DataFrame(
        [
            (m, n, name[n] if (m == "d2l") == right else name[n][:-2] + "xyz")
            for m in methods
            for n in NODES
        ],
        columns=["method", "node", "label"],
    )
    overlaps = overlap.score(labels, PACS.scored())
    decisions = judged(
        round_robin.questions(labels, name, ["Tax law"]),
        exact=lambda name, a, b: "tie" if a == b else "A" if a == name else "B",
    )

    def grid(**axes):
        return pd.DataFrame(itertools.product(*axes.values()), columns=list(axes))

    def noisy(values):
        return values + rng.normal(0, 0.01, len(values))

    pairs = {"method": methods, "stratum": ["near", "far"], "pair": range(6)}
    curves = grid(**pairs, paraphrase=[1, 2], weight_b=[0, 0.5, 1]).assign(counts=True, chance=0.1)
    tracks = curves["method"].isin(["d2l", "icae"]) == right
    slope = np.where(tracks, 1.15, 0.3 * ((curves["method"] != "t2l") | (not right))) * np.where(
        curves["paraphrase"] > 1, sign, 1
    )
    slope = slope if right else np.where(tracks, 1.15, slope)
    curves["position"] = noisy(0.5 + slope * (curves["weight_b"] - 0.5))
    curves["copy_rate"] = noisy(0.5 + sign * 0.2 * (curves["method"] == "icae"))
    midpoints = grid(**pairs, weight_b=[0, 0.5])
    midpoints["gamma"] = noisy(sign * 0.2 * (midpoints["method"] == "d2l") * midpoints["weight_b"])
    ranks = grid(method=["d2l", "actpatch"], paper=range(20), candidates=[100])
    points = grid(task=["Node labels", "Midpoints"], point=range(12)).assign(null=0.5)
    kinds = {"real": right, "matched": not right, "named": True, "off_topic": False}
    control = grid(node=NODES, cluster=list(kinds), draw=[0], judge=["j"], status=["answered"])
    return {
        "labeling/overlap": overlaps,
        "labeling/round_robin": decisions,
        "labeling/incoherent": control.assign(
            verdict=np.where(control["cluster"].map(kinds), "yes", "no")
        ),
        "labeling/length": pd.DataFrame(
            [(node.code, 3 + sign * node.depth / 10) for node in PACS.nodes],
            columns=["node", "length"],
        ).assign(scatter=0.1, sampled=100),
        "mixing/curves": curves[curves["paraphrase"] == 1],
        "paraphrases/curves": curves,
        "prompts/prompt_points": points.assign(mean_cosine=noisy(points["null"] + sign * 0.3)),
        "actpatch/identified": ranks.assign(
            rank=np.where((ranks["method"] == "d2l") == right, 1, 7)
        ),
        "actpatch/midpoints": midpoints,
        "actpatch_nodes/overlap": overlaps,
        "actpatch_verdicts/decisions": decisions,
    }


def all_claims(folder):
    """All are supported. The scores of search are the paper's means."""
    scores = {"d2l": (0.666, 0.734, 0.732), "icae": (0.563, 0.741), "sbert": (0.750, 0.743)}
    return [*search(folder, scores | {"gte": (0.738, 0.747)}), *decoding(planted(1))]
