# The same points and curves under paraphrased prompts (appendix H).

from doc2lora_lab.experiments.prompts.jobs import CurveJobs, PointJobs

prompt_points = PointJobs(settings)
prompt_curves = CurveJobs(settings)

if prompt_points.methods:
    generate_with("prompts", prompt_points.methods)

    use rule step as plan_prompts with:
        input:
            stamp=stamps.once(
                "experiments.prompts.requests.plan_points", **prompt_points.requests()
            ),
            corpus=PAIR_CORPUS,
            node_corpus=[NODE_CORPUS] if prompt_points.labelers() else [],
            central=central_members(prompt_points.labelers()),
        output:
            plan=directory(PLAN.format(experiment="prompts")),
        log:
            f"{LOGS}/plan/prompts.log",

    use rule step as score_prompts with:
        input:
            **assessed("prompts"),
            stamp=stamps.once("experiments.prompts.scores.score_points"),
        output:
            points=DECODE_SCORES.format(scores="prompts/prompt_points"),
        log:
            f"{LOGS}/score/prompts.log",
        localrule: True


if prompt_curves.methods:
    generate_with("paraphrases", prompt_curves.methods, settings.prompts.jobs)

    use rule step as plan_paraphrases with:
        input:
            stamp=stamps.once(
                "experiments.prompts.requests.plan_curves", **prompt_curves.requests()
            ),
            selection=PAIRS,
        output:
            plan=directory(PLAN.format(experiment="paraphrases")),
        log:
            f"{LOGS}/plan/paraphrases.log",
        localrule: True

    use rule step as score_paraphrases with:
        input:
            **assessed("paraphrases"),
            stamp=stamps.once(
                "experiments.prompts.scores.score_paraphrased_curves",
                min_words=settings.mixing.min_words,
            ),
        output:
            curves=DECODE_SCORES.format(scores="paraphrases/curves"),
            points=DECODE_SCORES.format(scores="paraphrases/curve_points"),
        log:
            f"{LOGS}/score/paraphrases.log",
        localrule: True


use rule step as summarise_prompt_points with:
    input:
        stamp=stamps.each("experiments.prompts.tables.summarise", "name", prompt_points.summaries()),
        scores=expand(DECODE_SCORES, scores=prompt_points.scores()),
    output:
        summary=SUMMARY,
    log:
        f"{LOGS}/summarise/{{name}}.log",
    wildcard_constraints:
        name=one_of(prompt_points.summaries()),
    localrule: True


use rule step as summarise_prompt_curves with:
    input:
        stamp=stamps.each("experiments.prompts.tables.summarise", "name", prompt_curves.summaries()),
        scores=expand(DECODE_SCORES, scores=prompt_curves.scores()),
    output:
        summary=SUMMARY,
    log:
        f"{LOGS}/summarise/{{name}}.log",
    wildcard_constraints:
        name=one_of(prompt_curves.summaries()),
    localrule: True


use rule step as draw_figure2 with:
    input:
        stamp=stamps.once(
            "experiments.prompts.figure.draw", origin=paper.origin(), colours=settings.colours()
        ),
        summaries=panels_of("figure2"),
    output:
        files=reported_figure("figure2"),
        panels=panel_files("figure2", "abcd"),
    log:
        f"{LOGS}/render/figure2.log",
    localrule: True
    params:
        caption=figure_caption("figure2"),
