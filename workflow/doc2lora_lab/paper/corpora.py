"""A run's corpora against the paper's. Both functions read the summary `corpora`."""

from dataclasses import replace

from doc2lora_lab.paper import values
from doc2lora_lab.paper.setup import Setup, name_of
from doc2lora_lab.stats.summary import Cell, Summary

_SIZE_FACTOR = 2
"""A corpus that is this many times smaller or larger than the paper's is another corpus."""


def sized(setup: Setup, corpora: Summary) -> Setup:
    """Without the corpora that only their size tells from the paper's, such as a sample."""
    if setup.stand_ins:
        kept = sized(setup.with_stand_ins(), corpora).labels
        stand_ins = {role: label for role, label in setup.stand_ins.items() if role in kept}
        setup = replace(setup, stand_ins=stand_ins)
    ours = {(cell.row, cell.column): cell.value for cell in corpora.cells}
    sizes = {line["corpus"]: line for line in reversed(values.read("corpora"))}
    for key in reversed(sizes):
        if (label := setup.labels.get(role := f"corpus.{key}", "")) in corpora.corpora:
            size, theirs = ours.get((label, sizes[key]["count"])) or 0, int(sizes[key]["value"])
            if not theirs / _SIZE_FACTOR <= size <= theirs * _SIZE_FACTOR:
                other = f"{label} at a size of {size:,.0f} instead of {theirs:,}"
                setup = setup.without(role, *setup.resting_on.get(role, ()))
                setup = replace(setup, foreign=(*setup.foreign, other))
    return setup


def differences(setup: Setup, corpora: Summary) -> Summary:
    ours, cells, absent = {(cell.row, cell.column): cell for cell in corpora.cells}, [], []
    for line in values.read("corpora"):
        role = f"corpus.{line['corpus']}"
        name, label = name_of(role), setup.with_stand_ins().labels.get(role, "")
        if label not in corpora.corpora:
            absent.append(name)
            continue
        row, own = f"{label}: {line['count'].lower()}", ours.get((label, line["count"]))
        if line["value"].isdigit():
            theirs, count = int(line["value"]), int(own.value or 0) if own else 0
            cells += [
                Cell.count(row, "Published", theirs),
                Cell.count(row, "This run", count),
                Cell(row, "Difference", text=f"{count / theirs - 1:+.1%}".replace("-", "−")),
            ]
        else:
            cells += [
                Cell(row, "Published", text=line["value"]),
                Cell(row, "This run", text=own.text if own else ""),
            ]
        cells.append(Cell(row, "Source", text=line["source"]))
    caption = (
        "The paper's corpora beside this run's. The authors' OpenAlex snapshot of March 2026 can "
        "no longer be had, so differences are expected, and are never a failure."
    )
    rounded = "The paper rounds its citations to 8.3M, and calls S2AND's signatures papers."
    gaps = [f"{', '.join(dict.fromkeys(absent))} (not among this run's corpora)"] if absent else []
    gaps = gaps if corpora.corpora else corpora.not_run
    notes = [rounded, values.CREDIT] if cells else []
    return Summary("Corpus differences", caption, cells, "Count", notes=notes, not_run=gaps)
