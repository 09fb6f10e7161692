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


def generate_with(name, methods, jobs=1, early=False, on_corpus=True):
    """Each of the methods answers the experiment's requests in `jobs` parallel jobs.

    They read the plans of earlier experiments, to find the requests that those own. With
    `on_corpus=False`, an experiment on documents of its own waits for no plan that reads a corpus.
    """
    if early:
        directives.early.add(name)
    labels = {method: METHODS[method].label for method in methods}
    for method in labels:
        # An endpoint has no batches, and is paid for all that it is asked.
        has_batches = method not in STANDALONE or STANDALONE[method].uses_device
        earlier = ASKED_OF.setdefault((model_of(method), on_corpus), []) if has_batches else []
        job = {
            "space": SPACES.get(settings.space_of(method)),
            "standalone": STANDALONE.get(method),
            "device": settings.device,
            "earlier": list(earlier),
        }
        if method in REMOTE_METHODS:
            job["max_calls"] = settings.judging.max_calls
        stamp = stamps.each("stages.generate.generate", "experiment method", {(name, method): job})
        GENERATED_BY[name, method] = stamp, [plan for plan, _, _ in earlier]
        earlier.append((PLAN.format(experiment=name), method, jobs))
    ANSWERED_BY[name] = {
        "stamp": stamps.once(
            "stages.generations.collect",
            labels=labels,
            spaces={m: SPACES[settings.space_of(m)] for m in labels if m not in STANDALONE},
            standalone={m: STANDALONE[m] for m in labels if m in STANDALONE},
        ),
        "models": [model_of(method) for method in labels],
        "receipts": expand(ANSWERS, experiment=name, method=labels, part=range(jobs), parts=jobs),
    }


def answers_to(wildcards):
    if wildcards.experiment not in ANSWERED_BY:
        raise LookupError(f"No rule file calls generate_with({wildcards.experiment!r}, METHODS).")
    return ANSWERED_BY[wildcards.experiment]


def assessed(experiment):
    """The inputs of a step that scores the experiment's decodes."""
    files = {"plan": PLAN, "generations": GENERATIONS, "assessment": ASSESSMENT}
    return {name: file.format(experiment=experiment) for name, file in files.items()}


def model_of(method):
    space = settings.space_of(method)
    return MODEL.format(space=space) if space else METHOD_MODEL.format(method=method)


use rule local_step as fetch_method with:
    input:
        lambda wildcards: STANDALONE[wildcards.method].local_files(),
        stamp=stamps.each(
            "stages.generate.fetch",
            "method",
            {name: {"source": m, "run": RUN} for name, m in STANDALONE.items()},
        ),
    output:
        record=METHOD_MODEL,
    log:
        f"{LOGS}/fetch_method/{{method}}.log",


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


use rule local_step as collect_generations with:
    input:
        unpack(answers_to),
        plan=PLAN,
    output:
        table=GENERATIONS,
    log:
        f"{LOGS}/collect_generations/{{experiment}}.log",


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
