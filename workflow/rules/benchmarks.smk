# The retrieval benchmarks: units, then per-unit scores and their bootstrap, then summaries.

UNITS = f"{RUN}/units/{{corpus}}"
SCORES = f"{RUN}/scores/{{corpus}}/{{space}}/{{variant}}"
POOLING = f"{RUN}/pooling/{{space}}/{{corpus}}.json"
BENCHMARKED = [name for name, corpus in CORPORA.items() if corpus.benchmark_tasks()]
TRAINING = [plan.training_corpus] if plan.training_corpus in CORPORA else []


def tuples_to_leave_out(wildcards):
    unseen = plan.design.unseen and wildcards.corpus == plan.training_corpus
    return [TUPLES["adapted"]] if unseen else []


def scores_for(wildcards):
    pairs = plan.scores_for(wildcards.name)
    return [SCORES.format(corpus=corpus, **method._asdict()) for corpus, method in pairs]


rule sample_units:
    input:
        stamp=stamps.each("units.sample", "corpus", plan.samples()),
        corpus=CORPUS,
        tuples=tuples_to_leave_out,
    output:
        units=directory(UNITS),
    log:
        f"{LOGS}/sample_units/{{corpus}}.log",
    params:
        files=files_of,
    shell:
        STEP


rule score:
    input:
        stamp=stamps.each(
            "score.score",
            "space",
            {
                name: {"scoring": plan.scoring(), "averages_layers": space.averages_layers}
                for name, space in SPACES.items()
            },
        ),
        units=UNITS,
        model=MODEL,
        embeddings=lambda w: embeddings_of(w.space, w.corpus, CORPORA[w.corpus].embed),
        transform=lambda w: [] if w.variant == "raw" else [TRANSFORM.format(**w)],
    output:
        scores=directory(SCORES),
    log:
        f"{LOGS}/score/{{corpus}}.{{space}}.{{variant}}.log",
    threads: MODEL_THREADS
    params:
        files=files_of,
    shell:
        STEP


rule score_control:
    input:
        stamp=stamps.once("score.score_control", scoring=plan.scoring()),
        corpus=CORPUS,
        units=UNITS,
    output:
        scores=directory(f"{RUN}/scores/{{corpus}}/{{control,_\\w+}}/raw"),
    log:
        f"{LOGS}/score/{{corpus}}.{{control}}.log",
    params:
        files=files_of,
    shell:
        STEP


rule summarise_benchmarks:
    input:
        stamp=stamps.once("benchmark_summaries.summarise", design=plan.design),
        scores=scores_for,
    output:
        summary=SUMMARY,
    log:
        f"{LOGS}/summarise/{{name}}.log",
    wildcard_constraints:
        name=one_of(plan.design.grids()),
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


rule audit_overlap:
    input:
        stamp=stamps.once(
            "corpus_summaries.audit_overlap", labels=[CORPORA[name].label for name in BENCHMARKED]
        ),
        corpora=expand(CORPUS, corpus=BENCHMARKED),
        training=expand(CORPUS, corpus=TRAINING),
        tuples=[TUPLES["adapted"]] if TRAINING else [],
    output:
        summary=SUMMARY.format(name="overlap"),
    log:
        f"{LOGS}/summarise/overlap.log",
    params:
        files=files_of,
    shell:
        STEP


rule compare_pooling:
    input:
        stamp=stamps.each(
            "pooling.compare",
            "space corpus",
            {
                pair: {
                    "embedding": plan.embedding(*pair),
                    "papers": settings.benchmarks.controls.pooling_papers,
                    "seed": settings.benchmarks.seed,
                    "device": settings.device,
                }
                for pair in plan.poolings()
            },
        ),
        corpus=CORPUS,
        model=MODEL,
    output:
        receipt=POOLING,
    log:
        f"{LOGS}/compare_pooling/{{space}}.{{corpus}}.log",
    threads: MODEL_THREADS
    params:
        files=files_of,
    shell:
        STEP


rule summarise_pooling:
    input:
        stamp=stamps.once(
            "pooling.summarise",
            labels=[(SPACES[s].label, CORPORA[c].label) for s, c in plan.poolings()],
        ),
        receipts=[POOLING.format(space=s, corpus=c) for s, c in plan.poolings()],
    output:
        summary=SUMMARY.format(name="pooling"),
    log:
        f"{LOGS}/summarise/pooling.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


rule draw_figure3:
    input:
        stamp=stamps.once("figure3.draw", colours=settings.colours()),
        summary=SUMMARY.format(name="figure3"),
    output:
        files=figure_files("figure3"),
    log:
        f"{LOGS}/render/figure3.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


TABLES += [name for name in plan.design.grids() if name != "figure3"] + ["overlap", "pooling"]
FIGURES += ["figure3"]
