"""A space whose points can be read off its answers, and which logs what it is asked to do."""

import json
import os
from pathlib import Path

import numpy as np


class Letters:
    """A text is two rows: its counts of a and b, and of c and d. A decode prints the point."""

    def __init__(self, log):
        self._log = Path(log)

    def embed(self, texts):
        self._note("embed", texts)
        counts = [[text.count(letter) for letter in "abcd"] for text in texts]
        return np.array(counts, np.float32).reshape(-1, 1, 2, 2)

    def decode(self, points, prompts):
        if os.environ.get("FAIL_ON") in prompts:
            raise RuntimeError("killed")
        self._note("decode", prompts)
        return [json.dumps(point.flatten().tolist()) for point in points]

    def _note(self, action, items):
        with self._log.open("a") as stream:
            stream.writelines(json.dumps([action, item]) + "\n" for item in items)


def logged(log, action):
    lines = Path(log).read_text().splitlines() if Path(log).exists() else []
    return [item for done, item in map(json.loads, lines) if done == action]
