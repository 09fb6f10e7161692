# The retrieval benchmarks: units, then per-unit scores and their bootstrap, then summaries.

from doc2lora_lab.experiments.retrieval.jobs import RetrievalJobs
from doc2lora_lab.experiments.retrieval.tasks import TASKS

with exit_on_input_error():
    retrieval = RetrievalJobs(settings)

SCORES = f"{RUN}/scores/{{corpus}}/{{space}}/{{variant}}"
POOLING = f"{RUN}/pooling/{{space}}/{{corpus}}.json"
BENCHMARKED = [name for name, corpus in CORPORA.items() if corpus.benchmark_tasks()]
TRAINING = [embedding.training_corpus] if embedding.training_corpus in CORPORA else []


use rule step as sample_units with:
    input:
        stamp=stamps.each("experiments.retrieval.units.sample", "corpus", retrieval.samples()),
        corpus=CORPUS,
        tuples=tuples_to_leave_out,
    output:
        units=directory(UNITS),
    log:
        f"{LOGS}/sample_units/{{corpus}}.log",


use rule step as score with:
    input:
        stamp=stamps.each(
            "experiments.retrieval.scores.score",
            "space",
            {
                name: {"scoring": retrieval.scoring(), "averages_layers": space.averages_layers}
                for name, space in SPACES.items()
            },
        ),
        units=UNITS,
        model=MODEL,
        embeddings=lambda w: embeddings_of(w.space, w.corpus, CORPORA[w.corpus].embed),
        transform=transforms_to_score,
    output:
        scores=directory(SCORES),
    log:
        f"{LOGS}/score/{{corpus}}.{{space}}.{{variant}}.log",
    threads: directives.threads(side_by_side=2)


use rule step as score_control with:
    input:
        stamp=stamps.once("experiments.retrieval.scores.score_control", scoring=retrieval.scoring()),
        corpus=CORPUS,
        units=UNITS,
    output:
        scores=directory(f"{RUN}/scores/{{corpus}}/{{control,_\\w+}}/raw"),
    log:
        f"{LOGS}/score/{{corpus}}.{{control}}.log",


use rule step as summarise_benchmarks with:
    input:
        stamp=stamps.once("experiments.retrieval.tables.summarise", suite=retrieval.suite),
        scores=scores_for,
    output:
        summary=SUMMARY,
    log:
        f"{LOGS}/summarise/{{name}}.log",
    wildcard_constraints:
        name=one_of(retrieval.suite.grids()),
    localrule: True


use rule step as audit_overlap with:
    input:
        stamp=stamps.once(
            "experiments.retrieval.overlap.summarise",
            labels=[CORPORA[name].label for name in BENCHMARKED],
        ),
        corpora=expand(CORPUS, corpus=BENCHMARKED),
        training=expand(CORPUS, corpus=TRAINING),
        tuples=[TUPLES["adapted"]] if TRAINING else [],
    output:
        summary=SUMMARY.format(name="overlap"),
    log:
        f"{LOGS}/summarise/overlap.log",


use rule model_step as compare_pooling with:
    input:
        stamp=stamps.each(
            "experiments.retrieval.pooling.compare",
            "space corpus",
            {
                pair: {
                    "embedding": embedding.embedding(*pair),
                    "papers": settings.benchmarks.controls.pooling_papers,
                    "seed": settings.benchmarks.seed,
                    "device": settings.device,
                }
                for pair in retrieval.poolings()
            },
        ),
        corpus=CORPUS,
        model=MODEL,
    output:
        receipt=POOLING,
    log:
        f"{LOGS}/compare_pooling/{{space}}.{{corpus}}.log",


use rule step as summarise_pooling with:
    input:
        stamp=stamps.once(
            "experiments.retrieval.pooling.summarise",
            labels=[(SPACES[s].label, CORPORA[c].label) for s, c in retrieval.poolings()],
        ),
        receipts=[POOLING.format(space=s, corpus=c) for s, c in retrieval.poolings()],
    output:
        summary=SUMMARY.format(name="pooling"),
    log:
        f"{LOGS}/summarise/pooling.log",
    localrule: True


use rule step as draw_figure3 with:
    input:
        stamp=stamps.once(
            "experiments.retrieval.figure.draw", origin=paper.origin(), colours=settings.colours()
        ),
        summaries=panels_of("figure3"),
    output:
        files=reported_figure("figure3"),
        panels=panel_files("figure3", [f"-{task}" for task in [*TASKS, "all"]]),
    log:
        f"{LOGS}/render/figure3.log",
    localrule: True
    params:
        caption=figure_caption("figure3"),
