"""A space that logs each call to `calls.jsonl`, and stalls in the one that a file names.

With a file `stall-embed` that holds 9, the first `embed` after nine texts renames it to `stalled`,
writes its process id there, and waits until that file is gone.
"""

import json
import os
import string
import time
from pathlib import Path

import numpy as np

_WATCHED = ["CUDA_VISIBLE_DEVICES", "HF_HUB_OFFLINE", "SLURM_JOB_ID"]


class Traced:
    def embed(self, texts):
        note("embed", len(texts))
        counts = [[text.count(letter) + 1 for letter in string.ascii_lowercase] for text in texts]
        return np.array(counts, np.float32).reshape(-1, 2, 1, 13)

    def decode(self, points, prompts):
        note("decode", len(prompts))
        return [f"Journal {int(point.flatten().argmax()) // 6}" for point in points]


def note(action, count):
    before = done(Path(), action)
    call = {"action": action, "count": count} | {name: os.environ.get(name) for name in _WATCHED}
    with Path("calls.jsonl").open("a") as stream:
        stream.write(json.dumps(call) + "\n")
    trigger, stalled = Path(f"stall-{action}"), Path("stalled")
    if trigger.exists() and before >= int(trigger.read_text()):
        trigger.write_text(str(os.getpid()))
        trigger.rename(stalled)
        while stalled.exists():
            time.sleep(0.02)


def done(folder, action):
    return sum(call["count"] for call in calls(folder, action))


def calls(folder, action):
    log = folder / "calls.jsonl"
    lines = log.read_text().splitlines() if log.exists() else []
    return [call for call in map(json.loads, lines) if call["action"] == action]
