# What all decoding experiments share: plan -> generate -> collect -> assess.
#
# An experiment calls `generate_with`, has a rule that writes its PLAN, and scores its GENERATIONS
# and ASSESSMENT.

METHODS = settings.active_methods()
STANDALONE = {name: method for name, method in METHODS.items() if not settings.space_of(name)}
REMOTE_METHODS = [name for name, method in STANDALONE.items() if method.is_remote]
SCORER = settings.scorer if settings.scorer in SPACES else None

PLAN = f"{RUN}/plans/{{experiment}}"
METHOD_MODEL = f"{RUN}/methods/{{method}}.json"
ANSWERS = f"{RUN}/answers/{{experiment}}/{{method}}.{{part}}-of-{{parts}}.json"
GENERATIONS = f"{RUN}/generations/{{experiment}}.parquet"
ASSESSMENT = f"{RUN}/assessments/{{experiment}}.json"
DECODE_SCORES = f"{RUN}/scores/{{scores}}.parquet"

ANSWERED_BY, GENERATED_BY, ASKED_OF = {}, {}, {}


wildcard_constraints:
    **dict.fromkeys(["experiment", "method"], r"[A-Za-z0-9][\w-]*"),
    parts=r"\d+",


use rule step as fetch_method with:
    input:
        lambda wildcards: prefix.call(STANDALONE[wildcards.method].local_files),
        stamp=stamps.each(
            "stages.generate.fetch",
            "method",
            {name: {"source": m, "run": RUN} for name, m in STANDALONE.items()},
        ),
    output:
        record=METHOD_MODEL,
    log:
        f"{LOGS}/fetch_method/{{method}}.log",
    localrule: True


use rule model_step as generate with:
    input:
        lambda w: GENERATED_BY[w.experiment, w.method][1],
        stamp=lambda w: GENERATED_BY[w.experiment, w.method][0](w),
        plan=PLAN,
        model=lambda wildcards: model_of(wildcards.method),
    output:
        receipt=ANSWERS,
    log:
        f"{LOGS}/generate/{{experiment}}.{{method}}.{{part}}-of-{{parts}}.log",


# Compute nodes seldom reach the network.
use rule generate as generate_with_endpoint with:
    wildcard_constraints:
        method=one_of(REMOTE_METHODS),
    localrule: True
    threads: 1


ruleorder: generate_with_endpoint > generate


use rule step as collect_generations with:
    input:
        unpack(answers_to),
        plan=PLAN,
    output:
        table=GENERATIONS,
    log:
        f"{LOGS}/collect_generations/{{experiment}}.log",
    localrule: True


if SCORER:

    use rule model_step as assess with:
        input:
            stamp=stamps.once(
                "stages.assess.assess",
                scorer=SPACES[SCORER],
                max_tokens=settings.token_limit(SCORER, ""),
                device=settings.device,
            ),
            plan=PLAN,
            generations=GENERATIONS,
            model=MODEL.format(space=SCORER),
        output:
            receipt=ASSESSMENT,
        log:
            f"{LOGS}/assess/{{experiment}}.log",
