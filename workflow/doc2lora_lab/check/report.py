"""All the checks, in one pass."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from snakemake.exceptions import MissingRuleException

from doc2lora_lab.check.access import check_environments, check_models
from doc2lora_lab.check.costs import check_archive, check_hours, check_minutes, gpu_hours
from doc2lora_lab.check.dry_run import planned_jobs
from doc2lora_lab.check.endpoints import check_endpoints
from doc2lora_lab.check.findings import Finding, counted, ok, problem, warning
from doc2lora_lab.check.forecast import Forecast
from doc2lora_lab.check.inputs import check_inputs
from doc2lora_lab.check.openalex import check_openalex, corpus_megabytes
from doc2lora_lab.check.slurm import check_slurm
from doc2lora_lab.check.smoke import try_models
from doc2lora_lab.errors import InputError
from doc2lora_lab.models.revisions import holding
from doc2lora_lab.report.outline import unknown_target
from doc2lora_lab.runner.kept_config import kept_commits
from doc2lora_lab.runner.layout import RESULTS
from doc2lora_lab.scheduling.rates import measured_rates
from doc2lora_lab.scheduling.resources import JobResources
from doc2lora_lab.settings.cluster import ClusterSettings
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.settings.run import Settings
from doc2lora_lab.settings.unused import unused

_TOO_MANY_FOR_A_CPU = 0.25
"""GPU hours. A CPU's cores take a hundred times as long, or more."""


def findings(
    config: Mapping[str, Any], slurm: bool, smoke: bool = False, targets: Sequence[str] = ()
) -> Iterator[tuple[str, Iterable[Finding]]]:
    """By topic, for a run of these targets, or else of all, in the current folder."""
    settings = load_settings(config)
    slurm = slurm or settings.cluster != ClusterSettings()
    job_resources = JobResources(settings, on_cluster=slurm)
    with TemporaryDirectory() as scratch, holding(kept_commits(Path(RESULTS, settings.name))):
        # First, so that a misspelt target is named before any model is fetched.
        try:
            jobs, obstacle = planned_jobs(config, settings, Path(scratch), targets), ""
        except InputError as error:
            if isinstance(error.__cause__, MissingRuleException):
                raise InputError(unknown_target(targets)) from error
            jobs, obstacle = [], str(error)
        if not settings.from_bundle:
            yield (
                "Inputs",
                [*check_inputs(settings)] or [ok("All that the config names are there.")],
            )
            yield "Config", map(warning, unused(settings))
        if slurm:
            yield "SLURM", check_slurm(settings.cluster, job_resources.requests_gpus)
        if smoke:
            yield "Smoke test", try_models(config, slurm)
        elif slurm and job_resources.requests_gpus:
            yield "Torch", _check_torch()
        if obstacle:
            spaces = {f"spaces.{name}": space for name, space in settings.active_spaces().items()}
            yield from [("Jobs", [problem(obstacle)]), ("Models", check_models(spaces))]
            return
        forecast = Forecast(settings, jobs, Path(scratch))
        models = forecast.needed_models()
        if models and not slurm:
            yield "Device", _check_device(settings, job_resources, gpu_hours(settings, forecast))
        yield "Models", check_models(models, slurm)
        yield "Environments", check_environments(models)
        yield "Endpoints", check_endpoints(settings, forecast)
        yield "Jobs", [*forecast.gpu_jobs(job_resources.requests_gpus), *forecast.recomputations()]
        yield "Archive", check_archive(settings, forecast)
        yield "OpenAlex", check_openalex(settings, forecast)
        yield "Disk", forecast.disk(besides=corpus_megabytes(settings, forecast))
        on_cpu = not (slurm or job_resources.local_gpus or settings.archive.scores)
        minutes = check_minutes(settings, forecast, os.cpu_count() or 1) if on_cpu else ()
        yield "Time", [*minutes, *check_hours(settings, forecast)]


def is_enough_left(config: Mapping[str, Any], skipped: Collection[str]) -> bool:
    """Whether a run would still have a corpus, and the space under study."""
    settings = load_settings(config)
    main = settings.benchmarks.main or next(iter(settings.spaces))
    return main not in skipped and bool(settings.active_corpora().keys() - set(skipped))


def _check_torch() -> Iterator[Finding]:
    """A login node cannot tell whether the build suits the compute nodes' GPUs and driver."""
    import torch

    build = f"torch {torch.__version__} is built for CUDA {torch.version.cuda}"
    tried = {rate.device for rate in measured_rates().values() if rate.torch == torch.__version__}
    if not (torch.version.cuda or torch.version.hip):
        yield warning(f"torch {torch.__version__} is built without CUDA, so GPU jobs would fail.")
    elif gpus := sorted(tried - {"CPU"}):
        yield ok(f"{build}, and has run on {', '.join(gpus)}.")
    else:
        yield warning(f"{build}, and has not met this cluster's GPUs. Add --smoke to try it.")


def _check_device(
    settings: Settings, job_resources: JobResources, hours: float
) -> Iterator[Finding]:
    from doc2lora_lab.check.trials import describe_device
    from doc2lora_lab.models.devices import choose_device

    try:
        device = choose_device(settings.device)
    except InputError as error:
        yield problem(str(error))
        return
    if job_resources.local_gpus and settings.device == "auto" and device.type != "cuda":
        yield problem(
            "This machine has GPUs, but torch finds none. Check the driver and that torch is "
            "built for CUDA, or set `device: cpu`."
        )
    elif device.type == "cuda":
        yield ok(f"Models run on {counted(job_resources.local_gpus, 'GPU')}, one job on each.")
        yield ok(describe_device(settings.device))
    elif device.type == "cpu" and hours > _TOO_MANY_FOR_A_CPU:
        yield warning("Models would run on the CPU, and take a day or more. Use a GPU.")
    else:
        yield ok(f"Models run on the {device.type.upper()}.")
