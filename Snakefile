# Regenerates the tables and figures of "Doc2LoRA Provides Decodable Representations of
# Scientific Ideas". docs/reference/architecture.md explains the stages.

from snakemake.utils import min_version

from doc2lora_lab.runner.kept_config import plain
from doc2lora_lab.scheduling import snakemake_internals, snakemake_module

min_version("9.27")
GIVEN = snakemake_internals.command_line(workflow)
IS_FIRST = workflow.default_target is None

prefix = snakemake_module.Prefix(workflow)
prefix.enter()

if GIVEN.is_module:
    config = plain(config) or {"extends": "demo"}

# Configs are merged, so with the default always loaded every run would inherit its corpus.
elif not GIVEN.config_files:

    configfile: f"{workflow.basedir}/config/demo.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/corpus.smk"
include: "workflow/rules/openalex.smk"
include: "workflow/rules/embed.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/generate.smk"
include: "workflow/rules/judge.smk"
include: "workflow/rules/experiments/shared.smk"


for experiment in EXPERIMENTS:

    include: f"workflow/rules/experiments/{experiment.name}.smk"


include: "workflow/rules/paper.smk"
include: "workflow/rules/archive.smk"
include: "workflow/rules/pilot.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/render.smk"
include: "workflow/rules/run.smk"


# Every table and figure, and the report.
rule all:
    default_target: IS_FIRST
    input:
        target(file for files in TARGETS.values() for file in files),
        DRIFT_CHECK,
    localrule: True


# The authors' own labels and judge counts, rescored. It needs no corpus, model or network.
rule published:
    input:
        target((file for name in PUBLISHED_TABLES for file in TARGETS[name]), "published"),
    localrule: True


# Each corpus's texts, to embed elsewhere.
rule texts:
    input:
        target(expand(TEXTS, corpus=CORPORA)),
    localrule: True


# D2L-small trained anew, and its measures.
rule hypernetwork:
    input:
        EVALUATION,
    localrule: True


# table1, figure1 and so on: one target per table and figure, and one for the report.
for name, files in TARGETS.items():

    rule:
        name:
            name
        input:
            target(files, name),
            DRIFT_CHECK if name == "comparison" else [],
        localrule: True


# Last, because a bundle takes precedence over every rule.
include: "workflow/rules/audit.smk"


prefix.leave()
