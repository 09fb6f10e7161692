"""Each published value beside ours, where the run measured the same thing."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist

from doc2lora_lab.paper.setup import Setup, in_the_paper
from doc2lora_lab.paper.values import CREDIT, Value, updated, values
from doc2lora_lab.stats.summary import NOT_RUN, Cell, Summary

STATUS, STANDARD_ERRORS = "Status", "Difference in SE"
AGREES, DRIFT, NO_ERROR = "agrees", "drift", "no standard error"
ANALOGUE, NOT_COMPARABLE = "analogue", "not comparable"

_FALSE_ALARMS = 0.05
"""The most that chance should flag any value of a faithful run."""
_SHARES_OF_DECISIONS = {"head_to_head", "against_reference", "table5"}
_ERRORS = (
    "The SE joins both bootstrap spreads and the rounding. This run's spread is the clustered one, "
    "and stands for the paper's too where that is narrower or absent. The SE leaves out the "
    "snapshot and, with one seed, the training of g_θ."
)
_ROW_ORDER = 0.015
"""The authors' true next paper is the first in their table of authorships, whose order is not
known. On hep-th, another order moves the AUC by up to this much, however many queries there are."""


def compare(setup: Setup, summaries: Mapping[str, Summary], final: Sequence[Value] = ()) -> Summary:
    """`summaries` are those of the comparable values, by name. `final` are the archive's values."""
    found: list[tuple[Value, Cell]] = []
    gaps: dict[tuple[str, str], list[Value]] = defaultdict(list)
    analogues: list[tuple[Value, Cell]] = []
    loosely = setup.with_stand_ins()
    for value in updated(final):
        if setup.lacks(value.needs):
            if not loosely.lacks(value.needs) and (
                ours := value.find(summaries[value.table], loosely)
            ):
                analogues.append((value, ours))
            else:
                gaps[value.place, NOT_COMPARABLE].append(value)
        elif ours := value.find(summaries[value.table], setup):
            found.append((value, ours))
        else:
            gaps[value.place, NOT_RUN].append(value)
    tested = sum(standard_error(*pair) is not None for pair in found)
    limit = drift_limit(tested)
    cells = [cell for value, ours in found for cell in _compared(value, ours, limit)]
    drifted = sum(cell.text == DRIFT for cell in cells)
    cells += [cell for value, ours in analogues for cell in _analogue(setup, value, ours)]
    cells += [cell for (_, status), own in gaps.items() for cell in _gap(setup, status, own)]
    if found and not setup.is_the_papers:
        # A CSV has no notes.
        row = "This run's setup"
        cells.append(Cell(row, STATUS, text="not the paper's"))
        cells.append(Cell(row, "Reason", text=" ".join(setup.notes())))

    caption = (
        f"{len(found)} of the {len(values())} published values are set beside this run's. Of the "
        f"{tested} that have a standard error (SE), {drifted} drift: they differ by more than "
        f"{limit:.1f} SE."
        if found
        else f"This run reproduces none of the paper's numbers: none of the {len(values())} "
        "published values has a counterpart on the same corpora and models."
    )
    if analogues:
        caption += (
            f" Beside {len(analogues)} others stands only an analogue: the same measure on other "
            "papers, nodes or judges, which is not tested."
        )
    if found and not setup.is_the_papers:
        caption += " This run's setup is not wholly the paper's; the comparison ends by saying how."
    notes = [_ERRORS, CREDIT] if found else setup.notes()
    notes += [CREDIT] if analogues and not found else []
    used = [summaries[table] for table in dict.fromkeys(v.table for v, _ in found + analogues)]
    corpora = [corpus for summary in used for corpus in summary.corpora]
    models = [model for summary in used for model in summary.models]
    return Summary("Comparison with the paper", caption, cells, "Value", corpora, models, notes)


def standard_error(value: Value, ours: Cell) -> float | None:
    """Of the difference between two independent runs."""
    own = estimate.sd if (estimate := ours.estimate()) else ours.sd
    if value.table in _SHARES_OF_DECISIONS and value.number <= 1 and ours.n:
        # A bootstrap gives a share of 0 or 1 no spread at all.
        pooled = (value.number + (ours.value or 0)) / 2
        own = max(own or 0, math.sqrt(pooled * (1 - pooled) / ours.n))
    spreads = [spread for spread in (own, value.sd) if spread is not None]
    if not spreads:
        return None
    order = _ROW_ORDER / 2 * ("Next paper" in value.row + value.column)
    return math.hypot(spreads[0], max(spreads), order, value.last_place / math.sqrt(12))


def drift_limit(tested: int) -> float:
    """In standard errors, with Bonferroni's correction."""
    return NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / max(tested, 1))


def failure(comparison: Summary) -> str | None:
    """Why a run that must not drift fails. One that tests nothing has not passed."""
    statuses = {cell.row: cell.text for cell in comparison.cells if cell.column == STATUS}
    if drifted := [row for row, status in statuses.items() if status == DRIFT]:
        return f"Drift from the paper in {len(drifted)} of its values, first in “{drifted[0]}”."
    if AGREES not in statuses.values():
        return "No value of this run can be tested against the paper's."
    return None


def _row(value: Value, ours: Cell) -> str:
    # An open-ended row is told apart by how ours ends.
    name = ours.row if value.row.endswith("*") else in_the_paper(value.row)
    return f"{value.place}: {name}; {in_the_paper(value.column)}"


def _side_by_side(row: str, value: Value, ours: Cell) -> Iterator[Cell]:
    show = ours.show if ours.show in ("count", "hundredths") else "sd"
    yield value.cell(row, "Published", ours.signed)
    yield Cell(row, "Source", text=value.source)
    yield replace(ours, row=row, column="This run", show=show, rank=None)


def _analogue(setup: Setup, value: Value, ours: Cell) -> Iterator[Cell]:
    yield from _side_by_side(row := _row(value, ours), value, ours)
    yield Cell(row, STATUS, text=ANALOGUE)
    yield Cell(row, "Reason", text=f"not on the paper's {', '.join(setup.lacks(value.needs))}")


def _compared(value: Value, ours: Cell, limit: float) -> Iterator[Cell]:
    yield from _side_by_side(row := _row(value, ours), value, ours)
    if error := standard_error(value, ours):
        distance = ((ours.value or 0) - value.number) / error
        yield Cell(row, STANDARD_ERRORS, distance, show="hundredths")
        yield Cell(row, STATUS, text=DRIFT if abs(distance) > limit else AGREES)
    else:
        yield Cell(row, STANDARD_ERRORS)
        yield Cell(row, STATUS, text=NO_ERROR)


def _gap(setup: Setup, status: str, own: list[Value]) -> Iterator[Cell]:
    """One row for all of a place's values, and no numbers that would invite a comparison."""
    total = sum(value.place == own[0].place for value in values())
    row = f"{own[0].place}: {len(own)} of {total} values"
    if status == NOT_RUN:
        tables = ", ".join(dict.fromkeys(value.table for value in own))
        row, reason = f"{row}, absent", f"no number in {tables}"
    else:
        lacking = setup.lacks(role for value in own for role in value.needs)
        reason = f"the run lacks the paper's {', '.join(lacking)}"
    yield Cell(row, STATUS, text=status)
    yield Cell(row, "Reason", text=reason)
