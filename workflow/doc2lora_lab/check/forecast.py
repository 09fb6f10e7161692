"""What the planned jobs would compute and store, given what the store holds."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from doc2lora_lab.check.findings import Finding, amount, counted, ok, warning
from doc2lora_lab.corpora.bucket_index import INDEX, count_papers, read_digests
from doc2lora_lab.errors import InputError
from doc2lora_lab.models.hub import is_at_hand
from doc2lora_lab.runner.layout import RESULTS
from doc2lora_lab.runner.precisions import expected_precision
from doc2lora_lab.runner.stamps import PlannedJob
from doc2lora_lab.scheduling.rates import rate_of
from doc2lora_lab.scheduling.workloads import (
    Workload,
    may_need_gpu,
    papers_of,
    stored_megabytes,
    workload,
)
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.run import Settings
from doc2lora_lab.stages.keys.embeddings import Embedding
from doc2lora_lab.stages.models import describe

_LARGE = 1000
"""From this many papers, tuples or requests on, recomputing is worth a warning."""
_ITEMS = {
    "stages.fit.fit": "tuples of transform training:",
    "stages.generate.generate": "generations:",
    "stages.judge.ask_model": "verdicts:",
}
_SECTIONS = {"space": "spaces", "method": "methods", "judge": "judges"}


class Forecast:
    """Inputs that are to be made again are taken as they are now, except the models' records."""

    def __init__(self, settings: Settings, jobs: Sequence[PlannedJob], scratch: Path) -> None:
        self._settings, self.jobs = settings, jobs
        self._remade = {path for job in jobs for path in job.outputs}
        self._records: dict[str, Path] = {}
        self.fetched: dict[str, Model] = {}
        for number, job in enumerate(jobs):
            if job.given["outputs"] == ["record"] and (entry := self._model_of(job)):
                self.fetched[entry[0]] = model = entry[1]
                self._records[job.outputs[0]] = record = scratch / f"record-{number}.json"
                # Without an earlier record, hashing a large model would tell little.
                with suppress(InputError):
                    if Path(job.outputs[0]).exists() and all(
                        map(is_at_hand, model.known_sources())
                    ):
                        run = Path(RESULTS, settings.name)
                        describe(model, record, partial(expected_precision, run))
        self._loads = [(job, self._workload(job)) for job in jobs if may_need_gpu(job.stamp)]

    def needed_models(self) -> dict[str, Model]:
        """By their keys in the config."""
        loaded = (self._model_of(job) for job, load in self._loads if load.gpu)
        return self.fetched | dict(filter(None, loaded))

    def is_settled(self, job: PlannedJob) -> bool:
        """Whether all its inputs are known."""
        return all(path in self._records or path not in self._remade for path in job.inputs)

    def gpu_jobs(self, requested: bool) -> Iterator[Finding]:
        certain = sum(load.gpu for _, load in self._loads)
        perhaps = sum(not load.gpu and not self.is_settled(job) for job, load in self._loads)
        kind = "need a GPU" if requested else "run a model on this machine"
        more = f", and {perhaps:,} more if their inputs come out changed" if perhaps else ""
        yield ok(f"{counted(len(self.jobs), 'job')} to run. {certain:,} of them {kind}{more}.")

    def hours(self) -> Iterator[Finding]:
        """Of embedding, which takes nearly all of a large run's time."""
        seconds, unmeasured = Counter[str](), set()
        for name, papers in self.papers_to_embed():
            if (rate := rate_of(self._settings.spaces[name])) and rate.reading:
                seconds[rate.device] += round(papers / rate.reading)
            else:
                unmeasured.add(name)
        more = f" Not measured: {', '.join(sorted(unmeasured))}." if unmeasured else ""
        for device, total in (+seconds).items():
            time = f"{total / 3600:,.1f} hours" if total > 5400 else f"{total / 60:.0f} minutes"
            yield ok(f"At the measured rates, embedding takes about {time} on one {device}.{more}")

    def recomputations(self) -> Iterator[Finding]:
        if doubted := [load.unchecked for _, load in self._loads if load.unchecked]:
            yield ok(
                f"The code behind {counted(len(doubted), 'job')} has changed, so a few rows of "
                "each are computed again. Only if they differ is the rest made again: at most "
                f"{sum(doubted):,} vectors, tuples, generations and verdicts."
            )
        again, at_risk = Counter[str](), Counter[str]()
        for job, load in self._loads:
            if not Path(job.outputs[0]).exists():
                continue
            wildcards = job.given["wildcards"]
            if job.step != "stages.embed.embed":
                of = " ".join(value for key, value in wildcards.items() if "part" not in key)
                again[f"{_ITEMS.get(job.step, 'texts:')} {of}"] += load.items
                continue
            vectors = f"vectors of {wildcards['corpus']} in {wildcards['space']}"
            again[vectors] += self._lacks(job, load)
            if not load.gpu and (cause := self._may_change_texts(job)):
                at_risk[cause] += self._share(job)
        for what, count in again.items():
            if count >= _LARGE:
                yield warning(f"A change since the last run recomputes about {count:,} {what}.")
        for cause, count in at_risk.items():
            if count >= _LARGE:
                yield warning(
                    f"{cause}. Shards whose texts come out changed are embedded again: "
                    f"at most {count:,} vectors."
                )

    def papers_to_embed(self) -> Iterator[tuple[str, int]]:
        """For each job that has some, its space and at most how many."""
        for job, load in self._loads:
            if job.step == "stages.embed.embed" and load.gpu:
                yield job.given["wildcards"]["space"], self._lacks(job, load)

    def disk(self, besides: float = 0) -> Iterator[Finding]:
        """`besides` are the megabytes of the corpora and their scans."""
        needed, unknown, undrawn = 0.0, set(), set()
        for job, load in self._loads:
            if job.step == "stages.embed.embed" and load.gpu:
                embedding = Embedding.model_validate(job.stamp["settings"]["embedding"])
                needed += stored_megabytes(embedding, papers := self._lacks(job, load))
                unknown |= set() if papers or load.unchecked else {job.given["wildcards"]["corpus"]}
                if papers and job.given["wildcards"]["papers"] == "used" and not _is_split(job):
                    undrawn.add(job.given["wildcards"]["corpus"])
        finding = room_for("Vectors", needed, Path(RESULTS))
        caveats = {
            "Not counted, because not yet read": unknown,
            "Counted whole, because the papers to be used are not yet drawn": undrawn,
        }
        said = [f"{why}: {', '.join(sorted(names))}." for why, names in caveats.items() if names]
        yield finding._replace(text=" ".join([finding.text, *said]))
        if besides:
            yield room_for("With the corpora and scans, all", needed + besides, Path(RESULTS))

    def _may_change_texts(self, job: PlannedJob) -> str | None:
        files, wildcards = job.given["files"], job.given["wildcards"]
        if files["corpus"] in self._remade:
            return f"{wildcards['corpus']} is read again"
        if wildcards["papers"] == "used" and files["buckets"] in self._remade:
            return f"The papers to be used of {wildcards['corpus']} are drawn again"
        return None

    def _lacks(self, job: PlannedJob, load: Workload) -> int:
        is_known = load.items or load.unchecked or not load.gpu
        return load.items if is_known else self._share(job)

    def _share(self, job: PlannedJob) -> int:
        """The papers of an embedding job. Until they are drawn, the whole corpus counts."""
        corpus = self._settings.corpora[job.given["wildcards"]["corpus"]]
        if job.given["wildcards"]["papers"] != "all" and _is_split(job):
            return count_papers(Path(job.given["files"]["buckets"])) // corpus.jobs
        return papers_of(job, self._settings)

    def _workload(self, job: PlannedJob) -> Workload:
        files = job.given["files"]
        if job.step == "stages.embed.embed" and self._is_split_anew(job):
            return Workload(gpu=True)
        if record := self._records.get(files.get("model", "")):
            files = files | {"model": record}
        return workload(job.stamp, job.given | {"files": files})

    def _is_split_anew(self, job: PlannedJob) -> bool:
        """Another number of shards moves every paper. Only in a small corpus are some empty."""
        corpus = self._settings.corpora[job.given["wildcards"]["corpus"]]
        buckets = Path(job.given["files"]["buckets"])
        is_large = self._share(job) * corpus.jobs > 20 * corpus.shards
        return is_large and _is_split(job) and len(read_digests(buckets)) != corpus.shards

    def _model_of(self, job: PlannedJob) -> tuple[str, Model] | None:
        wildcards = dict(job.given["wildcards"])
        if job.step == "stages.assess.assess":
            wildcards["space"] = self._settings.scorer
        elif "method" in wildcards and (space := self._settings.space_of(wildcards["method"])):
            wildcards = {"space": space}
        for key, section in _SECTIONS.items():
            if name := wildcards.get(key):
                return f"{section}.{name}", getattr(self._settings, section)[name]
        return None


def _is_split(job: PlannedJob) -> bool:
    return Path(job.given["files"]["buckets"], INDEX).exists()


def room_for(what: str, megabytes: float, folder: Path) -> Finding:
    """Never a problem: the need is an estimate."""
    present = next(path for path in [folder, *folder.absolute().parents] if path.exists())
    free = shutil.disk_usage(present).free / 1e6
    text = f"{what} will take about {amount(megabytes)} under {folder}, with {amount(free)} free."
    return ok(text) if megabytes < free else warning(text)
