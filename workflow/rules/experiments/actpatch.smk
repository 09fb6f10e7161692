# The comparison with ActPatch (appendix E).

from doc2lora_lab.experiments.actpatch.jobs import ActPatchJobs

actpatch = ActPatchJobs(settings)

PATCHED_LABELS = GENERATIONS.format(experiment="actpatch_nodes")

if actpatch.methods:
    # Its scoring embeds a hundred papers for each source.
    generate_with("actpatch", actpatch.methods, early=True)

    use rule step as plan_actpatch with:
        input:
            stamp=stamps.once("experiments.actpatch.requests.plan_papers", **actpatch.requests()),
            corpus=PAIR_CORPUS,
            selection=[] if pairs.selection_obstacle() else [PAIRS],
        output:
            plan=directory(PLAN.format(experiment="actpatch")),
        log:
            f"{LOGS}/plan/actpatch.log",

    use rule step as score_actpatch with:
        input:
            **assessed("actpatch"),
            stamp=stamps.once("experiments.actpatch.scores.score"),
        output:
            identified=DECODE_SCORES.format(scores="actpatch/identified"),
            swept=DECODE_SCORES.format(scores="actpatch/swept"),
            midpoints=DECODE_SCORES.format(scores="actpatch/midpoints"),
        log:
            f"{LOGS}/score/actpatch.log",


# Planned apart, so that the judges do not wait for the sweep.
if actpatch.node_methods:
    generate_with("actpatch_nodes", actpatch.node_methods, early=True)

    use rule step as plan_actpatch_nodes with:
        input:
            stamp=stamps.once(
                "experiments.actpatch.requests.plan_nodes", **actpatch.node_requests()
            ),
            corpus=NODE_CORPUS,
            central=central_members(actpatch.node_requests()["builders"]),
        output:
            plan=directory(PLAN.format(experiment="actpatch_nodes")),
        log:
            f"{LOGS}/plan/actpatch_nodes.log",

    use rule step as score_actpatch_nodes with:
        input:
            stamp=stamps.once(
                "experiments.shared.nodes.scores.score_overlap", context=actpatch.context()
            ),
            generations=PATCHED_LABELS,
        output:
            scores=DECODE_SCORES.format(scores="actpatch_nodes/overlap"),
        log:
            f"{LOGS}/score/actpatch_nodes.log",
        localrule: True


if actpatch.nulls():

    use rule step as score_actpatch_meanings with:
        input:
            stamp=stamps.once(
                "experiments.shared.nodes.scores.score_similarity", context=actpatch.context()
            ),
            generations=PATCHED_LABELS,
            assessment=ASSESSMENT.format(experiment="actpatch_nodes"),
        output:
            scores=DECODE_SCORES.format(scores="actpatch_nodes/similarity"),
        log:
            f"{LOGS}/score/actpatch_meanings.log",


if actpatch.is_judged:

    use rule step as ask_actpatch_nodes with:
        input:
            stamp=stamps.once(
                "experiments.actpatch.requests.ask",
                context=actpatch.context(),
                off_topic=settings.labeling.off_topic,
            ),
            generations=PATCHED_LABELS,
        output:
            questions=QUESTIONS.format(name="actpatch"),
        log:
            f"{LOGS}/questions/actpatch.log",
        localrule: True

    use rule step as score_actpatch_verdicts with:
        input:
            stamp=stamps.once("experiments.shared.nodes.scores.score_round_robin"),
            generations=PATCHED_LABELS,
            verdicts=verdicts_of("actpatch"),
        output:
            scores=DECODE_SCORES.format(scores="actpatch_verdicts/decisions"),
        log:
            f"{LOGS}/score/actpatch_verdicts.log",
        localrule: True


use rule step as summarise_actpatch with:
    input:
        stamp=stamps.once(
            "experiments.actpatch.tables.summarise",
            context=actpatch.context(),
            pair_resamples=pairs.resamples,
        ),
        scores=expand(DECODE_SCORES, scores=actpatch.scores()),
    output:
        summary=SUMMARY.format(name="actpatch"),
    log:
        f"{LOGS}/summarise/actpatch.log",
    localrule: True


use rule step as summarise_actpatch_sweep with:
    input:
        stamp=stamps.once(
            "experiments.actpatch.tables.summarise_sweep", context=actpatch.sweep_context()
        ),
        scores=expand(DECODE_SCORES, scores=["actpatch/swept"] if actpatch.methods else []),
    output:
        summary=SUMMARY.format(name="actpatch_sweep"),
    log:
        f"{LOGS}/summarise/actpatch_sweep.log",
    localrule: True
