# The authors' archive: its download, and their scores in place of a run's own.

from doc2lora_lab.paper.archive import manifest as archive_manifest
from doc2lora_lab.paper.archive.jobs import BY_BASE_MODEL, ArchiveJobs

archive = ArchiveJobs(settings)

ARCHIVE = f"{RUN}/archive/{{tier}}.json"
ARCHIVED_SCORES = [ARCHIVE.format(tier=archive_manifest.SCORES)]


use rule step as fetch_archive with:
    input:
        lambda w: prefix.call(archive.local_inputs, w.tier),
        stamp=stamps.once(
            "paper.archive.fetching.fetch",
            url=settings.archive.url,
            local_copy=settings.archive.local_copy,
            manifest=settings.archive.manifest,
        ),
    output:
        index=ARCHIVE,
    log:
        f"{LOGS}/fetch_archive/{{tier}}.log",
    wildcard_constraints:
        tier=one_of(archive_manifest.READ),
    localrule: True


if settings.archive.scores:
    POOLS = f"{RUN}/scores/authors_pools/{{corpus}}.{{base}}"
    # Not under generations/, which goes into bundles: these decodes may repeat licensed text.
    ARCHIVED_DECODES = {
        "plan": f"{RUN}/archive/{{experiment}}/plan",
        "generations": f"{RUN}/archive/{{experiment}}/decodes.parquet",
        "assessment": f"{RUN}/archive/{{experiment}}/assessment.json",
    }
    PARAPHRASED = {
        "prompts": stamps.once(
            "paper.archive.paraphrases.read_points", **archive.paraphrased_points()
        ),
        "paraphrases": stamps.once(
            "paper.archive.paraphrases.read_curves", **archive.paraphrased_curves()
        ),
    }
    QUOTED = {
        "overlap": stamps.once("paper.archive.summaries.read_overlap", **archive.overlap()),
        "pooling": stamps.once("paper.archive.summaries.read_pooling", **archive.pooling()),
    }

    use rule step as import_pools with:
        input:
            stamp=stamps.each(
                "paper.archive.benchmarks.read_base_model",
                "corpus base",
                archive.base_model_pools(),
            ),
            indexes=lambda w: expand(ARCHIVE, tier=archive.tiers_for(w.corpus)),
        output:
            scores=directory(POOLS),
        log:
            f"{LOGS}/score/{{corpus}}.{{base}}.log",

    use rule step as import_tables with:
        input:
            stamp=stamps.once("experiments.retrieval.tables.summarise", suite=retrieval.suite),
            scores=pools_for,
        output:
            summary=SUMMARY,
        log:
            f"{LOGS}/summarise/{{name}}.log",
        wildcard_constraints:
            name=one_of(BY_BASE_MODEL),
        localrule: True

    use rule step as import_benchmarks with:
        input:
            stamp=stamps.each(
                "paper.archive.benchmarks.read_appendix", "corpus", archive.appendix_pools()
            ),
            indexes=ARCHIVED_SCORES,
        output:
            scores=[
                directory(SCORES.format(corpus="{corpus}", **method._asdict()))
                for method in archive.methods
            ],
        log:
            f"{LOGS}/score/{{corpus}}.log",
        wildcard_constraints:
            corpus=one_of(BENCHMARKED),

    use rule step as import_decodes with:
        input:
            stamp=stamps.each("paper.archive.decodes.read", "experiment name", archive.decodes()),
            indexes=ARCHIVED_SCORES,
        output:
            scores=DECODE_SCORES.format(scores="{experiment}/{name}"),
        log:
            f"{LOGS}/score/{{experiment}}.{{name}}.log",
        wildcard_constraints:
            name=one_of(name for _, name in archive.decodes()),
        localrule: True

    use rule step as import_walk with:
        input:
            stamp=stamps.once("paper.archive.decodes.read_walk", **archive.walk()),
            indexes=ARCHIVED_SCORES,
        output:
            table=GENERATIONS.format(experiment="walk"),
        log:
            f"{LOGS}/collect_generations/walk.log",
        localrule: True

    use rule step as import_mixing with:
        input:
            stamp=stamps.once("paper.archive.mixtures.read_curves", **archive.mixing()),
            indexes=ARCHIVED_SCORES,
        output:
            scores=DECODE_SCORES.format(scores="mixing/curves"),
        log:
            f"{LOGS}/score/mixing.log",
        localrule: True

    use rule step as import_paraphrased with:
        input:
            stamp=lambda wildcards: PARAPHRASED[wildcards.experiment],
            indexes=ARCHIVED_SCORES,
        output:
            plan=directory(ARCHIVED_DECODES["plan"]),
            generations=ARCHIVED_DECODES["generations"],
        log:
            f"{LOGS}/collect_generations/{{experiment}}.log",
        localrule: True

    if settings.scorer in SPACES:

        # With all cores and the lowest priority, these two wait for the tables that need no model.
        use rule fetch_model as import_scorer with:
            priority: -1
            localrule: True
            threads: directives.threads(side_by_side=1)

        use rule model_step as assess_archived with:
            input:
                stamp=rules.assess.input.stamp,
                plan=ARCHIVED_DECODES["plan"],
                generations=ARCHIVED_DECODES["generations"],
                model=MODEL.format(space=settings.scorer),
            output:
                receipt=ARCHIVED_DECODES["assessment"],
            log:
                f"{LOGS}/assess/{{experiment}}.log",
            priority: -1
            threads: directives.threads(side_by_side=1)

    if prompt_points.methods:

        use rule score_prompts as import_prompts with:
            input:
                **archived_decodes("prompts"),
                stamp=rules.score_prompts.input.stamp,
            localrule: True

    if prompt_curves.methods:

        use rule score_paraphrases as import_paraphrases with:
            input:
                **archived_decodes("paraphrases"),
                stamp=rules.score_paraphrases.input.stamp,
            localrule: True

    use rule step as import_quoted with:
        input:
            stamp=lambda wildcards: QUOTED[wildcards.name],
            indexes=ARCHIVED_SCORES,
        output:
            summary=SUMMARY,
        log:
            f"{LOGS}/summarise/{{name}}.log",
        wildcard_constraints:
            name=one_of(QUOTED),
        localrule: True

    use rule step as import_credit with:
        input:
            stamp=stamps.once("paper.archive.summaries.describe"),
            indexes=ARCHIVED_SCORES,
        output:
            summaries=expand(SUMMARY, name=archive_manifest.NOT_HELD),
            attribution=ATTRIBUTION,
        log:
            f"{LOGS}/describe_corpora.log",
        localrule: True

    # Nothing that precedes the scores is then asked for.
    snakemake_internals.prefer_rules(workflow, "import_.*")
