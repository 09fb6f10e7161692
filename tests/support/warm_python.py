"""A Python whose workflow runs all share one fork server, so that torch is imported only once."""

import contextlib
import sys
import tempfile
from pathlib import Path

from doc2lora_lab.runner import fork_server
from doc2lora_lab.runner.fork_client import ADDRESS


@contextlib.contextmanager
def warm_python():
    """The path of an executable that stands for Python."""
    server, address = fork_server.start()
    with server, tempfile.TemporaryDirectory() as folder:
        python = Path(folder, "python")
        python.write_text(f'#!/bin/sh\n{ADDRESS}={address} exec "{sys.executable}" "$@"\n')
        python.chmod(0o755)
        yield python
