"""A topic hierarchy, flattened into the nodes that are labelled."""

from dataclasses import dataclass
from typing import Literal

ROOT = "root"

Role = Literal["scored", "extra", "context"]
"""`extra` nodes join the controls but not the round robin. `context` nodes are only measured."""
References = Literal["own", "published"]


@dataclass(frozen=True)
class Node:
    code: str
    name: str
    published_name: str
    """The name that published labels were scored against."""
    parent: str | None
    depth: int
    topics: tuple[str, ...]
    """Its own topics and its descendants', case-folded. The root has none and holds every paper."""
    role: Role = "scored"
    inferred: bool = False
    """Whether it is a guess that these topics are the published node's."""

    def reference(self, references: References) -> str:
        return self.name if references == "own" else self.published_name

    @property
    def title(self) -> str:
        """Unique, for the row of a table."""
        return self.name if self.code in (self.name, ROOT) else f"{self.code} {self.name}"


@dataclass(frozen=True)
class Hierarchy:
    nodes: tuple[Node, ...] = ()
    """The root first, and every node before its descendants. Empty if a config gives none."""
    levels: tuple[str, ...] = ()
    """The name of each depth, from the root's."""
    scheme: str = ""
    by_prefix: bool = False
    primary_only: bool = False
    note: str = ""

    def scored(self) -> list[Node]:
        """The scored nodes, sorted by level and code as the paper resamples them."""
        scored = [node for node in self.nodes if node.role == "scored"]
        return sorted(scored, key=lambda node: (node.depth, node.code))

    def scored_names(self) -> list[str]:
        """All that a label may be compared with."""
        return sorted({name for node in self.scored() for name in (node.name, node.published_name)})

    def labelled(self) -> list[Node]:
        """The scored nodes, then the extra ones: the 30 of the paper's Tables 5 and 6."""
        return self.scored() + [node for node in self.nodes if node.role == "extra"]

    def at(self, depth: int) -> list[Node]:
        return [node for node in self.nodes if node.depth == depth]

    def notes(self) -> list[str]:
        """What must be said under any table of these nodes."""
        inferred = ", ".join(node.code for node in self.nodes if node.inferred)
        marked = f"Which topics make up nodes {inferred} is inferred." if inferred else ""
        return [note for note in (self.note, marked) if note]
