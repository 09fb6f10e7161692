"""Answers the requests that the store lacks. With none to do, it loads no model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from doc2lora_lab.errors import InputError
from doc2lora_lab.methods.plans import read_requests
from doc2lora_lab.methods.requests import Generator, Request, batched
from doc2lora_lab.progress import Progress
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.settings.models.method_base import StandaloneMethod
from doc2lora_lab.settings.models.methods import MethodSettings
from doc2lora_lab.settings.models.spaces import Model, SpaceSettings
from doc2lora_lab.stages.generation_keys import TEXT, generations_of, is_blank, made_by
from doc2lora_lab.stages.models import require_unchanged, runtime, write_record
from doc2lora_lab.store.artefacts import Artefact
from doc2lora_lab.store.files import digest_of, write_json
from doc2lora_lab.store.locks import lock_missing
from doc2lora_lab.store.receipts import write_receipt

_CHUNK = 128
"""How many requests are answered at once, and so the most that a kill can lose."""


class _Task(NamedTuple):
    request: Request
    artefact: Artefact
    family: str


def fetch(source: MethodSettings, record: Path) -> None:
    assert isinstance(source, Model)
    write_record(source, record)


def generate(
    method: str,
    part: int,
    parts: int,
    device: str,
    plan: Path,
    model: Path,
    receipt: Path,
    space: SpaceSettings | None = None,
    standalone: MethodSettings | None = None,
) -> None:
    """A method is either a `space` or `standalone`."""
    jobs = generations_of(plan, model, method, part, parts)
    if isinstance(standalone, StandaloneMethod) and standalone.is_remote:
        for artefact in filter(is_blank, (artefact for _, artefact in jobs)):
            artefact.discard()
    if missing := [(entry, artefact) for entry, artefact in jobs if not artefact.exists()]:
        source = space or standalone
        assert isinstance(source, Model)
        require_unchanged(source, model)
        notes = runtime(getattr(source, "chat", source), device) if source.uses_device else {}
        requests = read_requests(plan, [entry for entry, _ in missing])
        tasks = [_Task(r, a, entry.family) for r, (entry, a) in zip(requests, missing, strict=True)]
        progress = Progress(f"Generating {plan.name} with {source.label}", len(tasks))
        loaded = source.load(device) if isinstance(source, StandaloneMethod) else None
        for alike in _grouped(tasks):
            generator = loaded or _decoder(source, device, model, [task.request for task in alike])
            for chunk in _chunks(alike):
                _answer(generator, chunk, notes)
                progress.advance(len(chunk))
    write_receipt(receipt, [artefact for _, artefact in jobs])


def _decoder(settings: Model, device: str, model: Path, requests: Sequence[Request]) -> Generator:
    from doc2lora_lab.methods.generators import Decoder
    from doc2lora_lab.methods.points import Points
    from doc2lora_lab.models.protocols import DecodableSpace

    options, max_tokens = dict(requests[0].options), requests[0].max_tokens
    space = settings.model_copy(update=options).load(device)  # type: ignore[attr-defined]
    if not isinstance(space, DecodableSpace):
        raise InputError(f"{settings.label} has no `decode`, so no method can be built on it.")
    points = Points(space, max_tokens, STORE, made_by(model) | {"options": options})
    points.store_large(requests)
    return Decoder(space, points)


def _answer(generator: Generator, chunk: Sequence[_Task], notes: dict[str, str]) -> None:
    with lock_missing(STORE, [task.artefact for task in chunk]) as keys:
        if tasks := [task for task in chunk if task.artefact.key in keys]:
            texts = generator.generate([task.request for task in tasks])
            for task, text in zip(tasks, texts, strict=True):
                with task.artefact.create(rows=1, **notes) as folder:
                    write_json(folder / TEXT, text)


def _grouped(tasks: Sequence[_Task]) -> list[list[_Task]]:
    """Tasks that read their members in the same way."""
    groups = defaultdict(list)
    for task in tasks:
        groups[digest_of([dict(task.request.options), task.request.max_tokens])].append(task)
    return list(groups.values())


def _chunks(tasks: Sequence[_Task]) -> Iterator[list[_Task]]:
    """Tasks with one token budget. A family that fits is kept together, to read its texts once."""
    budgets: dict[int, dict[str, list[_Task]]] = defaultdict(lambda: defaultdict(list))
    for task in tasks:
        budgets[task.request.max_new_tokens][task.family].append(task)
    for families in budgets.values():
        chunk: list[_Task] = []
        for piece in (piece for family in families.values() for piece in batched(family, _CHUNK)):
            if len(chunk) + len(piece) > _CHUNK:
                yield chunk
                chunk = []
            chunk += piece
        yield chunk
