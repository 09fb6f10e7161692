"""What the two methods decode, and what the judges are asked about their labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from doc2lora_lab.corpora.hierarchy import Hierarchy
from doc2lora_lab.corpora.tables import Corpus
from doc2lora_lab.experiments.actpatch import identification
from doc2lora_lab.experiments.actpatch.identification import IDENTIFY, MIDPOINT, PRIOR, SWEEP
from doc2lora_lab.experiments.shared.candidates import read_papers, subfields_of, with_abstract
from doc2lora_lab.experiments.shared.context import TableContext
from doc2lora_lab.experiments.shared.nodes import round_robin
from doc2lora_lab.experiments.shared.nodes.members import draw
from doc2lora_lab.experiments.shared.nodes.membership import open_clusters
from doc2lora_lab.experiments.shared.nodes.overlap import common_labels
from doc2lora_lab.experiments.shared.nodes.scores import read_labels
from doc2lora_lab.experiments.shared.pairs import sampling
from doc2lora_lab.experiments.shared.pairs.selection import Selection
from doc2lora_lab.methods.plans import write_plan
from doc2lora_lab.methods.requests import Group, Planned, RequestBuilder
from doc2lora_lab.settings.experiments import ActPatchSettings
from doc2lora_lab.settings.labeling import MemberSettings
from doc2lora_lab.stages.generations import write_table


def plan_papers(
    settings: ActPatchSettings,
    builders: list[RequestBuilder],
    blenders: list[RequestBuilder],
    own_variant: dict[str, Any],
    scheme: str,
    prefix: int | None,
    template: str,
    seed: int,
    corpus: Path,
    plan: Path,
    selection: Sequence[Path] = (),
) -> None:
    """`own_variant` is how the baseline's space is set; `blenders` are the usages for mixtures."""
    own, sweep = settings.identification, settings.sweep
    ids = with_abstract(corpus, own.min_abstract)
    subfields = subfields_of(corpus, ids, scheme, prefix)
    rivals = identification.line_ups(
        subfields, own.papers, own.distractors, own.min_subfield, seed, own.shared
    )
    # Other papers than those that are scored, so that choosing by the sweep would be fair.
    swept = list(draw(ids.difference(list(rivals)).to_numpy(), sweep.papers, [seed, SWEEP]))
    papers = read_papers(corpus, [*swept, *rivals, *(p for some in rivals.values() for p in some)])
    chosen = Selection.read(selection[0]) if selection else None
    mixed = chosen.pairs if chosen else []

    def single(builder: RequestBuilder, paper: str, part: str, **variant: Any) -> Planned:
        options = {name: value for name, value in variant.items() if value != own_variant[name]}
        prompt = sweep.question if variant.get("style") == "question" else builder.prompt
        request = builder.request(builder.group([papers[paper]]), prompt=prompt, options=options)
        return Planned(builder.method, request, {"part": part, "paper": paper, **variant})

    planned = [single(builder, paper, IDENTIFY) for builder in builders for paper in rivals]
    planned += [Planned(u.method, u.request(Group()), {"part": PRIOR}) for u in builders if rivals]
    planned += [
        request
        for builder in blenders
        for pair in mixed
        for request in sampling.along(builder, pair, (0.0, 0.5, 1.0), part=MIDPOINT)
    ]
    planned += [
        single(builder, paper, SWEEP, **variant)
        for builder in builders
        if builder.method == settings.baseline
        for variant in identification.variants(
            sweep.layers, sweep.slots, sweep.pooling, sweep.styles
        )
        for paper in swept
    ]
    needed = max(own.min_subfield, own.distractors + 1)
    gap = f"identification (no subfield under {scheme} has {needed:,} papers with abstracts)"
    write_plan(
        plan,
        planned,
        sampling.leads([*papers.values(), *sampling.sources(mixed)], template),
        rivals=rivals,
        swept=swept,
        licensed=Corpus(corpus).licensed or bool(chosen and chosen.licensed),
        not_run=[*([] if rivals else [gap]), *(chosen.not_run if chosen else [])],
    )


def plan_nodes(
    builders: list[RequestBuilder],
    options: dict[str, dict[str, Any]],
    hierarchy: Hierarchy,
    members: MemberSettings,
    corpus: Path,
    plan: Path,
    central: Sequence[Path] = (),
) -> None:
    """`options` are, by method, the settings of its space that a question needs."""
    clusters = open_clusters(hierarchy, members, corpus, central)
    planned = [
        Planned(u.method, replace(request, options=options.get(u.method, {})), {"node": node.code})
        for u in builders
        for node, request in clusters.label_requests(u, hierarchy.scored())
    ]
    write_plan(
        plan, planned, {name: name for name in hierarchy.scored_names()}, licensed=clusters.licensed
    )


def ask(context: TableContext, off_topic: list[str], generations: Path, questions: Path) -> None:
    """The two methods against each other, and the round robin's controls, which are asked once."""
    labels = common_labels(read_labels(generations), context.hierarchy.scored())
    asked = round_robin.questions(labels, context.names(), off_topic)
    write_table(asked[asked["kind"].isin([round_robin.METHODS, round_robin.OFF_TOPIC])], questions)
