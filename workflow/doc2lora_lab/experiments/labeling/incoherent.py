"""The incoherent-cluster control: does the mean of unrelated papers get a convincing label too?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.nodes.clusters import Clusters
from doc2lora_lab.experiments.shared.nodes.members import draw
from doc2lora_lab.experiments.shared.nodes.panel import NAMED, Panel
from doc2lora_lab.experiments.shared.nodes.round_robin import OFF_TOPIC
from doc2lora_lab.judging.questions import ABSTAINED, ANSWERED, FAILED, Belonging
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
    """A fresh sample of each node, and controls of that size, both plain and norm-matched."""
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


def controls(
    asked: pd.DataFrame, names: Mapping[str, str], off_topic: Sequence[str]
) -> pd.DataFrame:
    """Further questions about the titles of the real nodes, to which the answer is known."""
    real = asked[(asked["cluster"] == "real") & asked["node"].isin(names)]
    unrelated = [off_topic[turn % len(off_topic)] for turn in range(len(real))]
    named = real.assign(cluster=NAMED, label=real["node"].map(names))
    return pd.concat([named, real.assign(cluster=OFF_TOPIC, label=unrelated)])


def plurality(verdicts: pd.Series) -> str:
    """The commonest verdict. A tie goes to yes, then to partial."""
    return max(Belonging.options, key=lambda option: (verdicts == option).sum())


def outcomes(panel: Panel, cluster: str) -> pd.Series:
    """The panel's verdict on each cluster of one kind, indexed by its node."""
    own = panel.counted[panel.counted["cluster"] == cluster]
    return own.groupby(["node", "draw"])["verdict"].agg(plurality).droplevel("draw")


def table5(context: TableContext, verdicts: pd.DataFrame) -> Summary:
    panel, errors = Panel.of_belonging(verdicts, context.whole_panel), context.clustered().errors
    cells = []
    for cluster, row in _CLUSTERS.items():
        if (found := outcomes(panel, cluster)).empty:
            continue
        cells.append(Cell.count(row, "Clusters", len(found)))
        for verdict, column in _OUTCOMES.items():
            share = errors.over_nodes(found == verdict, context.hierarchy)
            cell = Cell.of(row, column, share, "percent")
            cells.append(replace(cell, value=(found == verdict).mean(), n=len(found)))
        own = panel.counted[panel.counted["cluster"] == cluster]
        if "norm" in own and len(norms := own.drop_duplicates(UNIT)["norm"].dropna()):
            cells.append(Cell(row, "Mean norm", norms.mean(), n=len(norms), show="hundredths"))
    caption = (
        "Whether a cluster's label names an area that a sample of its papers share, by the "
        "plurality of the judges. A control has its node's size, and draws equally on the other "
        "top-level nodes. A norm is the length of a cluster's mean point."
    )
    failed = (verdicts["status"] == FAILED).sum()
    notes = [*panel.notes(), *[f"{failed:,} calls failed and are left out."] * bool(failed)]
    if panel.failed:
        notes.append(
            "These controls test whether a judge can match a label to papers. It may fail them "
            "and still choose well between two labels, which is what Table 4 asks of it."
        )
    shares = {(cell.row, cell.column): cell.value for cell in cells}
    if (shares.get((_CLUSTERS["real"], _OUTCOMES["no"])) or 0) > 0.5:
        notes.append(
            "The judges reject most real nodes' labels too, so their rejecting the controls says "
            "little: either the labels or the judges are too weak for this test."
        )
    summary = context.summary("Table 5", caption, cells, "Cluster", [verdicts], notes)
    for judge, statuses in verdicts.groupby("judge", sort=False)["status"]:
        if (statuses == ABSTAINED).all():
            summary.not_run.append(f"{judge} (it abstains from questions of this kind)")
        elif not (statuses == ANSWERED).any():
            summary.not_run.append(f"{judge} (it answered none of these questions)")
    return summary
