# Cluster labels, their round robin and controls, and length as abstraction (appendix D).

from doc2lora_lab.experiments.labeling.jobs import SCORES_BY_TABLE, LabelingJobs, WalkJobs

labeling = LabelingJobs(settings)
walk = WalkJobs(settings, labeling.main)

LABELS = GENERATIONS.format(experiment="labeling")
LABEL_SCORES = f"{RUN}/scores/labeling/{{name}}.parquet"

generate_with("labeling", labeling.builders, early=True)
generate_with("walk", walk.builders, on_corpus=False)


use rule step as plan_labels with:
    input:
        stamp=stamps.once(
            "experiments.labeling.requests.plan_labels",
            builders=list(labeling.builders.values()),
            main=labeling.main,
            **labeling.clusters(),
        ),
        corpus=[NODE_CORPUS] if labeling.reads_corpus() else [],
        central=central_members(labeling.builders.values()),
    output:
        plan=directory(PLAN.format(experiment="labeling")),
    log:
        f"{LOGS}/plan/labeling.log",


use rule step as plan_walk with:
    input:
        stamp=stamps.once(
            "experiments.labeling.requests.plan_walk",
            builders=list(walk.builders.values()),
            scales=settings.walk.scales,
        ),
        documents=walk.documents,
    output:
        plan=directory(PLAN.format(experiment="walk")),
    log:
        f"{LOGS}/plan/walk.log",
    localrule: True


if labeling.runs("round_robin"):

    use rule step as ask_round_robin with:
        input:
            stamp=stamps.once(
                "experiments.labeling.requests.ask_round_robin",
                context=labeling.context(),
                off_topic=settings.labeling.off_topic,
            ),
            generations=LABELS,
        output:
            questions=QUESTIONS.format(name="round_robin"),
        log:
            f"{LOGS}/questions/round_robin.log",
        localrule: True


if labeling.runs("incoherent"):
    generate_with("incoherent", [labeling.main], early=True)

    use rule step as plan_incoherent with:
        input:
            stamp=stamps.once(
                "experiments.labeling.requests.plan_incoherent",
                builder=labeling.builders[labeling.main],
                size=settings.labeling.control.sample or settings.labeling.members.sample,
                draws=settings.labeling.control.draws,
                **labeling.clusters(),
            ),
            corpus=NODE_CORPUS,
        output:
            plan=directory(PLAN.format(experiment="incoherent")),
        log:
            f"{LOGS}/plan/incoherent.log",

    use rule step as ask_belonging with:
        input:
            stamp=stamps.once(
                "experiments.labeling.requests.ask_belonging",
                titles=settings.labeling.control.titles,
                seed=settings.labeling.members.seed,
                names=(
                    labeling.context().names() if settings.labeling.control.test_judges else None
                ),
                off_topic=settings.labeling.off_topic,
            ),
            corpus=NODE_CORPUS,
            generations=GENERATIONS.format(experiment="incoherent"),
        output:
            questions=QUESTIONS.format(name="incoherent"),
        log:
            f"{LOGS}/questions/incoherent.log",


SCORE_STAMPS = {name: stamps.once(step, **job) for name, (step, job) in labeling.scorings().items()}


use rule step as score_labels with:
    input:
        unpack(label_score_inputs),
        stamp=lambda wildcards: SCORE_STAMPS[wildcards.name],
    output:
        scores=LABEL_SCORES,
    log:
        f"{LOGS}/score/labeling.{{name}}.log",
    wildcard_constraints:
        name=one_of(SCORE_STAMPS),


use rule step as summarise_labels with:
    input:
        stamp=stamps.each(
            "experiments.labeling.tables.summarise",
            "name",
            {
                name: {"context": labeling.context(*scores)}
                for name, scores in SCORES_BY_TABLE.items()
            },
        ),
        scores=lambda wildcards: expand(LABEL_SCORES, name=SCORES_BY_TABLE[wildcards.name]),
    output:
        summary=SUMMARY,
    log:
        f"{LOGS}/summarise/{{name}}.log",
    wildcard_constraints:
        name=one_of(SCORES_BY_TABLE),
    localrule: True


use rule step as summarise_walk with:
    input:
        stamp=stamps.once("experiments.labeling.tables.summarise_walk", **walk.summaries),
        generations=GENERATIONS.format(experiment="walk"),
    output:
        table11=SUMMARY.format(name="table11"),
        all_methods=SUMMARY.format(name="magnitude_walk"),
        figure1d=SUMMARY.format(name="figure1d"),
    log:
        f"{LOGS}/summarise/walk.log",
    localrule: True


use rule step as draw_figure1 with:
    input:
        stamp=stamps.once(
            "experiments.labeling.figure.draw",
            origin=paper.origin(),
            colours=settings.colours(),
            plotted=[settings.methods[name].label for name in settings.mixing.methods],
        ),
        summaries=panels_of("figure1"),
    output:
        files=reported_figure("figure1"),
        panels=panel_files("figure1", "abcdef"),
    log:
        f"{LOGS}/render/figure1.log",
    localrule: True
    params:
        caption=figure_caption("figure1"),
