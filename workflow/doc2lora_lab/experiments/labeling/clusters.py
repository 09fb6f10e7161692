"""From a node to the request for its label."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.labeling.members import Membership, Vectors, draw, most_central
from doc2lora_lab.experiments.labeling.nodes import Node
from doc2lora_lab.experiments.requests import Group, Paper, Request, Usage


@dataclass
class Clusters:
    """A hierarchy's nodes in one corpus. Every method starts from the same sample of a node."""

    membership: Membership
    papers: Callable[[Sequence[str]], list[Paper]]
    sample: int
    seed: int = 0
    central_among: str = "sample"
    min_group: int = 1
    vectors: Vectors | None = None
    """The space in which central members are picked."""
    _levels: dict[tuple[Usage, int], dict[str, Group]] = field(default_factory=dict, init=False)

    def label_requests(self, usage: Usage, nodes: Sequence[Node]) -> Iterator[tuple[Node, Request]]:
        """Each node that has papers, with its request."""
        for node in nodes:
            level = self._level(usage, node.depth) if usage.contrasts else {}
            if members := level.get(node.code) or self._group(usage, self.membership.of(node)):
                yield node, usage.request(members, node.code, list(level.values()))

    def _level(self, usage: Usage, depth: int) -> dict[str, Group]:
        if (usage, depth) not in self._levels:
            groups = self.membership.groups(depth, self.min_group)
            self._levels[usage, depth] = {c: self._group(usage, ids) for c, ids in groups.items()}
        return self._levels[usage, depth]

    def _group(self, usage: Usage, ids: np.ndarray) -> Group:
        return usage.group(self.papers(list(self._pick(usage, ids)))) if len(ids) else Group()

    def _pick(self, usage: Usage, ids: np.ndarray) -> np.ndarray:
        sample = draw(ids, self.sample, self.seed)
        size = min(usage.members or self.sample, self.sample)
        if usage.pick == "random":
            return sample[:size]
        if self.vectors is None:
            raise InputError(
                f"{usage.label} reads a node's most central papers. "
                "Set `reference_space` to the space in which to find them."
            )
        return most_central(sample if self.central_among == "sample" else ids, size, self.vectors)
