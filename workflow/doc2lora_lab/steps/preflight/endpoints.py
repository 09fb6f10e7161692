"""The calls that a run would make to hosted models, and whether it could make them."""

import math
from collections.abc import Iterator
from pathlib import Path

import httpx

from doc2lora_lab.errors import InputError, first_line
from doc2lora_lab.models.endpoint import read_key
from doc2lora_lab.settings.endpoints import EndpointSettings
from doc2lora_lab.settings.judges import EndpointJudgeSettings
from doc2lora_lab.settings.run import Settings
from doc2lora_lab.steps.generation_keys import is_stored
from doc2lora_lab.steps.judge import endpoint_dockets, read_questions
from doc2lora_lab.steps.labeling_plan import LabelingPlan
from doc2lora_lab.steps.preflight.dry_run import Job
from doc2lora_lab.steps.preflight.findings import Finding, counted, ok, problem, warning
from doc2lora_lab.steps.preflight.forecast import Forecast


def check_endpoints(settings: Settings, forecast: Forecast) -> Iterator[Finding]:
    # Each with whether it is sure to be called.
    called: dict[str, tuple[EndpointSettings, bool]] = {}
    panel = {
        n: j for n, j in settings.active_judges().items() if isinstance(j, EndpointJudgeSettings)
    }
    for job in forecast.jobs:
        files, wildcards = job.given["files"], job.given["wildcards"]
        settled, is_new = forecast.is_settled(job), not Path(job.outputs[0]).exists()
        if job.step == "judge.ask_endpoints":
            calls = _calls(settings, list(panel.values()), job, settled)
            yield _against_cap(sum(calls), settled, settings.judging.max_calls)
            for (name, judge), count in zip(panel.items(), calls, strict=True):
                if count:
                    called[f"judges.{name}"] = judge, settled or is_new
        elif job.step == "generate.generate":
            chat = getattr(settings.methods[method := wildcards["method"]], "chat", None)
            if isinstance(chat, EndpointSettings):
                plan, model = Path(files["plan"]), Path(files["model"])
                part = int(wildcards["part"]), int(wildcards["parts"])
                if not (settled and model.exists() and is_stored(plan, model, method, *part)):
                    called[f"methods.{method}"] = chat, is_new

    users: dict[Finding, list[str]] = {}
    for key, (endpoint, sure) in called.items():
        finding = _probe(endpoint)
        if finding.level == "problem" and not sure:
            finding = warning(f"{finding.text} This matters if there is anything new to ask.")
        users.setdefault(finding, []).append(key)
    for finding, keys in users.items():
        yield finding._replace(text=f"{', '.join(keys)}: {finding.text}")


def most_questions(settings: Settings, question_set: str) -> int:
    """Before the labels exist. Where two methods agree, there are fewer."""
    labeling, own = LabelingPlan(settings), settings.labeling
    nodes, methods = len(labeling.hierarchy.scored()), len(set(labeling.usages) - set(own.unjudged))
    pairs = math.comb(methods, 2) + methods + 1 + bool(own.off_topic)
    return {
        "round_robin": 2 * nodes * pairs,
        "incoherent": len(labeling.hierarchy.labelled()) * (1 + 2 * own.control.draws),
        "actpatch": 2 * nodes,
    }[question_set]


def _calls(
    settings: Settings, panel: list[EndpointJudgeSettings], job: Job, settled: bool
) -> list[int]:
    files = list(map(Path, job.given["files"]["questions"]))
    if not settled:
        return [sum(most_questions(settings, file.stem) for file in files)] * len(panel)
    dockets = endpoint_dockets(panel, settings.judging.discipline, read_questions(files))
    return [len(docket.pending()) for docket in dockets]


def _against_cap(calls: int, exact: bool, cap: int) -> Finding:
    bound = "" if exact else "At most "
    text = f"{bound}{counted(calls, 'judge call')}; `judging.max_calls` is {cap:,}."
    return ok(text) if calls <= cap else problem(text) if exact else warning(text)


def _probe(endpoint: EndpointSettings) -> Finding:
    """Lists the endpoint's models, which is free."""
    try:
        key = read_key(endpoint.key_variable, endpoint.url)
        headers = {"authorization": f"Bearer {key}"} if key else {}
        response = httpx.get(f"{endpoint.url}/models", headers=headers, timeout=20)
    except InputError as error:
        return problem(str(error))
    except httpx.HTTPError as error:
        return problem(f"{endpoint.url} cannot be reached ({first_line(error)}).")
    if response.status_code == httpx.codes.UNAUTHORIZED:
        refused = f"the key in {endpoint.key_variable}" if key else "calls without `key_variable`"
        return problem(f"{endpoint.url} refuses {refused}.")
    try:
        offered = {model["id"] for model in response.json()["data"]}
    except (ValueError, KeyError, TypeError):
        return ok(f"{endpoint.url} answers, but does not list its models.")
    if endpoint.model not in offered:
        return warning(f"{endpoint.url} does not list the model {endpoint.model}.")
    return ok(f"{endpoint.url} lists the model.")
