"""What a job asks for, which GPU it gets, and what stops it at once."""

import errno
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from doc2lora_lab.errors import InputError
from doc2lora_lab.runner import run_lock
from doc2lora_lab.runner.gpus import visible_gpus
from doc2lora_lab.runner.scratch import SCRATCH, staged
from doc2lora_lab.runner.supervision import GIVEN_GPU, GPU_ONLY, supervised
from doc2lora_lab.scheduling.resources import JobResources
from doc2lora_lab.scheduling.slurm import options_for
from doc2lora_lab.scheduling.workloads import Workload
from doc2lora_lab.settings.loading import load_settings
from doc2lora_lab.store.artefacts import Store

MINIMAL = {
    "corpora": {"c": {"source": {"kind": "motor_learning"}}},
    "spaces": {"s": {"kind": "d2l"}},
}
NAMED = {"partition": "cpu", "gpu_partition": "big", "account": "lab", "gpu_model": "a100"}
HEAVY = Workload(gpu=True, memory_mb=20_000, minutes=500)


def resources_for(device="auto", cluster=None, **place):
    return JobResources(load_settings(MINIMAL | {"device": device, "cluster": cluster}), **place)


def asked(where, load, attempt=1):
    return {name: value for name, value in where.resources(load, attempt).items() if value}


def test_only_gpu_jobs_get_the_gpu_partition_in_either_style():
    shared = {"needs_gpu": 1, "mem_mb": 20_000, "runtime": 500}
    shared |= {"slurm_partition": "big", "slurm_account": "lab"}
    plain = resources_for(cluster=NAMED, on_cluster=True)
    assert asked(plain, HEAVY) == shared | {"gpu": 1, "gpu_model": "a100"}
    gres = resources_for(cluster=NAMED | {"gpu_request": "gres"}, on_cluster=True)
    assert asked(gres, HEAVY) == shared | {"gres": "gpu:a100:1"}
    light = {"mem_mb": 4000, "runtime": 60, "slurm_partition": "cpu", "slurm_account": "lab"}
    assert asked(plain, Workload()) == asked(gres, Workload()) == light
    assert asked(resources_for("cpu", NAMED, on_cluster=True), HEAVY)["slurm_partition"] == "cpu"


def test_memory_and_time_double_up_to_the_limits():
    cluster = resources_for(cluster={"max_memory_mb": 50_000}, on_cluster=True)
    attempts = [asked(cluster, HEAVY, attempt) for attempt in (1, 2, 3)]
    assert [a["mem_mb"] for a in attempts] == [20_000, 40_000, 50_000]
    assert [a["runtime"] for a in attempts] == [500, 1000, 1440]


@pytest.mark.parametrize(
    ("visible", "device", "gpus", "threads"),
    [
        ("0,1,2,3", "auto", 4, 4),
        ("0,1", "cuda:1", 1, 8),
        ("0,1", "cpu", 0, 8),
        ("-1", "auto", 0, 8),
    ],
)
def test_a_workstation_runs_one_job_per_gpu(monkeypatch, visible, device, gpus, threads):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    local = resources_for(device, NAMED, cores=16)
    assert (local.local_gpus, local.threads(side_by_side=2)) == (gpus, threads)
    assert local.resources(HEAVY, 1)["gpu"] == (GPU_ONLY in local.environment()) == bool(gpus)


def test_gpus_are_counted_by_nvidia_smi(monkeypatch, tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 0; echo 1\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert visible_gpus() == ["0", "1"]


def test_each_job_has_a_device_to_itself_and_a_killed_one_frees_it(tmp_path):
    script = """
import os, sys
from doc2lora_lab.runner.supervision import supervised
with supervised("cpu"):
    print(os.environ["CUDA_VISIBLE_DEVICES"], flush=True)
    sys.stdin.read()
"""
    variables = os.environ | {
        "CUDA_VISIBLE_DEVICES": "4,7",
        GIVEN_GPU: "1",
        "TMPDIR": str(tmp_path),
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}

    def job():
        return subprocess.Popen([sys.executable, "-c", script], env=variables, text=True, **pipes)

    with job() as first, job() as second:
        held = [process.stdout.readline() for process in (first, second)]
        assert sorted(held) == ["4\n", "7\n"]
        with job() as third:
            assert third.stdout.readline().startswith("Waiting for a GPU")
            second.kill()
            assert third.stdout.readline() == held[1]


def test_a_gpu_job_never_falls_back_on_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv(GPU_ONLY, "1")
    with supervised("auto") as chosen:
        assert chosen == {"device": "cuda"}
    monkeypatch.setenv(GIVEN_GPU, "1")
    with pytest.raises(InputError, match="given a GPU, but torch"), supervised("auto"):
        pytest.fail("the step began")
    with supervised("cpu") as chosen:
        assert chosen == {}


def _duckdb(path):
    import duckdb

    duckdb.sql(f"COPY (FROM range(9)) TO '{path}' (FORMAT parquet, USE_TMP_FILE false)")


def _arrow(path):
    import pyarrow as pa

    with pa.OSFile(path, "wb") as stream:
        stream.write(b".")


def _torch(path):
    with open(path, "wb") as stream:  # noqa: PTH123
        torch.save(torch.zeros(100_000), stream)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("write", [_duckdb, _arrow, _torch, np.zeros(100_000).tofile])
def test_every_library_s_full_disk_gets_one_line(write, tmp_path):
    # A link, since a library may delete the file that it could not write.
    (tmp_path / "file").symlink_to("/dev/full")
    with pytest.raises(InputError, match=r"he disk is full.*kept\.$"), supervised(None):
        write(str(tmp_path / "file"))


def test_other_errors_pass_unchanged():
    with pytest.raises(KeyError), supervised(None):
        raise KeyError(f"A paper entitled {os.strerror(errno.ENOSPC)}")
    with pytest.raises(PermissionError), supervised(None):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


def test_a_job_queued_by_a_killed_run_stops_once_another_has_taken_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    run_lock.take_over("run")
    queued = dict(os.environ)
    run_lock.take_over("run")
    with run_lock.joined():
        os.environ.update(queued)
    with pytest.raises(InputError, match="another took over"), run_lock.joined():
        pytest.fail("the job began")


def test_staged_copies_are_whole_and_go_afterwards(tmp_path, monkeypatch):
    artefact = Store(tmp_path / "store").artefact("embeddings", {})
    with artefact.create(rows=1) as folder:
        (folder / "vectors").write_text("kept")
    monkeypatch.setenv(SCRATCH, str(tmp_path))
    with staged([artefact]) as (copy,):
        assert copy.folder != artefact.folder and not copy.damaged_files()
    assert not copy.folder.exists()
    monkeypatch.setenv(SCRATCH, "$UNSET")
    with staged([artefact]) as (same,):
        assert same is artefact


def test_gpu_jobs_may_have_an_account_and_a_quality_of_service_of_their_own():
    site = {"account": "lab", "gpu_account": "lab-gpu", "qos": "normal", "gpu_qos": "gpu"}
    cluster = resources_for(cluster=site | {"gpu_model": "v100-32"}, on_cluster=True)
    assert {"--account=lab", "--qos=normal"} < set(options_for(asked(cluster, Workload())))
    on_gpu = {"--account=lab-gpu", "--qos=gpu", "--gpus=v100-32:1"}
    assert on_gpu < set(options_for(asked(cluster, HEAVY)))


def test_duckdb_follows_the_memory_of_its_job(tmp_path, monkeypatch):
    from doc2lora_lab.corpora.database import database

    monkeypatch.setenv("SLURM_MEM_PER_NODE", "17896")
    for name, value in resources_for(in_job=True).environment().items():
        monkeypatch.setenv(name, value)
    with database(tmp_path) as connection:
        assert (
            connection.execute("SELECT current_setting('memory_limit')").fetchone()[0] == "10.0 GiB"
        )


@pytest.mark.parametrize(("kind", "is_used"), [("xfs", True), ("tmpfs", False), ("nfs4", False)])
def test_scratch_defaults_to_a_disk_of_the_node_s_own(tmp_path, monkeypatch, kind, is_used):
    mounts = [
        SimpleNamespace(mountpoint=str(p), fstype=k) for p, k in [("/", "xfs"), (tmp_path, kind)]
    ]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    monkeypatch.setenv("SLURM_TMPDIR", str(tmp_path))
    monkeypatch.chdir("/dev")
    assert resources_for(in_job=True).environment()[SCRATCH] == str(tmp_path) * is_used
    monkeypatch.chdir(tmp_path)
    assert resources_for(in_job=True).environment()[SCRATCH] == ""
