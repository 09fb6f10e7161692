"""The paper's claims about search. docs/regenerate.md derives the margins from its wording."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from doc2lora_lab.experiments.retrieval.results import Results
from doc2lora_lab.experiments.retrieval.suite import Benchmark, Method
from doc2lora_lab.paper.verdicts import POSITIVE, Claim, Region, within
from doc2lora_lab.stats.bootstrap import Estimate

_NEGLIGIBLE = 0.02
"""Twice what the paper dismisses: a text encoder's gain of .009, and .007 between D2L and ICAE."""
_BEHIND = 0.03
"""Twice the .016 by which adapted D2L trails SBERT, on average over its Table 2."""
_LEAKAGE = 0.01
"""Twice the .005 that it takes for no leakage."""

_Contrast = tuple[Method, Method]


def search_claims(results: Results, kinds: Mapping[str, Sequence[str]]) -> Iterator[Claim]:
    """`kinds` lists the benchmarked spaces under `d2l`, `icae` and `encoder`."""
    d2l, icae, encoders = kinds["d2l"][:1], kinds["icae"][:1], kinds["encoder"]
    present = {"D2L": d2l, "ICAE": icae, "text encoder": encoders}
    suite = results.suite
    # Where g_θ was trained, its own papers would flatter it.
    unseen = {benchmark.corpus for benchmark in suite.benchmarks("unseen")}
    whole = suite.benchmarks()
    fair = [b._replace(view="unseen") if b.corpus in unseen else b for b in whole]

    def evidence(
        needs: list[str], contrasts: Iterable[_Contrast], benchmarks: list[Benchmark] = fair
    ) -> dict[str, Estimate] | str:
        if absent := [name for name in needs if not present[name]]:
            return f"no {absent[0]} is benchmarked"
        found = (_mean_difference(results, benchmarks, *contrast) for contrast in contrasts)
        return dict(filter(None, found)) or "no benchmark has both scores"

    def gains(spaces: Sequence[str]) -> list[_Contrast]:
        return [(Method(space, "adapted"), Method(space)) for space in spaces]

    yield Claim("g_θ helps D2L", "appendix I", POSITIVE, evidence(["D2L"], gains(d2l)))
    yield Claim(
        "g_θ hardly helps any text encoder",
        "appendix I",
        Region(below=_NEGLIGIBLE),
        evidence(["text encoder"], gains(encoders)),
    )
    yield Claim("g_θ helps ICAE", "appendix I", POSITIVE, evidence(["ICAE"], gains(icae)))
    adapted = [Method(space, "adapted") for space in d2l]
    yield Claim(
        "With g_θ, D2L and ICAE search equally well",
        "appendix I",
        within(_NEGLIGIBLE),
        evidence(["D2L", "ICAE"], [(a, Method(i, "adapted")) for a in adapted for i in icae]),
    )
    yield Claim(
        "Without g_θ, ICAE searches worst",
        "appendix I",
        POSITIVE,
        evidence(
            ["ICAE"], [(Method(s), Method(i)) for s in [*d2l, *encoders] for i in icae], whole
        ),
    )
    yield Claim(
        "Without g_θ, D2L trails every text encoder",
        "Table 2, draft",
        POSITIVE,
        evidence(
            ["D2L", "text encoder"], [(Method(e), Method(d)) for e in encoders for d in d2l], whole
        ),
    )
    yield Claim(
        "With g_θ, D2L is not far behind any text encoder",
        "Table 2, draft",
        Region(above=-_BEHIND),
        evidence(["D2L", "text encoder"], [(a, Method(e)) for a in adapted for e in encoders]),
    )
    early: dict[str, Estimate] = {}
    for benchmark in (b for b in whole if b.task == "next_paper"):
        for method in adapted:
            found = _mean_difference(results, [benchmark], method._replace(variant="early"), method)
            early |= dict([found] if found else [])
    yield Claim(
        "Training g_θ on earlier citations hardly matters",
        "appendix A",
        within(_LEAKAGE),
        early or "no D2L has an early g_θ and a next-paper benchmark",
    )


def _mean_difference(
    results: Results, benchmarks: list[Benchmark], first: Method, second: Method
) -> tuple[str, Estimate] | None:
    """Over the benchmarks that have both, each resampled on its own units."""
    pairs = {b: (results.get(b, first), results.get(b, second)) for b in benchmarks}
    gaps = {b: one - other for b, (one, other) in pairs.items() if one and other}
    if not gaps:
        return None
    suite, each = results.suite, list(gaps.values())
    over = f"mean of {len(gaps)} benchmarks" if len(gaps) > 1 else suite.row(next(iter(gaps)))
    if any(benchmark.view == "unseen" for benchmark in gaps):
        over += ", without g_θ's training papers"
    elif first.variant != "raw" and any(b.corpus == suite.training_corpus for b in gaps):
        over += ", with g_θ's training papers"
    mean = Estimate(
        float(np.mean([gap.value for gap in each])),
        np.mean([gap.replicates for gap in each], axis=0),
        sum(gap.units for gap in each),
    )
    return f"{suite.column(first)} minus {suite.column(second)}, {over}", mean
