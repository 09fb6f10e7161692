"""The audit of a run: its jobs' files, then the store, then the embedding caches."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from doc2lora_lab.audit import files, settings
from doc2lora_lab.audit.caches import Caches
from doc2lora_lab.audit.code import of_other_code
from doc2lora_lab.audit.reading import size_of
from doc2lora_lab.audit.report import Item, Report
from doc2lora_lab.audit.store import StoreCheck
from doc2lora_lab.errors import InputError
from doc2lora_lab.runner.runs import Job, Run
from doc2lora_lab.runner.status import State


def audit(run: Run, configs: Sequence[Path] = (), recompute: int = 0) -> Report:
    """Without `configs`, settings are compared with the files that the run was started with."""
    if configs:
        return audit_against(run, settings.plan(run, configs, {}), recompute)
    try:
        plan = settings.last_plan(run)
    except InputError as error:
        report = audit_against(run, None, recompute, of_other_code(run.jobs))
        report.notes.append(
            "Changes since the last run were sought only in the code behind the store, not in "
            f"settings or other code. {error}"
        )
        return report
    return audit_against(run, plan, recompute)


def audit_against(
    run: Run,
    plan: settings.Plan | None,
    recompute: int = 0,
    also_stale: Iterable[tuple[Job, str]] = (),
) -> Report:
    leftovers = _leftovers(run)
    jobs = dict.fromkeys(job for job in run.jobs if job not in leftovers)
    items = [
        *files.check_jobs(run, jobs, plan, dict(also_stale)),
        *files.check_hub_models(jobs),
        *_left_over(run, leftovers),
    ]
    reported = {item.path for item in items if item.is_finding}
    items += files.strays(run, lambda path: not reported.isdisjoint([path, *path.parents]))
    store = StoreCheck(run, jobs)
    items += store.items.values()

    in_doubt = run.downstream(job for item in items if item.is_finding for job in item.redo)
    caches = Caches((job for job in jobs if job not in in_doubt), store)
    caches.check()
    notes = list(caches.recompute(recompute)) if recompute else []
    for item in items:
        if item.is_finding and item.redo:
            item.affects = run.products(run.downstream(item.redo))
    return Report(run.folder, items, notes)


def _leftovers(run: Run) -> set[Job]:
    """The jobs of earlier settings or inputs, unless a table or figure still rests on them."""
    written = settings.written_stamps(run)

    def is_passed_by(job: Job) -> bool:
        stamp = job.record.get("stamp")
        return bool(written and stamp and stamp not in written) or bool(run.remade_inputs(job))

    needed = run.upstream(job for job in run.jobs if run.products([job]))
    return run.downstream(filter(is_passed_by, run.jobs)) - needed


def _left_over(run: Run, leftovers: set[Job]) -> Iterator[Item]:
    detail = "it was made under earlier settings"
    for path in sorted(path for job in leftovers for path in job.files() if path.exists()):
        yield Item(path, files.group_of(run, path), size_of([path]), State.ORPHANED, detail, True)
