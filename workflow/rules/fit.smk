# g_θ: one set of citation tuples, and a transform fitted to it in each space.

TUPLES = {"adapted": f"{RUN}/tuples/all.parquet", "early": f"{RUN}/tuples/early.parquet"}


def training_embeddings(wildcards):
    corpus = plan.training_corpus
    papers = "pool" if SPACES[wildcards.space].averages_layers else CORPORA[corpus].embed
    return embeddings_of(wildcards.space, corpus, papers)


rule sample_tuples:
    input:
        settings.transform.input_paths(),
        stamp=stamps.once(
            "tuples.sample",
            sampling=settings.transform.tuples,
            before_year=plan.design.retrain_before,
        ),
        corpus=CORPUS.format(corpus=plan.training_corpus),
    output:
        tuples=TUPLES["adapted"],
        early=TUPLES["early"],
    log:
        f"{LOGS}/sample_tuples.log",
    params:
        files=files_of,
    shell:
        STEP


rule fit:
    input:
        stamp=stamps.each("fit.fit", "space variant", plan.fits()),
        tuples=lambda wildcards: TUPLES[wildcards.variant],
        embeddings=training_embeddings,
    output:
        receipt=TRANSFORM,
    log:
        f"{LOGS}/fit/{{space}}.{{variant}}.log",
    threads: MODEL_THREADS
    params:
        files=files_of,
    shell:
        STEP
