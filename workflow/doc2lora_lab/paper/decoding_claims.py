"""The paper's claims about decoded text. docs/regenerate.md derives the margins."""

from collections.abc import Callable, Iterator, Mapping

import pandas as pd

from doc2lora_lab.experiments.labeling import incoherent
from doc2lora_lab.experiments.prompts.requests import LABELS, MIDPOINTS
from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.nodes import round_robin
from doc2lora_lab.experiments.shared.nodes.overlap import AS_WRITTEN, BARE, by_node
from doc2lora_lab.experiments.shared.pairs.curves import Curve
from doc2lora_lab.experiments.shared.pairs.sampling import EXAMPLE
from doc2lora_lab.judging.questions import ANSWERED
from doc2lora_lab.paper.setup import METHODS, Players
from doc2lora_lab.paper.verdicts import POSITIVE, Claim, Region, within
from doc2lora_lab.rendering.tables import decimal
from doc2lora_lab.stats.bootstrap import Estimate, bootstrap_mean

_TRACKS = Region(0.6, 1.4)
"""Twice as far from 1 as the steepest slope of D2L that the paper calls close tracking, 1.20."""
_FLAT = within(0.1)
_SAME_SLOPE = within(0.08)
"""Twice the .04 by which the paper lets a paraphrase move a slope."""
_PREFERRED = Region(above=0.5)
_RIVALS = ["icae", "in_context", "keyllm", "bertopic", "vec2text", "t2l"]

_Evidence = dict[str, Estimate] | str


class DecodingClaims:
    def __init__(
        self,
        context: TableContext,
        players: Players,
        scores: Mapping[str, pd.DataFrame],
        pair_resamples: int,
    ) -> None:
        """`scores` are the per-unit tables of the experiments that ran, by `experiment/kind`."""
        self._context, self._players, self._pair_resamples = context, players, pair_resamples
        self._scores = {name: table for name, table in scores.items() if len(table)}

    def __iter__(self) -> Iterator[Claim]:
        def of(scores: str, measure: Callable[..., _Evidence], *kinds: str) -> _Evidence:
            if absent := [kind for kind in kinds if kind not in self._players.methods]:
                return f"no {METHODS[absent[0]]} method runs"
            names = [self._players.methods[kind][0] for kind in kinds]
            table = self._scores.get(scores)
            if table is None or ("method" in table and set(names) - set(table["method"])):
                return f"{' against '.join(map(self._label, names))} is not in scores/{scores}"
            return measure(table, *names)

        for rival in _RIVALS:
            overlap = of("labeling/overlap", self._overlap, "d2l", rival)
            judged = of("labeling/round_robin", self._judged, "d2l", rival)
            name = METHODS[rival]
            yield Claim(f"D2L's labels beat {name}'s on overlap", "appendix D", POSITIVE, overlap)
            yield Claim(f"Judges prefer D2L's labels to {name}'s", "appendix D", _PREFERRED, judged)
        yield Claim(
            "Incoherent clusters' labels are rejected more often",
            "Table 5, draft",
            POSITIVE,
            of("labeling/incoherent", self._rejections, "d2l"),
        )
        yield Claim(
            "Narrower nodes have longer means",
            "Figure 1c, draft",
            POSITIVE,
            of("labeling/length", self._lengths, "d2l"),
        )

        for kind in ("d2l", "icae"):
            slope = of("mixing/curves", self._slope, kind)
            yield Claim(f"{METHODS[kind]}'s mixes track the weight", "appendix H", _TRACKS, slope)
        yield Claim(
            "D2L's mixes follow the weight more than In-context's",
            "appendix H",
            POSITIVE,
            of("mixing/curves", self._slope, "d2l", "in_context"),
        )
        flat = of("mixing/curves", self._slope, "t2l")
        yield Claim("T2L's mixes stay flat", "appendix F", _FLAT, flat)
        yield Claim(
            "ICAE copies more than D2L",
            "appendix H",
            POSITIVE,
            of("mixing/curves", self._copying, "icae", "d2l"),
        )
        yield Claim(
            "D2L's midpoints are close to both sources",
            "appendix E",
            POSITIVE,
            of("actpatch/midpoints", self._gamma, "d2l"),
        )

        for task in (LABELS, MIDPOINTS):
            yield Claim(
                f"{task} depend on the point more than on the prompt",
                "appendix H",
                POSITIVE,
                of("prompts/prompt_points", lambda t, m, k=task: self._wording(t, m, k), "d2l"),
            )
        yield Claim(
            "A paraphrase leaves D2L's slope as it is",
            "appendix H",
            _SAME_SLOPE,
            of("paraphrases/curves", self._paraphrased_slopes, "d2l"),
        )

        for statement, scores, region, measure in [
            ("D2L identifies sources better than", "actpatch/identified", POSITIVE, self._first),
            ("D2L's midpoints blend better than", "actpatch/midpoints", POSITIVE, self._gamma),
            ("D2L's labels overlap more than", "actpatch_nodes/overlap", POSITIVE, self._overlap),
            ("Judges prefer D2L to", "actpatch_verdicts/decisions", _PREFERRED, self._judged),
        ]:
            evidence = of(scores, measure, "d2l", "actpatch")  # type: ignore[arg-type]
            yield Claim(f"{statement} ActPatch", "appendix E", region, evidence)

    def _overlap(self, scores: pd.DataFrame, a: str, b: str) -> _Evidence:
        """As the paper scores it, where a comma after each keyword can decide the claim."""
        table, bare = (
            by_node(self._context, scores, "overlap", processing=each)
            for each in (AS_WRITTEN, BARE)
        )
        gap, bare_gap = table[a] - table[b], (bare[a] - bare[b]).mean()
        measure = "fuzzy overlap"
        if gap.mean() * bare_gap < 0:
            measure += f" (reversed, {decimal(bare_gap, True)}, without case and punctuation)"
        return self._mean(measure, [a, b], gap, "nodes")

    def _judged(self, decisions: pd.DataFrame, a: str, b: str) -> _Evidence:
        rates = round_robin.pair_rates(decisions)
        if (a, b) not in rates:
            return f"{self._label(a)} against {self._label(b)} was not judged"
        return self._mean(f"rate against {self._label(b)}", [a], rates[a, b], "nodes")

    def _rejections(self, verdicts: pd.DataFrame, method: str) -> _Evidence:
        if method != self._players.labeler:
            return "D2L is not the first of labeling.methods"
        answered = verdicts[verdicts["status"] == ANSWERED]
        rejected = answered.groupby(incoherent.UNIT)["verdict"].agg(incoherent.plurality) == "no"
        shares = rejected.groupby(["node", "cluster"]).mean().unstack()
        shares = shares.reindex(columns=["matched", "real"])
        measure = "share rejected, norm-matched control minus real node"
        return self._mean(measure, [method], shares["matched"] - shares["real"], "nodes")

    def _lengths(self, lengths: pd.DataFrame, method: str) -> _Evidence:
        if method != self._players.labeler:
            return "D2L is not the first of labeling.methods"
        length = lengths.set_index("node")["length"]
        parents = pd.Series({node.code: node.parent for node in self._context.hierarchy.nodes})
        growth = length - parents.map(length)
        return self._mean("length of a node minus its parent's", [method], growth, "nodes")

    def _slope(self, decodes: pd.DataFrame, *methods: str) -> _Evidence:
        return self._of_curves("slope", decodes, methods, Curve.slope)

    def _copying(self, decodes: pd.DataFrame, *methods: str) -> _Evidence:
        return self._of_curves("copy rate", decodes, methods, lambda c: c.mean("copy_rate"))

    def _paraphrased_slopes(self, decodes: pd.DataFrame, method: str) -> _Evidence:
        own, found = decodes[decodes["method"] == method], {}
        for prompt in sorted(set(own["paraphrase"]) - {1}):
            curves = self._curves([own[own["paraphrase"] == each] for each in (prompt, 1)])
            if curves:
                change = curves[0].slope() - curves[1].slope()
                measure = f"slope under prompt {prompt} minus prompt 1"
                found[self._described(measure, [method], change, "pairs")] = change
        return found or "too few decodes are long enough"

    def _gamma(self, midpoints: pd.DataFrame, *methods: str) -> _Evidence:
        middle = midpoints[midpoints["weight_b"] == 0.5]
        gamma = middle.pivot(index=["stratum", "pair"], columns="method", values="gamma")
        values = gamma[methods[0]] - (gamma[methods[1]] if methods[1:] else 0)
        return self._mean("γ at the midpoint", list(methods), values, "pairs")

    def _first(self, ranks: pd.DataFrame, a: str, b: str) -> _Evidence:
        first = (ranks.pivot(index="paper", columns="method", values="rank").dropna() == 1) * 1.0
        return self._mean("share of sources ranked first", [a, b], first[a] - first[b], "papers")

    def _wording(self, points: pd.DataFrame, method: str, task: str) -> _Evidence:
        if method != self._players.paraphrased:
            return "prompts.method is not D2L"
        own = points[points["task"] == task]
        measure = "cosine across prompts minus across points"
        return self._mean(measure, [method], own["mean_cosine"] - own["null"], "points")

    def _of_curves(
        self,
        measure: str,
        decodes: pd.DataFrame,
        methods: tuple[str, ...],
        statistic: Callable[[Curve], Estimate],
    ) -> _Evidence:
        curves = self._curves([decodes[decodes["method"] == method] for method in methods])
        if not curves:
            return "too few decodes are long enough"
        first, *other = map(statistic, curves)
        estimate = first - other[0] if other else first
        return {self._described(measure, list(methods), estimate, "pairs"): estimate}

    def _curves(self, series: list[pd.DataFrame]) -> list[Curve]:
        """Near and far pairs together, at the points that count in all, so that they are paired."""
        kept = [own[own["counts"] & (own["stratum"] != EXAMPLE)] for own in series]
        kept = [own.assign(pair=own["stratum"] + own["pair"].astype(str)) for own in kept]
        shared = kept[0][["pair", "weight_b"]].merge(kept[-1][["pair", "weight_b"]])
        if shared["weight_b"].nunique() < 2:
            return []
        return [Curve(own.merge(shared), self._pair_resamples, self._context.seed) for own in kept]

    def _mean(self, measure: str, methods: list[str], values: pd.Series, units: str) -> _Evidence:
        if (values := values.dropna()).empty:
            return f"no {units} were scored"
        # In the order and number of the experiment's own table, so that both print one interval.
        if set(values.index) <= set(self._context.names()):
            estimate = self._context.mean(values)
        else:
            resamples = self._pair_resamples if units == "pairs" else self._context.resamples
            estimate = bootstrap_mean(values, resamples, self._context.seed)
        return {self._described(measure, methods, estimate, units): estimate}

    def _described(self, measure: str, methods: list[str], estimate: Estimate, units: str) -> str:
        return f"{' minus '.join(map(self._label, methods))}: {measure}, {estimate.units:,} {units}"

    def _label(self, method: str) -> str:
        return dict(self._players.methods.values())[method]
