# Questions to verdicts, which go to the store. Included after all that adds a question set.

from pathlib import Path

JUDGE_MODEL = f"{RUN}/models/judges/{{judge}}.json"
REMOTE_JUDGES = {name: judge for name, judge in JUDGES.items() if judge.is_remote}
LOCAL_JUDGES = {name: judge for name, judge in JUDGES.items() if not judge.is_remote}


def retry_token(job):
    """A file and its content. A job that leaves questions open changes it, and so its stamp."""
    path = Path(f"{RUN}/judging/{job}.retry")
    return path, path.read_text() if path.exists() else ""


rule fetch_judge:
    input:
        lambda wildcards: JUDGES[wildcards.judge].local_files(),
        stamp=stamps.each(
            "judge.fetch",
            "judge",
            {name: {"model": judge} for name, judge in LOCAL_JUDGES.items()},
        ),
    output:
        record=JUDGE_MODEL,
    log:
        f"{LOGS}/fetch_judge/{{judge}}.log",
    wildcard_constraints:
        judge=one_of(LOCAL_JUDGES),
    localrule: True
    params:
        files=files_of,
    shell:
        STEP


rule ask_model:
    input:
        stamp=stamps.each(
            "judge.ask_model",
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
    threads: MODEL_THREADS
    params:
        files=files_of,
    shell:
        STEP


# Local, because compute nodes seldom reach the network.
rule ask_endpoints:
    input:
        stamp=stamps.once(
            "judge.ask_endpoints",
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
    params:
        files=files_of,
    shell:
        STEP
