# g_θ: one set of citation tuples, and a transform fitted to it in each space.

from doc2lora_lab.stages.jobs import reseeded

SEEDS = range(settings.benchmarks.seeds)
TUPLES = {
    reseeded(variant, offset): f"{RUN}/tuples/{reseeded(name, offset)}.parquet"
    for variant, name in {"adapted": "all", "early": "early"}.items()
    for offset in SEEDS
}


use rule step as sample_tuples with:
    input:
        settings.transform.input_paths(),
        stamp=stamps.once("stages.tuples.sample", **embedding.tuples()),
        corpus=CORPUS.format(corpus=embedding.training_corpus),
    output:
        tuples=tuples_of("adapted"),
        early=tuples_of("early"),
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
