# Questions to verdicts, which go to the store.
#
# An experiment names its question sets in its record, and has a rule that writes their QUESTIONS.

from doc2lora_lab.experiments.registry import question_sets

QUESTIONS = f"{RUN}/questions/{{name}}.parquet"
QUESTION_SETS = list(question_sets(settings))
VERDICTS = f"{RUN}/verdicts/{{name}}/{{judge}}.parquet"
JUDGES = settings.active_judges()
JUDGE_MODEL = f"{RUN}/models/judges/{{judge}}.json"
REMOTE_JUDGES = {name: judge for name, judge in JUDGES.items() if judge.is_remote}
LOCAL_JUDGES = {name: judge for name, judge in JUDGES.items() if not judge.is_remote}


use rule step as fetch_judge with:
    input:
        lambda wildcards: prefix.call(JUDGES[wildcards.judge].local_files),
        stamp=stamps.each(
            "stages.judge.fetch",
            "judge",
            {name: {"model": judge, "run": RUN} for name, judge in LOCAL_JUDGES.items()},
        ),
    output:
        record=JUDGE_MODEL,
    log:
        f"{LOGS}/fetch_judge/{{judge}}.log",
    wildcard_constraints:
        judge=one_of(LOCAL_JUDGES),
    localrule: True


use rule model_step as ask_model with:
    input:
        stamp=stamps.each(
            "stages.judge.ask_model",
            "judge",
            {
                name: {
                    "settings": judge,
                    "judging": settings.judging,
                    "device": settings.device,
                    "retry": retry_token(f"models/{name}"),
                }
                for name, judge in LOCAL_JUDGES.items()
            },
        ),
        model=JUDGE_MODEL,
        questions=expand(QUESTIONS, name=QUESTION_SETS),
    output:
        verdicts=expand(VERDICTS, name=QUESTION_SETS, allow_missing=True),
        receipt=f"{RUN}/judging/models/{{judge}}.json",
    log:
        f"{LOGS}/judge/{{judge}}.log",
    wildcard_constraints:
        judge=one_of(LOCAL_JUDGES),


# Local, because compute nodes seldom reach the network.
use rule step as ask_endpoints with:
    input:
        stamp=stamps.once(
            "stages.judge.ask_endpoints",
            panel=list(REMOTE_JUDGES.values()),
            judging=settings.judging,
            retry=retry_token("endpoints"),
        ),
        questions=expand(QUESTIONS, name=QUESTION_SETS),
    output:
        verdicts=expand(VERDICTS, judge=REMOTE_JUDGES, name=QUESTION_SETS),
        receipt=f"{RUN}/judging/endpoints.json",
    log:
        f"{LOGS}/ask_endpoints.log",
    localrule: True
