"""Where the files of an OpenAlex snapshot lie. This is read while the DAG is planned."""

from pathlib import Path
from typing import NamedTuple

from doc2lora_lab.errors import InputError
from doc2lora_lab.store.files import digest_of, read_json

# Raise this when a scan would write something else. Nothing else in the code repeats a scan.
SCAN_VERSION = 1

# A copy of the whole bucket holds several trees. The first that has parts is the only one read.
_TREES = (
    "data/jsonl/works",
    "data/parquet/works",
    "jsonl/works",
    "parquet/works",
    "data/works",
    "works",
    ".",
)


class Part(NamedTuple):
    number: int
    name: str
    size: int


class Snapshot(NamedTuple):
    works: Path
    parts: tuple[Part, ...]
    """Oldest partition first."""
    removals: tuple[Path, ...]
    """Lists of deleted or merged works."""

    def fingerprint(self) -> str:
        """Changes with the names and sizes of the files, not with their folder or their times."""
        removals = [(path.name, path.stat().st_size) for path in self.removals]
        return digest_of([SCAN_VERSION, self.parts, removals])[:12]

    def share(self, job: int, jobs: int) -> list[Part]:
        """The parts that one of several jobs scans, dealt by size so that they finish together."""
        return sorted(sorted(self.parts, key=lambda part: -part.size)[job::jobs])

    def release(self) -> tuple[str, list[str]]:
        """The manifest's date, or else the last partition's, and the parts it lists in vain."""
        latest = self.parts[-1].name.partition("=")[2].partition("/")[0]
        for path in (self.works / "manifest.json", self.works / "manifest"):
            if not path.is_file():
                continue
            try:
                manifest = read_json(path)
                entries = manifest["files" if "files" in manifest else "entries"]
                listed = {"/".join(entry["url"].split("/")[-2:]) for entry in entries}
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                raise InputError(
                    f"{path} is not an OpenAlex manifest. Download it again."
                ) from None
            absent = sorted(listed - {part.name for part in self.parts})
            return str(manifest.get("date") or latest), absent
        return latest, []


def find_snapshot(root: Path) -> Snapshot:
    """The works under `root`, which is a copy of the bucket or any folder on the way to them."""
    for tree in _TREES:
        works = root / tree
        for suffix in ("gz", "parquet"):
            if paths := sorted(works.glob(f"updated_date=*/part_*.{suffix}")):
                parts = tuple(
                    Part(number, f"{path.parent.name}/{path.name}", path.stat().st_size)
                    for number, path in enumerate(paths)
                )
                removals = [
                    *works.glob("deleted_ids.csv*"),
                    *works.glob("../merged_ids/works/*.csv*"),
                ]
                whole = (path for path in removals if path.suffix in (".csv", ".gz"))
                return Snapshot(works, parts, tuple(sorted(whole)))
    raise InputError(
        f"{root} holds no OpenAlex works (works/updated_date=*/part_*.gz or .parquet). "
        "See docs/openalex-aps.md for how to download them."
    )
