"""A forked job behaves as one that starts afresh."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from doc2lora_lab.runner.fork_client import ADDRESS

SPACE = """
import json, os, pathlib, time, torch

class Probe:
    def __init__(self):
        seen = [os.getpid(), torch.get_num_threads(), os.environ["MARK"]]
        pathlib.Path("seen.tmp").write_text(json.dumps(seen))
        os.rename("seen.tmp", "seen")
        time.sleep(float(os.environ["SLEEP"]))
        raise KeyError("planted")

    def embed(self, texts): ...
"""


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Starts a job that loads the class above."""
    import pandas as pd

    from doc2lora_lab.methods.plans import write_plan
    from doc2lora_lab.settings.models.spaces import CustomSpace
    from doc2lora_lab.stages import models

    monkeypatch.chdir(tmp_path)
    Path("probe.py").write_text(SPACE)
    space = {"kind": "custom", "class": "probe.py:Probe"}
    models.fetch(CustomSpace.model_validate(space), Path("model"))
    write_plan(Path("plan"), [], {"a": "text"})
    pd.DataFrame({"method": [], "text": []}).to_parquet("generations")
    settings = {"scorer": space, "max_tokens": None, "device": "cpu"}
    Path("stamp").write_text(json.dumps({"step": "stages.assess.assess", "settings": settings}))
    files = {name: name for name in ("plan", "generations", "model", "receipt")}
    given = json.dumps({"files": files, "wildcards": {}})

    def start(python, **variables):
        command = [python, "-m", "doc2lora_lab.runner", "stamp", given]
        variables = os.environ | {"MARK": "mine", "SLEEP": "0"} | variables
        return subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True)

    return start


def seen():
    while not Path("seen").exists():
        time.sleep(0.02)
    return json.loads(Path("seen").read_text())


def test_it_has_the_clients_folder_variables_threads_and_streams(job, python):
    with job(python, OMP_NUM_THREADS="2") as client:
        assert "planted" in client.communicate()[1] and client.returncode == 1
        pid, *rest = seen()
        assert pid != client.pid and rest == [2, "mine"]


def test_a_kill_of_either_ends_both(job, python):
    with job(python, SLEEP="600") as client:
        psutil.Process(seen()[0]).kill()
        assert "The job was killed" in client.communicate()[1]
    Path("seen").unlink()
    with job(python, SLEEP="600") as client:
        forked = psutil.Process(seen()[0])
        client.kill()
        forked.wait(30)


def test_without_its_server_a_job_runs_by_itself(job):
    with job(sys.executable, **{ADDRESS: "gone"}) as client:
        assert "planted" in client.communicate()[1] and seen()[0] == client.pid
