"""The incoherent-cluster control: does the mean of unrelated papers get a convincing label too?"""

from collections.abc import Iterator

import pandas as pd

from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.nodes.clusters import Clusters
from doc2lora_lab.experiments.shared.nodes.members import draw
from doc2lora_lab.judging.questions import ANSWERED, FAILED, Belonging
from doc2lora_lab.methods.requests import Planned, RequestBuilder
from doc2lora_lab.stats.summary import Cell, Summary

UNIT = ["node", "cluster", "draw"]
COLUMNS = ["judge", *UNIT, "label", "status", "verdict", "altitude"]

_CLUSTERS = {
    "real": "Real node",
    "incoherent": "Incoherent control",
    "matched": "Incoherent control, norm-matched",
}
_OUTCOMES = {"yes": "Accepted", "partial": "Partly accepted", "no": "Rejected"}


def plan(clusters: Clusters, builder: RequestBuilder, size: int, draws: int) -> Iterator[Planned]:
    """For each node a fresh sample, and controls of its size: as they are, and at its length."""
    membership, seed = clusters.membership, clusters.seed
    for node in membership.hierarchy.labelled():
        ids = draw(membership.of(node), min(size, builder.members or size), [seed, "real"])
        if not len(ids):
            continue
        real = builder.group(clusters.papers(list(ids)))
        requests = {("real", 0): builder.request(real)}
        for number in range(draws):
            if len(mixed := membership.incoherent(node, len(ids), [seed, node.code, number])):
                control = builder.group(clusters.papers(list(mixed)))
                requests["incoherent", number] = builder.request(control)
                requests["matched", number] = builder.request(control, match=real)
        for unit, request in requests.items():
            yield Planned(builder.method, request, dict(zip(UNIT, (node.code, *unit), strict=True)))


def plurality(verdicts: pd.Series) -> str:
    """The commonest verdict. A tie goes to yes, then to partial."""
    return max(Belonging.options, key=lambda option: (verdicts == option).sum())


def table5(context: TableContext, verdicts: pd.DataFrame) -> Summary:
    answered, cells = verdicts[verdicts["status"] == ANSWERED], []
    for cluster, row in _CLUSTERS.items():
        if (own := answered[answered["cluster"] == cluster]).empty:
            continue
        outcomes = own.groupby(UNIT)["verdict"].agg(plurality)
        cells.append(Cell.count(row, "Clusters", len(outcomes)))
        cells += [
            Cell(row, column, (outcomes == verdict).mean(), n=len(outcomes), show="percent")
            for verdict, column in _OUTCOMES.items()
        ]
    caption = (
        "Whether a cluster's label names an area that a sample of its papers share, by the "
        "plurality of the judges. A control has its node's size, and draws equally on the other "
        "top-level nodes."
    )
    failed = (verdicts["status"] == FAILED).sum()
    notes = [f"{failed:,} calls failed and are left out."] if failed else []
    shares = {(cell.row, cell.column): cell.value for cell in cells}
    if (shares.get((_CLUSTERS["real"], _OUTCOMES["no"])) or 0) > 0.5:
        notes.append(
            "The judges reject most real nodes' labels too, so their rejecting the controls says "
            "little: either the labels or the judges are too weak for this test."
        )
    summary = context.summary("Table 5", caption, cells, "Cluster", [verdicts], notes)
    silent = verdicts.loc[~verdicts["judge"].isin(answered["judge"]), "judge"].unique()
    summary.not_run += [f"{judge} (it answered none of these questions)" for judge in silent]
    return summary
