"""How an interval decides a claim."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from doc2lora_lab.paper.setup import Setup
from doc2lora_lab.stats.bootstrap import MIN_UNITS, Estimate
from doc2lora_lab.stats.summary import NOT_RUN, Cell, Summary

SUPPORTED, CONTRADICTED = "supported", "contradicted"
INCONCLUSIVE, UNINFORMATIVE = "inconclusive", "uninformative"
DECIDED = (SUPPORTED, CONTRADICTED, INCONCLUSIVE, UNINFORMATIVE)
EVIDENCE = "evidence"

_NOISE = 1e-9
_LOST_FILE = re.compile(r"the archive's data/[^()]*(\([^()]*\)[^()]*)*")
"""Up to the bracket that closes a table's reason."""


@dataclass(frozen=True)
class Region:
    """The values under which a claim is true."""

    above: float = -math.inf
    below: float = math.inf

    def verdict(self, estimate: Estimate) -> str:
        if estimate.units < MIN_UNITS:
            return INCONCLUSIVE
        low, high = estimate.interval
        if self.room(estimate) > _NOISE:
            return SUPPORTED
        outside = high < self.above - _NOISE or low > self.below + _NOISE
        return CONTRADICTED if outside else INCONCLUSIVE

    def room(self, estimate: Estimate) -> float:
        """How far inside the interval lies, at its worse end."""
        low, high = estimate.interval
        return min(low - self.above, self.below - high)

    def __str__(self) -> str:
        above, below = (
            f"{bound:g}".replace("0.", ".").replace("-", "−") for bound in (self.above, self.below)
        )
        if math.isinf(self.below):
            return f"above {above}"
        return f"below {below}" if math.isinf(self.above) else f"between {above} and {below}"


POSITIVE = Region(above=0)


def within(margin: float) -> Region:
    return Region(-margin, margin)


@dataclass(frozen=True)
class Check:
    """Whether a rival or an instrument beats its own null, without which a verdict says nothing."""

    passed: bool
    otherwise: str
    """What to say if it does not."""
    only_for_support: bool = False
    """Whether its failure could make a claim seem true, but not false."""

    @classmethod
    def above_zero(
        cls, margin: Estimate | None, otherwise: str, only_for_support: bool = False
    ) -> "Check":
        """`margin` is over the null. It is held to the same standard as a claim."""
        passed = margin is not None and POSITIVE.verdict(margin) == SUPPORTED
        return cls(passed, otherwise, only_for_support)


@dataclass(frozen=True)
class Difference(Estimate):
    terms: tuple[float, ...] = ()
    """The two means, over the units that have both."""

    @classmethod
    def of(cls, estimate: Estimate, *terms: float) -> "Difference":
        return cls(**vars(estimate), terms=terms)


@dataclass(frozen=True)
class Claim:
    statement: str
    place: str
    """Where the paper makes it."""
    region: Region
    evidence: Mapping[str, Estimate] | str
    """Estimates that must all lie in the region, by what was compared; or why there are none."""
    checks: Sequence[Check] = ()
    table: str = ""
    """The name of the run's table that shows the scores behind them."""

    def decide(self) -> tuple[str, str, Estimate | None]:
        """The verdict, and the comparison that is least in the claim's favour."""
        if isinstance(self.evidence, str):
            return NOT_RUN, self.evidence, None
        order = [CONTRADICTED, INCONCLUSIVE, SUPPORTED]
        compared, estimate = min(
            self.evidence.items(),
            key=lambda item: (order.index(self.region.verdict(item[1])), self.region.room(item[1])),
        )
        if len(self.evidence) > 1:
            compared += f"; the least favourable of {len(self.evidence)}"
        if estimate.units < MIN_UNITS:
            compared += f"; under {MIN_UNITS} units decide nothing"
            return INCONCLUSIVE, compared, estimate
        verdict = self.region.verdict(estimate)
        for check in self.checks:
            if not check.passed and (verdict == SUPPORTED or not check.only_for_support):
                return UNINFORMATIVE, f"{check.otherwise}. {compared}", estimate
        return verdict, compared, estimate


def with_lost_file(gap: str, reasons: Iterable[str]) -> str:
    """With the first file of the authors' archive that the reasons blame, and its fault."""
    blamed = (match[0] for reason in reasons if (match := _LOST_FILE.search(reason)))
    return f"{gap}: {first}" if (first := next(blamed, "")) else gap


def evidence(claims: list[Claim]) -> Summary:
    """Every comparison behind a verdict, where `table` shows only the one that decides."""
    cells = []
    for claim, compared, estimate in _comparisons(claims):
        row, terms = f"{claim.statement}. {compared}", getattr(estimate, "terms", (None, None))
        cells += [
            *(Cell(row, *term) for term in zip(("First", "Second"), terms, strict=True)),
            Cell.of(row, "Estimate", estimate, "interval"),
            Cell(row, "Scores in", text=claim.table, link=claim.table),
        ]
    caption = (
        "Every comparison that a claim rests on, with its 95% interval. A difference is the first "
        "term minus the second. Both are means over the units that the two share, with near and "
        "far pairs together, so they need not be printed in the table of scores."
    )
    not_run = [] if cells else ["no claim could be checked"]
    return Summary("Evidence for the verdicts", caption, cells, "Comparison", not_run=not_run)


def _comparisons(claims: list[Claim]) -> Iterator[tuple[Claim, str, Estimate]]:
    for claim in claims:
        if not isinstance(claim.evidence, str):
            yield from ((claim, *each) for each in claim.evidence.items())


def table(claims: list[Claim], setup: Setup) -> Summary:
    cells, verdicts, gaps = [], [], dict[str, list[str]]()
    (scope, standing), rows = _scope(setup), list(enumerate(_comparisons(claims), 1))
    for claim in claims:
        row, (verdict, compared, estimate) = f"{claim.statement} ({claim.place})", claim.decide()
        verdicts.append(verdict)
        cells.append(Cell(row, "Verdict", text=verdict))
        if estimate:
            number = next(n for n, (c, _, e) in rows if c is claim and e is estimate)
            cells[-1].link = f"{EVIDENCE}-{number}"
            cells += [
                Cell(row, "Setup", text=scope),
                Cell.of(row, "Estimate", estimate, "interval"),
            ]
        else:
            cells += [Cell(row, "Setup"), Cell(row, "Estimate")]
            gaps.setdefault(compared, []).append(row)
        cells += [Cell(row, "Rule", text=str(claim.region)), Cell(row, "Compared", text=compared)]
    tally = ", ".join(f"{verdicts.count(each)} {each}" for each in (*DECIDED, NOT_RUN))
    caption = (
        f"{standing} Of {len(claims)} claims: {tally}. A claim is supported if its whole 95% "
        "interval meets the rule, contradicted if none of it does, and otherwise inconclusive. "
        "It is uninformative if a rival or a measure does no better than chance. Brackets "
        "say where the paper makes a claim, and name no table of this run."
    )
    notes = [
        "Differences are paired. Intervals hold the benchmarks, the judges and the pretrained "
        "models fixed, and are not corrected for the number of claims.",
        "A mix that switches from one paper to the other has the slope of one that blends them; "
        "γ, by how much a decode is closer to both than they are to each other, tells them apart.",
        *setup.notes(),
    ]
    not_run = [
        f"{len(rows)} claim{'s' * (len(rows) > 1)} ({reason})" for reason, rows in gaps.items()
    ]
    return Summary("The paper's claims", caption, cells, "Claim", notes=notes, not_run=not_run)


def _scope(setup: Setup) -> tuple[str, str]:
    """For each row, since a CSV has no caption; and for the caption."""
    if setup.is_the_papers and setup.whole:
        return "the paper's", "This run has the paper's corpora, models and settings."
    scope = "part of the paper's" if setup.is_the_papers else "not the paper's"
    return scope, (
        f"This run's setup is {scope}, so its verdicts hold for its own corpora and models only: "
        "they neither reproduce nor refute the paper's numbers."
    )
