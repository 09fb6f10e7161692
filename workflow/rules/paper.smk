# The run beside the paper: its values, its claims, and the authors' own outputs rescored.

import json

from doc2lora_lab.experiments.labeling.jobs import PACS
from doc2lora_lab.paper.jobs import PRINTED_TABLES, PUBLISHED_TABLES

PRINTED = f"{RUN}/scores/printed.json"
FINAL_TABLES = [PRINTED] if paper.reads_archive() else []
PACS_DECISIONS = [DECODE_SCORES.format(scores="pacs/decisions")] * (PACS in QUESTION_SETS)


use rule step as rescore_published with:
    input:
        stamp=stamps.once("paper.summaries.rescore", **paper.rescoring()),
    output:
        **{name: SUMMARY.format(name=name) for name in PUBLISHED_TABLES},
    log:
        f"{LOGS}/summarise/published.log",
    localrule: True


if PACS_DECISIONS:

    use rule step as ask_pacs with:
        input:
            stamp=stamps.once(
                "paper.pacs_round_robin.ask",
                off_topic=settings.labeling.off_topic,
                **paper.pacs_round_robin(),
            ),
        output:
            questions=QUESTIONS.format(name=PACS),
        log:
            f"{LOGS}/questions/pacs.log",
        localrule: True

    use rule step as score_pacs with:
        input:
            stamp=stamps.once("paper.pacs_round_robin.score"),
            verdicts=verdicts_of(PACS),
        output:
            scores=PACS_DECISIONS[0],
        log:
            f"{LOGS}/score/pacs.log",
        localrule: True


use rule step as summarise_pacs with:
    input:
        stamp=stamps.once("paper.pacs_round_robin.summarise", **paper.pacs_round_robin()),
        scores=at_hand(PACS_DECISIONS),
    output:
        summary=SUMMARY.format(name="pacs_round_robin"),
    log:
        f"{LOGS}/summarise/pacs_round_robin.log",
    localrule: True


use rule step as compare_corpora with:
    input:
        stamp=stamps.once("paper.summaries.compare_corpora", **paper.comparison()),
        corpora=SUMMARY.format(name="corpora"),
    output:
        summary=SUMMARY.format(name="corpus_differences"),
    log:
        f"{LOGS}/summarise/corpus_differences.log",
    localrule: True


use rule step as compare_values with:
    input:
        stamp=stamps.once("paper.summaries.compare", **paper.comparison()),
        corpora=SUMMARY.format(name="corpora"),
        tables=expand(SUMMARY, name=paper.compared_tables()),
        printed=at_hand(FINAL_TABLES),
    output:
        summary=SUMMARY.format(name="comparison"),
    log:
        f"{LOGS}/summarise/comparison.log",
    localrule: True


use rule step as compare_printed with:
    input:
        stamp=stamps.once("paper.summaries.compare_printed", **paper.comparison()),
        corpora=SUMMARY.format(name="corpora"),
        tables=expand(SUMMARY, name=PRINTED_TABLES if at_hand(FINAL_TABLES) else []),
        printed=at_hand(FINAL_TABLES),
    output:
        summary=SUMMARY.format(name="printed"),
    log:
        f"{LOGS}/summarise/printed.log",
    localrule: True


use rule step as check_claims with:
    input:
        stamp=stamps.once("paper.summaries.check_claims", **paper.claims()),
        corpora=SUMMARY.format(name="corpora"),
        benchmarks=at_hand(
            SCORES.format(corpus=c, **m._asdict()) for c, m in paper.benchmark_scores()
        ),
        decodes=at_hand(expand(DECODE_SCORES, scores=paper.decode_scores())),
    output:
        summary=SUMMARY.format(name="claims"),
        evidence=SUMMARY.format(name="evidence"),
    log:
        f"{LOGS}/summarise/claims.log",
    localrule: True


COMPARED = {"summary": SUMMARY.format(name="comparison"), "table": f"{RUN}/tables/comparison.md"}


# With all cores and the lowest priority, it fails only once the rest is built. Its output is not
# kept, so it leaves no record and checks again each time.
use rule step as refuse_drift with:
    input:
        multiext(f"{RUN}/tables/comparison", ".csv", ".tex"),
        **COMPARED,
        stamp=stamps.once("paper.summaries.refuse_drift"),
    output:
        temp(touch(f"{RUN}/no_drift")),
    log:
        f"{LOGS}/refuse_drift.log",
    priority: -1
    localrule: True
    threads: GIVEN.cores
    params:
        files=json.dumps({"files": COMPARED, "wildcards": {}}),


DRIFT_CHECK = [f"{RUN}/no_drift"] if settings.fail_on_drift else []
