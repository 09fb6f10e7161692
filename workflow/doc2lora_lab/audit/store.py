"""Everything in the store, and whether it is what the run's receipts name."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from doc2lora_lab.audit.artefacts import Checked, check_artefact
from doc2lora_lab.audit.files import stray
from doc2lora_lab.audit.reading import in_parallel, size_of
from doc2lora_lab.audit.report import Item
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.runner.runs import Job, Run
from doc2lora_lab.runner.status import State
from doc2lora_lab.store.artefacts import MANIFEST
from doc2lora_lab.store.earlier_keys import without_precision
from doc2lora_lab.store.files import digest_of
from doc2lora_lab.store.journals import HEADER, Journal, checksum_of

Entry = dict[str, Any]
"""What a receipt says of an artefact or a journal."""

KEY = "[0-9a-f]" * 64
UNFINISHED = "unfinished"
_UNUSED = "no run refers to it"


def folder_of(entry: Entry) -> Path:
    return STORE.root / entry["kind"] / entry["key"]


def entries_of(job: Job) -> list[Entry]:
    # A judge that abstains from every question has no journal.
    journals = [entry for entry in job.receipt["journals"] if entry["entries"]]
    return [*job.receipt["artefacts"], *journals]


class StoreCheck:
    """Checks the store into `items`, by folder. `manifests` has those of undamaged artefacts."""

    def __init__(self, run: Run, jobs: Collection[Job]) -> None:
        self._claims: dict[Path, list[tuple[Job, Entry]]] = defaultdict(list)
        for job in jobs:
            for entry in entries_of(job):
                self._claims[folder_of(entry)].append((job, entry))
        self.items: dict[Path, Item] = {}
        self.manifests: dict[Path, dict[str, Any]] = {}

        sizes = {folder: size_of([folder]) for folder in self._walk()}
        journals = {folder for folder in sizes if _is_journal(folder)}
        artefacts = {folder: size for folder, size in sizes.items() if folder not in journals}
        for folder, checked in in_parallel("Checking the store", check_artefact, artefacts).items():
            self._judge_artefact(self._add(folder, sizes[folder]), checked)
        for folder in sorted(journals):
            self._judge_journal(self._add(folder, sizes[folder]))
        for folder in sorted(self._claims.keys() - sizes.keys()):
            item = self._add(folder, 0)
            item.state, item.detail = State.MISSING, "a receipt names it"

        used = {folder_of(e) for other in run.beside() for j in other.jobs for e in entries_of(j)}
        used |= self._claims.keys()
        parts = {folder: manifest["parts"] for folder, manifest in self.manifests.items()}
        for folder in sizes.keys() - used - set(points_behind(used, parts)):
            if (item := self.items[folder]).state == State.OK:
                item.state, item.detail, item.harmless = State.ORPHANED, _UNUSED, True

    def _walk(self) -> Iterator[Path]:
        """The folders of artefacts and journals. Whatever else is there becomes an item."""
        for kind in sorted(STORE.root.glob("[!.]*")):
            if kind.is_file():
                self.items[kind] = stray(kind, STORE.root.name)
            for path in sorted(kind.iterdir()) if kind.is_dir() and kind != STORE.locks else ():
                if kind.name == UNFINISHED or path.name.startswith(".partial-"):
                    item = self._add(path, size_of([path]))
                    item.state, item.harmless = State.ORPHANED, True
                    item.detail = "a job is at work on it, or was killed"
                elif path.is_dir() and path.match(KEY):
                    yield path
                elif not path.name.startswith("."):
                    self.items[path] = stray(path, _group(path))

    def _add(self, folder: Path, size: int) -> Item:
        users = [job for job, _ in self._claims.get(folder, [])]
        return self.items.setdefault(folder, Item(folder, _group(folder), size, redo=users))

    def _judge_artefact(self, item: Item, checked: Checked) -> None:
        if checked.fault:
            item.state, item.detail, item.set_aside = State.CORRUPT, checked.fault, [item.path]
            return
        self.manifests[item.path] = checked.manifest
        self._add_strays(item.path, {MANIFEST, *checked.manifest["files"]})
        claims = self._claims.get(item.path, [])
        if behind := [job for job, entry in claims if entry["checksum"] != checked.checksum]:
            item.state, item.redo = State.STALE, behind
            item.detail = "it has been made again since this run's receipt was written"

    def _judge_journal(self, item: Item) -> None:
        journal = Journal.at(STORE, item.path.parent.name, item.path.name)
        values, damaged = journal.read()
        self._add_strays(item.path, {HEADER, *(path.name for path in item.path.glob("*.jsonl"))})
        short = [
            job
            for job, entry in self._claims.get(item.path, [])
            if checksum_of(values, entry["entries"]) != entry["checksum"]
        ]
        files = list(dict.fromkeys(Path(line.rpartition(":")[0]) for line in damaged))
        # If a repair has set the header aside, the next job that uses the journal writes it.
        if (item.redo or (item.path / HEADER).exists()) and not journal.has_sound_header():
            item.state, item.detail = State.CORRUPT, "its header is missing or damaged"
            item.set_aside = [*files, item.path / HEADER]
        elif damaged:
            item.state, item.set_aside, item.redo = State.CORRUPT, files, short
            item.detail = (
                f"{len(damaged):,} of its lines are damaged, first {Path(damaged[0]).name}"
            )
        elif short:
            item.state, item.detail, item.redo = State.MISSING, "it has lost entries", short

    def _add_strays(self, folder: Path, expected: Collection[str]) -> None:
        for path in folder.iterdir():
            if path.name not in expected and not path.name.startswith("."):
                self.items[path] = stray(path, _group(folder))


def points_behind(used: Iterable[Path], parts: Mapping[Path, dict[str, Any]]) -> Iterator[Path]:
    """The stored points behind the generations in use. No receipt names them."""
    wanted = {
        _point_of(own["model"], own["request"].get(role))
        for folder in used
        if "request" in (own := parts.get(folder, {}))
        for role in ("members", "match")
    }
    for folder, own in parts.items():
        if "members" in own and _point_of(own["model"], own["members"]) in wanted:
            yield folder


def _point_of(model: Mapping[str, Any], members: str | None) -> str:
    """A digest of the point without its precision, which an earlier release's key may lack."""
    return digest_of([without_precision(model)[0], members])


def _is_journal(folder: Path) -> bool:
    return (folder / HEADER).exists() or any(folder.glob("*.jsonl"))


def _group(folder: Path) -> str:
    return f"{STORE.root.name}/{folder.parent.name}"
