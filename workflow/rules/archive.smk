# The authors' archive: their g_θ, their outputs beside a run's, or their scores in place of its own.

from doc2lora_lab.paper.archive import manifest as archive_manifest
from doc2lora_lab.paper.archive.jobs import ArchiveJobs
from doc2lora_lab.paper.archive.summaries import TITLES as NEEDING_PAPERS

archive = ArchiveJobs(settings)

ARCHIVE = f"{RUN}/archive/{{tier}}.json"
ARCHIVED_SCORES = [ARCHIVE.format(tier=archive_manifest.SCORES)]
DECODED_MEANS = f"{RUN}/scores/authors_labels/{{space}}.parquet"
VECTOR_COSINES = f"{RUN}/scores/authors_vectors/{{space}}.{{corpus}}.parquet"


use rule local_step as fetch_archive with:
    input:
        stamp=stamps.once(
            "paper.archive.fetching.fetch",
            url=settings.archive.url,
            local_copy=settings.archive.local_copy,
        ),
        manifest=str(settings.archive.manifest or archive_manifest.SHIPPED),
    output:
        index=ARCHIVE,
    log:
        f"{LOGS}/fetch_archive/{{tier}}.log",


use rule step as import_transform with:
    input:
        stamp=stamps.each(
            "paper.archive.transforms.load",
            "space",
            {name: {"checkpoint": own} for name, own in settings.archive.transforms.items()},
        ),
        indexes=ARCHIVED_SCORES,
    output:
        receipt=TRANSFORM.format(space="{space}", variant="adapted"),
    log:
        f"{LOGS}/fit/{{space}}.adapted.log",
    wildcard_constraints:
        space=one_of(settings.archive.transforms),


ruleorder: import_transform > fit


use rule model_step as generate_from_means with:
    input:
        stamp=stamps.each("paper.archive.agreement.decode_means", "space", archive.means()),
        model=MODEL,
        indexes=ARCHIVED_SCORES,
    output:
        scores=DECODED_MEANS,
    log:
        f"{LOGS}/generate/authors_means.{{space}}.log",


use rule step as compare_vectors with:
    input:
        stamp=stamps.each(
            "paper.archive.agreement.compare_vectors", "space corpus", archive.vectors()
        ),
        model=MODEL,
        embeddings=lambda w: embeddings_of(w.space, w.corpus, CORPORA[w.corpus].embed),
        indexes=[ARCHIVE.format(tier=archive_manifest.VECTORS)],
    output:
        scores=VECTOR_COSINES,
    log:
        f"{LOGS}/score/authors_vectors.{{space}}.{{corpus}}.log",


use rule local_step as summarise_authors_labels with:
    input:
        stamp=stamps.once(
            "paper.archive.agreement.summarise_labels", not_run=archive.gaps()["labels"]
        ),
        scores=expand(DECODED_MEANS, space=archive.means()),
    output:
        summary=SUMMARY.format(name="authors_labels"),
    log:
        f"{LOGS}/summarise/authors_labels.log",


use rule local_step as summarise_authors_vectors with:
    input:
        stamp=stamps.once(
            "paper.archive.agreement.summarise_vectors", not_run=archive.gaps()["vectors"]
        ),
        scores=[VECTOR_COSINES.format(space=s, corpus=c) for s, c in archive.vectors()],
    output:
        summary=SUMMARY.format(name="authors_vectors"),
    log:
        f"{LOGS}/summarise/authors_vectors.log",


if settings.from_archive:

    use rule step as import_benchmarks with:
        input:
            stamp=stamps.each("paper.archive.benchmarks.read", "corpus", archive.benchmarks()),
            indexes=expand(ARCHIVE, tier=archive.tiers),
        output:
            scores=[
                directory(SCORES.format(corpus="{corpus}", **method._asdict()))
                for method in archive.methods
            ],
        log:
            f"{LOGS}/score/{{corpus}}.log",
        wildcard_constraints:
            corpus=one_of(BENCHMARKED),

    use rule local_step as import_decodes with:
        input:
            stamp=stamps.each("paper.archive.decodes.read", "experiment name", archive.decodes()),
            indexes=ARCHIVED_SCORES,
        output:
            scores=DECODE_SCORES.format(scores="{experiment}/{name}"),
        log:
            f"{LOGS}/score/{{experiment}}.{{name}}.log",
        wildcard_constraints:
            name=one_of(name for _, name in archive.decodes()),

    use rule local_step as import_walk with:
        input:
            stamp=stamps.once("paper.archive.decodes.read_walk", **archive.walk()),
            indexes=ARCHIVED_SCORES,
        output:
            table=GENERATIONS.format(experiment="walk"),
        log:
            f"{LOGS}/collect_generations/walk.log",

    use rule local_step as describe_archive with:
        input:
            stamp=stamps.once("paper.archive.summaries.describe"),
        output:
            summaries=expand(SUMMARY, name=NEEDING_PAPERS),
            attribution=ATTRIBUTION,
        log:
            f"{LOGS}/describe_corpora.log",

    # Nothing that precedes the scores is then asked for.
    for reader in ("benchmarks", "decodes", "walk"):
        snakemake_internals.prefer_rule(workflow, f"import_{reader}")
    snakemake_internals.prefer_rule(workflow, "describe_archive")
