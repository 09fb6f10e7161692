"""Hands a job to the fork server. It imports next to nothing, since every job starts here."""

import json
import os
import socket
import sys

ADDRESS = "DOC2LORA_LAB_FORK_SERVER"
"""The variable that holds the server's socket. If it is set but empty, no server is started."""
QUIET_LIBRARIES = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_VERBOSITY": "error"}
"""Jobs share one terminal and keep logs, where progress bars are unreadable."""
STARTED, SUCCEEDED, FAILED = b">", b"0", b"1"


def run_forked(arguments: list[str]) -> bool:
    """False if no server took the job. If the job fails, this process exits as it would have."""
    job = {"folder": os.getcwd(), "variables": dict(os.environ), "arguments": arguments}  # noqa: PTH109
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(os.environ.get(ADDRESS, ""))
            socket.send_fds(server, [b"."], [1, 2])
            server.sendall(json.dumps(job).encode() + b"\n")
            if server.recv(1) != STARTED:
                return False
        except OSError:
            return False
        # To the end of the stream, which comes when the job has released its locks.
        outcome = server.makefile("rb").read()
    if outcome != SUCCEEDED:
        sys.exit(1 if outcome else "Error: The job was killed, perhaps for lack of memory.")
    return True
