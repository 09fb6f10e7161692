"""What the labeling experiments ask: requests to the methods, then questions to the judges."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.experiments.labeling import incoherent, round_robin, walk
from doc2lora_lab.experiments.labeling.members import draw
from doc2lora_lab.experiments.labeling.nodes import Hierarchy
from doc2lora_lab.experiments.labeling.overlap import common_labels
from doc2lora_lab.experiments.labeling.study import Study
from doc2lora_lab.experiments.plans import write_plan
from doc2lora_lab.experiments.requests import Group, Planned, Usage
from doc2lora_lab.settings.labeling import MemberSettings
from doc2lora_lab.steps.clusters import open_clusters
from doc2lora_lab.steps.generations import write_table


def plan_labels(
    usages: list[Usage],
    main: str | None,
    hierarchy: Hierarchy,
    members: MemberSettings,
    plan: Path,
    corpus: Sequence[Path] = (),
    central: Sequence[Path] = (),
) -> None:
    """The method under study labels the extra nodes too, for Figure 1c."""
    clusters = open_clusters(hierarchy, members, corpus[0], central) if corpus else None
    planned = []
    for usage in usages:
        if usage.looks_up or clusters is None:
            requests = [(node, usage.request(Group(), node.code)) for node in hierarchy.scored()]
        else:
            nodes = hierarchy.labelled() if usage.method == main else hierarchy.scored()
            requests = list(clusters.label_requests(usage, nodes))
        planned += [Planned(usage.method, request, {"node": n.code}) for n, request in requests]
    names = {name for node in hierarchy.scored() for name in (node.name, node.published_name)}
    write_plan(plan, planned, {name: name for name in sorted(names)})


def plan_incoherent(
    usage: Usage,
    size: int,
    draws: int,
    hierarchy: Hierarchy,
    members: MemberSettings,
    corpus: Path,
    plan: Path,
) -> None:
    write_plan(plan, incoherent.plan(open_clusters(hierarchy, members, corpus), usage, size, draws))


def plan_walk(usages: list[Usage], scales: list[float], documents: Path, plan: Path) -> None:
    texts = walk.read_documents(documents)
    write_plan(plan, [step for usage in usages for step in walk.plan(usage, texts, scales)])


def ask_round_robin(study: Study, off_topic: list[str], generations: Path, questions: Path) -> None:
    labels = common_labels(read_labels(generations), study.hierarchy.scored())
    field = labels[labels["method"].isin(study.judged(labels["method"]))]
    write_table(round_robin.questions(field, study.names(), off_topic), questions)


def ask_belonging(titles: int, seed: int, corpus: Path, generations: Path, questions: Path) -> None:
    """A control and its norm-matched twin are shown with the same titles."""
    labels = read_labels(generations).reindex(columns=[*incoherent.UNIT, "label", "members"])
    papers = Corpus(corpus).read("papers", ["paper_id", "title"]).set_index("paper_id")
    title_of = papers["title"].fillna("")
    shown = [draw(np.asarray(ids), titles, [seed, "titles"]) for ids in labels.pop("members")]
    write_table(labels.assign(titles=[title_of.loc[ids].tolist() for ids in shown]), questions)


def read_labels(generations: Path) -> pd.DataFrame:
    """The generations, with `text` as `label`. An empty plan has no `node` tag, so it is added."""
    table = pd.read_parquet(generations).rename(columns={"text": "label"})
    return table if "node" in table else table.assign(node="")
