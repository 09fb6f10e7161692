"""The files outside the store: what jobs wrote, the raw files and models that they read, strays."""

from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from doc2lora_lab.audit.reading import in_parallel, size_of
from doc2lora_lab.audit.report import Item
from doc2lora_lab.audit.settings import Plan
from doc2lora_lab.models.hub import cached_revision
from doc2lora_lab.runner import bundled
from doc2lora_lab.runner.checksums import checksum, condensed, files_in, located
from doc2lora_lab.runner.kept_config import KEPT_CONFIG, KEPT_PRECISIONS, KEPT_REVISIONS
from doc2lora_lab.runner.provenance import RECORDS
from doc2lora_lab.runner.runs import Job, Run
from doc2lora_lab.runner.status import State, changes
from doc2lora_lab.store.files import read_json

INPUTS = "raw files and models"
_BOOKKEEPING = {
    "logs",
    "stamps",
    RECORDS,
    KEPT_CONFIG,
    KEPT_PRECISIONS,
    KEPT_REVISIONS,
    bundled.CONFIG,
}


def check_jobs(
    run: Run, jobs: Collection[Job], plan: Plan | None, stale: Mapping[Job, str]
) -> list[Item]:
    """An item for each output and raw input. `stale` gives further reasons why jobs are stale."""
    outputs = {
        path: Item(path, group_of(run, path), size_of([path]), redo=[job])
        for job in jobs
        for path in job.files()
    }
    names = dict.fromkeys(name for job in jobs for name in job.inputs if name not in run.makers)
    inputs = {name: Item(located(name), INPUTS, size_of([located(name)])) for name in names}
    items = [*outputs.values(), *inputs.values()]
    sizes = {item.path: item.size for item in items if item.path.exists()}
    found = in_parallel("Checking files", checksum, sizes)
    # Inputs are taken as their jobs wrote them, so a damaged file is reported only once.
    made = {Path(name): condensed(job.outputs[name]) for name, job in run.makers.items()}

    for job in jobs:
        own, planned, why = job.files(), (plan or {}).get(job.path), stale.get(job, "")
        if plan and not planned and "stamp" in job.record:
            why = "the config no longer has the job that made it"
        now = {path: made.get(path, found.get(path)) for path in map(located, job.inputs)}
        now |= {path: found.get(path) for path in own}
        for state, detail, name in changes(job.record | {"outputs": job.outputs}, planned, now.get):
            if name in inputs:
                inputs[name].state, inputs[name].detail = state, inputs[name].detail or detail
                inputs[name].redo.append(job)
            elif name and Path(name) in own:
                item = outputs[Path(name)]
                item.state, item.detail = state, detail
                item.set_aside = [item.path] * (state == State.CORRUPT)
            elif state != State.OK:
                why = why or (f"its input {name} has since been made again" if name else detail)
        for item in (outputs[path] for path in own if why and outputs[path].state == State.OK):
            item.state, item.detail = State.STALE, why

    for name, item in inputs.items():
        if run.holds(name):
            item.group, item.set_aside = group_of(run, item.path), [item.path]
            item.state = State.CORRUPT if item.path in found else State.MISSING
            item.detail = "there is no record of its job"
            item.redo = [job for job in run.readers(name) if job in jobs]
        elif item.state == State.MISSING:
            # Setting its results aside would lose them, as they could not be made again.
            item.affects, item.redo = run.products(run.downstream(item.redo)), []
    return items


def check_hub_models(jobs: Collection[Job]) -> Iterator[Item]:
    """A model that has left the cache is no finding: its results still name its revision."""
    for job in jobs:
        record = job.intact("record")
        for name, revision in (read_json(record).get("hub", {}) if record else {}).items():
            item = Item(Path(name), INPUTS, redo=[job])
            if (now := cached_revision(name)) not in (None, revision):
                item.state = State.STALE
                item.detail = f"its revision was {revision} and is now {now}"
            yield item


def strays(run: Run, reported: Callable[[Path], bool]) -> Iterator[Item]:
    known = {path for job in run.jobs for path in job.files()}
    for path in files_in(run.folder):
        kept = run.section(path) in _BOOKKEEPING or path.suffix == ".retry"
        if not (kept or path in known or reported(path)):
            yield stray(path, group_of(run, path))
    for path in run.unreadable:
        detail = "this record is damaged"
        yield Item(path, group_of(run, path), size_of([path]), State.CORRUPT, detail, False, [path])


def stray(path: Path, group: str) -> Item:
    detail = "no finished job wrote it"
    return Item(path, group, size_of([path]), State.ORPHANED, detail, set_aside=[path])


def group_of(run: Run, path: Path) -> str:
    if not run.holds(path):
        return path.parts[1]
    return (
        run.folder.name if path.parent == run.folder else f"{run.folder.name}/{run.section(path)}"
    )
