"""Answers the requests that the store lacks. With none to do, it loads no model.

In half precision a decode depends on its batch, and experiments share decodes and groups' sums.
Each therefore has one owner: the first job whose plan holds it. Whichever job needs it makes it
in the owner's batch, so it comes out the same in any order of the jobs.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from doc2lora_lab.errors import MissingRepliesError
from doc2lora_lab.methods.plans import Entry, read_requests
from doc2lora_lab.methods.requests import Generator
from doc2lora_lab.progress import Progress
from doc2lora_lab.runner.call_budget import CallBudget
from doc2lora_lab.runner.layout import STORE
from doc2lora_lab.runner.precisions import precision_in_run
from doc2lora_lab.settings.models.base import Model
from doc2lora_lab.settings.models.judges import MAX_CALLS
from doc2lora_lab.settings.models.methods import MethodSettings
from doc2lora_lab.settings.models.spaces import SpaceSettings
from doc2lora_lab.stages.answering import LoadedMethod, Task
from doc2lora_lab.stages.keys.generations import TEXT, generations_of, is_blank
from doc2lora_lab.stages.models import as_recorded, write_record
from doc2lora_lab.store.artefacts import Artefact
from doc2lora_lab.store.code import code_digest
from doc2lora_lab.store.files import write_json
from doc2lora_lab.store.locks import lock_missing
from doc2lora_lab.store.receipts import write_receipt
from doc2lora_lab.store.rechecks import recheck, unchecked

_Job = tuple[Path, str, int, int]
"""A plan, a method, and which of how many parts."""


def fetch(source: MethodSettings, record: Path, run: Path | None = None) -> None:
    assert isinstance(source, Model)
    write_record(source, record, partial(precision_in_run, run) if run else None)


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
    earlier: Sequence[tuple[Path, str, int]] = (),
    max_calls: int = MAX_CALLS,
) -> None:
    """A method is either a `space` or `standalone`.

    `earlier` has the plan, method and number of parts of the jobs before it with the same model.
    """
    asked = generations_of(plan, model, method, part, parts)
    artefacts, source = [artefact for _, artefact in asked], space or standalone
    assert isinstance(source, Model)
    budget = CallBudget(max_calls) if source.is_remote else None
    # An endpoint's answers cost money, so no edit of the code has them asked for again.
    code = None if budget else code_digest(__name__, source)
    for artefact in filter(is_blank, artefacts) if budget else ():
        artefact.discard()
    if (code and unchecked(artefacts, code)) or not all(a.exists() for a in artefacts):
        loaded = LoadedMethod(as_recorded(source, model), device, model, code)
        entries, needs = {a.key: entry for entry, a in asked}, f"{source.label} needs"

        def agree(alike: list[Artefact]) -> bool:
            return loaded.agrees(_tasks(plan, [(entries[a.key], a) for a in alike]))

        if code:
            recheck(STORE, artefacts, code, agree, f"the answers of {source.label}")
        missing = _tasks(plan, [(entry, a) for entry, a in asked if not a.exists()])
        if budget:
            budget.require(len(missing), needs)
        jobs = [(p, name, number, n) for p, name, n in earlier for number in range(n)]
        jobs += [(plan, method, number, parts) for number in range(part + 1)]
        wanted = {task.artefact.key for task in missing}
        progress = Progress(f"Generating {plan.name} with {source.label}", len(wanted))
        for tasks in _owners(jobs, model, missing, loaded):
            for generator, chunk in loaded.chunks(tasks):
                if count := sum(task.artefact.key in wanted for task in chunk):
                    with lock_missing(STORE, [task.artefact for task in chunk]) as keys:
                        if budget:
                            budget.spend(len(keys), needs)
                        _answer(
                            generator, [t for t in chunk if t.artefact.key in keys], loaded.notes
                        )
                    progress.advance(count)
    write_receipt(receipt, artefacts)


def _owners(
    jobs: Sequence[_Job], model: Path, missing: Sequence[Task], loaded: LoadedMethod
) -> list[list[Task]]:
    """For each job that owns a missing answer or a sum behind one, all that it owns, in order."""
    owned, seen = [], set[str]()
    for plan, method, part, parts in jobs:
        asked = generations_of(plan, model, method, part, parts)
        own = [(entry, artefact) for entry, artefact in asked if artefact.key not in seen]
        seen |= {artefact.key for _, artefact in own}
        owned.append((plan, own))
    wanted, sums = {task.artefact.key for task in missing}, loaded.stored_sums(missing)
    owners: list[list[Task]] = []
    # Backwards, because an owner's other sums may have a still earlier owner.
    for plan, own in reversed(owned):
        groups = {entry.parts.get(role) for entry, _ in own for role in ("members", "match")}
        if sums & groups or any(artefact.key in wanted for _, artefact in own):
            owners.insert(0, _tasks(plan, own))
            sums |= loaded.stored_sums(owners[0])
    return owners


def _tasks(plan: Path, asked: Sequence[tuple[Entry, Artefact]]) -> list[Task]:
    requests = read_requests(plan, [entry for entry, _ in asked])
    return [Task(r, a, entry.family) for r, (entry, a) in zip(requests, asked, strict=True)]


def _answer(generator: Generator, tasks: Sequence[Task], notes: dict[str, Any]) -> None:
    def store(task: Task, text: str) -> None:
        with task.artefact.create(rows=1, **notes) as folder:
            write_json(folder / TEXT, text)

    try:
        texts = generator.generate([task.request for task in tasks]) if tasks else []
        for task, text in zip(tasks, texts, strict=True):
            store(task, text)
    except MissingRepliesError as error:
        # The others have been paid for.
        for position, text in error.replies.items():
            store(tasks[position], text)
        raise
