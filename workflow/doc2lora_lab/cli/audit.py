"""`doc2lora-lab audit` and `gc`: is every file what its records say, and is it still needed?"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import chdir, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from doc2lora_lab.cli.options import Workdir, config_files
from doc2lora_lab.errors import InputError
from doc2lora_lab.rendering.escaping import terminal

if TYPE_CHECKING:
    from doc2lora_lab.audit.report import Item, Report

RunDir = Annotated[
    Path | None,
    typer.Argument(help="Such as results/demo. The default is the latest run under results/."),
]
_LISTED = 5


def audit(
    run_dir: RunDir = None,
    config: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Compare with this config, not the files that the run was given."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    recompute: Annotated[
        int, typer.Option(metavar="N", min=0, help="Embed N papers of each cache again.")
    ] = 0,
    repair: Annotated[
        bool, typer.Option("--repair", help="Set aside what is bad, for the next run to rebuild.")
    ] = False,
    trace: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Show what a table or figure rests on.")
    ] = None,
    row: Annotated[str | None, typer.Option(help="With --trace and --column, one cell.")] = None,
    column: Annotated[str | None, typer.Option(help="That cell's column.")] = None,
) -> None:
    """Check a run's caches, inputs and tables. The exit status is 1 if anything is wrong."""
    from doc2lora_lab.audit.opening import opened

    configs = config_files(config)
    cell = None if row is None or column is None else (row, column)
    if (row, column) != (None, None) and not (cell and trace):
        raise InputError("A cell takes all of --trace TABLE, --row and --column.")
    if trace is not None:
        from doc2lora_lab.audit.tracing import trace as tracing

        if configs or recompute or repair:
            raise InputError("--trace only reads the records. Give it alone, or with --json.")
        with opened(run_dir) as run:
            found = tracing.trace(run, trace, cell)
        lines = (terminal(line, keep_lines=True) for line in _trace_lines(found))
        print(json.dumps(found, indent=1) if as_json else "\n".join(lines))
        return

    from doc2lora_lab.audit import auditing
    from doc2lora_lab.audit import repair as repairing
    from doc2lora_lab.runner.run_lock import at_rest

    # What a job is writing looks like damage, so the lock covers the audit too.
    with opened(run_dir) as run, at_rest(run.folder.name) if repair else nullcontext():
        if repair and run.copy:
            raise InputError(
                f"{run.copy} is a copy, or cannot be written. To repair it, copy it to "
                f"{run.folder} in a folder of your own, with its store beside it."
            )
        report = auditing.audit(run, configs, recompute)
        if run.copy:
            report.notes.append(f"Paths are those of its records: {run.folder} is {run.copy}.")
        if repair:
            repairing.repair(run, report)
    if as_json:
        print(json.dumps(report.as_json(), indent=1))
    else:
        print("\n".join([*_table(report), "", *_verdict(report)]))
    raise typer.Exit(1 if report.findings else 0)


class Kept(StrEnum):
    PAID = "paid"
    SET_ASIDE = "set-aside"


def collect_garbage(
    delete: Annotated[bool, typer.Option("--delete", help="Delete what is listed.")] = False,
    also: Annotated[
        list[Kept] | None,
        typer.Option(help="Include endpoints' verdicts and replies, or what was set aside."),
    ] = None,
    workdir: Workdir = Path(),
) -> None:
    """List what no run under results/ uses. With --delete, free its space."""
    from rich.filesize import decimal

    from doc2lora_lab.audit import garbage
    from doc2lora_lab.runner.layout import RESULTS
    from doc2lora_lab.runner.run_lock import collecting

    if not (workdir / RESULTS).is_dir():
        raise InputError(f"There is no folder {RESULTS} in {workdir.absolute()}.")
    verb = "Deleted" if delete else "Can be deleted"
    groups: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    with chdir(workdir), collecting() if delete else nullcontext():
        for item in garbage.find_unused():
            heading = verb
            if item.kept_for:
                heading = f"Kept, because {item.kept_for}"
            elif item.group and item.group not in (also or []):
                heading = f"Kept, unless you add `--also {item.group}`"
            elif delete:
                garbage.delete(item)
            groups[heading][item.what].append(item.size)
    for heading in sorted(groups):
        print(f"{heading}:")
        for what, sizes in groups[heading].items():
            print(f"{decimal(sum(sizes)):>12}  {terminal(what)} ({len(sizes):,})")
    total = decimal(sum(map(sum, groups.get(verb, {}).values())))
    if verb not in groups:
        print("There is nothing to delete.")
    else:
        print(f"Freed {total}." if delete else f"Nothing was deleted. `--delete` frees {total}.")


def _table(report: "Report") -> Iterator[str]:
    from rich.filesize import decimal

    totals = report.totals()
    states = [key for key in next(iter(totals.values()), {}) if key != "bytes"]
    width = max(map(len, [str(report.run), *totals]))
    yield f"{report.run!s:{width}}{''.join(f'{state:>10}' for state in states)}{'size':>12}"
    for group, total in totals.items():
        counts = "".join(f"{f'{total[state]:,}' if total[state] else '-':>10}" for state in states)
        yield f"{group:{width}}{counts}{decimal(total['bytes']):>12}"


def _verdict(report: "Report") -> Iterator[str]:
    from rich.filesize import decimal

    alike: dict[str, list[Item]] = defaultdict(list)
    for item in report.findings:
        alike[f"{item.state}: {item.detail}"].append(item)
    for heading, items in alike.items():
        yield heading
        yield from (f"  {path}" for path in _some([str(item.path) for item in items]))
        if affected := sorted({name for item in items for name in item.affects}):
            yield f"  affects {', '.join(_some(affected))}"
    yield from report.notes
    if unused := report.unused:
        size = decimal(sum(item.size for item in unused))
        yield f"{len(unused):,} orphans ({size}) are left from earlier settings or jobs. No fault."
        yield "`doc2lora-lab gc` shows which of them can be deleted."
    count = len(report.findings)
    yield f"{count:,} finding{'s' * (count > 1)}." if count else "No findings."
    if report.set_aside:
        folder = Path(*report.set_aside[0].parts[:3])
        yield f"Set aside {len(report.set_aside):,} paths in {folder}. Run the workflow again."
    elif any(item.redo or item.set_aside for item in report.findings):
        yield "With --repair, what is bad is set aside and the next run makes it again."


def _trace_lines(trace: dict[str, Any]) -> Iterator[str]:
    if "cell" in trace:
        yield from _cell_lines(trace["cell"], trace["scores"])
    is_whole = trace.get("of_whole_table", True)
    if "cell" in trace and is_whole:
        yield "These are all the scores that its table reads. The cell may need only some."
    what = trace["name"] if is_whole else "This cell"
    yield f"{what} of {trace['run']} rests on {len(trace['jobs']):,} jobs."
    yield f"They were run by {' and '.join(trace['releases'])}."
    steps = defaultdict(list)
    for job in trace["jobs"]:
        steps[job["step"]].append(job)
    for step, jobs in steps.items():
        yield f"\n{step}"
        for job in jobs:
            yield from (f"  {sha256[:12]}  {path}" for path, sha256 in job["outputs"].items())
            stored = [f"{sha256[:12]}  {path}" for path, sha256 in job["stored"].items()]
            yield from (f"    {line}" for line in _some(stored))
    for heading, key in {"Model revisions": "models", "Raw files": "raw_files"}.items():
        yield f"\n{heading}"
        yield from (f"  {checksum}  {name}" for name, checksum in trace[key].items())
    yield "\nConfig"
    yield from (f"  {entry}" for entry in trace["entries"])
    seeds = defaultdict(set)
    for _, key, value in trace["seeds"]:
        seeds[key].add(value)
    # Under `benchmarks.seeds`, the others count up from the config's.
    yield from (f"  {key}: {min(seeds[key])}" for key in sorted(seeds))


def _cell_lines(cell: dict[str, Any], scores: list[dict[str, Any]]) -> Iterator[str]:
    numbers = [f"{cell[key]:.6g}" for key in ("value", "sd") if cell[key] is not None]
    yield f"{cell['row']}; {cell['column']}: {' ± '.join(numbers) or cell['text']}"
    alike = defaultdict(list)
    for file in scores:
        where = " and ".join(f"{k} is {v!r}" for k, v in file["rows"].items())
        rows = f" (the rows where {where})" * bool(where)
        alike[f"columns: {', '.join(file['columns'])}{rows}" * bool(file["columns"])].append(file)
    for columns, files in alike.items():
        yield from (f"  {line}" for line in _some([file["file"] for file in files]))
        yield from [f"    {columns}"] * bool(columns)
    yield ""


def _some(lines: list[str]) -> list[str]:
    more = len(lines) - _LISTED
    return [*lines[:_LISTED], f"and {more:,} more (see --json)"] if more > 1 else lines
