"""A small graph with every kind of GPU job, through `run --slurm` on the cluster of .ci/slurm.

Its GPUs are fake, so the config says `device: cpu` and books them with `request_gpus`.
"""

import re
import subprocess
import sys
from collections import Counter

import pytest
from support import tiny_encoders, tiny_models
from support.traced_run import background, tables, write_traced_run
from support.traced_space import calls

pytestmark = pytest.mark.slurm

TARGETS = ["table2", "table4", "shuffled_labels", "pooling"]
GPU_RULES = {"embed", "fit", "compare_pooling", "generate", "assess", "ask_model"}
CLUSTER = {
    "partition": "plain",
    "gpu_partition": "accelerated",
    "gpu_model": "fake",
    "request_gpus": True,
    "threads": 2,
    "max_memory_mb": 64_000,
}
COMMAND = [sys.executable, "-m", "doc2lora_lab.cli"]


@pytest.fixture(autouse=True)
def test_cluster():
    """Never submit to a real one."""
    config = subprocess.run("scontrol show config", shell=True, capture_output=True, text=True)
    if not re.search(r"^ClusterName\s*= doc2lora_test$", config.stdout, re.MULTILINE):
        pytest.fail("run this as `.ci/slurm .venv/bin/pytest -m slurm`")


def submitted(folder):
    lines = subprocess.check_output(["scontrol", "--oneliner", "show", "job"], text=True)
    jobs = [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines.splitlines()]
    for job in jobs:
        job["rule"] = job["Comment"].removeprefix("rule_").partition("_wildcards")[0]
    return [job for job in jobs if job["WorkDir"] == str(folder)]


def settings(models, endpoint, scratch):
    base = tiny_models.language_model(models / "base")
    checkpoint = tiny_models.d2l_checkpoint(models / "d2l", base)
    encoder = tiny_encoders.sentence_encoder(models / "encoder", "mpnet")
    d2l = {"kind": "d2l", "checkpoint": str(checkpoint), "base_model": str(base)}
    return {
        "cluster": CLUSTER | {"scratch": str(scratch)},
        "max_tokens": 64,
        "spaces": {"d2l": d2l | {"dtype": "float32"}},
        "scorer": "traced",
        "methods": {
            "d2l": {"kind": "space", "space": "d2l"},
            "hosted": {"kind": "in_context", "chat": endpoint.settings()},
        },
        "labeling": {"methods": ["d2l", "hosted"], "control": {"draws": 0}},
        "judges": {"local": {"kind": "similarity", "model": str(encoder), "dtype": "float32"}},
        "benchmarks": {"main": "d2l", "baselines": [], "controls": {"pooling_papers": 10}},
    }


def test_the_cluster_gives_the_tables_of_a_local_run(tmp_path, python, endpoint):
    config = settings(tmp_path / "models", endpoint, tmp_path)
    local = write_traced_run(tmp_path / "local", python, endpoint, **config)
    local.snakemake(*TARGETS)
    run = write_traced_run(tmp_path / "cluster", python, endpoint, **config)

    report = subprocess.run(
        [*COMMAND, "check", "--config", "config.yaml"],
        cwd=run.folder,
        capture_output=True,
        text=True,
    )
    assert report.returncode == 0 and "GPU jobs go to accelerated." in report.stdout, report

    (run.folder / "stall-embed").write_text("0")
    polling = ["--slurm-init-seconds-before-status-checks", "2"]
    command = [*COMMAND, "run", *TARGETS, "--config", "config.yaml", "--slurm", "--", *polling]
    with background(command, run.folder) as started:
        started.until((run.folder / "stalled").exists, seconds=1500)
        cancelled = calls(run.folder, "embed")[0]["SLURM_JOB_ID"]
        subprocess.run(["scancel", cancelled], check=True)
        started.finish()

    jobs = submitted(run.folder)
    on_gpus = [job for job in jobs if "TresPerJob" in job]
    assert Counter(job["rule"] for job in on_gpus) == Counter([*GPU_RULES, "assess"])
    assert {(job["Partition"], job["TresPerJob"]) for job in on_gpus} == {
        ("accelerated", "gres:gpu:fake:1")
    }
    others = [job for job in jobs if job not in on_gpus]
    assert {job["Partition"] for job in others} == {"plain"}
    assert not [job for job in jobs if re.search("fetch|endpoint|render", job["rule"])]

    first, second = (job for job in jobs if job["rule"] == "assess")
    assert (first["JobId"], first["JobState"]) == (cancelled, "CANCELLED")
    assert (first["TimeLimit"], second["TimeLimit"]) == ("01:00:00", "02:00:00")
    assert {job["JobState"] for job in jobs if job is not first} == {"COMPLETED"}

    for call in calls(run.folder, "embed"):
        assert call["CUDA_VISIBLE_DEVICES"] in ("0", "1") and call["HF_HUB_OFFLINE"] == "1"
    assert f"GB to {tmp_path}" in run.path("logs/fit/d2l.adapted.log").read_text()
    assert tables(run) == tables(local) and len(tables(run)) == len(TARGETS)
    assert all(run.cells(table)["value"].notna().any() for table in TARGETS)
