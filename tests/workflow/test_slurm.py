"""A small graph with every kind of GPU job, through `run --slurm` on the cluster of .ci/slurm.

Its GPUs are fake, so the config says `device: cpu` and books them with `request_gpus`.
"""

import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from support import chaos, tiny_encoders, tiny_models
from support.traced_run import PAPERS, background, tables, write_traced_run
from support.traced_space import calls, done

from doc2lora_lab import SNAKEFILE
from doc2lora_lab.scheduling.limits import read_limits

pytestmark = pytest.mark.slurm

TARGETS = ["table2", "table4", "shuffled_labels", "pooling"]
GPU_RULES = {"embed", "fit", "compare_pooling", "generate", "assess", "ask_model"}
CLUSTER = {
    "partition": "plain",
    "gpu_partition": "accelerated",
    "gpu_model": "fake-32",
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
    jobs = [job for job in jobs if job["WorkDir"] == str(folder)]
    for job in jobs:
        job["rule"] = job.get("Comment", "").removeprefix("rule_").partition("_wildcards")[0]
    return jobs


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
    command = [*COMMAND, "run", *TARGETS, "--config", "config.yaml", "--slurm"]
    with background(command, run.folder) as started:
        started.until((run.folder / "stalled").exists, seconds=1500)
        cancelled = calls(run.folder, "embed")[0]["SLURM_JOB_ID"]
        subprocess.run(["scancel", cancelled], check=True)
        started.finish()

    jobs = submitted(run.folder)
    on_gpus = [job for job in jobs if "TresPerJob" in job]
    assert Counter(job["rule"] for job in on_gpus) == Counter([*GPU_RULES, "assess"])
    assert {(job["Partition"], job["TresPerJob"]) for job in on_gpus} == {
        ("accelerated", "gres:gpu:fake-32:1")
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


MODULE = """
import doc2lora_lab

configfile: "lab/config.yaml"

rule copy:
    input: "lab/results/run/tables/table2.csv"
    output: "copy.csv"
    resources: mem_mb=1000, slurm_partition="plain"
    shell: "cp {input} {output}"

module lab:
    snakefile: doc2lora_lab.SNAKEFILE
    config: config
    prefix: "lab"

use rule * from lab as lab_*
"""


def test_a_module_with_a_prefix_submits_its_jobs_and_the_users(tmp_path, python, endpoint):
    run = write_traced_run(tmp_path / "lab", python, endpoint, cluster=CLUSTER)
    (tmp_path / "Snakefile").write_text(MODULE)
    profile = Path(SNAKEFILE).parent / "workflow/profiles/slurm"
    with background([sys.executable, "-m", "snakemake", "--profile", profile], tmp_path) as started:
        started.finish()
    assert (tmp_path / "copy.csv").read_text() == tables(run)["table2.csv"]
    jobs = submitted(tmp_path)
    assert {job["rule"] for job in jobs if "TresPerJob" in job} == {"lab_embed", "lab_fit"}
    assert "copy" in {job["rule"] for job in jobs} and done(run.folder, "embed") == PAPERS


def until(condition, log, seconds=900):
    deadline = time.monotonic() + seconds
    while not condition():
        said = log.read_text() if log.exists() else ""
        assert time.monotonic() < deadline and "The run stopped" not in said, said
        time.sleep(0.5)


def test_a_run_ends_by_itself_on_a_day_when_everything_goes_wrong(tmp_path, python, endpoint):
    """Queries fail, `flock` is refused, and the QOS allows half an hour and one job beside the
    controller. A GPU job is preempted, the config is edited while it is queued again, another is
    killed for its memory, and the controller, itself a job, is killed while a third is at work."""
    cluster = CLUSTER | {"controller_partition": "controller", "max_gpu_jobs": 1, "qos": "short"}
    calm = write_traced_run(tmp_path / "calm", python, endpoint, cluster=cluster)
    calm.snakemake("table2")
    run = write_traced_run(tmp_path / "chaos", python, endpoint, cluster=cluster)
    variables, log = chaos.variables(tmp_path / "bin", seed=14), run.path("logs/controller.log")
    stalled, trigger = run.folder / "stalled", run.folder / "stall-embed"

    def command(*arguments, **options):
        done = subprocess.run(arguments, cwd=run.folder, capture_output=True, text=True, **options)
        return done.stdout + done.stderr

    trigger.write_text("1")
    submit = [*COMMAND, "run", "table2", "--config", "config.yaml", "--as-job"]
    (run.folder / "single.yaml").write_text("cluster: {qos: single}")
    assert "only one job at a time under the QOS single" in command(*submit, "--config=single.yaml")
    submit += ["--", "--set-resources", "fit:mem_mb=80 if attempt == 1 else 4000"]
    controller = re.search(r"SLURM job (\d+)", command(*submit, env=variables))[1]
    assert f"already at work as SLURM job {controller}" in command(*submit)

    until(stalled.exists, log)
    preempted = calls(run.folder, "embed")[-1]
    assert f"SLURM job {preempted['SLURM_JOB_ID']} (gpu1)" in command(*COMMAND, "status")
    urgent = ["--partition=urgent", "--gpus=2", "--mem=100", "--job-name=urgent"]
    command("sbatch", *urgent, "--wrap=sleep 600", check=True)
    until(lambda: "embed" in command("squeue", "--states=PENDING", "--format=%k"), log)
    config = (run.folder / "config.yaml").read_text()
    (run.folder / "config.yaml").write_text("half: [written")
    stalled.unlink()
    trigger.write_text("1")
    command("scancel", "--name=urgent", check=True)

    until(stalled.exists, log)
    (run.folder / "config.yaml").write_text(config)
    # SLURM sends this as the time limit nears. The controller dies when its job is requeued.
    command("scancel", "--batch", "--signal=USR1", controller, check=True)
    until(lambda: "Waiting for the jobs that this run" in log.read_text(), log)
    stalled.unlink()
    until(lambda: not command("squeue", "--noheader"), log)

    assert "has finished" in command(*COMMAND, "status"), log.read_text()
    assert tables(run) == tables(calm) and run.cells("table2")["value"].notna().any()
    assert done(run.folder, "embed") == PAPERS + preempted["count"]
    assert (tmp_path / "bin/failed-queries").exists()
    assert "QOSMaxSubmitJobPerUserLimit" in log.read_text()
    assert re.findall(r"Failed: (\w+)", log.read_text()) == ["fit"], "an attempt was used"
    assert "it ran out of memory" in log.read_text()
    jobs = submitted(run.folder)
    assert [job["rule"] for job in jobs if job["JobState"] == "PREEMPTED"] == ["embed"]
    assert {job["TimeLimit"] for job in jobs if job["QOS"] == "short"} == {"00:30:00"}
    assert "No findings" in command(*COMMAND, "audit")


@pytest.mark.parametrize(
    ("place", "minutes", "memory_mb", "cpus", "jobs"),
    [
        (("plain", None, None), 1440, None, None, None),
        (("plain", None, "short"), 30, None, None, 2),
        (("plain", "course", "single"), 45, None, 1, 1),
        (("plain", "course", "short"), 30, None, 1, 2),
        ((None, "course", None), 10, 6144, 2, None),
        (("other,plain", None, None), 1440, None, None, None),
    ],
)
def test_limits_are_those_of_the_qos_account_and_partition(place, minutes, memory_mb, cpus, jobs):
    found = [limit.most if limit.source else None for limit in read_limits(*place)]
    assert found == [minutes, memory_mb, cpus, None, jobs]


def test_a_job_that_can_never_start_stops_the_run(tmp_path, python, endpoint):
    write_traced_run(tmp_path, python, endpoint, cluster=CLUSTER | {"qos": "short"})
    command = [*COMMAND, "run", "texts", "--config", "config.yaml", "--slurm", "--"]
    with background([*command, "--set-resources", "read_table:runtime=31"], tmp_path) as started:
        said = started.finish(succeeds=False)
    assert "never start this job (QOSMaxWallDurationPerJobLimit). Lower `cluster.max_min" in said
    assert [job["JobState"] for job in submitted(tmp_path)] == ["CANCELLED"]


def test_a_job_can_go_through_snakemake_itself(tmp_path, python, endpoint):
    run = write_traced_run(tmp_path, python, endpoint, cluster=CLUSTER)
    command = [*COMMAND, "run", "texts", "--config", "config.yaml", "--slurm", "--"]
    with background([*command, "--precommand", "touch prepared"], tmp_path) as started:
        started.finish()
    assert (run.folder / "prepared").exists()
    assert {job["JobState"] for job in submitted(tmp_path)} == {"COMPLETED"}


def test_the_smoke_test_is_one_job_on_a_gpu(tmp_path, python, endpoint):
    write_traced_run(tmp_path, python, endpoint, cluster=CLUSTER | {"qos": "short"})
    command = [*COMMAND, "check", "--config", "config.yaml", "--smoke"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert report.returncode == 0 and "answers a second" in report.stdout, report
    assert "at most 30 minutes, the limit of the QOS short" in report.stdout
    assert {call["CUDA_VISIBLE_DEVICES"] for call in calls(tmp_path, "embed")} in ({"0"}, {"1"})
