"""Sets aside what an audit found bad, so that the next run makes just that again."""

import shutil
from pathlib import Path

from doc2lora_lab.audit.report import Report
from doc2lora_lab.errors import InputError
from doc2lora_lab.runner.bundled import MANIFEST
from doc2lora_lab.runner.checksums import CACHE
from doc2lora_lab.runner.layout import RESULTS, STORE
from doc2lora_lab.runner.provenance import mark_unfinished
from doc2lora_lab.runner.runs import Run
from doc2lora_lab.store.files import atomic
from doc2lora_lab.store.journals import Journal
from doc2lora_lab.store.rechecks import new_place_aside


def repair(run: Run, report: Report) -> None:
    """Outputs that rest on a bad file go too, so that nobody reads a table that may be wrong."""
    redone = run.downstream(job for item in report.findings for job in item.redo)
    if run.makers.get((run.folder / MANIFEST).as_posix()) in redone:
        raise InputError(f"No job can make a bundle's files. Move {run.folder} and unpack again.")
    # Downloads and scans outside the run take hours, and go only if they are bad themselves.
    outputs = [Path(name) for job in redone for name in job.outputs if run.holds(name)]
    bad = [path for item in report.findings for path in item.set_aside]
    # Records last, so that a repair that is interrupted can be made again.
    paths = [*sorted({*bad, *outputs}), *sorted(job.path for job in redone)]
    if not any(path.exists() for path in paths):
        return
    # A failing disk changes a file without a trace, and the next run must read it anew.
    shutil.rmtree(CACHE, ignore_errors=True)
    for job in redone:
        mark_unfinished(job.path, job.record)
    folder = new_place_aside(STORE)
    for path in paths:
        if path.exists():
            report.set_aside.append(target := folder / path.relative_to(RESULTS))
            target.parent.mkdir(parents=True, exist_ok=True)
            (_keep_sound_lines if _is_journal_file(path) else shutil.move)(path, target)


def _is_journal_file(path: Path) -> bool:
    return path.suffix == ".jsonl" and path.parents[2] == STORE.root


def _keep_sound_lines(path: Path, target: Path) -> None:
    """Verdicts cost money, so only the damaged ones are asked again."""
    shutil.copy2(path, target)
    sound = Journal.at(STORE, path.parents[1].name, path.parent.name).sound_lines(path)
    with atomic(path) as temporary:
        temporary.write_bytes(sound)
