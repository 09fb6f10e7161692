"""The worker's side of the file protocol; doc2lora_lab/models/worker.py is the other.

Each line on standard input announces a `request.json` in the working folder, with `points.npy`
beside it if the call takes points. The worker writes `reply.npy` or `reply.json` and answers with
one line. The first call is `load`. A failure ends the worker, with its cause in `error.txt`.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

PROTOCOL_VERSION = 1


def serve(load: Callable[..., Any]) -> None:
    """Answer calls to the methods of what `load` returns, until standard input closes."""
    # Libraries print as they please, so the answers get standard output to themselves.
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    model = None
    try:
        import numpy as np

        for _ in sys.stdin:
            request = json.loads(Path("request.json").read_bytes())
            if request["version"] != PROTOCOL_VERSION:
                raise ValueError("the worker and the package are from different releases")
            arguments = request["arguments"]
            if Path("points.npy").exists():
                arguments["points"] = np.load("points.npy")
            if request["call"] == "load":
                model, reply = load(**arguments), None
            else:
                reply = getattr(model, request["call"])(**arguments)
            if isinstance(reply, np.ndarray):
                np.save("reply.npy", reply)
            else:
                Path("reply.json").write_text(json.dumps(reply), encoding="utf-8")
            answers.write(b"done\n")
    except Exception as error:
        Path("error.txt").write_text(f"{type(error).__name__}: {error}", encoding="utf-8")
        raise


def in_batches(function: Callable[[Any], Any], items: Any, size: int) -> list[Any]:
    """The results of `size` items at a time, or of fewer once the device has run out of memory."""
    import torch

    results, start = [], 0
    while start < len(items):
        batch = items[start : start + size]
        try:
            results.append(function(batch))
            start += len(batch)
        except RuntimeError as error:
            # MPS has no type of error for this, so there a smaller batch is tried after any.
            full = (
                isinstance(error, torch.cuda.OutOfMemoryError) or torch.backends.mps.is_available()
            )
            if not full or len(batch) == 1:
                raise
            size = len(batch) // 2
    return results
