"""`doc2lora-lab status`: how far a run has come, from any machine that sees its folder."""

import contextlib
import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from doc2lora_lab.cli.options import Workdir
from doc2lora_lab.errors import InputError
from doc2lora_lab.rendering.escaping import terminal

if TYPE_CHECKING:
    from doc2lora_lab.scheduling.activity import Activity, Job
    from doc2lora_lab.scheduling.slurm import Queued

_COLUMNS = ("done", "running", "queued", "failed", "to come")
_LISTED = 10


def status(
    name: Annotated[
        str | None, typer.Argument(help="The run's `name`. The default is every run.")
    ] = None,
    workdir: Workdir = Path(),
) -> None:
    """Say which jobs are done, running, queued and failed. The exit status is 1 if one failed."""
    from doc2lora_lab.runner import run_lock
    from doc2lora_lab.runner.layout import RESULTS
    from doc2lora_lab.runner.provenance import runs_in
    from doc2lora_lab.scheduling.activity import read_activity

    started_in, reports, has_failed = Path.cwd(), [], False
    with contextlib.chdir(workdir):
        names = {*run_lock.names(), *(folder.name for folder in runs_in(Path(RESULTS)))}
        for run in [Path(name).name] if name else sorted(names):
            activity = read_activity(run)
            reports.append("\n".join(_lines(run, activity, started_in)))
            has_failed |= _has_failed(activity)
    if not any(reports):
        which = f"named {name!r} " if name else ""
        raise InputError(f"No run {which}has been started in {workdir.absolute()}.")
    print(terminal("\n\n".join(filter(None, reports)), keep_lines=True))
    raise typer.Exit(has_failed)


def _has_failed(activity: "Activity | None") -> bool:
    jobs = activity.jobs.values() if activity else ()
    return any(job.state == "failed" for job in jobs)


def _lines(name: str, activity: "Activity | None", started_in: Path) -> Iterator[str]:
    from doc2lora_lab.cli.display import failure_cause
    from doc2lora_lab.runner import run_lock
    from doc2lora_lab.runner.layout import RESULTS
    from doc2lora_lab.runner.provenance import record_files
    from doc2lora_lab.scheduling import slurm
    from doc2lora_lab.scheduling.activity import controller_log, slurm_jobs_left

    queue: Mapping[str, Queued] | None = None
    controller, is_alive = None, run_lock.has_controller(name)
    try:
        controller = slurm.controller_job(name)
        # It failed at its start, or had nothing to do. The activity is an earlier command's.
        if not controller and slurm.submitted_at(name) > (activity.began if activity else 0):
            own_log = controller_log(Path(RESULTS, name))
            yield f"The last controller of {name} ended without starting a job."
            yield f"  Log: {os.path.relpath(own_log, started_in)}"
        queue = slurm.queue() if slurm_jobs_left(name) else {}
    except InputError as error:
        yield f"Warning: {error}. Every submitted job is shown as queued."
    if controller:
        number, (state, detail) = controller
        yield f"The controller of {name} is SLURM job {number}: {state.lower()} ({detail})."
    if not activity:
        if finished := len(record_files(Path(RESULTS, name))):
            yield f"The run {name} has {finished:,} finished jobs from another folder or command."
            yield "`doc2lora-lab audit` says whether they are current."
        return
    yield _headline(name, activity, is_alive, bool(controller))
    states = [(job, *_state(job, activity, queue, is_alive)) for job in activity.jobs.values()]
    yield from ["", *_table(activity, [(job, state) for job, state, _ in states])]
    for column in ("running", "queued"):
        listed = [f"  {job.name}{detail}" for job, state, detail in states if state == column]
        if listed:
            yield from ["", f"{column.capitalize()}:", *listed[:_LISTED]]
        if len(listed) > _LISTED:
            yield f"  and {len(listed) - _LISTED:,} more"
    for job in (job for job, state, _ in states if state == "failed"):
        attempts = f", {job.failures} times" if job.failures > 1 else ""
        yield f"\nFailed{attempts}: {job.name}"
        # The job's own log comes first, and SLURM's speaks if the job never got that far.
        causes = (failure_cause([log]) for log in job.logs)
        yield f"  {next(filter(None, causes), 'It gave no reason.')}"
        yield from (f"  Log: {os.path.relpath(log, started_in)}" for log in job.logs)


def _headline(name: str, activity: "Activity", is_alive: bool, will_go_on: bool) -> str:
    began = time.strftime("%Y-%m-%d %H:%M", time.localtime(activity.began))
    start = f"The run {name} began on {activity.host} at {began}"
    if activity.outcome == "finished":
        return f"{start}, and has finished."
    if is_alive and not activity.outcome:
        return f"{start}, and is at work."
    if will_go_on:
        return f"{start}, and goes on when its controller starts."
    how = "has stopped" if activity.outcome else "its controller was killed"
    return f"{start}, and {how}. Run the same command to go on."


def _state(
    job: "Job", activity: "Activity", queue: Mapping[str, "Queued"] | None, is_alive: bool
) -> tuple[str, str]:
    """Its column, and what more there is to say."""
    if job.state != "started" or activity.outcome == "finished":
        return "failed" if job.state == "failed" else "done", ""
    again = f", attempt {job.failures + 1}" if job.failures else ""
    if job.slurm_id and queue is None:
        return "queued", f": SLURM job {job.slurm_id}{again}"
    if queued := (queue or {}).get(job.slurm_id):
        column = "queued" if queued.state == "PENDING" else "running"
        return column, f": SLURM job {job.slurm_id} ({queued.detail}){again}"
    if not is_alive or activity.outcome:
        return "to come", ""
    if job.waits_for:
        return "queued", f": waits for {job.waits_for}"
    return "running", f": SLURM job {job.slurm_id} has just ended" if job.slurm_id else again


def _table(activity: "Activity", states: list[tuple["Job", str]]) -> Iterator[str]:
    from doc2lora_lab.scheduling.tally import Tally, stage_of

    counts = Counter((stage_of(job.rule), state) for job, state in states)
    yield f"{'':14}{''.join(f'{column:>9}' for column in _COLUMNS)}"
    for stage in Tally(activity.planned).stages():
        row = [counts[stage.name, column] for column in _COLUMNS[:-1]]
        if activity.outcome == "finished":
            row = [stage.total, 0, 0, 0]
        cells = (f"{count:,}" if count else "-" for count in [*row, stage.total - sum(row)])
        yield f"{stage.name:14}{''.join(f'{cell:>9}' for cell in cells)}"
