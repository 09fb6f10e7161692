"""Keeps jobs that run side by side from making the same artefact twice."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock

from doc2lora_lab.store.artefacts import Artefact, Store


@contextmanager
def lock_missing(store: Store, artefacts: Iterable[Artefact]) -> Iterator[set[str]]:
    """The keys that are still missing, after waiting for any job that is at work on them.

    The system releases the locks of a killed job.
    """
    missing = {artefact.key: artefact for artefact in artefacts if not artefact.exists()}
    files = {key: store.root / "locks" / key for key in missing}
    with ExitStack() as locks:
        # In one order for all, so that no two jobs wait for each other.
        for key in sorted(missing):
            locks.enter_context(FileLock(files[key]))
        yield {key for key, artefact in missing.items() if not artefact.exists()}
    for key, artefact in missing.items():
        # Whoever still waits on this lock will find the artefact made.
        if artefact.exists():
            files[key].unlink(missing_ok=True)
