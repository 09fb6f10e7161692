# Regenerates the tables and figures of "Doc2LoRA Provides Decodable Representations of
# Scientific Ideas". docs/architecture.md explains the stages.

from snakemake.utils import min_version

min_version("9.27")

# Configs are merged, so with the default always loaded every run would inherit its corpus.
if not workflow.overwrite_configfiles:

    configfile: f"{workflow.basedir}/config/demo.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/corpus.smk"
include: "workflow/rules/openalex.smk"
include: "workflow/rules/embed.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/benchmarks.smk"


# The rules so far lead to Table 2, which should not wait for the decoding experiments.
# Embedding takes longest, so it starts first.
for each in workflow.rules:
    each.priority = 2 if each.name == "embed" else 1


include: "workflow/rules/generate.smk"
include: "workflow/rules/questions.smk"
include: "workflow/rules/labeling.smk"
include: "workflow/rules/mixing.smk"
include: "workflow/rules/actpatch.smk"
# After every experiment that asks the judges.
include: "workflow/rules/judge.smk"
include: "workflow/rules/hypernetwork.smk"
include: "workflow/rules/paper.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/render.smk"
include: "workflow/rules/stamps.smk"


# Every table and figure, and the report.
rule all:
    default_target: True
    input:
        target(file for files in TARGETS.values() for file in files),
        DRIFT_CHECK,
    localrule: True


# The authors' own labels and judge counts, rescored. It needs no corpus, model or network.
rule published:
    input:
        target((file for name in PUBLISHED_TABLES for file in TARGETS[name]), uses_corpora=False),
    localrule: True


# Each corpus's texts, to embed elsewhere.
rule texts:
    input:
        target(expand(rules.export_texts.output.texts, corpus=CORPORA)),
    localrule: True


# D2L-small trained anew, and its measures.
rule hypernetwork:
    input:
        rules.evaluate_hypernetwork.output.report,
        stamps.all(),
    localrule: True


# table1, figure1 and so on: one target per table and figure, and one for the report.
for name, files in TARGETS.items():

    rule:
        name:
            name
        input:
            target(files, uses_corpora=name not in PUBLISHED_TABLES),
            DRIFT_CHECK if name == "comparison" else [],
        localrule: True


# Last, because they act on every rule.
include: "workflow/rules/audit.smk"
include: "workflow/rules/resources.smk"


# Snakemake keeps only one such handler.
onstart:
    or_exit(run_lock.take_over, settings.name)
    keep_config(RUN, workflow.overwrite_configfiles, workflow.config_settings.config, config)
    lift_default_rate_limit()
