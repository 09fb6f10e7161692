"""From requests to points. Each distinct member is read once, into running sums."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from doc2lora_lab.methods.requests import Group, Request, batched
from doc2lora_lab.methods.stored_points import POINT, read_point, stored_point
from doc2lora_lab.models.points import unit_rows
from doc2lora_lab.models.protocols import Space
from doc2lora_lab.progress import Progress
from doc2lora_lab.store.agreement import distance
from doc2lora_lab.store.artefacts import Artefact, Store
from doc2lora_lab.store.locks import lock_missing
from doc2lora_lab.store.rechecks import Tolerance, recheck

STORED_FROM = 16
"""The sums of groups this large are kept, as several experiments decode the same node means."""

_SUMS_AT_ONCE = 128
_FIRST_BATCH, _LARGEST_BATCH = 16, 256
_NUMBERS_IN_A_BATCH = 2**26


class Points:
    """The points of one space at one token limit. `made_by` identifies both in the store."""

    def __init__(
        self,
        space: Space,
        max_tokens: int | None,
        store: Store,
        made_by: Mapping[str, Any],
        notes: Mapping[str, Any],
        tolerance: Tolerance,
    ) -> None:
        """`notes` go into manifests, and hold the digest of the `code` that is running."""
        self._space, self._max_tokens = space, max_tokens
        self._store, self._made_by = store, made_by
        self._notes, self._tolerance = notes, tolerance

    def recheck(self, requests: Iterable[Request]) -> None:
        """Check the stored sums that other code made, by adding up the smallest again."""
        groups = {self._artefact(group).key: group for group in _large(requests)}

        def agree(alike: list[Artefact]) -> bool:
            smallest = min((groups[artefact.key] for artefact in alike), key=len)
            ((_, again),) = running_sums(self._space, [smallest], self._max_tokens)
            apart = distance(self._read(smallest).numpy()[None], again.numpy()[None])
            return apart <= self._tolerance(self._artefact(smallest).manifest())

        artefacts = map(self._artefact, groups.values())
        recheck(self._store, artefacts, self._notes["code"], agree, "the means of groups")

    def are_those_of(self, request: Request, code: str | None) -> bool:
        """Whether the request's large sums are still those that this code would have read."""
        artefacts = map(self._artefact, _large([request]))
        return all(artefact.exists() and artefact.is_valid_for(code) for artefact in artefacts)

    def store_large(self, requests: Sequence[Request]) -> None:
        """Make the large sums of many requests together, since nodes share members."""
        self.recheck(requests)
        large = _large(requests)
        for wave in batched(large, _SUMS_AT_ONCE):
            with lock_missing(self._store, map(self._artefact, wave)) as keys:
                missing = [group for group in wave if self._artefact(group).key in keys]
                for group, point in running_sums(self._space, missing, self._max_tokens):
                    with self._artefact(group).create(rows=len(group), **self._notes) as folder:
                        np.save(folder / POINT, point.numpy())

    def of(self, requests: Sequence[Request]) -> Tensor:
        """One point per request. Their large sums must have been stored."""
        groups = _groups(requests)
        small = [group for group in groups if len(group) < STORED_FROM and not group.point]
        sums = {g.digest: point for g, point in running_sums(self._space, small, self._max_tokens)}
        sums |= {
            g.digest: torch.from_numpy(np.load(io.BytesIO(g.point))) for g in groups if g.point
        }
        sums |= {group.digest: self._read(group) for group in groups if group.digest not in sums}
        return torch.stack([_finished(request, sums) for request in requests])

    def _artefact(self, group: Group) -> Artefact:
        return stored_point(self._store, self._made_by, self._max_tokens, group.digest)

    def _read(self, group: Group) -> Tensor:
        return torch.from_numpy(read_point(self._artefact(group)))


def running_sums(
    space: Space, groups: Sequence[Group], max_tokens: int | None
) -> Iterator[tuple[Group, Tensor]]:
    """Each group's weighted sum, added up in float64, as soon as its last member has been read."""
    shares: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for index, group in enumerate(groups):
        # An empty group is zero times any text.
        for text, weight in zip(group.texts or ["."], group.weights or [0.0], strict=True):
            shares[text].append((index, weight))
    unread = Counter(index for share in shares.values() for index, _ in share)
    sums: dict[int, Tensor] = {}
    for text, point in _embedded(space, list(shares), max_tokens):
        for index, weight in shares[text]:
            if index not in sums:
                sums[index] = torch.zeros(point.shape, dtype=torch.float64)
            sums[index].add_(point, alpha=weight)
            unread[index] -= 1
            if not unread[index]:
                yield groups[index], sums.pop(index).float()


def _embedded(
    space: Space, texts: list[str], max_tokens: int | None
) -> Iterator[tuple[str, Tensor]]:
    progress = Progress("Reading members", len(texts)) if len(texts) > _LARGEST_BATCH else None
    start, size = 0, _FIRST_BATCH
    while batch := texts[start : start + size]:
        points = space.embed(batch, max_tokens)
        yield from zip(batch, points, strict=True)
        if progress:
            progress.advance(len(batch))
        # A point has from 64 numbers to several million, which only a first batch reveals.
        start += size
        size = max(1, min(_LARGEST_BATCH, _NUMBERS_IN_A_BATCH // points[0].numel()))


def _groups(requests: Iterable[Request]) -> list[Group]:
    groups = [group for r in requests for group in (r.members, r.match) if group is not None]
    return list({group.digest: group for group in groups}.values())


def _large(requests: Iterable[Request]) -> list[Group]:
    return [group for group in _groups(requests) if len(group) >= STORED_FROM]


def _finished(request: Request, sums: Mapping[str, Tensor]) -> Tensor:
    point = sums[request.members.digest]
    if request.norm == "rows":
        point = unit_rows(point)
    if request.norm == "unit" or request.match is not None:
        point = unit_rows(point.flatten()).reshape(point.shape)
    if request.match is not None:
        point = point * sums[request.match.digest].norm()
    return request.scale * point
