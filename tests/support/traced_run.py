"""A graph of a few dozen jobs on `traced_space`, and ways to interrupt it."""

import os
import signal
import subprocess
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
from support import planted
from support.runs import Run, write_config

from doc2lora_lab.settings.protocols import merge

PAPERS, SHARDS = 120, 4


def write_traced_run(folder, python, endpoint, papers=PAPERS, **overrides):
    folder.mkdir(exist_ok=True)
    made = pd.DataFrame(planted.papers(papers, 0.1, 0))
    table = made[["id", "title", "abstract", "year"]].assign(
        journal=made["topic"].map("Journal {}".format),
        references=made["references"].map(lambda cited: "; ".join(map(str, cited))),
    )
    table.to_csv(folder / "papers.csv", index=False)
    source = {"kind": "table", "papers": "papers.csv"}
    space = Path(__file__).with_name("traced_space.py")
    journals = [f"Journal {topic}" for topic in range(planted.TOPICS)]
    config = {
        "device": "cpu",
        "corpora": {"papers": {"source": source, "tasks": ["topic"], "shards": SHARDS}},
        "spaces": {"traced": {"kind": "custom", "class": f"{space}:Traced"}},
        "methods": {"traced": {"kind": "space", "space": "traced"}},
        "labeling": {
            "hierarchy": {"scheme": "journal", "root": "All", "nodes": journals},
            "members": {"sample": 8, "min_characters": 0},
        },
        "judges": {"judge": endpoint.settings(concurrency=1)},
        "transform": {"steps": 4, "batch_size": 8},
        "bootstrap": {"resamples": 20},
    }
    file = write_config(folder / "config.yaml", merge(config, overrides))
    return Run(folder, [file], "run", python)


def tables(run):
    return {path.name: path.read_text() for path in run.path("tables").glob("*.csv")}


class Background:
    def __init__(self, command, folder, log):
        with log.open("w") as stream:
            self.process = subprocess.Popen(
                command, cwd=folder, stdout=stream, stderr=stream, process_group=0
            )
        self.output = log.read_text

    def until(self, condition, seconds=600):
        deadline = time.monotonic() + seconds
        while not condition():
            assert self.process.poll() is None, self.output()[-6000:]
            assert time.monotonic() < deadline, self.output()[-6000:]
            time.sleep(0.005)

    def finish(self, succeeds=True):
        assert (self.process.wait(timeout=900) == 0) == succeeds, self.output()[-6000:]
        return self.output()


@contextmanager
def background(command, folder, logs=None):
    """On leaving, whatever is left of the command and its jobs gets SIGKILL."""
    started = Background(command, folder, (logs or folder) / f"{uuid.uuid4().hex}.out")
    try:
        yield started
    finally:
        with suppress(ProcessLookupError):
            os.killpg(started.process.pid, signal.SIGKILL)
        started.process.wait()
