"""One method's model, loaded as its requests call for it, and the batches that it answers."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from doc2lora_lab.errors import InputError
from doc2lora_lab.methods.requests import Generator, Request, batched
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.models.method_base import StandaloneMethod
from doc2lora_lab.stages.keys.generations import TEXT, made_by
from doc2lora_lab.stages.models import runtime, tolerance_of
from doc2lora_lab.store.agreement import TEXTS, same_texts, spread
from doc2lora_lab.store.artefacts import Artefact
from doc2lora_lab.store.files import digest_of, read_json

if TYPE_CHECKING:
    from doc2lora_lab.methods.generators import Decoder
    from doc2lora_lab.methods.points import Points

CHUNK = 128
"""How many requests are answered at once, and so the most that a kill can lose."""


class Task(NamedTuple):
    request: Request
    artefact: Artefact
    family: str


class LoadedMethod:
    """Loads the model that requests call for. A sweep changes a space's settings between them."""

    def __init__(self, source: Model, device: str, model: Path, code: str | None) -> None:
        self._source, self._device, self._model = source, device, model
        self.notes: dict[str, Any] = runtime(source, device) if source.uses_device else {}
        self.notes |= {"code": code} if code else {}
        self._tolerance = tolerance_of(source, device)
        self._loaded: dict[str, Any] = {}

    def chunks(self, tasks: Sequence[Task]) -> Iterator[tuple[Generator, list[Task]]]:
        groups = _by_variant(tasks)
        if sweep := self._sweep(groups):
            yield from ((sweep, chunk) for chunk in _chunks(chain(*groups)))
            return
        for alike in groups:
            generator = self._generator(alike)
            yield from ((generator, chunk) for chunk in _chunks(alike))

    def agrees(self, tasks: Sequence[Task]) -> bool:
        """Whether stored answers rest on points that still hold, and a few come out the same."""
        # A text may stay the same where its point has moved, so points are compared first.
        return self._points_hold(tasks) and self._writes_the_same(tasks)

    def stored_sums(self, tasks: Iterable[Task]) -> set[str]:
        """The digests of their groups that are large enough for a space to store their sums."""
        if isinstance(self._source, StandaloneMethod):
            return set()
        from doc2lora_lab.methods.points import STORED_FROM

        groups = (group for task in tasks for group in (task.request.members, task.request.match))
        return {group.digest for group in groups if group and len(group) >= STORED_FROM}

    def _points_hold(self, tasks: Sequence[Task]) -> bool:
        for alike in _by_variant(tasks):
            if large := [task for task in alike if self.stored_sums([task])]:
                points = self._points(large[0].request)
                points.recheck(task.request for task in large)
                if not all(points.are_those_of(t.request, t.artefact.code()) for t in large):
                    return False
        return True

    def _writes_the_same(self, tasks: Sequence[Task]) -> bool:
        def write(positions: Sequence[int]) -> list[str]:
            texts: dict[str, str] = {}
            for generator, chunk in self.chunks([sample[position] for position in positions]):
                answers = generator.generate([task.request for task in chunk])
                # Where several answers are right, the stored one stands.
                is_right = getattr(generator, "could_answer", lambda *_: False)
                for task, answer in zip(chunk, answers, strict=True):
                    kept = read_json(task.artefact.folder / TEXT)
                    texts[task.artefact.key] = kept if is_right(task.request, kept) else answer
            return [texts[sample[position].artefact.key] for position in positions]

        sample = _sample(tasks)
        for task in sample:
            task.artefact.require_sound()
        stored = [read_json(task.artefact.folder / TEXT) for task in sample]
        return same_texts(
            stored, write, max(self._tolerance(t.artefact.manifest()) for t in sample)
        )

    def _generator(self, alike: Sequence[Task]) -> Generator:
        if isinstance(self._source, StandaloneMethod):
            return self._load({})
        return self._decoder(alike)

    def _sweep(self, groups: Sequence[Sequence[Task]]) -> Generator | None:
        """One generator for all the groups, if the space can decode its variants together."""
        if len(groups) < 2 or isinstance(self._source, StandaloneMethod):
            return None
        from doc2lora_lab.methods.generators import Sweep
        from doc2lora_lab.models.protocols import SweptSpace

        if not isinstance(self._load(groups[0][0].request.options), SweptSpace):
            return None
        return Sweep({alike[0].request.variant: self._decoder(alike) for alike in groups})

    def _decoder(self, alike: Sequence[Task]) -> "Decoder":
        from doc2lora_lab.methods.generators import Decoder

        requests = [task.request for task in alike]
        points = self._points(requests[0])
        points.store_large(requests)
        return Decoder(self._load(requests[0].options), points)

    def _points(self, request: Request) -> "Points":
        from doc2lora_lab.methods.points import Points
        from doc2lora_lab.models.protocols import DecodableSpace

        if not isinstance(space := self._load(request.options), DecodableSpace):
            raise InputError(
                f"{self._source.label} has no `decode`, so no method can be built on it."
            )
        maker = made_by(self._model) | {"options": dict(request.options)}
        return Points(space, request.max_tokens, STORE, maker, self.notes, self._tolerance)

    def _load(self, options: Mapping[str, Any]) -> Any:
        if (key := digest_of(dict(options))) not in self._loaded:
            settings: Any = self._source.model_copy(update=options)
            # The last variant goes only now, so that this one takes over its language model.
            self._loaded = {key: settings.load(self._device)}
        return self._loaded[key]


def _sample(tasks: Sequence[Task]) -> list[Task]:
    """Two of each kind at least: each takes its own way in the code, and one may part by chance."""
    kinds = defaultdict(list)
    for task in tasks:
        parts = task.request.key_parts()
        manner = [parts.get(name) for name in ("options", "norm", "message", "max_new_tokens")]
        kinds[digest_of([manner, sorted(parts), parts["scale"] == 1])].append(task)
    return [
        alike[position]
        for alike in kinds.values()
        for position in spread(
            [sum(map(len, task.request.members.texts)) for task in alike],
            max(2, math.ceil(TEXTS / len(kinds))),
        )
    ]


def _by_variant(tasks: Sequence[Task]) -> list[list[Task]]:
    groups = defaultdict(list)
    for task in tasks:
        groups[task.request.variant].append(task)
    return list(groups.values())


def _chunks(tasks: Iterable[Task]) -> Iterator[list[Task]]:
    """Tasks with one token budget. A family that fits is kept together, to read its texts once."""
    budgets: dict[int, dict[tuple[str, str], list[Task]]] = defaultdict(lambda: defaultdict(list))
    for task in tasks:
        budgets[task.request.max_new_tokens][task.request.variant, task.family].append(task)
    for families in budgets.values():
        chunk: list[Task] = []
        for piece in (piece for family in families.values() for piece in batched(family, CHUNK)):
            if len(chunk) + len(piece) > CHUNK:
                yield chunk
                chunk = []
            chunk += piece
        yield chunk
