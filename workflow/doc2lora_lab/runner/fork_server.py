"""A process that imports each library once, and forks a run's local jobs from itself.

A fresh Python takes one to ten seconds to import what a step needs, and most steps take less.
"""

import atexit
import contextlib
import gc
import importlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Mapping
from pathlib import Path
from select import select
from typing import Any, NoReturn

from doc2lora_lab.runner.fork_client import ADDRESS, FAILED, QUIET_LIBRARIES, STARTED, SUCCEEDED
from doc2lora_lab.runner.gpus import visible_gpus
from doc2lora_lab.runner.step import resolve, run_step
from doc2lora_lab.store.code import code_digest
from doc2lora_lab.store.files import read_json

_MODEL_LIBRARIES = ("sentence_transformers", "transformers.modeling_utils", "torch._dynamo")
# A pool of threads does not survive a fork, so the server starts none and each job sizes its own.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def serve_this_process() -> None:
    """Jobs that are started from here on are forked. Only on Linux is that safe without `exec`."""
    if sys.platform == "linux" and ADDRESS not in os.environ:
        # A socket's path may be too long, and jobs can do without.
        with contextlib.suppress(OSError):
            server, os.environ[ADDRESS] = start()
            atexit.register(server.communicate)


def start() -> tuple[subprocess.Popen, str]:
    """The server and its address. It ends when its standard input closes, as on our own end."""
    address = str(Path(tempfile.mkdtemp(prefix="doc2lora-lab-"), "socket"))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen(socket.SOMAXCONN)
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env={**QUIET_LIBRARIES, **os.environ, **_ONE_THREAD},
        )
    return server, address


def _serve(listener: socket.socket) -> NoReturn:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    has_gpus = bool(visible_gpus())
    while sys.stdin not in select([listener, sys.stdin], [], [])[0]:
        # Whatever goes wrong here, the client runs the job itself and reports it properly.
        with listener.accept()[0] as client, contextlib.suppress(Exception):
            _fork(client, listener, has_gpus)
    shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)
    os._exit(0)


def _fork(client: socket.socket, listener: socket.socket, has_gpus: bool) -> None:
    with contextlib.ExitStack() as received:
        streams = socket.recv_fds(client, 1, 2)[1]
        for descriptor in streams:
            received.callback(os.close, descriptor)
        job = json.loads(received.enter_context(client.makefile("rb")).readline())
        stamp = read_json(Path(job["folder"], job["arguments"][0]))
        if "device" in stamp["settings"]:
            # CUDA cannot start in the child of a process that has so much as counted the GPUs.
            if has_gpus:
                return
            for library in _MODEL_LIBRARIES:
                importlib.import_module(library)
        step = resolve(stamp["step"])
        if "device" in stamp["settings"]:
            code_digest(step.__module__)  # Parsed once, for all the jobs to come.
        gc.freeze()
        if os.fork() == 0:
            try:
                listener.close()
                _take_over(job, streams)
                client.sendall(STARTED)
                threading.Thread(target=_end_with, args=[client], daemon=True).start()
                client.sendall(_run(job["arguments"]))
            finally:
                os._exit(0)


def _take_over(job: Mapping[str, Any], streams: list[int]) -> None:
    """Become what the client would have been."""
    from threadpoolctl import threadpool_limits

    for target, descriptor in enumerate(streams, 1):
        os.dup2(descriptor, target)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.enable()
    os.chdir(job["folder"])
    sys.path.insert(0, job["folder"])
    os.environ.clear()
    os.environ.update(job["variables"])
    tempfile.tempdir = None
    # Snakemake sets it to the rule's `threads`.
    if (threads := int(os.environ.get("OMP_NUM_THREADS", 1))) > 1:
        threadpool_limits(threads)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(threads)
        if pyarrow := sys.modules.get("pyarrow"):
            pyarrow.set_cpu_count(threads)


def _end_with(client: socket.socket) -> NoReturn:
    """Whoever kills the client means the job."""
    with contextlib.suppress(OSError):
        client.recv(1)
    os._exit(1)


def _run(arguments: list[str]) -> bytes:
    try:
        run_step(*arguments)
    except SystemExit as stop:
        print(stop, file=sys.stderr)
        return FAILED
    except Exception:
        traceback.print_exc()
        return FAILED
    finally:
        # The interpreter's own shutdown would spend a second on torch's modules.
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    return SUCCEEDED


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
