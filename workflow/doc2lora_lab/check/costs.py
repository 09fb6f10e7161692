"""What the authors' archive takes to fetch, and how long the paper's models take to run."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from doc2lora_lab.check.findings import Finding, amount, counted, ok
from doc2lora_lab.check.forecast import Forecast, room_for
from doc2lora_lab.experiments.work import work_of
from doc2lora_lab.paper.archive import manifest
from doc2lora_lab.paper.recognition import roles_of
from doc2lora_lab.progress import duration
from doc2lora_lab.scheduling.durations import Duration
from doc2lora_lab.settings.run import Settings

_TERAFLOP_A_PAPER = {
    "d2l": 3.5,
    "d2l_gemma": 2.0,
    "d2l_mistral": 6.9,
    "icae": 6.0,
    "gte": 0.24,
    "instructor": 0.19,
    "embeddinggemma": 0.06,
    "sbert": 0.05,
    "specter2": 0.05,
}
"""By role, counted for a paper of 300 tokens."""
# Half of an A100's nominal rates, in TFLOP a second.
_IN_HALF_PRECISION, _IN_FLOAT32 = 156, 10
_GIGABYTES = {"d2l": 8, "in_context": 8, "icae": 14.5, "t2l": 14.5}
"""By role, the weights that each step of decoding reads."""
_TOKENS_A_SECOND = 2080
"""For one GB of weights, in batches. A 4B model then writes one abstract a second."""


def check_archive(settings: Settings, forecast: Forecast) -> Iterator[Finding]:
    own, largest, kept = settings.archive, 0.0, 0.0
    for job in (job for job in forecast.jobs if job.step == "paper.archive.fetching.fetch"):
        tier = job.given["wildcards"]["tier"]
        is_unpacked = any(manifest.FOLDER.glob(f"*/{manifest.READ[tier][0]}"))
        lacking = 0 if is_unpacked else manifest.UNPACKED_MEGABYTES[tier]
        kept += lacking
        if lacking and not own.local_copy:
            largest = max(largest, size := manifest.BUNDLE_MEGABYTES[tier])
            download = f"The authors' bundle `{tier}` is a download of about {amount(size)}."
            yield ok(f"{download} Zenodo was not asked.")
    if kept:
        yield room_for("The archive", largest + kept, Path(manifest.FOLDER))


def check_hours(settings: Settings, forecast: Forecast) -> Iterator[Finding]:
    """At the rates that `--smoke` has measured, or else by a count for the paper's models."""
    if measured := list(forecast.hours()):
        yield from (*measured, *_check_decoding(settings, forecast))
        return
    if settings.archive.scores:
        yield ok(
            "Only the scorer runs, so no GPU is needed. On two cores, most tables take a few "
            "minutes, and Table 6 and Figure 2 about half an hour more."
        )
    if hours := gpu_hours(settings, forecast):
        yield ok(
            f"Embedding will take at most about {hours:,.1f} GPU hours on an A100, by a "
            "count of operations. Training is not counted."
        )
    yield from _check_decoding(settings, forecast)


def check_minutes(settings: Settings, forecast: Forecast, cores: int) -> Iterator[Finding]:
    """For a run on this machine's CPU."""
    seconds = sum(Duration(job, settings, ask_hub=True).seconds() for job in forecast.jobs) / cores
    if forecast.jobs:
        yield ok(
            f"The jobs should take about {duration(seconds)} on {counted(cores, 'core')} of this "
            "machine, by a count of their arithmetic. Downloads and endpoints come on top."
        )


def gpu_hours(settings: Settings, forecast: Forecast) -> float:
    """Of embedding with the paper's models on an A100."""
    roles, seconds = roles_of(settings)["spaces"], 0.0
    for name, papers in forecast.papers_to_embed():
        space = settings.spaces[name]
        rate = (
            _IN_FLOAT32 if (space.fixed_dtype or space.dtype) == "float32" else _IN_HALF_PRECISION
        )
        if name in roles:
            seconds += papers * _TERAFLOP_A_PAPER.get(roles[name].name, 0) / rate
    return seconds / 3600


def decoding(settings: Settings, asked: Iterable[tuple[str, str]]) -> tuple[int, float]:
    """How many mixtures the paper's models decode, and in how many hours.

    `asked` are pairs of an experiment and a method. Labels are too few and too short to count.
    """
    roles, decodes, seconds = roles_of(settings)["methods"], 0, 0.0
    for experiment, method in set(asked):
        gigabytes = _GIGABYTES.get(roles[method].name) if method in roles else None
        if gigabytes and experiment in ("mixing", "paraphrases"):
            work = work_of(experiment, settings)
            own = settings.builder(method, "mixing", prompt="", max_new_tokens=work.new_tokens)
            decodes += work.requests
            seconds += work.requests * own.max_new_tokens * gigabytes / _TOKENS_A_SECOND
    return decodes, seconds / 3600


def _check_decoding(settings: Settings, forecast: Forecast) -> Iterator[Finding]:
    jobs = (j.given["wildcards"] for j in forecast.jobs if j.step == "stages.generate.generate")
    decodes, hours = decoding(settings, ((job["experiment"], job["method"]) for job in jobs))
    if decodes:
        yield ok(
            f"Decoding at most {decodes:,} mixtures will take about {hours:,.1f} GPU hours, if a "
            "4B model writes one abstract a second."
        )
