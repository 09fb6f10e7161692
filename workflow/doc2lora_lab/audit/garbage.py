"""What no run in the current folder uses, and could therefore be deleted.

Unlike the audit it reads no vectors. Whatever is in doubt is kept.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from doc2lora_lab.audit.reading import size_of
from doc2lora_lab.audit.settings import read_kept, written_stamps
from doc2lora_lab.audit.store import KEY, UNFINISHED, folder_of, points_behind
from doc2lora_lab.errors import InputError
from doc2lora_lab.runner import run_lock
from doc2lora_lab.runner.layout import DOWNLOADS, RESULTS, STORE
from doc2lora_lab.runner.provenance import FORMAT, runs_in, unfinished_jobs
from doc2lora_lab.runner.runs import Job, Run
from doc2lora_lab.scheduling.activity import read_activity
from doc2lora_lab.store import leases
from doc2lora_lab.store.artefacts import MANIFEST, UNREADABLE, Artefact
from doc2lora_lab.store.earlier_keys import without_precision
from doc2lora_lab.store.files import digest_of, read_json
from doc2lora_lab.store.journals import HEADER

PAID, SET_ASIDE = "paid", "set-aside"
"""The groups that are deleted only if they are named."""
_ANY_MODEL = "none"
"""Stands in as the model of an artefact that has none, such as g_θ."""
_MAY_BE_PAID = ("verdicts", "generations")


class Unused(NamedTuple):
    path: Path
    what: str
    size: int
    group: str = ""
    kept_for: str = ""
    """Why it may yet be needed, if it may."""


def find_unused() -> list[Unused]:
    # Asked again afterwards: a run that ends in between writes receipts that were not read.
    was_busy = _at_work()
    runs = [Run(folder) for folder in runs_in(Path(RESULTS))]
    dropped = [job for run in runs for job in _dropped_jobs(run)]
    outputs = [Path(name) for job in dropped for name in job.outputs]
    every_record = dict(_records())
    records = {path: every_record[path] for path in every_record.keys() - set(outputs)}
    parts = {folder: _parts(folder) for folder in sorted(STORE.root.glob(f"*/{KEY}"))}

    entries = (
        e for r in records.values() for key in ("artefacts", "journals") for e in r.get(key, [])
    )
    used = set(map(folder_of, entries))
    used |= set(points_behind(used, parts))
    wanted = {model: run for run in runs for model in _models_in_doubt(run, records)}
    models = (record for record in every_record.values() if "identity" in record)
    names = {_model_of({"model": record["identity"]}): record["description"] for record in models}
    busy = was_busy or _at_work()

    found = []
    for folder in parts.keys() - used:
        model, kind = _model_of(parts[folder]), folder.parent.name
        run = wanted.get(model)
        what = "checkpoints" if kind == UNFINISHED else kind
        if model != _ANY_MODEL:
            what += f" of {names.get(model, 'a model that no run names')}"
        group = PAID if kind in _MAY_BE_PAID and not _is_local(parts[folder]) else ""
        kept_for = busy or (f"{run.folder} is unfinished, and may use it" if run else "")
        found.append(Unused(folder, what, _size(folder), group, kept_for))
    for path in STORE.root.glob("*/.partial-*"):
        found.append(Unused(path, "what killed jobs left", _size(path), kept_for=busy))
    for path in [*outputs, *(job.path for job in dropped)]:
        what = "outputs of jobs that their config no longer has"
        found.append(Unused(path, what, _size(path), kept_for=busy))
    for path in Path(RESULTS, SET_ASIDE).glob("*"):
        found.append(Unused(path, "what was set aside", _size(path), SET_ASIDE))
    # Receipts go first, so that an interrupted deletion leaves none that names a missing result.
    return sorted(found, key=lambda item: (item.path.is_relative_to(STORE.root), item.path))


def delete(item: Unused) -> None:
    if item.path.is_relative_to(STORE.root) and item.path.match(KEY):
        Artefact(item.path.parent.name, item.path, {}).discard()
    elif item.path.is_dir() and not item.path.is_symlink():
        shutil.rmtree(item.path)
    else:
        item.path.unlink(missing_ok=True)


def _at_work() -> str:
    """Why the store must be left alone, if it must. A running job has no receipt yet."""
    if name := next(filter(run_lock.is_at_work, run_lock.names()), None):
        return f"the run {name!r} is at work"
    return "a command is at work in the store" if leases.holders(STORE.locks) else ""


def _dropped_jobs(run: Run) -> Iterator[Job]:
    """The jobs that the config no longer has, unless a table or a remaining job rests on them."""
    # What is skipped is still in the config, and the next run may ask for it again.
    with suppress(InputError):
        if read_kept(run)["config"].get("skip"):
            return iter(())
    asked = [(stamp["step"], stamp["job"]) for stamp in written_stamps(run).values()]

    def is_dropped(job: Job) -> bool:
        record = job.record
        is_own = (
            "stamp" in record and record["format"] == FORMAT and all(map(run.holds, job.outputs))
        )
        return is_own and (job.step, record["job"]) not in asked and not run.products([job])

    needed = run.upstream(job for job in run.jobs if not (asked and is_dropped(job)))
    return (job for job in run.jobs if job not in needed)


def _records() -> Iterator[tuple[Path, dict[str, Any]]]:
    """Every receipt and model record, even if no job record lists it."""
    others = {STORE.root, Path(DOWNLOADS), Path(RESULTS, SET_ASIDE)}
    for folder in set(Path(RESULTS).iterdir()) - others:
        for path in folder.rglob("*.json"):
            with suppress(*UNREADABLE):
                text = path.read_bytes()
                if any(key in text for key in (b'"artefacts"', b'"journals"', b'"identity"')):
                    match json.loads(text):
                        case {"artefacts": list()} | {"journals": list()} as receipt:
                            yield path, receipt
                        case {"identity": dict(), "description": str()} as model:
                            yield path, model


def _models_in_doubt(run: Run, records: dict[Path, dict[str, Any]]) -> set[str]:
    """The models of unfinished jobs. No receipt names their results yet, so all must be kept."""
    asked = [(stamp["step"], stamp["job"]) for stamp in written_stamps(run).values()]
    jobs = [job.record for job in run.jobs if job.named("receipt") and not job.intact("receipt")]
    jobs = [j for j in [*jobs, *unfinished_jobs(run.folder)] if (j["step"], j["job"]) in asked]
    own = {path: r for path, r in records.items() if run.holds(path) and "identity" in r}
    paths = {Path(name) for job in jobs for name in job["files"].get("model", [])}
    # A stopped run has jobs that never began. Of a copied run, or one of the first release, it is
    # not known whether it stopped.
    activity = read_activity(run.folder.name)
    if activity is None or activity.outcome != "finished" or run.unreadable:
        paths = set(own)
    elif not jobs:
        return set()
    if not paths <= own.keys():
        return {_model_of(_parts(folder)) for folder in STORE.root.glob(f"*/{KEY}")}
    return {_ANY_MODEL, *(_model_of({"model": own[path]["identity"]}) for path in paths)}


def _parts(folder: Path) -> dict[str, Any]:
    for name in (MANIFEST, HEADER):
        with suppress(*UNREADABLE):
            return dict(read_json(folder / name)["parts"])
    return {}


def _identity(parts: dict[str, Any]) -> dict[str, Any]:
    return parts.get("made_by", parts).get("model") or parts.get("judge") or {}


def _model_of(parts: dict[str, Any]) -> str:
    """A digest of the model without its precision, which an earlier release's key may lack."""
    return digest_of(without_precision(_identity(parts))[0]) if _identity(parts) else _ANY_MODEL


def _is_local(parts: dict[str, Any]) -> bool:
    """Whether a local model made it, and not an endpoint that is paid."""
    return bool(_identity(parts).get("revisions"))


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):  # A job has just renamed it.
        return size_of([path])
    return 0
