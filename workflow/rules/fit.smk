# g_θ: one set of citation tuples, and a transform fitted to it in each space.

TUPLES = {"adapted": f"{RUN}/tuples/all.parquet", "early": f"{RUN}/tuples/early.parquet"}


def training_embeddings(wildcards):
    corpus = embedding.training_corpus
    papers = "pool" if SPACES[wildcards.space].averages_layers else CORPORA[corpus].embed
    return embeddings_of(wildcards.space, corpus, papers)


use rule step as sample_tuples with:
    input:
        settings.transform.input_paths(),
        stamp=stamps.once(
            "stages.tuples.sample",
            sampling=settings.transform.tuples,
            before_year=settings.benchmarks.controls.retrain_before,
        ),
        corpus=CORPUS.format(corpus=embedding.training_corpus),
    output:
        tuples=TUPLES["adapted"],
        early=TUPLES["early"],
    log:
        f"{LOGS}/sample_tuples.log",


use rule model_step as fit with:
    input:
        stamp=stamps.each("stages.fit.fit", "space variant", embedding.fits()),
        tuples=lambda wildcards: TUPLES[wildcards.variant],
        embeddings=training_embeddings,
    output:
        receipt=TRANSFORM,
    log:
        f"{LOGS}/fit/{{space}}.{{variant}}.log",
