"""The planners of the experiments that decode between papers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from doc2lora_lab.experiments.actpatch import identification
from doc2lora_lab.experiments.actpatch.identification import IDENTIFY, MIDPOINT, PRIOR, SWEEP
from doc2lora_lab.experiments.labeling import round_robin
from doc2lora_lab.experiments.labeling.members import draw
from doc2lora_lab.experiments.labeling.nodes import Hierarchy
from doc2lora_lab.experiments.labeling.overlap import common_labels
from doc2lora_lab.experiments.labeling.study import Study
from doc2lora_lab.experiments.mixing import pairs
from doc2lora_lab.experiments.mixing.recipes import read_document
from doc2lora_lab.experiments.mixing.sensitivity import LABELS, MIDPOINTS
from doc2lora_lab.experiments.plans import write_plan
from doc2lora_lab.experiments.requests import Group, Planned, Usage
from doc2lora_lab.settings.decoding import ActPatchSettings, PromptSettings
from doc2lora_lab.settings.labeling import MemberSettings
from doc2lora_lab.steps.candidates import read_papers, subfields_of, with_abstract
from doc2lora_lab.steps.clusters import open_clusters
from doc2lora_lab.steps.generations import write_table
from doc2lora_lab.steps.labeling_requests import read_labels
from doc2lora_lab.steps.pairs import Selection


def plan_mixing(
    usages: list[Usage], weights: int, template: str, selection: Path, plan: Path
) -> None:
    chosen = Selection.read(selection)
    lines = [(pair, pairs.weights(weights)) for pair in chosen.pairs]
    lines += [(chosen.example, list(pairs.EXAMPLE_WEIGHTS))] if chosen.example else []
    planned = [
        request
        for usage in usages
        for pair, steps in lines
        for request in pairs.along(usage, pair, steps, paraphrase=1)
    ]
    shown = pairs.sources([chosen.example] if chosen.example else [])
    example = [
        f"{s}: {p.title.rstrip('.')} ({p.paper_id})." for s, p in zip("AB", shown, strict=False)
    ]
    _write_lines(plan, planned, [pair for pair, _ in lines], template, chosen, example=example)


def plan_paraphrases(
    usages: list[Usage],
    prompts: list[str],
    count: int,
    weights: int,
    template: str,
    selection: Path,
    plan: Path,
) -> None:
    chosen = Selection.read(selection)
    first = [pair for pair in chosen.pairs if pair.number <= count]
    planned = [
        request
        for usage in usages
        for pair in first
        for number, prompt in enumerate(prompts, 1)
        for request in pairs.along(usage, pair, pairs.weights(weights), prompt, paraphrase=number)
    ]
    _write_lines(plan, planned, first, template, chosen)


def _write_lines(
    plan: Path,
    planned: list[Planned],
    used: list[pairs.Pair],
    template: str,
    chosen: Selection,
    **notes: Any,
) -> None:
    chance = [[pair.stratum, pair.number, pair.chance] for pair in used]
    leads = pairs.leads(pairs.sources(used), template)
    write_plan(plan, planned, leads, chance=chance, not_run=chosen.not_run, **notes)


def plan_prompts(
    settings: PromptSettings,
    labeler: Usage | None,
    blender: Usage,
    seed: int,
    hierarchy: Hierarchy,
    members: MemberSettings,
    corpus: Path,
    plan: Path,
    node_corpus: Sequence[Path] = (),
    central: Sequence[Path] = (),
) -> None:
    """Table 6: the labels of nodes and the midpoints of random pairs, under every paraphrase."""
    points, own = [], settings.midpoints
    if labeler:
        clusters = open_clusters(hierarchy, members, node_corpus[0], central)
        for node, request in clusters.label_requests(labeler, hierarchy.labelled()):
            points.append((LABELS, node.code, request, settings.label_prompts))
    ids = draw(with_abstract(corpus, own.min_abstract).to_numpy(), 2 * own.pairs, [seed, MIDPOINTS])
    papers = read_papers(corpus, ids)
    for number, (a, b) in enumerate(zip(ids[::2], ids[1::2], strict=False), 1):
        midpoint = blender.mixture(papers[a], papers[b], 0.5)
        points.append((MIDPOINTS, str(number), midpoint, settings.midpoint_prompts))
    planned = [
        Planned(
            blender.method,
            replace(request, prompt=prompt),
            {"task": task, "point": point, "paraphrase": number},
        )
        for task, point, request, prompts in points
        for number, prompt in enumerate(prompts, 1)
    ]
    gap = f"midpoints (no two abstracts have {own.min_abstract:,} characters)"
    write_plan(plan, planned, not_run=[gap] if len(ids) < 2 else [])


def plan_actpatch(
    settings: ActPatchSettings,
    usages: list[Usage],
    blenders: list[Usage],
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
    rivals = identification.line_ups(subfields, own.papers, own.distractors, own.min_subfield, seed)
    # Other papers than those that are scored, so that choosing by the sweep would be fair.
    swept = list(draw(ids.difference(list(rivals)).to_numpy(), sweep.papers, [seed, SWEEP]))
    papers = read_papers(corpus, [*swept, *rivals, *(p for some in rivals.values() for p in some)])
    chosen = Selection.read(selection[0]) if selection else None
    mixed = chosen.pairs if chosen else []

    def single(usage: Usage, paper: str, part: str, **variant: Any) -> Planned:
        options = {name: value for name, value in variant.items() if value != own_variant[name]}
        prompt = sweep.question if variant.get("style") == "question" else usage.prompt
        request = usage.request(usage.group([papers[paper]]), prompt=prompt, options=options)
        return Planned(usage.method, request, {"part": part, "paper": paper, **variant})

    planned = [single(usage, paper, IDENTIFY) for usage in usages for paper in rivals]
    planned += [Planned(u.method, u.request(Group()), {"part": PRIOR}) for u in usages if rivals]
    planned += [
        request
        for usage in blenders
        for pair in mixed
        for request in pairs.along(usage, pair, (0.0, 0.5, 1.0), part=MIDPOINT)
    ]
    planned += [
        single(usage, paper, SWEEP, **variant)
        for usage in usages
        if usage.method == settings.baseline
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
        pairs.leads([*papers.values(), *pairs.sources(mixed)], template),
        rivals=rivals,
        swept=swept,
        not_run=[*([] if rivals else [gap]), *(chosen.not_run if chosen else [])],
    )


def plan_actpatch_nodes(
    usages: list[Usage],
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
        for u in usages
        for node, request in clusters.label_requests(u, hierarchy.scored())
    ]
    write_plan(plan, planned)


def ask_actpatch_nodes(study: Study, generations: Path, questions: Path) -> None:
    """The two methods against each other. The labeling experiment calibrates the judges."""
    labels = common_labels(read_labels(generations), study.hierarchy.scored())
    asked = round_robin.questions(labels, study.names())
    write_table(asked[asked["kind"] == round_robin.METHODS], questions)


def plan_recipes(
    usages: dict[str, Usage], weights: int, origin: str, documents: list[Path], plan: Path
) -> None:
    """`usages` are by the heading of their column."""
    a, b = map(read_document, documents)
    planned = [
        Planned(usage.method, usage.mixture(a, b, weight), {"asked": asked, "weight_b": weight})
        for weight in pairs.weights(weights)
        for asked, usage in usages.items()
    ]
    write_plan(plan, planned, documents=[f"A is {a.paper_id} and B is {b.paper_id}{origin}."])
