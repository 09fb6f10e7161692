"""Where the files of an OpenAlex snapshot lie. This is read while the DAG is planned."""

import json
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from doc2lora_lab.corpora.openalex.storage import DISK, S3, Storage
from doc2lora_lab.errors import InputError
from doc2lora_lab.store.files import digest_of, read_json

# Raise this for an edit that changes too few of a scan's rows for a sample to show.
SCAN_VERSION = 1

# A copy of the whole bucket holds several trees. The first that has parts is the only one read.
# From the bucket itself Parquet comes first, because only some of its columns need be fetched.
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


class ChangedError(InputError):
    """The files are no longer those that were listed."""


class Snapshot(NamedTuple):
    """The files as they were when they were listed."""

    storage: Storage
    works: Path
    parts: tuple[Part, ...]
    """Oldest partition first."""
    removals: tuple[tuple[Path, int], ...]
    """Lists of deleted or merged works, with their sizes."""
    date: str
    """The manifest's, or else the last partition's."""
    listed: dict[str, int | None] | None
    """The size of each part by the manifest, if there is one."""

    def __str__(self) -> str:
        return self.storage.show(self.works)

    def fingerprint(self) -> str:
        """Changes with the names and sizes of the files, not with their folder or their times."""
        removals = [(path.name, size) for path, size in self.removals]
        return digest_of([SCAN_VERSION, self.parts, removals])[:12]

    def share(self, job: int, jobs: int) -> list[Part]:
        """The parts that one of several jobs scans, dealt by size so that they finish together."""
        return sorted(sorted(self.parts, key=lambda part: -part.size)[job::jobs])

    def absent(self) -> list[str]:
        """The parts that the manifest lists in vain."""
        return sorted({*(self.listed or ())} - {part.name for part in self.parts})

    def require_whole(self) -> None:
        """Refuse a snapshot that lacks a part of its manifest, or holds one of another size."""
        sample = "or set `openalex: {sample: true}` if a sample is meant"
        wait = self.storage.in_bucket and "A release may be under way, so try again in some hours"
        if (listed := self.listed) is None:
            raise InputError(
                f"{self} has no manifest, so nothing shows that it is complete. "
                f"{wait or 'Download manifest.json with the parts'}, {sample}."
            )
        unlike = [name for _, name, size in self.parts if listed.get(name) not in (None, size)]
        if faults := [
            f"{len(names):,} {fault} (such as {names[0]})"
            for fault, names in {"absent": self.absent(), "of another size": unlike}.items()
            if names
        ]:
            raise InputError(
                f"{self} is incomplete. Its manifest lists {len(listed):,} parts, with "
                f"{' and '.join(faults)}. {wait or 'Run the download again to finish it'}, "
                f"{sample}."
            )

    def require_unchanged(self) -> None:
        now = _list(self.storage, self.works)
        if now and (now.fingerprint(), now.date) == (self.fingerprint(), self.date):
            return
        if not self.storage.in_bucket:
            raise ChangedError(
                f"{self} changed during the run. Let its download end, and run again."
            )
        raise ChangedError(
            f"{self} no longer holds the release of {self.date}, which this run began with"
            f"{f', but that of {now.date}' if now and now.date != self.date else ''}. Two releases "
            "cannot be mixed. To start again from the new one, delete openalex/release.json in the "
            f"run's folder, and results/openalex/{self.fingerprint()} if no other run needs it."
        )

    def record(self) -> dict[str, Any]:
        """The listing as JSON, for `read_snapshot` to read back."""
        removals = [(path.as_posix(), size) for path, size in self.removals]
        return self._asdict() | {"works": self.works.as_posix(), "removals": removals}


def read_snapshot(release: Path) -> Snapshot:
    """From the file in which a run keeps its listing."""
    kept = read_json(release)["snapshot"]
    return Snapshot(
        Storage(*kept["storage"]),
        Path(kept["works"]),
        tuple(map(Part._make, kept["parts"])),
        tuple((Path(path), size) for path, size in kept["removals"]),
        kept["date"],
        kept["listed"],
    )


def find_snapshot(root: Path | str, endpoint: str | None = None) -> Snapshot:
    """The works under `root`: the bucket, a copy of it, or any folder on the way to them."""
    storage, trees = DISK, list(_TREES)
    if str(root).startswith(S3):
        storage, trees = Storage(True, endpoint), sorted(trees, key=lambda t: "parquet" not in t)
    for tree in trees:
        if snapshot := _list(storage, Path(str(root).removeprefix(S3), tree)):
            return snapshot
    raise InputError(
        f"{root} holds no OpenAlex works (works/updated_date=*/part_*.gz or .parquet). "
        "See docs/reference/openalex-aps.md for how to get them."
    )


def _list(storage: Storage, works: Path) -> Snapshot | None:
    top = {entry.base_name: entry.size for entry in storage.entries(works)}
    if not any(name.startswith("updated_date=") for name in top):
        return None
    below = sorted((Path(entry.path), entry.size) for entry in storage.entries(works, True))
    folder = works if storage.in_bucket else works.absolute()
    named = [(path.relative_to(folder).as_posix(), size) for path, size in below]
    for pattern in ("updated_date=*/part_*.gz", "updated_date=*/part_*.parquet"):
        if found := [(name, size) for name, size in named if fnmatchcase(name, pattern)]:
            break
    else:
        return None
    # The old layout keeps its merged works beside the works. A bucket knows no `..`.
    merged = (works.parent if storage.in_bucket else works / "..") / "merged_ids/works"
    removals = [
        *((works / name, size) for name, size in top.items() if name.startswith("deleted_ids.csv")),
        *((merged / e.base_name, e.size) for e in storage.entries(merged) if ".csv" in e.base_name),
    ]
    manifest = next((works / name for name in ("manifest.json", "manifest") if name in top), None)
    date, listed = _read_manifest(storage, manifest) if manifest else (None, None)
    return Snapshot(
        storage,
        works,
        tuple(Part(number, name, size) for number, (name, size) in enumerate(found)),
        tuple(sorted(entry for entry in removals if entry[0].suffix in (".csv", ".gz"))),
        str(date or found[-1][0].partition("=")[2].partition("/")[0]),
        listed,
    )


def _read_manifest(storage: Storage, path: Path) -> tuple[str | None, dict[str, int | None]]:
    """Its date, and the size of each part by name."""
    try:
        with storage.open(path) as file:
            manifest = json.loads(file.read())
        entries = manifest["files" if "files" in manifest else "entries"]
        names = ["/".join(entry["url"].split("/")[-2:]) for entry in entries]
        sizes = [entry.get("meta", {}).get("content_length") for entry in entries]
        return manifest.get("date"), dict(zip(names, sizes, strict=True))
    except OSError as error:
        raise storage.unreadable(path, error) from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        advice = "" if storage.in_bucket else " Download it again."
        raise InputError(f"{storage.show(path)} is not an OpenAlex manifest.{advice}") from None
