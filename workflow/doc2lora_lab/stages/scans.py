"""Makes the tables of a snapshot's scan part by part, and keeps them true to the code.

A job that stops loses only the part that it was reading. After an edit or an upgrade, a few records
are read again. Only if they come out otherwise is the pass repeated. The queries on the index take
no pass, so they are simply run again.
"""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from doc2lora_lab.corpora.funnel import Funnel
from doc2lora_lab.corpora.openalex.layout import ChangedError, Snapshot
from doc2lora_lab.corpora.openalex.snapshot import LINES, extract_share, funnel_of, index_share
from doc2lora_lab.corpora.openalex.works import INDEX, WORKS
from doc2lora_lab.errors import InputError
from doc2lora_lab.progress import Progress, say
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.stages.shared_files import keep_checksum, set_aside_if_changed
from doc2lora_lab.store.agreement import spread
from doc2lora_lab.store.code import code_digest
from doc2lora_lab.store.files import atomic, write_text
from doc2lora_lab.store.leases import exclusive
from doc2lora_lab.store.rechecks import say_accepted, set_aside

_PASSES = "doc2lora_lab.corpora.openalex.snapshot"
_PARTS, _RECORDS = 3, 1000
"""A sample is the first records of a job's oldest, middle and newest part."""


def index(snapshot: Snapshot, job: int, jobs: int, table: Path) -> None:
    parts = snapshot.share(job, jobs)
    sample = [parts[position] for position in spread([part.number for part in parts], _PARTS)]
    places = [part.number * LINES + line for part in sample for line in range(1, _RECORDS + 1)]
    again = partial(index_share, snapshot, sample, most=_RECORDS)
    reads = {part.number: partial(index_share, snapshot, [part]) for part in parts}
    make = partial(_scan, snapshot, reads, INDEX, table)
    keep_current(table, make, partial(_agrees, snapshot, table, places, again))


def extract(snapshot: Snapshot, lines: Mapping[int, list[int]], table: Path) -> None:
    numbers = list(lines)
    sample = {numbers[at]: lines[numbers[at]][:_RECORDS] for at in spread(numbers, _PARTS)}
    places = [number * LINES + line for number, some in sample.items() for line in some]
    again = partial(extract_share, snapshot, sample)
    reads = {number: partial(extract_share, snapshot, {number: lines[number]}) for number in lines}
    make = partial(_scan, snapshot, reads, WORKS, table)
    keep_current(table, make, partial(_agrees, snapshot, table, places, again))


def keep_current(
    table: Path, make: Callable[[], None], agrees: Callable[[], bool | None] | None = None
) -> None:
    """Make the table, unless this code made it or `agrees` that it would give the same.

    If `agrees` cannot tell, the table is kept as it is.
    """
    code, note = code_digest(_PASSES), table.with_name(f".code-{table.stem}")
    with exclusive(STORE.locks, f"scan-{table.parent.name}-{table.stem}"):
        set_aside_if_changed(table)
        if table.exists() and note.exists() and note.read_bytes() == code.encode():
            return
        if not (table.exists() and agrees):
            make()
        elif (agreed := agrees()) is None:
            say(f"Warning: the code has changed, and {table.name} is kept without a check.")
            return
        elif agreed:
            say_accepted(table.name)
        else:
            set_aside(
                STORE, [file for file in (table, funnel_of(table)) if file.exists()], table.name
            )
            make()
        keep_checksum(table)
        write_text(note, code)


def _scan(
    snapshot: Snapshot, reads: Mapping[int, Callable[[Path], None]], schema: pa.Schema, table: Path
) -> None:
    """`reads` write each part's rows to a file, by the part's number."""
    folder = table.with_name(f".parts-{table.stem}")
    pieces = {number: folder / f"{number}-{code_digest(_PASSES)}.parquet" for number in reads}
    left = [number for number, piece in pieces.items() if not piece.exists()]
    progress = Progress("Reading parts", len(left))
    snapshot.require_unchanged()
    for number in left:
        try:
            reads[number](pieces[number])
        except InputError:
            snapshot.require_unchanged()  # A new release is the better explanation.
            raise
        progress.advance()
    snapshot.require_unchanged()
    if schema is INDEX:
        funnel = Funnel()
        for piece in pieces.values():
            funnel.merge(Funnel.load(funnel_of(piece)))
        funnel.save(funnel_of(table))
    with atomic(table) as temporary, pq.ParquetWriter(temporary, schema, compression="zstd") as out:
        for piece in pieces.values():
            with pq.ParquetFile(piece) as file:
                for group in range(file.num_row_groups):
                    out.write_table(file.read_row_group(group, use_threads=False))
    shutil.rmtree(folder, ignore_errors=True)


def _agrees(
    snapshot: Snapshot, table: Path, places: list[int], read: Callable[[Path], None]
) -> bool | None:
    if not places:
        return True
    try:
        snapshot.require_unchanged()
    except ChangedError as error:
        if not snapshot.storage.in_bucket:
            raise
        # OpenAlex keeps no earlier release, so this table is all that is left of it.
        say(str(error))
        return None
    with tempfile.TemporaryDirectory() as folder:
        read(again := Path(folder, table.name))
        stored, fresh = (
            pq.read_table(file, filters=[("place", "in", places)], partitioning=None)
            for file in (table, again)
        )
    return stored.equals(fresh)
