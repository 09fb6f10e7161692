"""Each way in which a run once kept an outdated table, repeated work, or stopped with no advice."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support.runs import reinstall
from support.small_run import command
from support.workbench import surroundings

from doc2lora_lab.runner import run_lock
from doc2lora_lab.store.files import read_json

pytestmark = pytest.mark.xdist_group("outdated")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("shared")
    with pytest.MonkeyPatch.context() as patch, surroundings(root, patch) as make:
        (bench := make(root / "original")).run("a").snakemake("table2")
        yield make, bench


@pytest.fixture
def bench(original, tmp_path):
    """A finished run, to change."""
    make, finished = original
    return make(shutil.copytree(finished.folder, tmp_path / "copy"))


def assert_new_and_current(bench, target="table2"):
    old = bench.table("a", "table2")
    bench.run("a").snakemake(target)
    assert old != bench.table("a", "table2") == bench.fresh("a", "table2")


def repeated(output):
    return {line.split()[1][:-1] for line in output.splitlines() if re.match("(local)?rule ", line)}


def cli(bench, *arguments, **variables):
    command = [sys.executable, "-m", "doc2lora_lab.cli", *arguments]
    options = {"capture_output": True, "text": True, "env": os.environ | variables}
    return subprocess.run(command, cwd=bench.folder, **options)


@pytest.mark.slow
def test_another_run_shares_the_downloads_and_hides_no_change(bench):
    for name in "ab":
        bench.configure(name, skip=["papers"])
        bench.run(name).snakemake("table2")
    assert "Nothing to be done" in bench.run("a").snakemake("table2")
    bench.configure("a", tuning_share=0.3)
    assert_new_and_current(bench)


@pytest.mark.slow
def test_papers_that_are_replaced_under_their_old_date_are_read(bench):
    bench.write_papers(1)
    assert_new_and_current(bench)


def test_a_path_as_the_target_notices_a_setting_without_snakemakes_folder(bench):
    shutil.rmtree(bench.folder / ".snakemake")
    bench.configure("a", neighbours=3)
    planned = bench.run("a").snakemake("-n", path := "results/a/tables/table2.csv")
    assert "reason: scoring.neighbours was 10 and is now 3" in planned
    assert "embed" not in repeated(planned)
    assert_new_and_current(bench, path)


def test_a_file_added_to_a_models_folder_is_noticed_by_run_and_audit(bench):
    (bench.folder / "weights").mkdir()
    (bench.folder / "weights/config.json").touch()
    given = {"spaces": {"words": {"files": ["weights"]}}}
    bench.run("a").snakemake(record := "results/a/models/words.json", overrides=given)
    (bench.folder / "weights/.DS_Store").touch()
    assert "Nothing to be done" in bench.run("a").snakemake("-n", record, overrides=given)
    (bench.folder / "weights/pooling.json").touch()
    reason = "it is now made from weights/pooling.json too"
    assert reason in bench.run("a").snakemake("-n", record, overrides=given)
    assert (record, reason) in {(item["path"], item["detail"]) for item in bench.audit("a")}


def test_cut_files_of_the_run_are_made_again_and_nothing_else_is(bench):
    run, table = bench.run("a"), bench.table("a", "table2")
    cut = ["transforms/words/adapted.json", "scores/papers/words/raw/estimates.json"]
    cut += ["summaries/table2.json", "config.json"]
    for path in [*map(run.path, cut), *run.path("stamps").iterdir()]:
        os.truncate(path, 20)
    done = repeated(run.snakemake("table2"))
    assert done == {"fit", "score", "summarise_benchmarks", "render_table", "table2"}
    assert bench.table("a", "table2") == table and bench.audit("a") == []
    assert read_json(run.path("config.json"))["files"] == ["a.yaml"]


@pytest.mark.slow
def test_a_damaged_download_is_named_with_its_repair(bench):
    table = bench.table("a", "table2")
    os.truncate(file := bench.folder / "results/downloads/s2and/qian/qian_clusters.json", 20)
    said = bench.run("a").snakemake("table2", check=False)
    assert f"{file.name} is missing or damaged. Run `doc2lora-lab audit --repair`" in said
    bench.audit("a", "--repair")
    bench.run("a").snakemake("table2")
    assert bench.table("a", "table2") == table and bench.audit("a") == []


def test_a_copy_beside_a_fresh_install_repeats_nothing(bench, tmp_path, monkeypatch):
    shutil.rmtree(bench.folder / ".snakemake")
    for path in sorted(bench.folder.rglob("*"), reverse=True):
        path.touch()
    installed = reinstall(tmp_path / "new")
    monkeypatch.setenv("PYTHONPATH", str(installed.parent), prepend=os.pathsep)
    assert "Up to date." in cli(bench, "run", "table2", "--config", "a.yaml").stderr
    assert "finished jobs" in command("status", "--workdir", bench.folder).stdout


def test_a_second_controller_is_not_told_to_unlock(bench, monkeypatch):
    monkeypatch.chdir(bench.folder)
    with run_lock.at_rest("a"):
        done = cli(bench, "run", "table2", "--config", "a.yaml")
    assert done.returncode == 1 and done.stderr.startswith("Error: Another run named 'a'")
    assert "unlock" not in done.stderr


def test_a_home_that_cannot_be_written_is_named(bench):
    done = cli(bench, "run", "--config", "a.yaml", XDG_CACHE_HOME=str(bench.folder / "a.yaml"))
    assert done.stderr.startswith("Error: Snakemake cannot write its cache")


def test_a_link_to_a_purged_folder_is_named(bench):
    shutil.rmtree(results := bench.folder / "results")
    results.symlink_to("purged")
    done = cli(bench, "run", "--config", "a.yaml")
    assert done.stderr.startswith(f"Error: {results} is a link to purged, which is gone.")


@pytest.mark.skipif(sys.platform != "linux", reason="others refuse such a name themselves")
def test_a_name_in_latin_1_is_named(bench):
    shutil.copy(bench.folder / "papers.csv", bench.folder / (name := os.fsdecode(b"caf\xe9.csv")))
    said = cli(bench, "inspect", name).stderr
    assert said == "Error: The name caf\\xe9.csv is not UTF-8. Rename that file or folder.\n"
