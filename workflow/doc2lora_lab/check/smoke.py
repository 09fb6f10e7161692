"""`check --smoke`: each of a config's models at work, here or in one short job on a GPU."""

import json
import multiprocessing
import shlex
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from doc2lora_lab.check.findings import Finding, ok, problem
from doc2lora_lab.errors import InputError, first_line
from doc2lora_lab.models.revisions import holding
from doc2lora_lab.progress import say
from doc2lora_lab.runner.kept_config import kept_commits
from doc2lora_lab.runner.layout import RESULTS
from doc2lora_lab.runner.supervision import require_cuda
from doc2lora_lab.scheduling import slurm
from doc2lora_lab.scheduling.limits import read_limits
from doc2lora_lab.scheduling.rates import keep_rate
from doc2lora_lab.scheduling.resources import JobResources
from doc2lora_lab.scheduling.workloads import Workload, loading_megabytes
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.run import Settings
from doc2lora_lab.stages.models import write_record
from doc2lora_lab.store.files import read_json, write_text

_PLAN, _FINDINGS = "plan.json", "findings.jsonl"
_LOG = Path(RESULTS, "smoke.log")
_MINUTES_A_MODEL = 5


def try_models(config: Mapping[str, Any], on_cluster: bool) -> Iterator[Finding]:
    """Models are fetched first, as in a run, since a compute node may have no network."""
    settings, sizes = load_settings(config), {}
    Path(RESULTS).mkdir(exist_ok=True)
    with TemporaryDirectory(prefix=".smoke-", dir=RESULTS) as folder:
        for key, model in local_models(settings).items():
            say(f"Fetching {model.label}, unless it is cached")
            try:
                write_record(model, record := Path(folder, "record.json"))
                sizes[key] = read_json(record)["megabytes"]
            except InputError as error:
                yield problem(f"{key}: {error}")
        if not sizes:
            return
        if on_cluster:
            yield from _in_a_job(config, settings, sizes, Path(folder))
        else:
            yield from _try_all(config, list(sizes), JobResources(settings).requests_gpus)


def local_models(settings: Settings) -> dict[str, Model]:
    """Those that compute with torch, by their keys in the config."""
    sections: dict[str, Mapping[str, Any]] = {
        "spaces": settings.active_spaces(),
        "methods": settings.methods,
        "judges": settings.judges,
    }
    return {
        f"{section}.{name}": model
        for section, models in sections.items()
        for name, model in models.items()
        if isinstance(model, Model) and model.uses_device and name not in settings.skip
        if not model.is_remote
    }


def _try_all(config: Mapping[str, Any], keys: list[str], needs_gpu: bool) -> Iterator[Finding]:
    """Each in a process of its own, which frees its memory and survives another's crash."""
    for key in ["device", *keys]:
        try:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                yield from pool.submit(try_one, config, key, needs_gpu).result()
        except Exception as error:  # Any failure of a model is what the user came to find.
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            yield problem(f"{key}: {kind}{first_line(error)}")
            if key == "device":
                return


def try_one(config: Mapping[str, Any], key: str, needs_gpu: bool) -> list[Finding]:
    from doc2lora_lab.check import trials

    settings = load_settings(config)
    if key == "device":
        if needs_gpu and settings.device != "cpu":
            require_cuda()
        return [ok(trials.describe_device(settings.device))]
    model = local_models(settings)[key]
    with holding(kept_commits(Path(RESULTS, settings.name))):
        found, rate = trials.try_model(key.partition(".")[0], model, settings.device)
    if all(finding.level != "problem" for finding in found):
        keep_rate(model, rate)
    return [finding._replace(text=f"{key}: {finding.text}") for finding in found]


def _in_a_job(
    config: Mapping[str, Any], settings: Settings, sizes: dict[str, int], folder: Path
) -> Iterator[Finding]:
    where = JobResources(settings, on_cluster=True, limits=read_limits)
    plan = {"config": config, "keys": list(sizes), "needs_gpu": where.requests_gpus}
    write_text(folder / _PLAN, json.dumps(plan, default=str))
    # The copy in float32 is held in main memory.
    memory = loading_megabytes(1.5 * max(sizes.values()))
    load = Workload(True, memory, _MINUTES_A_MODEL * (1 + len(sizes)))
    command = shlex.join([sys.executable, "-m", __name__, str(folder)])
    say("Waiting for a job that tries each model.")
    failure = None
    try:
        slurm.ask(
            *("sbatch", "--wait", "--job-name=doc2lora-lab-smoke", f"--output={_LOG}"),
            *("--export=ALL", f"--cpus-per-task={where.threads(1)}"),
            *slurm.options_for(where.resources(load, attempt=1)),
            script=f"#!/bin/sh\nHF_HUB_OFFLINE=1 exec {command}\n",
            timeout=None,
        )
    except InputError as error:
        failure = problem(f"{error} If the job started, {_LOG} has its messages.")
    # Listing the folder makes NFS look again.
    if folder / _FINDINGS in folder.iterdir():
        lines = (folder / _FINDINGS).read_bytes().splitlines()
        for level, text, skip in map(json.loads, lines):
            yield Finding(level, text, tuple(skip))
    elif not failure:
        failure = problem(f"The job left no findings. See {_LOG}.")
    if failure:
        yield failure


def _job(folder: Path) -> None:
    """Each finding is kept at once, in case the job runs out of time."""
    for finding in _try_all(**read_json(folder / _PLAN)):
        print(*finding, flush=True)
        with (folder / _FINDINGS).open("a", encoding="utf-8") as stream:
            stream.write(json.dumps(finding) + "\n")


if __name__ == "__main__":
    _job(Path(sys.argv[1]))
