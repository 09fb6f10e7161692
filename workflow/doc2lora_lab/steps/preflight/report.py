"""All the checks, in one pass."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from doc2lora_lab.errors import InputError
from doc2lora_lab.settings.cluster import ClusterSettings
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.settings.run import Settings
from doc2lora_lab.steps.preflight.access import check_environments, check_models
from doc2lora_lab.steps.preflight.dry_run import planned_jobs
from doc2lora_lab.steps.preflight.endpoints import check_endpoints
from doc2lora_lab.steps.preflight.findings import Finding, counted, ok, problem
from doc2lora_lab.steps.preflight.forecast import Forecast
from doc2lora_lab.steps.preflight.inputs import check_inputs
from doc2lora_lab.steps.preflight.slurm import check_slurm
from doc2lora_lab.steps.site import Site


def findings(config: Mapping[str, Any], slurm: bool) -> Iterator[tuple[str, Iterable[Finding]]]:
    """By topic, for a run in the current folder."""
    settings = load_settings(config)
    slurm = slurm or settings.cluster != ClusterSettings()
    site = Site(settings, on_cluster=slurm)
    if not settings.from_bundle:
        yield "Inputs", list(check_inputs(settings)) or [ok("All that the config names are there.")]
    if slurm:
        yield "SLURM", check_slurm(settings.cluster, site.requests_gpus)
    with TemporaryDirectory() as scratch:
        try:
            jobs = planned_jobs(config, settings, Path(scratch))
        except InputError as error:
            yield "Jobs", [problem(str(error))]
            yield (
                "Models",
                check_models({f"spaces.{n}": s for n, s in settings.active_spaces().items()}),
            )
            return
        forecast = Forecast(settings, jobs, Path(scratch))
        models = forecast.needed_models()
        if models and not slurm:
            yield "Device", _check_device(settings, site)
        yield "Models", check_models(models)
        yield "Environments", check_environments(models)
        yield "Endpoints", check_endpoints(settings, forecast)
        yield "Jobs", [*forecast.gpu_jobs(site.requests_gpus), *forecast.recomputations()]
        yield "Disk", forecast.disk()


def _check_device(settings: Settings, site: Site) -> Iterator[Finding]:
    from doc2lora_lab.models.devices import choose_device

    try:
        device = choose_device(settings.device)
    except InputError as error:
        yield problem(str(error))
        return
    if site.local_gpus and settings.device == "auto" and device.type != "cuda":
        yield problem(
            "This machine has GPUs, but torch finds none. Check the driver and that torch is "
            "built for CUDA, or set `device: cpu`."
        )
    elif device.type == "cuda":
        yield ok(f"Models run on {counted(site.local_gpus, 'GPU')}, one job on each.")
    else:
        yield ok(f"Models run on the {device.type.upper()}.")
