"""What the labeling experiments ask: requests to the methods, then questions to the judges."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from doc2lora_lab.corpora.hierarchy import Hierarchy
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.experiments.labeling import incoherent, walk
from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.nodes import round_robin
from doc2lora_lab.experiments.shared.nodes.members import draw
from doc2lora_lab.experiments.shared.nodes.membership import open_clusters
from doc2lora_lab.experiments.shared.nodes.overlap import common_labels
from doc2lora_lab.experiments.shared.nodes.scores import read_labels
from doc2lora_lab.methods.plans import write_plan
from doc2lora_lab.methods.requests import Group, Planned, RequestBuilder
from doc2lora_lab.settings.labeling import MemberSettings
from doc2lora_lab.stages.generations import write_table


def plan_labels(
    builders: list[RequestBuilder],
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
    for builder in builders:
        if builder.looks_up or clusters is None:
            requests = [(node, builder.request(Group(), node.code)) for node in hierarchy.scored()]
        else:
            nodes = hierarchy.labelled() if builder.method == main else hierarchy.scored()
            requests = list(clusters.label_requests(builder, nodes))
        planned += [Planned(builder.method, request, {"node": n.code}) for n, request in requests]
    notes = clusters.notes(b for b in builders if not b.looks_up) if clusters else {}
    write_plan(plan, planned, {name: name for name in hierarchy.scored_names()}, **notes)


def plan_incoherent(
    builder: RequestBuilder,
    size: int,
    draws: int,
    hierarchy: Hierarchy,
    members: MemberSettings,
    corpus: Path,
    plan: Path,
) -> None:
    clusters = open_clusters(hierarchy, members, corpus)
    write_plan(plan, incoherent.plan(clusters, builder, size, draws), licensed=clusters.licensed)


def plan_walk(
    builders: list[RequestBuilder], scales: list[float], documents: Path, plan: Path
) -> None:
    texts = walk.read_documents(documents)
    write_plan(plan, [step for builder in builders for step in walk.plan(builder, texts, scales)])


def ask_round_robin(
    context: TableContext, off_topic: list[str], generations: Path, questions: Path
) -> None:
    labels = common_labels(read_labels(generations), context.hierarchy.scored())
    field = labels[labels["method"].isin(context.judged(labels["method"]))]
    write_table(round_robin.questions(field, context.names(), off_topic), questions)


def ask_belonging(
    titles: int,
    seed: int,
    corpus: Path,
    generations: Path,
    questions: Path,
    names: dict[str, str] | None = None,
    off_topic: Sequence[str] = (),
) -> None:
    """A control and its norm-matched twin are shown with the same titles. With the nodes' `names`
    and `off_topic` labels, the judges are put to the test too."""
    labels = read_labels(generations).reindex(columns=[*incoherent.UNIT, "label", "members"])
    papers = Corpus(corpus).read("papers", ["paper_id", "title"]).set_index("paper_id")
    title_of = papers["title"].fillna("")
    shown = [draw(np.asarray(ids), titles, [seed, "titles"]) for ids in labels.pop("members")]
    asked = labels.assign(titles=[title_of.loc[ids].tolist() for ids in shown])
    if names and off_topic:
        asked = pd.concat([asked, incoherent.controls(asked, names, off_topic)], ignore_index=True)
    write_table(asked, questions)
