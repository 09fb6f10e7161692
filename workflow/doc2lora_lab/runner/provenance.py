"""Job records: what each finished job read and wrote, with checksums. The audit rests on them."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from doc2lora_lab.resources import PACKAGE
from doc2lora_lab.runner.layout import RESULTS
from doc2lora_lab.store.files import digest_of, read_json, sha256_of, write_json

FORMAT = 2
RECORDS = "provenance"
"""The folder of a run that holds them."""

Contents = str | dict[str, str]
"""A file's SHA-256, or for a folder that of each file in it."""

_IN_PACKAGE = "doc2lora_lab:"
_STAND_FOR_THEIR_FOLDER = {"corpus.json", "selection.json"}
_MOST_RAW_FILES = 10_000
_MOVED_SINCE_FORMAT_1 = {"doc2lora_lab:experiments/mixing/": "doc2lora_lab:experiments/recipes/"}


class Recorder:
    """Made before a job starts, so that an input that changes under the job shows as changed."""

    def __init__(self, stamp: Path, given: Mapping[str, Any]) -> None:
        named = {name: _listed(paths) for name, paths in given["files"].items()}
        self._outputs = [path for name in given["outputs"] for path in named[name]]
        read = [path for name in named if name not in given["outputs"] for path in named[name]]
        self._path = record_path(stamp.parents[1], self._outputs)
        self._started = time.time(), time.process_time()
        self._job = read_json(stamp) | {
            "stamp": stamp.name,
            "wildcards": given["wildcards"],
            "files": {name: list(map(portable, paths)) for name, paths in named.items()},
            "inputs": {portable(p): checksum(p) for p in [*read, *map(Path, given["unnamed"])]},
        }
        mark_unfinished(self._path, self._job)
        self._path.unlink(missing_ok=True)

    def finish(self) -> None:
        written = [path for output in self._outputs for path in _with_companions(output)]
        outputs, (started, cpu) = {portable(p): contents(p) for p in written}, self._started
        times = {"started": started, "cpu_seconds": round(time.process_time() - cpu, 2)}
        write_record(self._path, self._job | times, outputs)
        _unfinished(self._path).unlink(missing_ok=True)


def mark_unfinished(record: Path, job: Mapping[str, Any]) -> None:
    """Until such a job has finished, no receipt says what it has made or found in the store."""
    if "receipt" in job.get("files", {}):
        write_json(_unfinished(record), {key: job.get(key) for key in ("step", "job", "files")})


def unfinished_jobs(run: Path) -> list[dict[str, Any]]:
    return list(map(read_json, (run / RECORDS).glob(_unfinished(Path("*")).name)))


def _unfinished(record: Path) -> Path:
    return record.with_name(f".unfinished-{record.stem}")


def record_path(run: Path, outputs: list[Path]) -> Path:
    return run / RECORDS / f"{digest_of(list(map(portable, outputs)))[:16]}.json"


def write_record(path: Path, job: Mapping[str, Any], outputs: Mapping[str, Contents]) -> None:
    record = {"format": FORMAT, **job, "outputs": outputs, "finished": time.time()}
    write_json(path, record | {"sha256": digest_of(record)})


def migrated(record: dict[str, Any]) -> dict[str, Any]:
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


def portable(path: Path) -> str:
    """A name that still holds when the working directory or the installation has moved."""
    absolute = Path(os.path.abspath(path))  # noqa: PTH100 (links must stay as they are)
    if absolute.is_relative_to(PACKAGE):
        return _IN_PACKAGE + absolute.relative_to(PACKAGE).as_posix()
    inside = absolute.is_relative_to(Path.cwd())
    return (absolute.relative_to(Path.cwd()) if inside else path).as_posix()


def located(name: str) -> Path:
    return PACKAGE / name.removeprefix(_IN_PACKAGE) if name.startswith(_IN_PACKAGE) else Path(name)


def files_in(folder: Path) -> list[Path]:
    """Without hidden files, which Snakemake and file browsers leave."""
    found = (Path(root, name) for root, _, names in os.walk(folder) for name in names)
    return sorted(path for path in found if not path.name.startswith("."))


def contents(path: Path, sha256: Callable[[Path], str] = sha256_of) -> Contents:
    if not path.is_dir():
        return sha256(path)
    files = files_in(path)
    if len(files) > _MOST_RAW_FILES and not path.is_relative_to(RESULTS):
        sizes = {file.relative_to(path).as_posix(): file.stat().st_size for file in files}
        return f"sizes:{digest_of(sizes)}"
    return {file.relative_to(path).as_posix(): sha256(file) for file in files}


def checksum(path: Path, sha256: Callable[[Path], str] = sha256_of) -> str:
    return condensed(contents(path, sha256))


def condensed(found: Contents) -> str:
    return found if isinstance(found, str) else digest_of(found)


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
