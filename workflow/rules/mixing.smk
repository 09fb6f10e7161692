# Decoding between papers: mixing curves, paraphrased prompts and recipes (appendices B, F, H).

from doc2lora_lab.steps import decoding_plan

decoding = decoding_plan.DecodingPlan(settings, labeling)

PAIR_CORPUS = CORPUS.format(corpus=decoding.corpus)
PAIRS = f"{RUN}/plans/pairs.json"
DECODE_SCORES = f"{RUN}/scores/{{scores}}.parquet"


def runs(experiment, jobs=1):
    """Whether the config has a method for it. If so, it is added."""
    if methods := decoding.methods(experiment):
        add_experiment(experiment, methods, jobs)
    return bool(methods)


def assessed(experiment):
    files = {"plan": PLAN, "generations": GENERATIONS, "assessment": ASSESSMENT}
    return {name: file.format(experiment=experiment) for name, file in files.items()}


def central_members(usages):
    central = any(usage and usage.pick == "central" for usage in usages)
    return embeddings_of(settings.reference_space, labeling.corpus) if central else []


if not decoding.pairs_obstacle():

    rule select_pairs:
        input:
            stamp=stamps.once("pairs.select", **decoding.selection()),
            corpus=PAIR_CORPUS,
            reference=(
                embeddings_of(decoding.selects_by, decoding.corpus) if decoding.selects_by else []
            ),
        output:
            selection=PAIRS,
        log:
            f"{LOGS}/plan/pairs.log",
        params:
            files=files_of,
        shell:
            STEP


if runs("mixing", settings.mixing.jobs):

    rule plan_mixing:
        input:
            stamp=stamps.once("decoding_requests.plan_mixing", **decoding.curves("mixing")),
            selection=PAIRS,
        output:
            plan=directory(PLAN.format(experiment="mixing")),
        log:
            f"{LOGS}/plan/mixing.log",
        localrule: True
        params:
            files=files_of,
        shell:
            STEP

    rule score_mixing:
        input:
            **assessed("mixing"),
            stamp=stamps.once("decoding_scores.score_curves", min_words=settings.mixing.min_words),
        output:
            curves=DECODE_SCORES.format(scores="mixing/curves"),
        log:
            f"{LOGS}/score/mixing.log",
        localrule: True
        params:
            files=files_of,
        shell:
            STEP


if runs("paraphrases", settings.prompts.jobs):

    rule plan_paraphrases:
        input:
            stamp=stamps.once(
                "decoding_requests.plan_paraphrases",
                prompts=settings.prompts.abstract_prompts,
                count=settings.prompts.curve_pairs,
                **decoding.curves("paraphrases"),
            ),
            selection=PAIRS,
        output:
            plan=directory(PLAN.format(experiment="paraphrases")),
        log:
            f"{LOGS}/plan/paraphrases.log",
        localrule: True
        params:
            files=files_of,
        shell:
            STEP

    rule score_paraphrases:
        input:
            **assessed("paraphrases"),
            stamp=stamps.once("decoding_scores.score_curves", min_words=settings.mixing.min_words),
        output:
            curves=DECODE_SCORES.format(scores="paraphrases/curves"),
            points=DECODE_SCORES.format(scores="paraphrases/curve_points"),
        log:
            f"{LOGS}/score/paraphrases.log",
        localrule: True
        params:
            files=files_of,
        shell:
            STEP


if runs("prompts"):

    rule plan_prompts:
        input:
            stamp=stamps.once("decoding_requests.plan_prompts", **decoding.prompts()),
            corpus=PAIR_CORPUS,
            node_corpus=[CORPUS.format(corpus=labeling.corpus)] if decoding.labeler() else [],
            central=central_members([decoding.labeler()]),
        output:
            plan=directory(PLAN.format(experiment="prompts")),
        log:
            f"{LOGS}/plan/prompts.log",
        params:
            files=files_of,
        shell:
            STEP

    rule score_prompts:
        input:
            **assessed("prompts"),
            stamp=stamps.once("decoding_scores.score_prompts"),
        output:
            points=DECODE_SCORES.format(scores="prompts/prompt_points"),
        log:
            f"{LOGS}/score/prompts.log",
        localrule: True
        params:
            files=files_of,
        shell:
            STEP


if runs("recipes"):

    rule plan_recipes:
        input:
            stamp=stamps.once("decoding_requests.plan_recipes", **decoding.recipe_requests()),
            documents=decoding.recipes,
        output:
            plan=directory(PLAN.format(experiment="recipes")),
        log:
            f"{LOGS}/plan/recipes.log",
        localrule: True
        params:
            files=files_of,
        shell:
            STEP

    rule keep_recipes:
        input:
            stamp=stamps.once("decoding_scores.keep_recipes"),
            plan=PLAN.format(experiment="recipes"),
            generations=GENERATIONS.format(experiment="recipes"),
        output:
            recipes=DECODE_SCORES.format(scores="recipes/recipes"),
        log:
            f"{LOGS}/score/recipes.log",
        localrule: True
        params:
            files=files_of,
        shell:
            STEP


rule summarise_decodes:
    input:
        stamp=stamps.each("decoding_summaries.summarise", "name", decoding.summaries()),
        scores=lambda wildcards: expand(DECODE_SCORES, scores=decoding.scores_for(wildcards.name)),
    output:
        summary=SUMMARY,
    log:
        f"{LOGS}/summarise/{{name}}.log",
    wildcard_constraints:
        name=one_of(decoding_plan.SCORES_BY_TABLE),
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


rule draw_figure1:
    input:
        stamp=stamps.once(
            "decoding_figures.figure1",
            colours=settings.colours(),
            plotted=[settings.methods[name].label for name in settings.mixing.methods],
        ),
        summaries=expand(
            SUMMARY,
            name=["node_overlap", "head_to_head", "centroid_length", "figure1d", "mixing_curves"],
        ),
    output:
        files=figure_files("figure1"),
    log:
        f"{LOGS}/render/figure1.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


rule draw_figure2:
    input:
        stamp=stamps.once("decoding_figures.figure2", colours=settings.colours()),
        summary=SUMMARY.format(name="paraphrase_curves"),
    output:
        files=figure_files("figure2"),
    log:
        f"{LOGS}/render/figure2.log",
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


TABLES += decoding_plan.SCORES_BY_TABLE
FIGURES += ["figure1", "figure2"]
