"""From a node to the request for its label."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from doc2lora_lab.corpora.hierarchy import Node
from doc2lora_lab.errors import InputError
from doc2lora_lab.experiments.shared.chosen import CENTRAL, Chosen
from doc2lora_lab.experiments.shared.nodes.members import Membership, Vectors, draw, most_central
from doc2lora_lab.methods.requests import MEANS, Group, Paper, Request, RequestBuilder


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
    licensed: bool = False
    _levels: dict[tuple[RequestBuilder, int], dict[str, Group]] = field(
        default_factory=dict, init=False
    )

    def label_requests(
        self, builder: RequestBuilder, nodes: Sequence[Node]
    ) -> Iterator[tuple[Node, Request]]:
        """Each node that has papers, with its request."""
        for node in nodes:
            level = self._level(builder, node.depth) if builder.contrasts else {}
            if members := level.get(node.code) or self._group(builder, self.membership.of(node)):
                yield node, builder.request(members, node.code, list(level.values()))

    def notes(self, builders: Iterable[RequestBuilder]) -> dict[str, Any]:
        """The notes to write into the plan of these methods' requests."""
        return {"licensed": self.licensed}

    def _level(self, builder: RequestBuilder, depth: int) -> dict[str, Group]:
        if (builder, depth) not in self._levels:
            groups = self.membership.groups(depth, self.min_group)
            self._levels[builder, depth] = {
                c: self._group(builder, ids) for c, ids in groups.items()
            }
        return self._levels[builder, depth]

    def _group(self, builder: RequestBuilder, ids: np.ndarray) -> Group:
        return builder.group(self.papers(list(self._pick(builder, ids)))) if len(ids) else Group()

    def _pick(self, builder: RequestBuilder, ids: np.ndarray) -> np.ndarray:
        sample = draw(ids, self.sample, self.seed)
        size = min(builder.members or self.sample, self.sample)
        if builder.pick == "random":
            return sample[:size]
        if self.vectors is None:
            raise InputError(
                f"{builder.label} reads a node's most central papers. "
                "Set `reference_space` to the space in which to find them."
            )
        return most_central(sample if self.central_among == "sample" else ids, size, self.vectors)


@dataclass(kw_only=True)
class ChosenClusters(Clusters):
    """The clusters of a corpus that brings each node's central papers, mean point and labels."""

    chosen: Chosen
    means: Mapping[str, bytes]

    def label_requests(
        self, builder: RequestBuilder, nodes: Sequence[Node]
    ) -> Iterator[tuple[Node, Request]]:
        labels = self.chosen.labels.get(builder.given, {})
        for node in nodes:
            if builder.given == MEANS and node.code in self.means:
                yield node, builder.request(Group(point=self.means[node.code]))
            elif node.code in labels:
                yield node, builder.request(Group(), message=labels[node.code])
            elif not builder.given and (ids := self.chosen.central.get(node.code)):
                yield node, builder.request(builder.group(self.papers(ids[: builder.members])))

    def notes(self, builders: Iterable[RequestBuilder]) -> dict[str, Any]:
        gaps = [
            f"the node labels of {builder.label} ({reason})"
            for builder in builders
            for reason in self.chosen.gaps.get(builder.given or CENTRAL, [])
        ]
        return {"licensed": self.licensed, "not_run": gaps}
