"""Runs side by side: the settings that differ, and each cell's change with its interval."""

import math
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import NormalDist
from typing import Any

from doc2lora_lab.audit import settings as planning
from doc2lora_lab.audit.opening import opened
from doc2lora_lab.audit.unpacking import unpack
from doc2lora_lab.errors import InputError, first_line
from doc2lora_lab.report.outline import TABLES
from doc2lora_lab.runner import bundled
from doc2lora_lab.runner.checksums import cached_checksum
from doc2lora_lab.runner.kept_config import differences, freeze_config
from doc2lora_lab.runner.layout import RESULTS
from doc2lora_lab.runner.runs import Run
from doc2lora_lab.runner.status import State, changes
from doc2lora_lab.settings.loading import BEFORE_BUNDLES_NAMED_THEM, load_settings
from doc2lora_lab.settings.protocols import merge
from doc2lora_lab.stats.summary import Cell, Summary
from doc2lora_lab.store.artefacts import read_versioned

PAIRED, INDEPENDENT, FROM_SD = "paired", "independent", "from ±"
_Z = NormalDist().inv_cdf(0.975)
_NOT_OF_THE_EXPERIMENT = ("name", "from_bundle")


@dataclass(frozen=True)
class Side:
    name: str
    settings: dict[str, Any]
    tables: dict[str, Summary]
    outdated: dict[str, str]
    """By table, why it may not be what these settings give today."""
    is_bundle: bool = False


@dataclass(frozen=True)
class Change:
    table: str
    before: Cell
    after: Cell
    change: Cell
    """Its text says how the interval was found."""

    @property
    def is_none(self) -> bool:
        if self.change.value is None:
            return (self.before.value, self.before.text) == (self.after.value, self.after.text)
        return abs(self.change.value) < 1e-9


class Comparison:
    def __init__(self, base: Side, other: Side) -> None:
        self.base, self.other = base, other
        settings = [base.settings, other.settings]
        if base.is_bundle or other.is_bundle:
            settings = bundled.without_folders(settings)
        self.settings = list(differences(*settings).values())
        self.changes: list[Change] = []
        self.notes = [*_outdated(base), *_outdated(other)]
        lone = dict[str, list[str]]()
        for table in base.tables | other.tables:
            before, after = _cells(base, table), _cells(other, table)
            self.changes += [
                Change(table, cell, after[key], change(cell, after[key]))
                for key, cell in before.items()
                if key in after
            ]
            for side, own, rest in [(base, before, after), (other, after, before)]:
                if count := len(own.keys() - rest.keys()):
                    lone.setdefault(side.name, []).append(table + f" ({count:,})" * bool(rest))
        self.notes += [f"Only {name} has cells of {', '.join(own)}." for name, own in lone.items()]


def change(before: Cell, after: Cell) -> Cell:
    """The change with its 95% interval, which always uses the clustered errors."""
    if before.value is None or after.value is None:
        return Cell(after.row, after.column)
    gap, old, new = after.value - before.value, before.estimate(), after.estimate()
    low, high, basis = math.nan, math.nan, ""
    spreads = (old.sd if old else before.sd, new.sd if new else after.sd)
    if old and new and old.draws and old.draws == new.draws:
        (low, high), basis = (new - old).interval, PAIRED
    elif spreads[0] is not None and spreads[1] is not None:
        margin = _Z * math.hypot(spreads[0], spreads[1])
        low, high, basis = gap - margin, gap + margin, INDEPENDENT if old and new else FROM_SD
    cell = Cell(after.row, after.column, gap, low=low, high=high, show="interval", signed=True)
    cell.text = "" if cell.low is None else basis
    return replace(cell, show="count") if after.show == "count" else cell


def read_side(path: Path, only: Sequence[str] = ()) -> Side:
    """Reads a run's folder or a bundle. A bundle's tables are built in a temporary folder."""
    wanted = [table for table in TABLES if table in (only or TABLES)]
    if not path.exists():
        raise InputError(f"There is no run or bundle {path}.")
    with tempfile.TemporaryDirectory(prefix="doc2lora-lab-") as temporary:
        folder, scratch = path, Path(temporary)
        if path.is_file():
            folder = scratch / unpack(path, scratch).parent
        elif (path / bundled.MANIFEST).is_file():
            name = load_settings(_manifest(path)["config"]).name
            folder = shutil.copytree(path, scratch / RESULTS / name)
        if folder != path:
            _build(folder, wanted, path)
        with opened(folder) as run:
            files = {t: run.folder / bundled.SUMMARIES / f"{t}.json" for t in wanted}
            tables = {t: Summary.read(file) for t, file in files.items() if file.exists()}
            config = planning.read_kept(run)["config"]
            outdated = {} if folder != path else _why_outdated(run, freeze_config(scratch, config))
    cells = [cell for table in tables.values() for cell in table.cells]
    if any(cell.sd for cell in cells) and not any(cell.replicates for cell in cells):
        # An earlier release made it, under other defaults.
        config = merge(BEFORE_BUNDLES_NAMED_THEM, config)
    resolved = load_settings(config).model_dump(mode="json", exclude=set(_NOT_OF_THE_EXPERIMENT))
    reasons = {table: outdated[table] for table in tables if table in outdated}
    return Side(str(path), bundled.shareable(resolved), tables, reasons, folder != path)


def _manifest(folder: Path) -> dict[str, Any]:
    return read_versioned(folder / bundled.MANIFEST, bundled.FORMAT)


def _build(folder: Path, tables: Sequence[str], given: Path) -> None:
    summaries = Path(RESULTS, folder.name, bundled.SUMMARIES)
    targets = [f"{summaries}/{t}.json" for t in tables if t in _manifest(folder)["builds"]]
    if not targets:
        raise InputError(f"The bundle {given} has none of these tables.")
    command = [sys.executable, "-m", "doc2lora_lab.cli", "run", *targets]
    command += [f"--config={folder / bundled.CONFIG}", f"--workdir={folder.parents[1]}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(f"The tables of {given} cannot be built:\n{done.stderr.strip()}")


def _why_outdated(run: Run, config: Path) -> dict[str, str]:
    """The reason for each outdated summary. The store and missing files are ignored."""
    summarising = [job for job in run.jobs if bundled.SUMMARIES in map(run.section, job.outputs)]
    try:
        plan = planning.plan(run, [config], {})
    except InputError as error:
        plan, unplanned = {}, f"its settings and code cannot be checked ({first_line(error)})"
    else:
        unplanned = "its config no longer has a job that it rests on"
    checksums = cache(lambda path: cached_checksum(path) if path.exists() else None)
    behind, found = run.upstream(summarising), dict[str, str]()
    for job in (job for job in run.jobs if job in behind):
        planned = plan.get(job.path)
        own = changes(job.record | {"outputs": job.outputs}, planned, checksums)
        why = next((str(each) for each in own if each.state != State.MISSING), "")
        if why := why or ("" if planned else unplanned):
            made = (path for later in run.downstream([job]) for path in later.outputs)
            found = {Path(p).stem: why for p in made if run.section(p) == bundled.SUMMARIES} | found
    return found


def _cells(side: Side, table: str) -> dict[tuple[str, str], Cell]:
    cells = side.tables[table].cells if table in side.tables else []
    return {(cell.row, cell.column): cell for cell in cells}


def _outdated(side: Side) -> Iterator[str]:
    for reason in dict.fromkeys(side.outdated.values()):
        tables = ", ".join(table for table, why in side.outdated.items() if why == reason)
        yield f"Outdated in {side.name}: {tables}. The cause: {reason}."
