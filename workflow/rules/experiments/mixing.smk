# What is decoded between two papers (appendix F).

from doc2lora_lab.experiments.mixing.jobs import MixingJobs

mixing = MixingJobs(settings)

if mixing.methods:
    generate_with("mixing", mixing.methods, settings.mixing.jobs)

    use rule step as plan_mixing with:
        input:
            stamp=stamps.once("experiments.mixing.requests.plan", **mixing.requests()),
            selection=PAIRS,
        output:
            plan=directory(PLAN.format(experiment="mixing")),
        log:
            f"{LOGS}/plan/mixing.log",
        localrule: True

    use rule step as score_mixing with:
        input:
            **assessed("mixing"),
            stamp=stamps.once(
                "experiments.shared.pairs.scores.score_curves", min_words=settings.mixing.min_words
            ),
        output:
            curves=DECODE_SCORES.format(scores="mixing/curves"),
        log:
            f"{LOGS}/score/mixing.log",
        localrule: True


use rule step as summarise_mixing with:
    input:
        stamp=stamps.each("experiments.mixing.tables.summarise", "name", mixing.summaries()),
        scores=expand(DECODE_SCORES, scores=mixing.scores()),
    output:
        summary=SUMMARY,
    log:
        f"{LOGS}/summarise/{{name}}.log",
    wildcard_constraints:
        name=one_of(mixing.summaries()),
    localrule: True
