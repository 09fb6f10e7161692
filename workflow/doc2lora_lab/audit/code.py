"""Compares a job's recorded code with today's, where there is no planned stamp to do it."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, validate_call

from doc2lora_lab.audit.store import entries_of, folder_of
from doc2lora_lab.runner.checksums import located
from doc2lora_lab.runner.runs import Job
from doc2lora_lab.runner.status import CODE_CHANGED
from doc2lora_lab.runner.step import resolve
from doc2lora_lab.store.artefacts import Artefact
from doc2lora_lab.store.code import code_digest
from doc2lora_lab.store.rechecks import unchecked


def of_other_code(jobs: Iterable[Job]) -> Iterator[tuple[Job, str]]:
    """The jobs that used the store, and whose code has changed since."""
    for job in jobs:
        if entries_of(job) and _code_now(job) != job.record["code"]:
            yield job, CODE_CHANGED


def still_holds(job: Job, device: str) -> bool:
    """Whether today's code gives the vectors or g_θ that a job's receipt names. Makes nothing."""
    entries = job.receipt["artefacts"]
    if not entries or (code := _code_now(job)) == job.record["code"]:
        return True
    artefacts = [Artefact(entry["kind"], folder_of(entry), {}) for entry in entries]
    parameters = inspect.signature(step := resolve(job.step)).parameters
    # The step that copies the authors' g_θ computes nothing, so it has nothing to check.
    if "only_recheck" in parameters and unchecked(artefacts, code):
        given = job.record["wildcards"] | job.record["settings"] | {"device": device}
        for name in parameters.keys() & job.record["files"].keys():
            paths = list(map(located, job.named(name)))
            given[name] = paths[0] if parameters[name].annotation is Path else paths
        given = {name: value for name, value in given.items() if name in parameters}
        validate_call(step)(**given, only_recheck=True)
    return all(
        artefact.exists() and artefact.checksum() == entry["checksum"]
        for artefact, entry in zip(artefacts, entries, strict=True)
    )


def _code_now(job: Job) -> str:
    """The digest that its stamp would have today. Empty if its step or settings no longer fit."""
    with suppress(ImportError, AttributeError, ValueError):
        parameters = inspect.signature(step := resolve(job.step)).parameters
        settings = [
            TypeAdapter(parameters[name].annotation).validate_python(value)
            for name, value in job.record["settings"].items()
            if name in parameters
        ]
        return code_digest(step.__module__, settings)
    return ""
