"""A Python whose workflow steps are forked from a process that has imported the libraries.

A graph of hundreds of tiny jobs would otherwise spend nearly all its time importing torch.
"""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

_STEP = ["-m", "doc2lora_lab.runner"]
_CLIENT = """#!{python} -IS
import json, os, socket, sys
if sys.argv[1:3] != {step}:
    os.execv({python!r}, [{python!r}, *sys.argv[1:]])
job = [os.getcwd(), os.getpgrp(), dict(os.environ), sys.argv[3:]]
with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    socket.send_fds(server, [b"."], [1, 2])
    server.sendall(json.dumps(job).encode() + b"\\n")
    sys.exit(server.recv(1) != b"0")
"""


@contextlib.contextmanager
def warm_python():
    """The path of an executable that stands for Python."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        address, client = str(Path(folder, "socket")), Path(folder, "python")
        client.write_text(_CLIENT.format(python=sys.executable, step=_STEP, address=address))
        client.chmod(0o755)
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-P", __file__, str(listener.fileno())],
            pass_fds=[listener.fileno()],
            env=os.environ | {"OMP_NUM_THREADS": "1"},
        )
        listener.close()
        try:
            yield client
        finally:
            server.kill()
            server.wait()


def _serve(listener):
    import gc
    import importlib
    import pkgutil
    import signal

    import sentence_transformers  # noqa: F401
    import torch._dynamo  # noqa: F401
    from transformers import AutoModelForCausalLM, Qwen3ForCausalLM  # noqa: F401

    import doc2lora_lab

    for module in pkgutil.walk_packages(doc2lora_lab.__path__, "doc2lora_lab."):
        if not module.name.startswith("doc2lora_lab.cli"):
            importlib.import_module(module.name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                try:
                    connection.sendall(b"0" if _run_step(connection) else b"1")
                finally:
                    os._exit(0)


def _run_step(connection):
    from doc2lora_lab.runner.__main__ import main

    for target, descriptor in enumerate(socket.recv_fds(connection, 1, 2)[1], 1):
        os.dup2(descriptor, target)
        os.close(descriptor)
    folder, group, environment, arguments = json.loads(connection.makefile().readline())
    with contextlib.suppress(PermissionError):
        os.setpgid(0, group)  # So that killing a run kills its steps.
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    try:
        main(*arguments)
    except SystemExit as error:
        print(error, file=sys.stderr)
        return False
    except Exception:
        traceback.print_exc()
        return False
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return True


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
