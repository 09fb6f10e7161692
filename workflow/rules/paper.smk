# The run beside the paper: its values, its claims, and the authors' own outputs rescored.

import json

from doc2lora_lab.steps.paper_plan import PUBLISHED_TABLES, PaperPlan

paper = PaperPlan(settings, labeling)


rule rescore_published:
    input:
        stamp=stamps.once("paper_scores.rescore", **paper.rescoring()),
    output:
        **{name: SUMMARY.format(name=name) for name in PUBLISHED_TABLES},
    log:
        f"{LOGS}/summarise/published.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


rule compare_corpora:
    input:
        stamp=stamps.once("paper_comparison.compare_corpora", **paper.comparison()),
        corpora=SUMMARY.format(name="corpora"),
    output:
        summary=SUMMARY.format(name="corpus_differences"),
    log:
        f"{LOGS}/summarise/corpus_differences.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


rule compare_values:
    input:
        stamp=stamps.once("paper_comparison.compare", **paper.comparison()),
        corpora=SUMMARY.format(name="corpora"),
        tables=expand(SUMMARY, name=paper.compared_tables()),
    output:
        summary=SUMMARY.format(name="comparison"),
    log:
        f"{LOGS}/summarise/comparison.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


rule check_claims:
    input:
        stamp=stamps.once("paper_scores.check_claims", **paper.claims()),
        corpora=SUMMARY.format(name="corpora"),
        benchmarks=[SCORES.format(corpus=c, **m._asdict()) for c, m in paper.benchmark_scores()],
        decodes=expand(DECODE_SCORES, scores=paper.decode_scores()),
    output:
        summary=SUMMARY.format(name="claims"),
    log:
        f"{LOGS}/summarise/claims.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


# With all cores and the lowest priority, it fails only once the rest is built. Its output is not
# kept, so it leaves no record and checks again each time.
rule refuse_drift:
    input:
        multiext(f"{RUN}/tables/comparison", ".csv", ".tex"),
        stamp=stamps.once("paper_comparison.refuse_drift"),
        summary=SUMMARY.format(name="comparison"),
        table=f"{RUN}/tables/comparison.md",
    output:
        temp(touch(f"{RUN}/no_drift")),
    log:
        f"{LOGS}/refuse_drift.log",
    priority: -1
    localrule: True
    threads: site.cores
    params:
        files=lambda wildcards, input: json.dumps(
            {"files": {"summary": input.summary, "table": input.table}, "wildcards": {}}
        ),
    shell:
        STEP


DRIFT_CHECK = [f"{RUN}/no_drift"] if settings.fail_on_drift else []
TABLES += ["claims", "comparison", "corpus_differences", *PUBLISHED_TABLES]
