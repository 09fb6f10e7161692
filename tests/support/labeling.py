"""The paper's nodes, and judges that are plain functions."""

import csv

import pandas as pd

from doc2lora_lab.experiments.shared.nodes import round_robin
from doc2lora_lab.settings.hierarchy import HierarchySettings

PACS = HierarchySettings.model_validate("pacs").flatten()
HOSTILE = [
    "R&D at 100% of a_b",
    r"\input{/no/file} $\nosuch{$",
    "<script>alert(1)</script>",
    "\"quoted\", and 'so' | on",
    "=1+1",
    "[link](http://example.org) **bold** `code`",
]


def published(reference, name):
    path = reference / "paper/results" / f"{name}.tsv"
    return pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, dtype={"code": str, "parent": str})


def judged(questions, **judges):
    """The decisions of judges that are functions of (reference, first, second). None fails."""
    tables = []
    for name, judge in judges.items():
        asked = questions[["reference", "first", "second"]].itertuples(index=False)
        verdicts = [judge(*question) for question in asked]
        status = ["answered" if verdict else "failed" for verdict in verdicts]
        tables.append(questions.assign(judge=name, verdict=verdicts, status=status))
    return round_robin.decide(pd.concat(tables, ignore_index=True))


def decisions_from_counts(counts):
    """Five judges on the 28 nodes, whose verdicts add up to the counts of each pair."""
    units = [(f"judge {number}", node.code) for number in range(5) for node in PACS.scored()]
    rows = []
    for a, b, wins, losses, ties in counts.itertuples(index=False):
        # A tie is a stated one, or the two orders disagreeing.
        outcomes = [("A", "B")] * wins + [("B", "A")] * losses
        outcomes += ([("tie", "tie"), ("A", "A"), ("B", "tie")] * ties)[:ties]
        outcomes += [("A", None)] * (len(units) - len(outcomes))
        for (judge, node), verdicts in zip(units, outcomes, strict=True):
            for order, verdict in zip(["forward", "backward"], verdicts, strict=True):
                status = "answered" if verdict else "failed"
                rows.append((judge, node, "methods", a, b, order, a, b, status, verdict))
    columns = ["judge", "node", "kind", "a", "b", "order", "first", "second", "status", "verdict"]
    return round_robin.decide(pd.DataFrame(rows, columns=columns))


def cells(summary):
    return {(cell.row, cell.column): cell for cell in summary.cells}
