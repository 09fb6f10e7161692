"""Each use of Snakemake's insides, against the installed release."""

import inspect
import json
import os
import shlex
import subprocess
import sys
import tomllib
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement
from support.runs import PAPER, Run, write_config
from support.small_run import write_small_run

from doc2lora_lab.errors import InputError
from doc2lora_lab.resources import workflow_root
from doc2lora_lab.runner.step import resolve
from doc2lora_lab.scheduling import snakemake_internals
from doc2lora_lab.scheduling.tally import stage_of

PROBE = """
import json, time
from doc2lora_lab.scheduling import snakemake_internals as internals
from pathlib import Path

internals.limit_resource(workflow, "slots", 1)
seen = {"given": list(internals.command_line(workflow))}

def note(wildcards):
    seen["submits"] = internals.submits_jobs(workflow)
    Path("seen.json").write_text(json.dumps(seen, default=str))
    return 1

rule all:
    input: "run/a.txt", "run/b.txt"
rule plain:
    output: "run/{name}.txt"
    shell: "echo plain > {output}"
rule preferred:
    output: "run/{name}.txt"
    resources: slots=note
    shell: "mkdir alone; sleep 0.3; rmdir alone; echo preferred > {output}"
internals.prefer_rules(workflow, "preferred")

onstart:
    seen["limited"] = [workflow.scheduler.job_rate_limiter is not None]
    internals.lift_default_rate_limit(workflow)
    seen["limited"].append(workflow.scheduler.job_rate_limiter is not None)
    internals.give_jobs_config(workflow, Path("frozen.yaml"))
    seen["for_jobs"] = workflow.spawned_job_args_factory.get_configfiles_arg()
    note(None)
"""


def probe(folder, *arguments):
    """On a machine that has sbatch."""
    (folder / "Snakefile").write_text(PROBE)
    (folder / "sbatch").touch(0o755)
    variables = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}
    command = [sys.executable, "-m", "snakemake", "--scheduler", "greedy", *arguments]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "seen.json").read_text())


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probe")
    (folder / "c.yaml").write_text("a: 1")
    options = ["--cores", "3", "--jobs", "2", "--configfile", "c.yaml", "--config", "size=2"]
    return folder, probe(folder, *options)


def test_command_line(local):
    folder, seen = local
    assert seen["given"] == [[str(folder / "c.yaml")], {"size": 2}, 3, True, False, False]


def test_submits_jobs(local, tmp_path):
    assert not local[1]["submits"]
    assert probe(tmp_path, "--dry-run", "--executor", "slurm", "--jobs", "2")["submits"]


def test_limit_resource_and_prefer_rules(local):
    # Side by side, the second job's mkdir would have failed.
    assert [path.read_text() for path in local[0].glob("run/*.txt")] == ["preferred\n"] * 2


def test_lift_default_rate_limit(local):
    assert local[1]["limited"] == [True, False]


def test_give_jobs_config(local):
    folder, seen = local
    assert shlex.split(seen["for_jobs"]) == ["--configfiles", str(folder / "frozen.yaml")]


def test_cores_with_jobs_is_a_local_run_even_beside_sbatch(tmp_path, endpoint):
    run = Run(tmp_path, [write_small_run(tmp_path, endpoint)], "run")
    (tmp_path / "sbatch").touch(0o755)
    variables = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    command = run.command("table2", "-n", "--jobs", "2")
    planned = subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)
    assert "gpu=0" in planned and "gpu=1" not in planned and "threads: 2" not in planned


def test_planned_steps_and_its_errors(tmp_path, monkeypatch, endpoint):
    monkeypatch.chdir(tmp_path)
    config = write_small_run(tmp_path, endpoint)
    jobs = snakemake_internals.planned_steps([config], {"name": "other"})
    assert {path.split("/")[1] for job in jobs for path in job.outputs} == {"other"}
    assert {"stages.texts.export", "experiments.d2l_small.training.train"} < {j.step for j in jobs}
    wrong = write_config(tmp_path / "wrong.yaml", {"corpora": {"papers": {"tasks": ["topics"]}}})
    with pytest.raises(InputError, match=r"planned: corpora.papers.tasks names 'topics'"):
        snakemake_internals.planned_steps([config, wrong], {})


def test_dry_run_gives_each_step_of_the_default_run_its_arguments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    jobs = snakemake_internals.dry_run([PAPER.with_name("demo.yaml")], ["all", "hypernetwork"])
    assert len(jobs) > 180
    for job in jobs:
        signature = inspect.signature(resolve(job.step))
        wildcards = {k: v for k, v in job.given["wildcards"].items() if k in signature.parameters}
        signature.bind(**wildcards | job.stamp["settings"] | job.given["files"])


@pytest.mark.parametrize("name", ["snakemake", "snakemake-executor-plugin-slurm"])
def test_no_untested_minor_release_is_admitted(name):
    listed = tomllib.loads((workflow_root() / "pyproject.toml").read_text())["project"]
    (admitted,) = (r.specifier for r in map(Requirement, listed["dependencies"]) if r.name == name)
    major, minor = map(int, version(name).split(".")[:2])
    assert [f"{major}.{m}" in admitted for m in (minor - 1, minor, minor + 1)] == [
        False,
        True,
        False,
    ]


def test_rules_that_need_the_network_stay_on_the_submit_host(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with snakemake_internals._workflow([PAPER.with_name("demo.yaml")], {}) as workflow:
        local, rules = workflow._workflow._localrules, list(workflow._workflow.rules)
    assert {"fetch_model", "ask_endpoints", "generate_with_endpoint", "render_table"} < local
    assert not {"embed", "generate", "score", "read_table"} & local
    steps = [rule.name for rule in rules if rule.input.get("stamp")]
    assert [name for name in steps if stage_of(name) == "Other"] == []
    assert [stage_of(f"lab_{name}") for name in steps] == list(map(stage_of, steps))
