"""Tells a run that is alive from one that was killed, which Snakemake's lock files cannot.

It rests on `flock`, which the system releases when a process dies. Each run name has three locks:
`readers`, shared by every Snakemake that has read the rules; `controller`, held by the one that
starts jobs; and `jobs`, shared by the jobs, which outlive a killed controller.
"""

import errno
import fcntl
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO

from doc2lora_lab.errors import InputError
from doc2lora_lab.progress import say

_TOKEN_VARIABLE = "DOC2LORA_LAB_RUN"
_LOCKS = Path(".snakemake/doc2lora-lab")
_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def clear_stale_locks(name: str, files: Iterable[Path]) -> None:
    """Remove Snakemake's locks on a run's files, if no living process can have made them."""
    readers = _LOCKS / name / "readers"
    alone = _lock(readers, fcntl.LOCK_EX | fcntl.LOCK_NB)
    for file in files:
        if alone:
            file.unlink(missing_ok=True)
        elif alone is False:
            say(_busy(name))
            break
    _lock(readers, fcntl.LOCK_SH)


def take_over(name: str) -> None:
    """Become the run's only controller, once the jobs of a killed one have ended."""
    folder = _LOCKS / name
    if _lock(folder / "controller", fcntl.LOCK_EX | fcntl.LOCK_NB) is False:
        raise InputError(_busy(name))
    for old in folder.glob("*.token"):
        old.unlink()
    if _lock(folder / "jobs", fcntl.LOCK_EX | fcntl.LOCK_NB) is False:
        say("Waiting for jobs that a killed run left running. What they compute is kept.")
        _lock(folder / "jobs", fcntl.LOCK_EX)
    _lock(folder / "jobs", fcntl.LOCK_UN)
    token = folder / f"{uuid.uuid4().hex}.token"
    token.touch()
    os.environ[_TOKEN_VARIABLE] = str(token.absolute())


def token() -> Path | None:
    """The file that stands for the Snakemake command that started this job, if one did."""
    return Path(name) if (name := os.environ.get(_TOKEN_VARIABLE)) else None


def join() -> None:
    """Count this process among its controller's jobs. One that was queued too long must stop."""
    if token := os.environ.get(_TOKEN_VARIABLE):
        _lock(Path(token).with_name("jobs"), fcntl.LOCK_SH)
        if not Path(token).exists():
            raise InputError("The run that submitted this job has ended, and another took over.")


@contextmanager
def at_rest(name: str) -> Iterator[None]:
    """For a repair: neither the run nor a job that outlived it is at work, and none can start."""
    locks = [_LOCKS / name / "controller", _LOCKS / name / "jobs"]
    try:
        if any(_lock(path, fcntl.LOCK_EX | fcntl.LOCK_NB) is False for path in locks):
            raise InputError(f"The run {name!r} is at work. Repair it when its jobs have ended.")
        yield
    finally:
        for path in locks:
            _lock(path, fcntl.LOCK_UN)


def _busy(name: str) -> str:
    return (
        f"Another run named {name!r} is at work in this folder. "
        "Wait for it to end, or give this one another `name`."
    )


def _lock(path: Path, operation: int) -> bool | None:
    """Whether it was granted, or None on a file system that has no locks."""
    try:
        fcntl.flock(_kept_open(path.absolute()), operation)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno in _UNSUPPORTED:
            return None
        raise
    return True


@cache
def _kept_open(path: Path) -> IO[bytes]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("a+b")
