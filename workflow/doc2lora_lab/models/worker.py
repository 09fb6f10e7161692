"""Spaces whose model runs in another Python. `envs/worker_loop.py` describes the protocol."""

import os
import subprocess
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from doc2lora_lab.errors import InputError
from doc2lora_lab.models import environments
from doc2lora_lab.models.long_texts import opening
from doc2lora_lab.progress import say
from doc2lora_lab.resources import workflow_root
from doc2lora_lab.store.files import read_json, write_json

if TYPE_CHECKING:
    from torch import Tensor

_PROTOCOL_VERSION = 1
_LOG_LINES_SHOWN = 40

_MOST_TOKENS = 512
"""No worker's model reads more."""


class Worker:
    """One process of `envs/NAME_worker.py`, which keeps its model loaded between calls."""

    def __init__(self, name: str, python: str | Path | None, device: str, **settings: Any) -> None:
        from doc2lora_lab.models.devices import choose_device

        where = choose_device(device)
        variables = environments.isolated_variables() | {"HF_HUB_OFFLINE": "1"}
        if where.type == "cuda" and where.index is not None:
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            chosen = visible.split(",")[where.index] if visible else str(where.index)
            variables["CUDA_VISIBLE_DEVICES"] = chosen
        script = workflow_root() / "envs" / f"{name}_worker.py"
        command = [environments.interpreter(name, python), script]

        scratch = TemporaryDirectory(prefix=f"doc2lora-lab-{name}-")
        self._name, self._folder = name, Path(scratch.name)
        with (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                cwd=self._folder,
                env=variables,
            )
        self.close = weakref.finalize(self, _stop, self._process, scratch)
        self.call("load", device=where.type, **settings)

    def call(self, method: str, points: "Tensor | None" = None, **arguments: Any) -> Any:
        """What the method returns: an array, or anything JSON can hold."""
        import numpy as np

        for name in ("points.npy", "reply.npy", "reply.json"):
            (self._folder / name).unlink(missing_ok=True)
        if points is not None:
            np.save(self._folder / "points.npy", points.float().numpy(force=True))
        request = {"version": _PROTOCOL_VERSION, "call": method, "arguments": arguments}
        write_json(self._folder / "request.json", request)

        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(b"\n")
        # An interpreter of the user's may print a greeting before the worker starts.
        if not any(line.endswith(b"done\n") for line in self._process.stdout):
            raise self._failure()
        array = self._folder / "reply.npy"
        return np.load(array) if array.exists() else read_json(self._folder / "reply.json")

    def _failure(self) -> InputError:
        status = self._process.wait()
        log = (self._folder / "log").read_text("utf-8", "replace").strip().splitlines()
        say("\n".join(f"{self._name} worker: {line}" for line in log[-_LOG_LINES_SHOWN:]))
        if (report := self._folder / "error.txt").exists():
            cause = report.read_text("utf-8").strip().splitlines()[0]
        elif status < 0:
            cause = f"it was ended by signal {-status}, as happens when memory runs out"
        else:
            cause = log[-1] if log else f"it ended with status {status}"
        if cause.startswith(("ModuleNotFoundError", "ImportError")):
            cause += f". Its Python needs the packages of envs/{self._name}.txt"
        return InputError(f"The {self._name} worker failed: {cause.rstrip('.')}.")


def _stop(process: subprocess.Popen[bytes], scratch: TemporaryDirectory[str]) -> None:
    with process:
        process.kill()
    scratch.cleanup()


class WorkerSpace:
    """One vector per text, from a worker that lives as long as this object does."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def embed(self, texts: Sequence[str], max_tokens: int | None = None) -> "Tensor":
        import torch

        if len(texts) == 0:
            return self.embed([""])[:0]
        texts = [opening(text, _MOST_TOKENS) for text in texts]
        # Texts of like length pad least, and a fixed order makes the batches repeatable.
        distinct = sorted(set(texts), key=lambda text: (-len(text), text))
        vectors = self._worker.call("embed", texts=distinct, max_tokens=max_tokens)
        row = {text: index for index, text in enumerate(distinct)}
        return torch.from_numpy(vectors).float()[[row[text] for text in texts], None, None]

    def pool(self, z: "Tensor") -> "Tensor":
        return z[:, :, 0]

    def close(self) -> None:
        self._worker.close()


class InvertingSpace(WorkerSpace):
    """One whose worker also turns vectors back into text, as vec2text's does."""

    def decode(
        self, points: "Tensor", prompt: str | Sequence[str] = "", max_new_tokens: int = 64
    ) -> list[str]:
        """vec2text takes no prompt, and has its own limit of 128 tokens."""
        return list(self._worker.call("decode", points.flatten(1)))
