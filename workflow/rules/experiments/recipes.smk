# Recipe fusion (appendix B).

from doc2lora_lab.experiments.recipes.jobs import RecipeJobs

recipe_jobs = RecipeJobs(settings)

if recipe_jobs.methods:
    generate_with("recipes", recipe_jobs.methods, on_corpus=False)

    use rule step as plan_recipes with:
        input:
            stamp=stamps.once("experiments.recipes.requests.plan", **recipe_jobs.requests()),
            documents=recipe_jobs.documents,
        output:
            plan=directory(PLAN.format(experiment="recipes")),
        log:
            f"{LOGS}/plan/recipes.log",
        localrule: True

    use rule step as keep_recipes with:
        input:
            stamp=stamps.once("experiments.recipes.scores.keep"),
            plan=PLAN.format(experiment="recipes"),
            generations=GENERATIONS.format(experiment="recipes"),
        output:
            recipes=DECODE_SCORES.format(scores="recipes/recipes"),
        log:
            f"{LOGS}/score/recipes.log",
        localrule: True


use rule step as summarise_recipes with:
    input:
        stamp=stamps.once("experiments.recipes.tables.summarise", context=recipe_jobs.context()),
        scores=expand(DECODE_SCORES, scores=["recipes/recipes"] if recipe_jobs.methods else []),
    output:
        summary=SUMMARY.format(name="recipes"),
    log:
        f"{LOGS}/summarise/recipes.log",
    localrule: True
