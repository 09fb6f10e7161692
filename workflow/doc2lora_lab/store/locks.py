"""Keeps jobs that run side by side from making the same artefact twice."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from doc2lora_lab.store.artefacts import Artefact, Store
from doc2lora_lab.store.leases import exclusive


@contextmanager
def lock_missing(store: Store, artefacts: Iterable[Artefact]) -> Iterator[set[str]]:
    """The keys that are still missing, after waiting for any job that is at work on them."""
    missing = {artefact.key: artefact for artefact in artefacts if not artefact.exists()}
    with exclusive(store.locks, *missing):
        yield {key for key, artefact in missing.items() if not artefact.exists()}
