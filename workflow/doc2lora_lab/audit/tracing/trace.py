"""From a table or figure back to all that it rests on, as the records tell it."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from doc2lora_lab.audit.store import entries_of, folder_of
from doc2lora_lab.audit.tracing.cells import described, find_cell, scores_behind
from doc2lora_lab.errors import InputError
from doc2lora_lab.runner.checksums import condensed
from doc2lora_lab.runner.kept_config import leaves
from doc2lora_lab.runner.layout import DOWNLOADS
from doc2lora_lab.runner.runs import Job, Run
from doc2lora_lab.settings.base import nearest
from doc2lora_lab.store.files import read_json

FORMAT = 1

_OF_A_CELL = ("row", "column", "value", "sd", "low", "high", "n", "text")
_UNRECORDED = "a version that was not recorded"
_SECTIONS = {"corpus": "corpora", "space": "spaces", "method": "methods", "judge": "judges"}
"""By a job's wildcard, the part of the config that has an entry of that name."""
_SEEDS = {
    "*context.seed": "bootstrap.seed",
    "*scoring.seed": "bootstrap.seed",
    "*members.seed": "labeling.members.seed",
    "*ask_belonging seed": "labeling.members.seed",
    "stages.tuples.*": "transform.tuples.seed",
    "stages.fit.*": "transform.seed",
    "*.split_seed": "benchmarks.disambiguation.split_seed",
    "experiments.retrieval.* seeds": "benchmarks.seeds",
    "experiments.retrieval.*": "benchmarks.seed",
    "experiments.d2l_small.*": "hypernetwork.seed",
    "stages.openalex.*": "transform.tuples.seed",
    "experiments.shared.pairs.*": "mixing.seed",
    "experiments.prompts.*": "mixing.seed",
    "experiments.actpatch.*": "mixing.seed",
}
"""By a step and its setting, the config key that sets it. The first that matches counts."""


def trace(run: Run, name: str, cell: tuple[str, str] | None = None) -> dict[str, Any]:
    """`name` is a target such as table2, or one of its files, and `cell` a row and a column.

    Jobs come last first.
    """
    name, built = Path(name).stem.lower(), run.products(run.jobs)
    if name not in built:
        hint = f" Did you mean {nearest(name, built)}?" if built else ""
        raise InputError(f"{run.folder} has built no table or figure {name}.{hint}")
    renderers = [job for job in run.jobs if name in run.products([job])]
    behind, of_cell = run.upstream(renderers), {}
    if cell:
        found, summariser = find_cell(run, renderers, *cell)
        scores, is_exact = scores_behind(run, summariser, found)
        sources = list(filter(None, scores.values()))
        behind = {*renderers, summariser, *run.upstream(sources or [summariser])}
        of_cell = {
            "cell": {key: getattr(found, key) for key in _OF_A_CELL},
            "of_whole_table": not is_exact,
            "scores": [described(file, summariser, found) for file in scores],
        }
    needs = {
        job: [maker for maker in map(run.makers.get, job.inputs) if maker and maker in behind]
        for job in run.jobs
        if job in behind
    }
    jobs = list(TopologicalSorter(needs).static_order())[::-1]
    return {
        "format": FORMAT,
        "run": run.folder.as_posix(),
        "name": name,
        **of_cell,
        "releases": sorted({job.record.get("release") or _UNRECORDED for job in jobs}),
        "entries": sorted({entry for job in jobs for entry in _entries(job)}),
        "jobs": [_described(job) for job in jobs],
        "models": dict(sorted(model for job in jobs for model in _models(job))),
        "raw_files": dict(sorted(file for job in jobs for file in _raw_files(run, job))),
        "seeds": sorted({seed for job in jobs for seed in _seeds(job)}),
    }


def _described(job: Job) -> dict[str, Any]:
    return {
        **{key: job.record.get(key) for key in ("step", "wildcards", "settings", "code", "inputs")},
        "outputs": {path: condensed(held) for path, held in job.outputs.items()},
        "stored": {folder_of(entry).as_posix(): entry["checksum"] for entry in entries_of(job)},
    }


def _models(job: Job) -> Iterator[tuple[str, str]]:
    if path := job.intact("record"):
        record = read_json(path)
        for source, revision in record["sources"].items():
            yield f"{path.stem}: {source}", revision
    for judge in job.record["settings"].get("panel", []):
        yield f"{judge['label']}: {judge['model']}", judge["revision"] or "an endpoint"


def _raw_files(run: Run, job: Job) -> Iterator[tuple[str, str]]:
    for path, checksum in job.inputs.items():
        if path not in run.makers or Path(path).is_relative_to(DOWNLOADS):
            yield path, checksum
    settings = job.record["settings"]
    if "fingerprint" in settings:
        yield settings["snapshot"], f"sizes:{settings['fingerprint']}"


def _entries(job: Job) -> Iterator[str]:
    for wildcard, name in job.record.get("wildcards", {}).items():
        if wildcard in _SECTIONS:
            yield f"{_SECTIONS[wildcard]}.{name}"


def _seeds(job: Job) -> Iterator[tuple[str, str, int]]:
    for key, value in leaves(job.record["settings"]):
        if key.endswith(("seed", "seeds")) and isinstance(value, int):
            keys = (_SEEDS[p] for p in _SEEDS if fnmatchcase(f"{job.step} {key}", p))
            yield job.step, next(keys, f"{key} of {job.step}"), value
