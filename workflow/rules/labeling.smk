# Cluster labels, their round robin and controls, and length as abstraction (appendix D).

from doc2lora_lab.steps.labeling_plan import SCORES_BY_TABLE, LabelingPlan, WalkPlan

labeling = LabelingPlan(settings)
walk = WalkPlan(settings, labeling.main)

LABELS = GENERATIONS.format(experiment="labeling")
LABEL_SCORES = f"{RUN}/scores/labeling/{{name}}.parquet"
NODE_CORPUS = [CORPUS.format(corpus=labeling.corpus)] if labeling.reads_corpus() else []
CENTRAL = (
    embeddings_of(settings.reference_space, labeling.corpus) if labeling.picks_central() else []
)

add_experiment("labeling", labeling.usages)
add_experiment("walk", walk.usages)


rule plan_labels:
    input:
        stamp=stamps.once(
            "labeling_requests.plan_labels",
            usages=list(labeling.usages.values()),
            main=labeling.main,
            **labeling.clusters(),
        ),
        corpus=NODE_CORPUS,
        central=CENTRAL,
    output:
        plan=directory(PLAN.format(experiment="labeling")),
    log:
        f"{LOGS}/plan/labeling.log",
    params:
        files=files_of,
    shell:
        STEP


rule plan_walk:
    input:
        stamp=stamps.once(
            "labeling_requests.plan_walk",
            usages=list(walk.usages.values()),
            scales=settings.walk.scales,
        ),
        documents=walk.documents,
    output:
        plan=directory(PLAN.format(experiment="walk")),
    log:
        f"{LOGS}/plan/walk.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


if labeling.runs("round_robin"):
    QUESTION_SETS.append("round_robin")

    rule ask_round_robin:
        input:
            stamp=stamps.once(
                "labeling_requests.ask_round_robin",
                study=labeling.study(),
                off_topic=settings.labeling.off_topic,
            ),
            generations=LABELS,
        output:
            questions=QUESTIONS.format(name="round_robin"),
        log:
            f"{LOGS}/questions/round_robin.log",
        localrule: True
        params:
            files=files_of,
        shell:
            STEP


if labeling.runs("incoherent"):
    add_experiment("incoherent", [labeling.main])
    QUESTION_SETS.append("incoherent")

    rule plan_incoherent:
        input:
            stamp=stamps.once(
                "labeling_requests.plan_incoherent",
                usage=labeling.usages[labeling.main],
                size=settings.labeling.control.sample or settings.labeling.members.sample,
                draws=settings.labeling.control.draws,
                **labeling.clusters(),
            ),
            corpus=NODE_CORPUS[0],
        output:
            plan=directory(PLAN.format(experiment="incoherent")),
        log:
            f"{LOGS}/plan/incoherent.log",
        params:
            files=files_of,
        shell:
            STEP

    rule ask_belonging:
        input:
            stamp=stamps.once(
                "labeling_requests.ask_belonging",
                titles=settings.labeling.control.titles,
                seed=settings.labeling.members.seed,
            ),
            corpus=NODE_CORPUS[0],
            generations=GENERATIONS.format(experiment="incoherent"),
        output:
            questions=QUESTIONS.format(name="incoherent"),
        log:
            f"{LOGS}/questions/incoherent.log",
        params:
            files=files_of,
        shell:
            STEP


def label_score_inputs(wildcards):
    """Scores that cannot be had need no input, and are an empty table."""
    if not labeling.runs(wildcards.name):
        return {}
    if wildcards.name == "similarity":
        return {"generations": LABELS, "assessment": ASSESSMENT.format(experiment="labeling")}
    if wildcards.name == "round_robin":
        return {"generations": LABELS, "verdicts": verdicts_of("round_robin")}
    if wildcards.name == "incoherent":
        generations = GENERATIONS.format(experiment="incoherent")
        return {"generations": generations, "verdicts": verdicts_of("incoherent")}
    if wildcards.name == "length":
        embeddings = embeddings_of(labeling.main_space, labeling.corpus)
        return {"generations": LABELS, "corpus": NODE_CORPUS[0], "embeddings": embeddings}
    return {"generations": LABELS}


SCORE_STAMPS = {name: stamps.once(step, **job) for name, (step, job) in labeling.scorings().items()}


rule score_labels:
    input:
        unpack(label_score_inputs),
        stamp=lambda wildcards: SCORE_STAMPS[wildcards.name],
    output:
        scores=LABEL_SCORES,
    log:
        f"{LOGS}/score/labeling.{{name}}.log",
    wildcard_constraints:
        name=one_of(SCORE_STAMPS),
    params:
        files=files_of,
    shell:
        STEP


rule summarise_labels:
    input:
        stamp=stamps.each(
            "labeling_summaries.summarise",
            "name",
            {name: {"study": labeling.study(*scores)} for name, scores in SCORES_BY_TABLE.items()},
        ),
        scores=lambda wildcards: expand(LABEL_SCORES, name=SCORES_BY_TABLE[wildcards.name]),
    output:
        summary=SUMMARY,
    log:
        f"{LOGS}/summarise/{{name}}.log",
    wildcard_constraints:
        name=one_of(SCORES_BY_TABLE),
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


rule summarise_walk:
    input:
        stamp=stamps.once("labeling_summaries.summarise_walk", **walk.summaries),
        generations=GENERATIONS.format(experiment="walk"),
    output:
        table11=SUMMARY.format(name="table11"),
        all_methods=SUMMARY.format(name="magnitude_walk"),
        figure1d=SUMMARY.format(name="figure1d"),
    log:
        f"{LOGS}/summarise/walk.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


TABLES += [*SCORES_BY_TABLE, "table11", "magnitude_walk"]
