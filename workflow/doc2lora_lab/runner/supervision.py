"""What surrounds every step: its run's lock, its GPU, and a plain word for a full disk."""

import errno
import os
import platform
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from doc2lora_lab.errors import InputError
from doc2lora_lab.runner import run_lock
from doc2lora_lab.runner.gpus import own_gpu
from doc2lora_lab.runner.layout import RESULTS

GIVEN_GPU = "DOC2LORA_LAB_GPU"
"""The variable that holds a job's `needs_gpu` resource."""
GPU_ONLY = "DOC2LORA_LAB_GPU_ONLY"
"""Set where models belong on GPUs, so that even a job that was given none never uses the CPU."""

_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]
_NUMPY_SHORT_WRITE = re.compile(r"\d+ requested and \d+ written")


@contextmanager
def supervised(device: str | None) -> Iterator[dict[str, str]]:
    """Yields the settings that take the place of the stamp's."""
    try:
        with ExitStack() as stack:
            run_lock.join()
            if os.environ.get(GIVEN_GPU, "0") != "0" and device:
                # A device given by its number is the user's own choice.
                if ":" not in device:
                    stack.enter_context(own_gpu())
                if device != "cpu":
                    _require_cuda()
            yield {"device": "cuda"} if device == "auto" and os.environ.get(GPU_ONLY) else {}
    except Exception as error:
        if cause := _lack_of_room(error):
            raise InputError(
                f"The disk is full ({cause}). Make room for {Path(RESULTS).absolute()}, the "
                "model cache and temporary files, then run again: all that was finished is kept."
            ) from error
        raise


def _require_cuda() -> None:
    import torch

    if not torch.cuda.is_available():
        raise InputError(
            f"This job was given a GPU, but torch {torch.__version__} finds none on "
            f"{platform.node()}. Check the driver and that torch is built for CUDA, or set "
            "`device: cpu` to compute without one."
        )


def _lack_of_room(error: BaseException | None) -> str | None:
    """Arrow, DuckDB, safetensors and torch raise errors of their own, which quote the system's."""
    while error is not None:
        for cause in _NO_ROOM:
            if cause in str(error):
                return cause.lower()
        if isinstance(error, OSError) and _NUMPY_SHORT_WRITE.search(str(error)):
            return "a write was cut short"
        error = error.__cause__ or error.__context__
    return None
