"""What a reader read, what it dropped and why, and where each bad record is."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from doc2lora_lab.store.files import atomic

_REJECTED = pa.schema(dict.fromkeys(["stage", "reason", "file", "location"], pa.string()))


class Funnel:
    """Counts by stage, in the order the stages first appear. What is not dropped is kept."""

    def __init__(self) -> None:
        self._read: Counter[str] = Counter()
        self._dropped: Counter[tuple[str, str]] = Counter()
        self._rejected: list[tuple[str, str, str, str]] = []

    def read(self, stage: str, count: int = 1) -> None:
        self._read[stage] += count

    def drop(self, stage: str, reason: str, count: int = 1) -> None:
        """Count sound records that an inclusion rule leaves out."""
        self.read(stage, 0)
        self._dropped[stage, reason] += count

    def reject(self, stage: str, reason: str, file: str, location: str) -> None:
        """Drop one bad record, found in `file` (a name, not a path) at a line or under an id."""
        self.reject_all(stage, reason, file, [location])

    def reject_all(self, stage: str, reason: str, file: str, locations: Iterable[str]) -> None:
        rejected = [(stage, reason, file, location) for location in locations]
        self.drop(stage, reason, len(rejected))
        self._rejected += rejected

    def merge(self, other: "Funnel") -> None:
        """Add the counts and locations of another job."""
        self._read.update(other._read)
        self._dropped.update(other._dropped)
        self._rejected += other._rejected

    def stages(self) -> list[dict[str, Any]]:
        """The counts as `corpus.json` holds them."""
        stages = []
        for stage, read in self._read.items():
            dropped = {
                reason: count
                for (where, reason), count in sorted(self._dropped.items())
                if where == stage and count
            }
            kept = read - sum(dropped.values())
            stages.append({"stage": stage, "read": read, "dropped": dropped, "kept": kept})
        return stages

    def rejected(self) -> list[dict[str, str]]:
        return [dict(zip(_REJECTED.names, row, strict=True)) for row in self._rejected]

    def losses(self) -> str:
        """Every reason for a drop in one line, to explain why nothing is left."""
        return "; ".join(
            f"{stage}: {count:,} {reason}"
            for (stage, reason), count in self._dropped.items()
            if count
        )

    def save(self, path: Path) -> None:
        """Write the locations as a Parquet table, with the counts in its metadata."""
        schema = _REJECTED.with_metadata({"funnel": json.dumps(self.stages())})
        with atomic(path) as temporary:
            pq.write_table(pa.Table.from_pylist(self.rejected(), schema), temporary)

    @classmethod
    def load(cls, path: Path) -> "Funnel":
        table = pq.read_table(path)
        funnel = cls()
        for stage in json.loads(table.schema.metadata[b"funnel"]):
            funnel.read(stage["stage"], stage["read"])
            for reason, count in stage["dropped"].items():
                funnel.drop(stage["stage"], reason, count)
        funnel._rejected = list(zip(*table.to_pydict().values(), strict=True))
        return funnel
