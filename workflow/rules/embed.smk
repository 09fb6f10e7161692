# Texts to pooled vectors. The vectors go to the store; a rule's output is a receipt.

from doc2lora_lab.corpora.texts import STANDARD_TEMPLATE
from doc2lora_lab.stages.jobs import EmbeddingJobs

embedding = EmbeddingJobs(settings)

SPACES = settings.active_spaces()
MODEL = f"{RUN}/models/{{space}}.json"
BUCKETS = f"{RUN}/buckets/{{corpus}}/{{papers}}"
EMBEDDING = f"{RUN}/embeddings/{{space}}/{{corpus}}/{{papers}}-{{part}}.json"
TEXTS = f"{RUN}/texts/{{corpus}}.parquet"
UNITS = f"{RUN}/units/{{corpus}}"
TRANSFORM = f"{RUN}/transforms/{{space}}/{{variant}}.json"


wildcard_constraints:
    papers="all|used|pool",


use rule step as fetch_model with:
    input:
        lambda wildcards: prefix.call(SPACES[wildcards.space].local_files),
        stamp=stamps.each(
            "stages.models.fetch",
            "space",
            {name: {"model": space, "run": RUN} for name, space in SPACES.items()},
        ),
        corpus=corpus_to_fit_on,
    output:
        record=MODEL,
    log:
        f"{LOGS}/fetch_model/{{space}}.log",
    localrule: True


use rule step as split_texts with:
    input:
        unpack(lambda wildcards: what_selects(wildcards.corpus, wildcards.papers)),
        stamp=stamps.each(
            "stages.texts.split",
            "corpus",
            {name: {"shards": c.shards} for name, c in CORPORA.items()},
        ),
        corpus=CORPUS,
    output:
        buckets=directory(BUCKETS),
    log:
        f"{LOGS}/split_texts/{{corpus}}.{{papers}}.log",


use rule model_step as embed with:
    input:
        stamp=stamps.each("stages.embed.embed", "space corpus papers", embedding.embeddings()),
        corpus=CORPUS,
        model=MODEL,
        buckets=BUCKETS,
        transforms=transforms_to_average_with,
        vectors=supplied_vectors,
        sentences=sentence_vectors,
    output:
        receipt=EMBEDDING,
    log:
        f"{LOGS}/embed/{{space}}.{{corpus}}.{{papers}}-{{part}}.log",


use rule step as export_texts with:
    input:
        unpack(lambda wildcards: what_selects(wildcards.corpus, CORPORA[wildcards.corpus].embed)),
        stamp=stamps.each(
            "stages.texts.export",
            "corpus",
            {
                name: {"template": c.template or STANDARD_TEMPLATE, "embed": c.embed}
                for name, c in CORPORA.items()
            },
        ),
        corpus=CORPUS,
    output:
        texts=TEXTS,
    log:
        f"{LOGS}/export_texts/{{corpus}}.log",
