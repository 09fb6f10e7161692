"""The paper's claims about search. docs/reference/comparison.md derives the margins."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from doc2lora_lab.experiments.retrieval.results import Results
from doc2lora_lab.experiments.retrieval.suite import CHANCE, Benchmark, Method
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

_NEGLIGIBLE = 0.02
"""Twice what the paper dismisses: a text encoder's gain of .009, and .007 between D2L and ICAE."""
_BEHIND = 0.03
"""Twice the .016 by which adapted D2L trails SBERT, on average over its Table 2."""
_LEAKAGE = 0.01
"""Twice the .005 that it takes for no leakage."""

_TABLE2 = "the draft paper's Table 2"

_Contrast = tuple[Method, Method]


def search_claims(results: Results, kinds: Mapping[str, Sequence[str]]) -> Iterator[Claim]:
    """`kinds` lists the benchmarked spaces under `d2l`, `icae` and `encoder`."""
    d2l, icae, encoders = kinds["d2l"][:1], kinds["icae"][:1], kinds["encoder"]
    present = {"D2L": d2l, "ICAE": icae, "text encoder": encoders}
    suite = results.suite
    # Where g_θ was trained, its own papers would flatter it.
    unseen = {benchmark._replace(view="all"): benchmark for benchmark in suite.benchmarks("unseen")}
    whole = suite.benchmarks()
    fair = [unseen.get(benchmark, benchmark) for benchmark in whole]

    def claim(
        statement: str,
        place: str,
        region: Region,
        needs: list[str],
        contrasts: list[_Contrast],
        benchmarks: list[Benchmark] = fair,
        checks: Sequence[Check] | None = None,
        table: str = "gains",
    ) -> Claim:
        """By default, each method that is compared must beat chance."""
        if absent := [name for name in needs if not present[name]]:
            return Claim(statement, place, region, f"no {absent[0]} is benchmarked")
        found = {c: _mean_difference(results, benchmarks, *c) for c in contrasts}
        if checks is None:
            scored = (method for contrast in found if found[contrast] for method in contrast)
            checks = beat_chance(scored, benchmarks)
        evidence = dict(filter(None, found.values())) or why_not(benchmarks, contrasts)
        return Claim(statement, place, region, evidence, checks, table)

    def why_not(benchmarks: list[Benchmark], contrasts: list[_Contrast]) -> str:
        methods = dict.fromkeys(method for contrast in contrasts for method in contrast)
        reasons = [results.why_not(b, method) for b in benchmarks for method in methods]
        return with_lost_file("no benchmark has both scores", reasons)

    def margin(benchmarks: list[Benchmark], first: Method, second: Method) -> Estimate | None:
        found = _mean_difference(results, benchmarks, first, second)
        return found[1] if found else None

    def beat_chance(methods: Iterable[Method], benchmarks: list[Benchmark] = fair) -> list[Check]:
        return [
            Check.above_zero(
                margin(benchmarks, method, CHANCE), f"{suite.column(method)} does not beat chance"
            )
            for method in dict.fromkeys(methods)
        ]

    def gains(spaces: Sequence[str]) -> list[_Contrast]:
        return [(Method(space, "adapted"), Method(space)) for space in spaces]

    def helps(spaces: Sequence[str], benchmarks: list[Benchmark], otherwise: str) -> Check:
        """A g_θ that changes nothing would make any claim of a small effect come true."""
        each = (Check.above_zero(margin(benchmarks, *gain), "") for gain in gains(spaces))
        return Check(any(check.passed for check in each), otherwise, only_for_support=True)

    adapted = [Method(space, "adapted") for space in d2l]
    # A space that is at chance until it is adapted has been helped all the more.
    for name in ("D2L", "ICAE"):
        checks = beat_chance(Method(space, "adapted") for space in present[name])
        yield claim(
            f"g_θ helps {name}", "appendix I", POSITIVE, [name], gains(present[name]), fair, checks
        )
    yield claim(
        "g_θ hardly helps any text encoder",
        "appendix I",
        Region(below=_NEGLIGIBLE),
        ["text encoder"],
        gains(encoders),
        checks=[
            helps([*d2l, *icae], fair, "g_θ helps neither D2L nor ICAE here"),
            *beat_chance(Method(e) for e in encoders if margin(fair, *gains([e])[0])),
        ],
    )
    yield claim(
        "With g_θ, D2L and ICAE search equally well",
        "appendix I",
        within(_NEGLIGIBLE),
        ["D2L", "ICAE"],
        [(a, Method(i, "adapted")) for a in adapted for i in icae],
        table="adapted_rivals",
    )
    yield claim(
        "Without g_θ, ICAE searches worst",
        "appendix I",
        POSITIVE,
        ["ICAE"],
        [(Method(s), Method(i)) for s in [*d2l, *encoders] for i in icae],
        whole,
        table="table8",
    )
    yield claim(
        "Without g_θ, D2L trails every text encoder",
        _TABLE2,
        POSITIVE,
        ["D2L", "text encoder"],
        [(Method(e), Method(d)) for e in encoders for d in d2l],
        whole,
        table="table2",
    )
    yield claim(
        "With g_θ, D2L is not far behind any text encoder",
        _TABLE2,
        Region(above=-_BEHIND),
        ["D2L", "text encoder"],
        [(a, Method(e)) for a in adapted for e in encoders],
        table="table2",
    )
    next_paper = [benchmark for benchmark in whole if benchmark.task == "next_paper"]
    early = (
        _mean_difference(results, [benchmark], Method(space, "early"), results.twin_of_early(space))
        for benchmark in next_paper
        for space in d2l
    )
    yield Claim(
        "Training g_θ on earlier citations hardly matters",
        "appendix A",
        within(_LEAKAGE),
        dict(filter(None, early))
        or with_lost_file(
            "no D2L has an early g_θ and a next-paper benchmark",
            (results.why_not(b, Method(space, "early")) for b in next_paper for space in d2l),
        ),
        [helps(d2l, next_paper, "g_θ does not help D2L find the next paper in the first place")],
        "retrained",
    )


def _mean_difference(
    results: Results, benchmarks: list[Benchmark], first: Method, second: Method
) -> tuple[str, Estimate] | None:
    """Over the benchmarks that have both, each resampled on its own units."""
    pairs = {b: (results.get(b, first), results.get(b, second)) for b in benchmarks}
    both = {b: (one, other) for b, (one, other) in pairs.items() if one and other}
    gaps = {b: one - other for b, (one, other) in both.items()}
    if not gaps:
        return None
    suite, each = results.suite, list(gaps.values())
    over = f"mean of {len(gaps)} benchmarks" if len(gaps) > 1 else suite.row(next(iter(gaps)))
    if {first.variant, second.variant} != {"raw"}:
        if trained_on := [b for b in gaps if b.corpus == suite.training_corpus]:
            is_fair = suite.held_out or trained_on[0].view == "unseen"
            over += f", {'without' if is_fair else 'with'} g_θ's training papers"
        seeds = len(each[0].by_seed)
        over += f", over {seeds} seeds" if seeds else ", with one seed: another g_θ was not tested"
    mean = Estimate(
        float(np.mean([gap.value for gap in each])),
        np.mean([gap.replicates for gap in each], axis=0),
        sum(gap.units for gap in each),
    )
    terms = np.mean([(one.value, other.value) for one, other in both.values()], axis=0)
    compared = f"{suite.column(first)} minus {suite.column(second)}, {over}"
    return compared, Difference.of(mean, *terms)
