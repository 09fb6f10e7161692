"""What `doc2lora-lab run` prints."""

import io
import logging
import subprocess
import sys

import pytest
from rich.console import Console
from snakemake_interface_logger_plugins.common import LogEvent
from support.small_run import write_small_run
from typer.testing import CliRunner

from doc2lora_lab.cli import app
from doc2lora_lab.cli.display import Display, failure_cause
from doc2lora_lab.runner.supervision import ECHO
from doc2lora_lab.scheduling.tally import Tally
from doc2lora_lab.stats.summary import Cell, Summary


def run(folder, *arguments):
    command = [sys.executable, "-m", "doc2lora_lab.cli", "run", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_it_ends_with_the_table_and_a_second_run_does_nothing(tmp_path):
    first, second = run(tmp_path, "published"), run(tmp_path, "published")
    assert [line.split()[1:3] for line in first.stderr.splitlines()[:1]] == [["jobs", "to"]]
    assert "Finished in" in first.stderr and "rule" not in first.stderr
    assert "+.069 [.017, .152]" in first.stdout and "results/demo/tables" in first.stdout
    assert (second.stderr, second.stdout) == ("Up to date.\n", first.stdout)


@pytest.mark.parametrize(("targets", "is_printed"), [([], True), (["table2"], False)])
def test_a_whole_run_prints_table_2_as_soon_as_it_exists(tmp_path, targets, is_printed):
    (summary := tmp_path / "summaries/table2.json").parent.mkdir()
    Summary("Table 2", "Retrieval.", [Cell("Topic", "MiniLM", 0.25)]).write(summary)
    display = Display(targets, Console(file=(shown := io.StringIO())))
    job = {"jobid": 1, "rule_name": "summarise", "wildcards": {}, "log": [], "output": [summary]}
    for event in [
        {"event": LogEvent.RUN_INFO, "stats": {"summarise": 2}},
        {"event": LogEvent.JOB_INFO, **job},
        {"event": LogEvent.JOB_FINISHED, "job_id": 1},
    ]:
        display.show(logging.makeLogRecord(event))
    assert (".250" in shown.getvalue()) == is_printed


def test_the_results_are_found_under_a_name_that_the_config_inherits(tmp_path, monkeypatch):
    monkeypatch.setattr("snakemake.cli.main", lambda arguments: None)
    monkeypatch.setenv(ECHO, "")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text("extends: demo")
    done = CliRunner().invoke(app, ["run", "texts", "--config", "mine.yaml"])
    assert done.stdout == "texts is in results/demo/texts\n"


def test_a_mistyped_target_gets_one_line(tmp_path):
    done = run(tmp_path, "tabel2")
    assert done.stderr == "Error: There is no target 'tabel2'. Did you mean 'table2'?\n"
    assert done.returncode == 1


def test_check_gives_the_same_line(tmp_path):
    command = [sys.executable, "-m", "doc2lora_lab.cli", "check", "tabel2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr == "Error: There is no target 'tabel2'. Did you mean 'table2'?\n"
    assert (done.returncode, done.stdout) == (1, "")


def test_a_forgotten_or_misplaced_config_is_pointed_out(tmp_path):
    (tmp_path / "more.yaml").write_text("mixing: {weights: 3}")
    assert run(tmp_path, "archive").stderr == (
        "There is no --config, so this is the default run, demo.\n"
        "Error: There is no target 'archive'. Did you mean `--config archive`?\n"
    )
    assert "put `--config demo` before" in run(tmp_path, "--config", "more.yaml").stderr


def test_an_experiment_taken_for_a_target_gets_its_targets(tmp_path):
    assert run(tmp_path, "labelling").stderr.startswith(
        "Error: There is no target 'labelling'. The experiment 'labeling' has these: figure1, "
    )


def test_a_failed_job_gives_its_cause_and_its_log(tmp_path, endpoint):
    config = write_small_run(tmp_path, endpoint)
    (tmp_path / "papers.csv").write_text("id,year\n1,2020\n")
    done = run(tmp_path, "corpora", "--config", config)
    _, failed, cause, log, last = done.stderr.splitlines()
    assert (failed, log) == (
        "Failed: read_table (papers)",
        "  Log: results/run/logs/corpus/papers.log",
    )
    assert (
        "no title column" in cause and last.startswith("The run stopped") and done.returncode == 1
    )


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("Reading.\nError: These are missing:\n  a.csv\n", "These are missing:   a.csv"),
        ("Traceback (most recent call last):\n  File 'x'\nKeyError: 'a'\n\n", "KeyError: 'a'"),
        ("", ""),
    ],
)
def test_the_cause_in_a_log(tmp_path, log, cause):
    (tmp_path / "log").write_text(log)
    assert failure_cause([str(tmp_path / "log"), "absent"]) == cause


def test_the_time_left_is_the_known_work_at_the_pace_so_far():
    now = [0]
    tally = Tally({"embed": 7, "render_table": 0}, clock=lambda: now[0])
    tally.expected = {job: lambda: 1000 for job in range(6)} | {6: lambda: 200}
    tally.start(0, "embed")
    tally.start(1, "embed")
    assert tally.seconds_left() == 3100
    # The machine is twice as slow as was thought, which shows before a job has ended.
    now[0] = 2000
    assert tally.seconds_left() == pytest.approx((4 * 2000 + 400 + 2 * 500) / 2, rel=0.01)
    for job in (0, 1):
        tally.finish(job)
    assert tally.stages() == [("Embed", 2, 7)]
    assert tally.seconds_left() == pytest.approx((4 * 2000 + 400) / 2, rel=0.01)


def test_a_terminal_gets_a_panel_by_stage_in_which_a_jobs_text_stays_text(tmp_path):
    (tmp_path / "log").write_text("Embedding [bold]mine\x1b[2J: 1 of 8\n")
    screen = io.StringIO()
    display = Display([], Console(file=screen, force_terminal=True, color_system=None, width=100))
    job = {"jobid": 1, "rule_name": "embed", "wildcards": {}, "log": [str(tmp_path / "log")]}
    for event, given in {
        LogEvent.RUN_INFO: {"stats": {"embed": 2, "generate": 3, "total": 5}},
        LogEvent.JOB_INFO: job,
    }.items():
        display.show(logging.makeLogRecord({"event": event, **given}))
    display.close()
    for text in ("Embed", "0/2", "Decode", "0/3", "left", "Embedding [bold]mine[2J: 1 of 8"):
        assert text in screen.getvalue()
