"""The incoherent-cluster control: does the mean of unrelated papers get a convincing label too?"""

from collections.abc import Iterator, Mapping, Sequence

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
NAMED, OFF_TOPIC = "named", "off_topic"
"""The judges' own controls: a node's papers under its real name, and under an unrelated one."""
_PASS_MARK = 2 / 3
"""The share of each kind of control that a judge must get right. Guessing gets half."""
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


def controls(
    asked: pd.DataFrame, names: Mapping[str, str], off_topic: Sequence[str]
) -> pd.DataFrame:
    """Further questions about the titles of the real nodes, to which the answer is known."""
    real = asked[(asked["cluster"] == "real") & asked["node"].isin(names)]
    unrelated = [off_topic[turn % len(off_topic)] for turn in range(len(real))]
    named = real.assign(cluster=NAMED, label=real["node"].map(names))
    return pd.concat([named, real.assign(cluster=OFF_TOPIC, label=unrelated)])


def failed_judges(verdicts: pd.DataFrame) -> dict[str, str]:
    """Those that were put to the controls and failed them, each with its marks."""
    failed = {}
    for judge, asked in verdicts[verdicts["cluster"].isin([NAMED, OFF_TOPIC])].groupby("judge"):
        own = asked[asked["status"] == ANSWERED]
        rejects = (own["verdict"] == "no").groupby(own["cluster"]).mean()
        accepted, rejected = 1 - rejects.get(NAMED, 1), rejects.get(OFF_TOPIC, 0)
        if min(accepted, rejected) < _PASS_MARK - 1e-9:
            failed[str(judge)] = (
                f"it failed its controls: it accepts {accepted:.0%} of the nodes' real names, and "
                f"rejects {rejected:.0%} of the off-topic labels"
            )
    return failed


def of_sound_judges(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The answers that count."""
    failed = verdicts["judge"].isin(failed_judges(verdicts))
    return verdicts[~failed & (verdicts["status"] == ANSWERED)]


def plurality(verdicts: pd.Series) -> str:
    """The commonest verdict. A tie goes to yes, then to partial."""
    return max(Belonging.options, key=lambda option: (verdicts == option).sum())


def table5(context: TableContext, verdicts: pd.DataFrame) -> Summary:
    answered, cells = of_sound_judges(verdicts), []
    for cluster, row in _CLUSTERS.items():
        if (own := answered[answered["cluster"] == cluster]).empty:
            continue
        outcomes = own.groupby(UNIT)["verdict"].agg(plurality)
        cells.append(Cell.count(row, "Clusters", len(outcomes)))
        cells += [
            Cell(row, column, (outcomes == verdict).mean(), n=len(outcomes), show="percent")
            for verdict, column in _OUTCOMES.items()
        ]
        if "norm" in own and len(norms := own.drop_duplicates(UNIT)["norm"].dropna()):
            cells.append(Cell(row, "Mean norm", norms.mean(), n=len(norms), show="hundredths"))
    caption = (
        "Whether a cluster's label names an area that a sample of its papers share, by the "
        "plurality of the judges. A control has its node's size, and draws equally on the other "
        "top-level nodes. A norm is the length of a cluster's mean point."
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
    unsound = failed_judges(verdicts)
    summary.not_run += [
        f"{judge} ({unsound.get(judge, 'it answered none of these questions')})"
        for judge in verdicts.loc[~verdicts["judge"].isin(answered["judge"]), "judge"].unique()
    ]
    return summary
