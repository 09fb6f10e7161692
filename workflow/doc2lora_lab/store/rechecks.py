"""Before results of other code are reused, a few of their rows are computed again.

Code is in no key, since a tidied function must not cost days of GPU work. Results whose rows come
out equal are accepted for the new code. The others are set aside, and so are made again.
"""

import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from doc2lora_lab.progress import say
from doc2lora_lab.store.artefacts import Artefact, DamageError, Store
from doc2lora_lab.store.leases import exclusive

Tolerance = Callable[[Mapping[str, Any]], float]
"""Given a stored result's manifest, how far rounding may move it when it is computed again."""


def unchecked(artefacts: Iterable[Artefact], code: str) -> list[Artefact]:
    """The stored artefacts that this code has neither made nor been accepted for."""
    found = []
    for artefact in artefacts:
        # A damaged artefact is reported later, by the job that reads it.
        with suppress(DamageError):
            if artefact.exists() and not artefact.is_valid_for(code):
                found.append(artefact)
    return found


def recheck(
    store: Store,
    artefacts: Iterable[Artefact],
    code: str,
    agree: Callable[[list[Artefact]], bool],
    what: str,
) -> None:
    """Accepts or sets aside the unchecked ones. `agree` samples a group made by the same code."""
    if not (doubted := unchecked({a.key: a for a in artefacts}.values(), code)):
        return
    # Jobs share artefacts, and one must not move what another is reading.
    with exclusive(store.locks, f"recheck-{doubted[0].kind}-{code}"):
        by_code = defaultdict(list)
        for artefact in unchecked(doubted, code):
            by_code[artefact.code()].append(artefact)
        for alike in by_code.values():
            if agree(alike):
                for artefact in alike:
                    artefact.accept(code)
                say_accepted(what)
            else:
                set_aside(store, [artefact.folder for artefact in alike], what)


def say_accepted(what: str) -> None:
    say(f"The code behind {what} has changed, but a sample came out the same, so all is kept.")


def set_aside(store: Store, folders: Sequence[Path], what: str) -> None:
    """Move stale artefacts or journals out of the store."""
    place = new_place_aside(store)
    for folder in folders:
        target = place / folder.relative_to(store.root.parent)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder, target)
    say(
        f"Warning: the code behind {what} has changed and now gives other results, so the stored "
        f"ones are set aside in {place}, to be made again."
    )


def new_place_aside(store: Store) -> Path:
    """An empty folder beside the store, named by the time."""
    (parent := store.root.with_name("set-aside")).mkdir(exist_ok=True)
    return parent / Path(tempfile.mkdtemp("", time.strftime("%Y%m%d-%H%M%S-"), parent)).name
