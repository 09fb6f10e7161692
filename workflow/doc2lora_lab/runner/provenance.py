"""Job records: what each finished job read and wrote, with checksums."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from doc2lora_lab.errors import InputError
from doc2lora_lab.resources import PACKAGE
from doc2lora_lab.runner.checksums import (
    Contents,
    cached_checksum,
    contents,
    files_in,
    portable,
    signature,
)
from doc2lora_lab.runner.kept_config import KEPT_CONFIG
from doc2lora_lab.store.artefacts import UNREADABLE, read_versioned
from doc2lora_lab.store.files import digest_of, read_json, write_json

FORMAT = 2
RECORDS = "provenance"
"""The folder of a run that holds them."""

_STAND_FOR_THEIR_FOLDER = {"corpus.json", "selection.json"}
_MOVED_SINCE_FORMAT_1 = {"doc2lora_lab:experiments/mixing/": "doc2lora_lab:experiments/recipes/"}


class Recorder:
    """Made before a job starts, so that an input that changes under the job is noticed."""

    def __init__(self, stamp: Path, given: Mapping[str, Any]) -> None:
        named = {name: _listed(paths) for name, paths in given["files"].items()}
        self._outputs = outputs_of(given)
        read = [path for name in named if name not in given["outputs"] for path in named[name]]
        read += map(Path, given["unnamed"])
        run = stamp.parents[1]
        self._path = record_path(run, self._outputs)
        self._started = time.time(), time.process_time()
        self._raw = {path: signature(path) for path in read if not path.is_relative_to(run)}
        kept = run / KEPT_CONFIG
        self._job = read_json(stamp) | {
            "stamp": stamp.name,
            "release": read_json(kept).get("release") if kept.exists() else None,
            "wildcards": given["wildcards"],
            "files": named_files(given),
            "inputs": {portable(path): cached_checksum(path) for path in read},
        }
        mark_unfinished(self._path, self._job)
        self._path.unlink(missing_ok=True)

    def finish(self) -> None:
        for path, before in self._raw.items():
            if not path.exists() or signature(path) != before:
                raise InputError(f"{path} changed while it was read. Run again.")
        written = [path for output in self._outputs for path in _with_companions(output)]
        outputs = {portable(p): contents(p) if p.is_dir() else cached_checksum(p) for p in written}
        started, cpu = self._started
        times = {"started": started, "cpu_seconds": round(time.process_time() - cpu, 2)}
        write_record(self._path, self._job | times, outputs)
        _unfinished(self._path).unlink(missing_ok=True)


def named_files(given: Mapping[str, Any]) -> dict[str, list[str]]:
    """`given` describes a job's files, as `files_of` does."""
    return {name: list(map(portable, _listed(paths))) for name, paths in given["files"].items()}


def outputs_of(given: Mapping[str, Any]) -> list[Path]:
    return [path for name in given["outputs"] for path in _listed(given["files"][name])]


def files_written(outputs: Mapping[str, Contents]) -> dict[Path, str]:
    """Every file among a record's outputs, with its SHA-256."""
    return {
        Path(output, name): sha256
        for output, held in outputs.items()
        for name, sha256 in ({"": held} if isinstance(held, str) else held).items()
    }


def mark_unfinished(record: Path, job: Mapping[str, Any]) -> None:
    """Until such a job has finished, no receipt says what it has made or found in the store."""
    if "receipt" in job.get("files", {}):
        write_json(_unfinished(record), {key: job.get(key) for key in ("step", "job", "files")})


def unfinished_jobs(run: Path) -> list[dict[str, Any]]:
    return list(map(read_json, (run / RECORDS).glob(_unfinished(Path("*")).name)))


def _unfinished(record: Path) -> Path:
    return record.with_name(f".unfinished-{record.stem}")


def runs_in(results: Path) -> list[Path]:
    return sorted(records.parent for records in results.glob(f"*/{RECORDS}"))


def record_files(run: Path) -> list[Path]:
    return sorted((run / RECORDS).glob("[!.]*.json"))


def record_path(run: Path, outputs: Iterable[Path]) -> Path:
    return run / RECORDS / f"{digest_of(list(map(portable, outputs)))[:16]}.json"


def write_record(path: Path, job: Mapping[str, Any], outputs: Mapping[str, Contents]) -> None:
    record = {"format": FORMAT, **job, "outputs": outputs, "finished": time.time()}
    write_json(path, record | {"sha256": digest_of(record)})


def read_record(path: Path) -> dict[str, Any] | None:
    """None if it is absent or damaged."""
    with suppress(*UNREADABLE, AttributeError):
        record = read_versioned(path, FORMAT)
        if record.pop("sha256") == digest_of(record):
            return _migrated(record)
    return None


def _migrated(record: dict[str, Any]) -> dict[str, Any]:
    """Format 1 named steps within one folder, whose shared ones are now the stages."""
    if record["format"] == FORMAT:
        return record
    step, inputs = record["step"], record["inputs"]
    if (PACKAGE / "stages" / f"{step.partition('.')[0]}.py").exists():
        step = f"stages.{step}"
    elif step == "pooling.compare":
        step = f"experiments.retrieval.{step}"
    for old, new in _MOVED_SINCE_FORMAT_1.items():
        inputs = {name.replace(old, new): checksum for name, checksum in inputs.items()}
    return record | {"step": step, "inputs": inputs}


def _with_companions(output: Path) -> Iterator[Path]:
    """Some small outputs stand for tables that Snakemake is not told about."""
    if output.name in _STAND_FOR_THEIR_FOLDER:
        yield from files_in(output.parent)
        return
    yield output
    if output.suffix == ".json":
        match read_json(output):
            case {"format": _, "table": str(table)}:
                yield Path(table)


def _listed(paths: str | list[str]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str) else list(map(Path, paths))
