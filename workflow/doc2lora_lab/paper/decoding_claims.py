"""The paper's claims about decoded text. docs/reference/comparison.md derives the margins."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd

from doc2lora_lab.experiments.labeling import incoherent
from doc2lora_lab.experiments.prompts.requests import LABELS, MIDPOINTS
from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.errors import pair_names
from doc2lora_lab.experiments.shared.nodes import round_robin
from doc2lora_lab.experiments.shared.nodes.overlap import by_node
from doc2lora_lab.experiments.shared.nodes.panel import Panel
from doc2lora_lab.experiments.shared.pairs.curves import Curve
from doc2lora_lab.experiments.shared.pairs.sampling import EXAMPLE
from doc2lora_lab.paper.decoding_checks import DecodingChecks
from doc2lora_lab.paper.setup import Players, name_of
from doc2lora_lab.paper.verdicts import (
    POSITIVE,
    Check,
    Claim,
    Difference,
    Region,
    with_lost_file,
    within,
)
from doc2lora_lab.stats.bootstrap import Estimate

_TRACKS = Region(0.6, 1.4)
"""Twice as far from 1 as the steepest slope of D2L that the paper calls close tracking, 1.20."""
_FLAT = within(0.1)
_SAME_SLOPE = within(0.08)
"""Twice the .04 by which the paper lets a paraphrase move a slope."""
_PREFERRED = Region(above=0.5)
_RIVALS = ["icae", "in_context", "keyllm", "bertopic", "vec2text", "t2l"]
_NOT_STUDIED = "D2L is not the labeler under study; see `labeling.methods`"
_TABLES = {
    "labeling/overlap": "overlap_differences",
    "labeling/round_robin": "head_to_head",
    "labeling/incoherent": "table5",
    "labeling/length": "centroid_length",
    "mixing/curves": "mixing_slopes",
    "prompts/prompt_points": "table6",
    "paraphrases/curves": "paraphrase_slopes",
}
"""The table that shows each kind of score. The others are in `actpatch`."""

_Evidence = dict[str, Estimate] | str
_Measure = Callable[..., _Evidence]
_Checks = Callable[..., Iterable[Check]]


class DecodingClaims:
    def __init__(
        self,
        context: TableContext,
        players: Players,
        scores: Mapping[str, pd.DataFrame],
        pair_resamples: int,
    ) -> None:
        """`scores` are the per-unit tables of the experiments that ran, by `experiment/kind`."""
        self._context, self._players = context.clustered(), players
        self._by_pair = replace(self._context.errors, resamples=pair_resamples)
        self._scores = {name: table for name, table in scores.items() if len(table)}
        self._not_run = {name: table.attrs.get("not_run", []) for name, table in scores.items()}
        self._checks = DecodingChecks(self._context, dict(players.methods.values()), self._scores)

    def __iter__(self) -> Iterator[Claim]:
        checks, labelled = self._checks, ("labeling/overlap", "labeling/round_robin")
        for rival in _RIVALS:
            name, pair = name_of(f"method.{rival}"), ["d2l", rival]
            # A method that runs here may still have its labels from the authors.
            pair[1] += ".labels" * (f"{rival}.labels" in self._players.methods)
            yield self._claim(
                f"D2L's labels beat {name}'s on overlap",
                "appendix D",
                POSITIVE,
                labelled[0],
                self._overlap,
                pair,
                checks.overlap,
            )
            yield self._claim(
                f"Judges prefer D2L's labels to {name}'s",
                "appendix D",
                _PREFERRED,
                labelled[1],
                self._judged,
                pair,
                checks.judged,
            )
        yield self._claim(
            "Incoherent clusters' labels are rejected more often",
            "the draft paper's Table 5",
            POSITIVE,
            "labeling/incoherent",
            self._rejections,
            ["d2l"],
            checks.belonging,
        )
        yield self._claim(
            "Narrower nodes have longer means",
            "the draft paper's Figure 1c",
            POSITIVE,
            "labeling/length",
            self._lengths,
            ["d2l"],
            checks.lengths,
        )
        yield from self._on_mixing()
        for task in (LABELS, MIDPOINTS):
            yield self._claim(
                f"{task} depend on the point more than on the prompt",
                "appendix H",
                POSITIVE,
                "prompts/prompt_points",
                partial(self._wording, task=task),
                ["d2l"],
            )
        yield self._claim(
            "A paraphrase leaves D2L's slope as it is",
            "appendix H",
            _SAME_SLOPE,
            "paraphrases/curves",
            self._paraphrased_slopes,
            ["d2l"],
            self._moves,
        )
        yield from self._on_patching()

    def _on_mixing(self) -> Iterator[Claim]:
        curves, place = "mixing/curves", "appendix H"
        # These two rules exclude their own null, a slope of 0.
        for kind in ("d2l", "icae"):
            statement = f"{name_of(f'method.{kind}')}'s mixes track the weight"
            yield self._claim(statement, place, _TRACKS, curves, self._slope, [kind])
        yield self._claim(
            "D2L's mixes follow the weight more than In-context's",
            place,
            POSITIVE,
            curves,
            self._slope,
            ["d2l", "in_context"],
            self._moves,
        )
        yield self._claim(
            "T2L's mixes stay flat",
            "appendix F",
            _FLAT,
            curves,
            self._slope,
            ["t2l"],
            self._others_move,
        )
        yield self._claim(
            "ICAE copies more than D2L",
            place,
            POSITIVE,
            curves,
            self._copying,
            ["icae", "d2l"],
            self._copies,
        )
        yield self._claim(
            "D2L's midpoints are close to both sources",
            "appendix E",
            POSITIVE,
            "actpatch/midpoints",
            self._gamma,
            ["d2l"],
            self._checks.midpoints,
        )

    def _on_patching(self) -> Iterator[Claim]:
        checks = self._checks
        rows: list[tuple[str, Region, str, _Measure, _Checks]] = [
            (
                "D2L identifies sources better than",
                POSITIVE,
                "actpatch/identified",
                self._first,
                checks.identifies,
            ),
            (
                "D2L's midpoints blend better than",
                POSITIVE,
                "actpatch/midpoints",
                self._gamma,
                checks.identifies,
            ),
            (
                "D2L's labels overlap more than",
                POSITIVE,
                "actpatch_nodes/overlap",
                self._overlap,
                checks.overlap,
            ),
            (
                "Judges prefer D2L to",
                _PREFERRED,
                "actpatch_verdicts/decisions",
                self._judged,
                checks.judged_patched,
            ),
        ]
        for statement, region, scores, measure, check in rows:
            yield self._claim(
                f"{statement} ActPatch",
                "appendix E",
                region,
                scores,
                measure,
                ["d2l", "actpatch"],
                check,
            )

    def _claim(
        self,
        statement: str,
        place: str,
        region: Region,
        scores: str,
        measure: _Measure,
        kinds: list[str],
        checks: _Checks = lambda *_: (),
    ) -> Claim:
        """`measure` and `checks` get the table of `scores`, and the methods of these kinds."""
        if absent := [kind for kind in kinds if kind not in self._players.methods]:
            return Claim(
                statement, place, region, f"no {name_of(f'method.{absent[0]}')} method runs"
            )
        names, table = [self._players.methods[kind][0] for kind in kinds], self._scores.get(scores)
        if table is None or ("method" in table and set(names) - set(table["method"])):
            gap = f"{' against '.join(map(self._label, names))} was not scored ({scores})"
            return Claim(statement, place, region, self._why(gap, scores, names))
        if isinstance(evidence := measure(table, *names), str):
            return Claim(statement, place, region, self._why(evidence, scores, names))
        shown_in = _TABLES.get(scores, "actpatch")
        return Claim(statement, place, region, evidence, list(checks(table, *names)), shown_in)

    def _why(self, gap: str, scores: str, methods: list[str]) -> str:
        """A file that only other methods have lost is not the reason."""
        labels, own = self._context.methods.values(), set(map(self._label, methods))
        lines = self._not_run.get(scores, [])
        named = [{label for label in labels if label in line.partition(" (")[0]} for line in lines]
        concern = (line for line, some in zip(lines, named, strict=True) if some & own or not some)
        return with_lost_file(gap, concern)

    def _moves(self, decodes: pd.DataFrame, *methods: str) -> Iterator[Check]:
        """The last of the methods is the rival, or the one whose slope is said to stay."""
        slope = self._own(decodes, methods[-1], Curve.slope)
        reason = f"{self._label(methods[-1])}'s decodes do not follow the weight at all"
        yield Check.above_zero(slope, reason, only_for_support=len(methods) == 1)

    def _others_move(self, decodes: pd.DataFrame, method: str) -> Iterator[Check]:
        others = (self._own(decodes, m, Curve.slope) for m in set(decodes["method"]) - {method})
        passed = any(Check.above_zero(slope, "").passed for slope in others)
        yield Check(passed, "no other method's mixes move either", only_for_support=True)

    def _copies(self, decodes: pd.DataFrame, _: str, rival: str) -> Iterator[Check]:
        beyond = decodes.assign(copy_rate=decodes["copy_rate"] - decodes["chance"])
        margin = self._own(beyond, rival, lambda curve: curve.mean("copy_rate"))
        yield Check.above_zero(
            margin, f"{self._label(rival)} uses its sources' words only by chance"
        )

    def _own(
        self, decodes: pd.DataFrame, method: str, statistic: Callable[[Curve], Estimate]
    ) -> Estimate | None:
        """One method's, under the first prompt."""
        own = decodes[(decodes["method"] == method) & (decodes["paraphrase"] == 1)]
        return next(map(statistic, self._curves([own])), None)

    def _overlap(self, scores: pd.DataFrame, a: str, b: str) -> _Evidence:
        table = by_node(self._context, scores, "overlap")
        is_patched = scores is self._scores.get("actpatch_nodes/overlap")
        measure = "fuzzy overlap" + " under this comparison's own prompt" * is_patched
        return self._mean(measure, [a, b], "nodes", table[a], table[b])

    def _judged(self, decisions: pd.DataFrame, a: str, b: str) -> _Evidence:
        if round_robin.are_totals(decisions):
            return "only the judges' totals are known, which give no interval"
        panel = Panel.of_round_robin(decisions, self._context.whole_panel)
        rates = round_robin.pair_rates(panel.counted)
        if (a, b) not in rates:
            return f"{self._label(a)} against {self._label(b)} was not judged"
        return self._mean(f"rate against {self._label(b)}", [a], "nodes", rates[a, b])

    def _rejections(self, verdicts: pd.DataFrame, method: str) -> _Evidence:
        if method != self._players.labeler:
            return _NOT_STUDIED
        panel = Panel.of_belonging(verdicts, self._context.whole_panel)
        matched, real = (
            (incoherent.outcomes(panel, cluster) == "no").groupby("node").mean()
            for cluster in ("matched", "real")
        )
        measure = "share rejected, norm-matched control minus real node"
        return self._mean(measure, [method], "nodes", matched, real)

    def _lengths(self, lengths: pd.DataFrame, method: str) -> _Evidence:
        if method != self._players.labeler:
            return _NOT_STUDIED
        length = lengths.set_index("node")["length"]
        parents = pd.Series({node.code: node.parent for node in self._context.hierarchy.nodes})
        measure = "length of a node minus its parent's"
        return self._mean(measure, [method], "nodes", length, parents.map(length))

    def _slope(self, decodes: pd.DataFrame, *methods: str) -> _Evidence:
        return self._of_curves("slope", decodes, methods, Curve.slope)

    def _copying(self, decodes: pd.DataFrame, *methods: str) -> _Evidence:
        return self._of_curves("copy rate", decodes, methods, lambda c: c.mean("copy_rate"))

    def _paraphrased_slopes(self, decodes: pd.DataFrame, method: str) -> _Evidence:
        own, found = decodes[decodes["method"] == method], dict[str, Estimate]()
        for prompt in sorted(set(own["paraphrase"]) - {1}):
            curves = self._curves([own[own["paraphrase"] == each] for each in (prompt, 1)])
            if curves:
                new, first = (curve.slope() for curve in curves)
                change = Difference.of(new - first, new.value, first.value)
                measure = f"slope under prompt {prompt} minus prompt 1"
                found[self._described(measure, [method], change, "pairs")] = change
        return found or "too few decodes are long enough"

    def _gamma(self, midpoints: pd.DataFrame, *methods: str) -> _Evidence:
        middle = midpoints[midpoints["weight_b"] == 0.5]
        middle = middle.assign(pair=pair_names(middle))
        gamma = middle.pivot(index="pair", columns="method", values="gamma")
        return self._mean("γ at the midpoint", list(methods), "pairs", *(gamma[m] for m in methods))

    def _first(self, ranks: pd.DataFrame, a: str, b: str) -> _Evidence:
        first = (ranks.pivot(index="paper", columns="method", values="rank").dropna() == 1) * 1.0
        return self._mean("share of sources ranked first", [a, b], "papers", first[a], first[b])

    def _wording(self, points: pd.DataFrame, method: str, task: str) -> _Evidence:
        if method != self._players.paraphrased:
            return "the prompts were varied for another method than D2L; see `prompts.method`"
        own = points[points["task"] == task].set_index("point")
        measure = "cosine across prompts minus across points"
        units = "nodes" if task == LABELS else "points"
        return self._mean(measure, [method], units, own["mean_cosine"], own["null"])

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
        if not all(estimate.units for estimate in (first, *other)):
            return f"no decode has a {measure}"
        estimate = Difference.of(first - other[0], first.value, other[0].value) if other else first
        return {self._described(measure, list(methods), estimate, "pairs"): estimate}

    def _curves(self, series: list[pd.DataFrame]) -> list[Curve]:
        """Near and far pairs together, at the points that count in all, so that they are paired."""
        kept = [own[own["counts"] & (own["stratum"] != EXAMPLE)] for own in series]
        kept = [own.assign(pair=own["stratum"] + own["pair"].astype(str)) for own in kept]
        shared = kept[0][["pair", "weight_b"]].merge(kept[-1][["pair", "weight_b"]])
        if shared["weight_b"].nunique() < 2:
            return []
        return [Curve(own.merge(shared), self._by_pair) for own in kept]

    def _mean(self, measure: str, methods: list[str], units: str, *terms: pd.Series) -> _Evidence:
        """Of one series, or of the first minus the second."""
        if (values := (terms[0] - terms[1] if terms[1:] else terms[0]).dropna()).empty:
            return f"no {units} were scored"
        errors = self._by_pair if units == "pairs" else self._context.errors
        if units == "nodes":
            estimate = errors.over_nodes(values, self._context.hierarchy)
            units = f"branches of {len(values):,} nodes" if estimate.units < len(values) else units
        else:
            estimate = errors.mean(values, values.index)
        if terms[1:]:
            estimate = Difference.of(estimate, *(term[values.index].mean() for term in terms))
        return {self._described(measure, methods, estimate, units): estimate}

    def _described(self, measure: str, methods: list[str], estimate: Estimate, units: str) -> str:
        return f"{' minus '.join(map(self._label, methods))}: {measure}, {estimate.units:,} {units}"

    def _label(self, method: str) -> str:
        return dict(self._players.methods.values())[method]
