"""Locks that hold across the nodes of a cluster, where `flock` often does not.

A process takes a lease by leaving an empty file that is named after the lease and the process, and
holds it alone if it then finds no other living process's. It renews the file's time while it lives.
The files of a dead process count for nothing: at once on its own machine, and elsewhere once they
have lapsed. Every file has a name of its own, so anyone may delete those.
"""

import os
import platform
import random
import threading
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

from doc2lora_lab.progress import say
from doc2lora_lab.store.files import digest_of

RENEWAL_SECONDS, LAPSE_SECONDS = 10.0, 120.0
_LONGEST_PAUSE = 2.0

_own: set[Path] = set()
os.register_at_fork(after_in_child=_own.clear)


class Holder(NamedTuple):
    file: Path
    name: str
    renewed: float
    is_here: bool
    """Whether it is a process that this one can see."""
    pid: int


def holders(folder: Path, names: Collection[str] | None = None) -> list[Holder]:
    """The holders that are alive. This writes nothing."""
    return [holder for holder in _listed(folder, names) if _is_alive(holder)]


def proven_holders(folder: Path, name: str) -> list[Holder]:
    """The living holders, after waiting for those on other machines to renew or to lapse."""
    first = {holder.file: holder.renewed for holder in holders(folder, [name])}
    began, announced = time.monotonic(), False
    while True:
        found = holders(folder, [name])
        if not found or any(h.is_here or h.renewed != first.get(h.file) for h in found):
            return found
        if not announced and time.monotonic() - began > 2 * RENEWAL_SECONDS:
            say("A run on another machine has fallen silent. Waiting up to two minutes for it.")
            announced = True
        time.sleep(RENEWAL_SECONDS / 10)


@contextmanager
def shared(folder: Path, *names: str) -> Iterator[list[Path]]:
    """Takes the leases, even if other processes hold them too."""
    owner = f"{_machine()}-{os.getpid()}-{uuid.uuid4().hex[:8]}"
    files = [folder.absolute() / f"{name}@{owner}" for name in names]
    _renewer(os.getpid())
    try:
        for file in files:
            folder.mkdir(parents=True, exist_ok=True)
            file.touch()
            _own.add(file)
        yield files
    finally:
        for file in files:
            _own.discard(file)
            file.unlink(missing_ok=True)


@contextmanager
def if_free(folder: Path, *names: str) -> Iterator[bool]:
    """Takes the leases if all are free, and says so. Two that ask at once may both be refused."""
    if not holders(folder, set(names)):
        with shared(folder, *names) as own:
            found = [h for h in _listed(folder, set(names)) if h.file not in own]
            if not any(map(_is_alive, found)):
                for dead in found:
                    dead.file.unlink(missing_ok=True)
                yield True
                return
    yield False


@contextmanager
def exclusive(folder: Path, *names: str, waiting: str = "") -> Iterator[None]:
    """Waits until all the leases are free. It holds none meanwhile, so there is no deadlock."""
    pause = 0.05
    while True:
        with if_free(folder, *names) as held:
            if held:
                yield
                return
        if waiting:
            say(waiting)
            waiting = ""
        time.sleep(random.SystemRandom().uniform(0, pause))
        pause = min(1.2 * pause, _LONGEST_PAUSE)


def _listed(folder: Path, names: Collection[str] | None) -> list[Holder]:
    found = []
    for file in folder.absolute().glob("*@*-*-*"):
        name, _, owner = file.name.rpartition("@")
        if names is None or name in names:
            # Opening the file makes NFS refresh its time. Another user's file may not open.
            with suppress(FileNotFoundError, ValueError):
                with suppress(PermissionError):
                    file.open("rb").close()
                machine, pid, _ = owner.split("-")
                renewed = file.stat().st_mtime
                found.append(Holder(file, name, renewed, machine == _machine(), int(pid)))
    return found


def _is_alive(holder: Holder) -> bool:
    is_fresh = time.time() - holder.renewed < LAPSE_SECONDS
    if not holder.is_here:
        return is_fresh
    try:
        process = psutil.Process(holder.pid)
        # A suspended process keeps its lease. A later one with the same id does not inherit it.
        is_same = is_fresh or process.create_time() < holder.renewed + 1
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


@cache
def _machine() -> str:
    """Names the host, container and user, since process ids can be checked only within those."""
    namespace = Path("/proc/self/ns/pid")
    ids = namespace.stat().st_ino if namespace.exists() else 0
    return digest_of([platform.node(), ids, os.getuid()])[:12]


@cache
def _renewer(pid: int) -> None:
    """Starts the thread that renews leases, once in each process. A fork inherits no threads."""

    def renew() -> None:
        while True:
            time.sleep(RENEWAL_SECONDS)
            for file in list(_own):
                with suppress(OSError):
                    os.utime(file)

    threading.Thread(target=renew, daemon=True).start()
