"""What an audit says."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from doc2lora_lab.runner.runs import Job
from doc2lora_lab.runner.status import State

FORMAT = 1


@dataclass
class Item:
    """A file, or an artefact of the store."""

    path: Path
    group: str
    size: int = 0
    state: State = State.OK
    detail: str = ""
    harmless: bool = False
    """Whether it is an orphan of the workflow's own, which earlier settings would use again."""
    set_aside: list[Path] = field(default_factory=list)
    redo: list[Job] = field(default_factory=list)
    """The jobs that a repair makes run again, with all that rest on them."""
    affects: list[str] = field(default_factory=list)
    """The tables and figures that rest on it."""

    @property
    def is_finding(self) -> bool:
        return self.state != State.OK and not self.harmless

    def as_json(self) -> dict[str, Any]:
        return {
            "state": self.state,
            "path": self.path.as_posix(),
            "detail": self.detail,
            "bytes": self.size,
            "affects": self.affects,
        }


@dataclass
class Report:
    run: Path
    items: list[Item]
    notes: list[str] = field(default_factory=list)
    set_aside: list[Path] = field(default_factory=list)
    """Where a repair has put things."""

    @property
    def findings(self) -> list[Item]:
        return [item for item in self.items if item.is_finding]

    @property
    def unused(self) -> list[Item]:
        return [item for item in self.items if item.harmless]

    def totals(self) -> dict[str, dict[str, int]]:
        """By group, the number of items in each state and their `bytes`."""
        totals: dict[str, Counter[str]] = {}
        for item in sorted(self.items, key=lambda item: item.group):
            total = totals.setdefault(item.group, Counter(dict.fromkeys(State, 0)))
            total.update({item.state: 1, "bytes": item.size})
        return {group: dict(total) for group, total in totals.items()}

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "run": self.run.as_posix(),
            "ok": not self.findings,
            "totals": self.totals(),
            "findings": [item.as_json() for item in self.findings],
            "unused": [item.as_json() for item in self.unused],
            "notes": self.notes,
            "set_aside": [path.as_posix() for path in self.set_aside],
        }
